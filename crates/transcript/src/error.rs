//! The ways in which a reading fails as a whole.

use std::{io, path::PathBuf};

/// Why [`read`](crate::read) gave no result. Trouble with a line, or with a file found in a
/// folder, is no error: it is listed in [`Reading::skipped`](crate::Reading::skipped).
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A named path could not be read.
    #[error("cannot read {}", path.display())]
    Io {
        /// The path.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A named file is in no known format.
    #[error(
        "{} is in no known format; the known ones are Claude Code transcripts, Codex rollouts, \
         OpenTelemetry traces (OTLP JSON) and Cortexel recordings",
        path.display()
    )]
    UnknownFormat {
        /// The file.
        path: PathBuf,
    },
    /// An entry of [`Options::exclude`](crate::Options::exclude) is not a valid glob.
    #[error("cannot exclude `{pattern}`: {reason}")]
    BadPattern {
        /// The entry.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
}
