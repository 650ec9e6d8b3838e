//! Why a model could not be trained or read.

/// Why a model could not be trained or read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ForecastError {
    /// Too few examples have a known outcome five exchanges later.
    #[error(
        "too little data to train: {found} windows have five more exchanges after them, and \
         {needed} are needed; add more or longer sessions"
    )]
    TooLittleData {
        /// How many have one, and a weight above 0.
        found: usize,
        /// [`MIN_EXAMPLES`](crate::MIN_EXAMPLES).
        needed: usize,
    },
    /// A training option or an example's weight is out of range.
    #[error("{name} must be {expected}")]
    OutOfRange {
        /// The option.
        name: &'static str,
        /// What it must be.
        expected: &'static str,
    },
    /// One of a model's files is not there.
    #[error("the model has no {0}; it needs one XGBoost JSON file for each of its ten heads")]
    MissingFile(String),
    /// The model reads other features, or the same in another order.
    #[error(
        "{file} was trained on other features: {difference}; train it with the `feature_names` \
         of an exported model, in their order"
    )]
    OtherFeatures {
        /// The file.
        file: String,
        /// The first difference.
        difference: String,
    },
    /// The model is sound, but of a kind that is not evaluated here.
    #[error("{file} uses {what}; use {instead}")]
    Unsupported {
        /// The file.
        file: String,
        /// What it uses.
        what: String,
        /// What would be accepted.
        instead: &'static str,
    },
    /// The file is not XGBoost's JSON, or its trees make no sense.
    #[error("{file} is not a sound XGBoost JSON model: {reason}")]
    Malformed {
        /// The file.
        file: String,
        /// What is wrong.
        reason: String,
    },
    /// The model is past a limit.
    #[error("the model is too large: the limit is {limit} {unit}; use fewer or shallower trees")]
    TooLarge {
        /// The limit.
        limit: usize,
        /// What it counts.
        unit: &'static str,
    },
}
