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
    /// A correction names no level.
    #[error("a correction needs at least one of momentum, burnout and energy")]
    EmptyCorrection,
    /// A correction asks for momentum that RED does not allow.
    #[error("at red, momentum is at most cold_start: correct burnout as well")]
    MomentumAtRed,
    /// There is no estimate to correct.
    #[error("estimation is off, so there is no state to correct: set cognition.enabled to true")]
    EstimationOff,
}
