//! Why a source could not be read at all.

use std::{io, path::PathBuf};

const KNOWN: &str = "the known formats are a Moneta store (snapshot.json, cortex_*.usda), a \
    SYNAPSE store (memory.jsonl, ledger/, provenance/, .synapse/), a Harlo stage (harlo.usda) and \
    a Cortexel stage (.usda)";

/// A source from which nothing can be imported. No message holds a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// A file or folder could not be read.
    #[error("cannot read {}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The path holds no store.
    #[error("{} is in no format that can be imported; {KNOWN}", .0.display())]
    Unknown(PathBuf),
    /// The path looks like a store, and not one record of it can be read.
    #[error("no record can be read ({0}); {KNOWN}")]
    Unreadable(crate::Remark),
    /// A USD layer is broken.
    #[error(transparent)]
    Layer(#[from] cortexel_usd::UsdError),
    /// The store is encrypted and no key was found.
    #[error(
        "{} is encrypted and no key was found; give --key-file, set SYNAPSE_ENCRYPTION_KEY or put \
         the key in ~/.synapse/encryption.key",
        .0.display()
    )]
    MissingKey(PathBuf),
    /// What was given as the key is not one.
    #[error("wrong key: {0} does not hold a Fernet key (44 characters of URL-safe base64)")]
    MalformedKey(String),
    /// The key opens none of the store's lines.
    #[error("wrong key: {} was not encrypted with the key from {origin}", path.display())]
    WrongKey {
        /// The encrypted file.
        path: PathBuf,
        /// Where the key came from.
        origin: String,
    },
}

impl SourceError {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}
