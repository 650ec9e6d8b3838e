//! What can go wrong in installing, loading or running a model.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why a model could not be installed, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmbedError {
    /// The model has not been pulled. Holds the file that was looked for.
    #[error("the MiniLM model is not installed at {0}: run `cortexel model pull minilm`")]
    NotInstalled(PathBuf),
    /// The installed file is not as it was written.
    #[error("the MiniLM model at {0} is damaged: run `cortexel model pull minilm` to mend it")]
    Damaged(PathBuf),
    /// There is nowhere to keep models.
    #[error("this user has no data directory: set CORTEXEL_MODELS to a folder for models")]
    NoFolder,
    /// A download failed.
    #[error(
        "could not download {url}: {reason}. Try again, set HF_ENDPOINT to a mirror, or install \
         from a folder with `cortexel model pull minilm --from DIR`"
    )]
    Download {
        /// What was asked for.
        url: String,
        /// What went wrong.
        reason: String,
    },
    /// The folder to install from lacks a file.
    #[error(
        "{folder} has no {name}: name a folder with model.onnx and tokenizer.json from \
         huggingface.co/Xenova/all-MiniLM-L6-v2"
    )]
    NotInFolder {
        /// The folder that was named.
        folder: PathBuf,
        /// The file that it lacks.
        name: &'static str,
    },
    /// A file is not the one that "minilm" stands for.
    #[error(
        "{origin} is not the file published as Xenova/all-MiniLM-L6-v2 (its SHA-256 should be \
         {expected}), so nothing was installed: fetch it again, whole and unchanged, from that \
         repository"
    )]
    WrongFile {
        /// Its address or path.
        origin: String,
        /// The SHA-256 that it should have.
        expected: &'static str,
    },
    /// A file could not be read or written.
    #[error("could not use {path}: {reason}")]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
    /// The system refused a thread.
    #[error("could not start a thread to embed on: {0}")]
    Threads(String),
}

impl EmbedError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |reason| Self::File { path: path.into(), reason }
    }
}
