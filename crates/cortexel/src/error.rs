//! Everything that can go wrong in a call to the runtime.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use cortexel_cognition::CognitionError;
use cortexel_core::{EngineError, InputError, SettingError, Time, TimeError};
use cortexel_memory::MemoryError;
use cortexel_transcript::ReadError;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or a failure. A refused call has changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad vector, text, floor or weight, or a full quota.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A bad signal or correction.
    #[error(transparent)]
    Cognition(#[from] CognitionError),
    /// The embedder's model is missing or damaged.
    #[error(transparent)]
    Embed(#[from] cortexel_embed::EmbedError),
    /// A forecast model is wrong, or cannot be trained.
    #[error(transparent)]
    Forecast(#[from] cortexel_forecast::ForecastError),
    /// A bad request for generated sessions.
    #[error(transparent)]
    Trajectory(#[from] cortexel_forecast::trajectory::TrajectoryError),
    /// An unknown key or a bad value.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// An unknown or repeated id, or a refusal by a plugin of the caller's.
    #[error(transparent)]
    Input(InputError),
    /// A number or text that is not a time.
    #[error(transparent)]
    Time(#[from] TimeError),
    /// An input dated more than a year ahead of the runtime's clock.
    #[error("{0} is more than a year in the future")]
    Future(Time),
    /// A fault in a plugin.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The store is missing, damaged, too new or cannot be written.
    #[error(transparent)]
    Store(#[from] cortexel_store::StoreError),
    /// This program may read the store but not write to it.
    #[error("the store is read-only: {0}")]
    ReadOnly(String),
    /// The call was undone, because the commit that it shared with another thread's failed.
    #[error("the change was not saved: {0}")]
    NotSaved(String),
    /// The memories are forgotten, but a file may still hold their text.
    #[error("forgotten, but not yet erased from every file; the next opening finishes that")]
    ErasureUnfinished(#[source] Box<Error>),
    /// A setting differs from the store's own.
    #[error("the store has {key} = {stored}, not {asked}; change it with `cortexel configure`")]
    SettingConflict {
        /// The setting.
        key: String,
        /// Its value in the store.
        stored: serde_json::Value,
        /// The value that was given.
        asked: serde_json::Value,
    },
    /// A recording could not be read at all.
    #[error(transparent)]
    Transcript(#[from] ReadError),
    /// A source cannot be imported: it is unknown or broken, or its key is wrong.
    #[error(transparent)]
    Import(#[from] cortexel_import::SourceError),
    /// A USD stage is wrong in one layer or prim.
    #[error(transparent)]
    Usd(#[from] cortexel_usd::UsdError),
    /// A scene or preset is wrong at one place.
    #[error("{position}: {message}")]
    Scene {
        /// Where.
        position: Position,
        /// What is wrong there.
        message: String,
    },
    /// A file could not be read or written.
    #[error("cannot {action} {}", path.display())]
    Io {
        /// What was being done, such as `"read"`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The call's arguments do not fit together, or the system refused a thread.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Setting(error) => error.into(),
            InputError::Plugin(error) => error
                .downcast::<MemoryError>()
                .map(|error| Self::Memory(*error))
                .or_else(|other| other.downcast().map(|error| Self::Cognition(*error)))
                .unwrap_or_else(|other| Self::Input(InputError::Plugin(other))),
            other => Self::Input(other),
        }
    }
}

/// A place in a text file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file.display(), self.line, self.column)
    }
}
