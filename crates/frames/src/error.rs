//! Why an image could not be read.

/// Why an image could not be read. The caller knows the path, so no message has it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file could not be opened.
    #[error("it cannot be opened: {0}")]
    Io(#[from] std::io::Error),
    /// It is something else.
    #[error("it is not an EXR or PNG file")]
    NotAnImage,
    /// It is truncated or corrupt.
    #[error("it is damaged, or still being written ({0})")]
    Damaged(String),
    /// It uses a part of its format that cannot be read.
    #[error("it cannot be read ({0}); write a flat image with ZIP, PIZ or DWA compression")]
    Unsupported(String),
    /// It is past the limit.
    #[error("it is {0} by {1} pixels; the limit is 65,536 a side and 134 million in all")]
    TooLarge(usize, usize),
    /// The layer that was asked for is not there.
    #[error("it has no layer {name:?}; it has {known:?}")]
    NoLayer {
        /// What was asked for.
        name: String,
        /// Its layers.
        known: Vec<String>,
    },
}
