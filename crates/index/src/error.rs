//! Why a vector, a block or a search was refused.

use crate::MAX_DIMENSION;

/// Bad input to the index. The call that returns it has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The vector has no components.
    #[error("the vector is empty")]
    Empty,
    /// Every component is zero.
    #[error("the vector is zero, so it has no direction")]
    Zero,
    /// A component is NaN or infinite.
    #[error("component {position} of the vector is not finite")]
    NotFinite {
        /// The first such component, counted from zero.
        position: usize,
    },
    /// The vector has more than [`MAX_DIMENSION`] components.
    #[error("the vector has {dimension} dimensions; the limit is {MAX_DIMENSION}")]
    TooLong {
        /// Its length.
        dimension: usize,
    },
    /// The vector's length differs from that of the stored ones.
    #[error("the vector has {found} dimensions, but the stored ones have {expected}")]
    WrongDimension {
        /// The length of the stored vectors.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A row-major matrix ends in the middle of a row.
    #[error("{values} values do not make whole vectors of {dimension} dimensions")]
    Ragged {
        /// The length of the matrix.
        values: usize,
        /// The length of a row.
        dimension: usize,
    },
    /// A slice given to [`Block::new`](crate::Block::new) does not fit the number of vectors.
    #[error("the block's {part} have length {found}, but its vectors need {expected}")]
    BlockShape {
        /// Which slice.
        part: &'static str,
        /// The length that the vectors call for.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// The mask or the weights end before the blocks do.
    #[error("the {part} must cover all {rows} rows")]
    TooFewRows {
        /// `"mask"` or `"weights"`.
        part: &'static str,
        /// The number of rows searched.
        rows: usize,
    },
}
