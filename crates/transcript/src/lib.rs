//! Reads Claude Code, Codex and OpenTelemetry recordings.

mod error;
mod event;
mod options;
mod reading;

pub use error::ReadError;
pub use event::{Event, EventKind, KeepKind, Key, ModelCall, Outcome, Tokens, ToolEnd, ToolStart};
pub use options::Options;
pub use reading::{Format, Reading, Session, Skipped, SourceFile, SubAgent};

/// Reads files and folders of recordings, in parallel on the current rayon pool.
pub fn read(paths: &[std::path::PathBuf], _options: &Options) -> Result<Reading, ReadError> {
    match paths.first() {
        Some(path) => Err(ReadError::UnknownFormat { path: path.clone() }),
        None => Ok(Reading::default()),
    }
}
