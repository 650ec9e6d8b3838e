//! Why an input or a setting was refused.

use crate::MAX_DOMAIN_BYTES;

/// A refusal. Nothing was changed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CognitionError {
    /// A signal, wording score or setting is outside its range.
    #[error("{name} must be {expected}, not {value}")]
    OutOfRange {
        /// Its name.
        name: &'static str,
        /// The value given.
        value: f64,
        /// What it may be.
        expected: &'static str,
    },
    /// The `domain` signal is too long.
    #[error("domain must be at most {MAX_DOMAIN_BYTES} bytes long, not {0}")]
    DomainTooLong(usize),
}
