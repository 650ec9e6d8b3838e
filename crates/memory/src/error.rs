//! Why a memory operation was refused.

use cortexel_core::{Id, InputError};
use cortexel_index::IndexError;

use crate::MAX_PAYLOAD_BYTES;

/// Bad input to a memory operation, which has changed nothing.
#[derive(Debug, thiserror::Error, PartialEq)]
#[non_exhaustive]
pub enum MemoryError {
    /// The vector is zero, not finite or of the wrong length.
    #[error(transparent)]
    Vector(#[from] IndexError),
    /// The embedder cannot give a vector of the world's length.
    #[error("this world's vectors have {0} dimensions, so a deposit needs an embedding of its own")]
    NeedsVector(usize),
    /// The floor is outside 0..=1.
    #[error("a protected floor must be between 0 and 1, not {0}")]
    Floor(f64),
    /// An imported utility is outside 0..=1.
    #[error("a utility must be between 0 and 1, not {0}")]
    Utility(f64),
    /// The attention weight is not finite.
    #[error("an attention weight must be a finite number, not {0}")]
    Weight(f64),
    /// No more memories can be protected.
    #[error(
        "the quota of {quota} protected memories is full; unpin one or raise memory.protected_quota"
    )]
    ProtectedQuotaExceeded {
        /// The value of `memory.protected_quota`.
        quota: u64,
    },
    /// The memory has been replaced before.
    #[error("{0} is already superseded; replace the memory that links to it instead")]
    Superseded(Id),
    /// The text is empty or only white space.
    #[error("the text is empty")]
    EmptyText,
    /// The text is longer than [`MAX_PAYLOAD_BYTES`].
    #[error("the text has {0} bytes and the limit is {MAX_PAYLOAD_BYTES}; split it into parts")]
    TextTooLong(usize),
}

impl From<MemoryError> for InputError {
    fn from(error: MemoryError) -> Self {
        Self::plugin(error)
    }
}
