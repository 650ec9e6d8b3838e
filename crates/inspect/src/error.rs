//! Why something cannot be shown.

use std::{io, path::PathBuf};

/// The result of a call to the inspector.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or a failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The runtime or its history refused.
    #[error(transparent)]
    Runtime(#[from] cortexel::Error),
    /// There is no such view, run or entity.
    #[error("there is no {0}")]
    Unknown(String),
    /// The runtime has been closed.
    #[error("the runtime is closed")]
    Closed,
    /// The server could not start.
    #[error("cannot serve on port {port} of this machine: {reason}")]
    Serve {
        /// The port that was asked for; 0 stands for any.
        port: u16,
        /// What the system said.
        reason: io::Error,
    },
    /// A report could not be written.
    #[error("cannot write {path}: {reason}")]
    Report {
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
}
