//! Why a store could not be opened, read or written.

use std::{
    io,
    path::{Path, PathBuf},
};

use rusqlite::ErrorCode;

use crate::FORMAT;

/// The result of work on a store.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A failure of the store. Whatever was acknowledged before it is still there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no store in the folder.
    #[error("there is no store in {}", .0.display())]
    Missing(PathBuf),
    /// The folder has files that a new store would replace.
    #[error("{} has a stage folder that is not a store's; name a new folder", .0.display())]
    Occupied(PathBuf),
    /// The database is not what was written.
    #[error("the store's database is damaged ({0}); it was left as it is, so restore a backup")]
    Damaged(String),
    /// A later release wrote it.
    #[error(
        "the store has format {0} and this release reads up to {FORMAT}; upgrade Cortexel to open it"
    )]
    Newer(i64),
    /// Another process holds the database.
    #[error(
        "the store is busy: another program holds its database (on a network file system, only \
         one process at a time can)"
    )]
    Busy,
    /// The system refused a file operation.
    #[error("cannot use {}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// SQLite failed, as when the disk is full.
    #[error("the store's database failed: {0}")]
    Database(rusqlite::Error),
}

impl StoreError {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    pub(crate) fn checksum(what: &str, seq: u64) -> Self {
        Self::Damaged(format!("{what} {seq} fails its checksum"))
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, InvalidColumnType, QueryReturnedNoRows, Utf8Error,
        };
        match (error.sqlite_error_code(), &error) {
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Self::Busy,
            // Our statements are fixed, so a plain SQL error means that the tables are not ours.
            (
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown),
                _,
            )
            | (
                _,
                FromSqlConversionFailure(..)
                | InvalidColumnType(..)
                | QueryReturnedNoRows
                | Utf8Error(..),
            ) => Self::Damaged(error.to_string()),
            _ => Self::Database(error),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for StoreError {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(error.to_string())
    }
}
