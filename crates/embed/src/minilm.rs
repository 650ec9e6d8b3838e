//! all-MiniLM-L6-v2, run in this process.

use std::{
    env, fmt,
    path::{Path, PathBuf},
    thread,
};

use rayon::{ThreadBuilder, ThreadPoolBuilder, prelude::*};

use crate::{
    Embed, EmbedError,
    encoder::encode,
    weights::{ModelFile, WIDTH},
    wordpiece::WordPiece,
};

/// Enough rows to repay reading the weights, and few enough for the rows to stay in cache.
const BATCH_TOKENS: usize = 512;
/// A thread must have this many tokens to be worth starting.
const TOKENS_PER_THREAD: usize = 8;

/// Where this user's models are kept: `CORTEXEL_MODELS`, or `cortexel/models` in the data directory.
pub fn models_folder() -> Result<PathBuf, EmbedError> {
    let named = env::var_os("CORTEXEL_MODELS").filter(|it| !it.is_empty()).map(PathBuf::from);
    let usual = || Some(dirs::data_local_dir()?.join("cortexel").join("models"));
    named.or_else(usual).ok_or(EmbedError::NoFolder)
}

/// The sentence embedder all-MiniLM-L6-v2. It reads the first 256 tokens of a text.
pub struct MiniLm {
    file: ModelFile,
    tokenizer: WordPiece,
}

impl MiniLm {
    /// The length of its vectors.
    pub const DIMENSION: usize = WIDTH;

    /// Loads the model from [`models_folder`]. Only [`pull`](crate::pull()) downloads it.
    pub fn installed() -> Result<Self, EmbedError> {
        Self::installed_in(&models_folder()?)
    }

    /// Loads the model that [`pull_into`](crate::pull_into) put in `folder`.
    pub fn installed_in(folder: &Path) -> Result<Self, EmbedError> {
        let path = Self::path_in(folder);
        let file = ModelFile::open(&path)?;
        let tokenizer = WordPiece::new(&file.pieces().ok_or(EmbedError::Damaged(path))?);
        Ok(Self { file, tokenizer })
    }

    /// Whether the model has been pulled into [`models_folder`].
    pub fn is_installed() -> bool {
        models_folder().is_ok_and(|folder| Self::path_in(&folder).is_file())
    }

    /// The model's file in a folder of models.
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("all-MiniLM-L6-v2.weights")
    }

    /// The numbers of the word pieces that the model sees of `text`.
    pub fn tokens(&self, text: &str) -> Vec<u16> {
        self.tokenizer.tokens(text)
    }

    fn encode_on_this_pool(&self, texts: &[Vec<u16>]) -> Vec<Vec<f32>> {
        let mut tokens = 0;
        let batches = Vec::from_iter(texts.chunk_by(|text, _| {
            tokens += text.len();
            tokens < BATCH_TOKENS || {
                tokens = 0;
                false
            }
        }));
        batches.into_par_iter().flat_map_iter(|it| encode(self.file.weights(), it)).collect()
    }
}

impl Embed for MiniLm {
    fn dimension(&self) -> usize {
        Self::DIMENSION
    }

    /// Runs on the rayon pool that it is called in, or else on threads that end with the call.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let texts = Vec::from_iter(texts.iter().map(|text| self.tokens(text)));
        let work = || self.encode_on_this_pool(&texts);
        if rayon::current_thread_index().is_some() {
            return Ok(work());
        }
        let useful = texts.iter().map(Vec::len).sum::<usize>().div_ceil(TOKENS_PER_THREAD);
        let cores = thread::available_parallelism().map_or(1, usize::from);
        ThreadPoolBuilder::new()
            .num_threads(useful.clamp(1, cores))
            .thread_name(|_| "cortexel-embed".into())
            .build_scoped(ThreadBuilder::run, |pool| pool.install(work))
            .map_err(|error| EmbedError::Threads(error.to_string()))
    }
}

impl fmt::Debug for MiniLm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("MiniLm")
    }
}
