//! Which store a command uses, and how it opens it.

use std::path::PathBuf;

use anyhow::Result;
use cortexel::{Builder, Runtime};

/// The store named by `--store` or `CORTEXEL_STORE`, if one was.
pub struct Store(pub Option<PathBuf>);

/// A command is over in a moment, so a sleep pass that is due waits for the next write.
pub fn builder() -> Builder {
    Runtime::builder().wake(false)
}

impl Store {
    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.0.clone().map_or_else(cortexel::default_store, Ok)?)
    }

    /// Opens it for writing, and makes it if it is not there.
    pub fn create(&self) -> Result<Runtime> {
        Ok(builder().open(self.path()?)?)
    }

    /// Opens a store that must be there, so that a slip in its name makes no new one.
    pub fn existing(&self) -> Result<Runtime> {
        let path = self.path()?;
        anyhow::ensure!(Runtime::is_store(&path), cortexel::StoreError::Missing(path));
        self.create()
    }

    /// Opens it to look at it. One that is not there yet looks empty, and is not made.
    pub fn or_empty(&self) -> Result<Runtime> {
        if Runtime::is_store(self.path()?) { self.create() } else { Ok(builder().in_memory()?) }
    }
}
