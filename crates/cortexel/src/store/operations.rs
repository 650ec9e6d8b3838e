//! What a runtime can do with its store as a whole.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use cortexel_store::{FORMAT, Task};
use serde::Serialize;

use super::Store;
use crate::{Error, Result, Runtime, stage::Compare};

/// Most refused erasures are slips, whose answer should not wait for a long reader.
const PATIENCE_AFTER_A_REFUSAL: Duration = Duration::from_secs(5);

/// The store that is used when none is named: `cortexel/store` in the user's data directory.
pub fn default_store() -> Result<PathBuf> {
    let homeless = || Error::Invalid("there is no home folder; name a store".into());
    Ok(dirs::data_local_dir().ok_or_else(homeless)?.join("cortexel").join("store"))
}

/// Where a world is kept.
#[derive(Clone, Debug, Serialize)]
pub struct StoreStatus {
    /// The folder.
    pub path: String,
    /// The version of its layout.
    pub format: i64,
    /// How many inputs it has ever taken.
    pub inputs: u64,
    /// The input after which its history starts; 0 until it is compacted or upgraded.
    pub history_from: u64,
    /// The size of the database.
    pub database_bytes: u64,
    /// Why this program cannot write to it.
    pub read_only: Option<String>,
}

/// What [`Runtime::compact`] did.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Compacted {
    /// How many inputs left the journal.
    pub inputs_dropped: u64,
    /// The size of the database before.
    pub bytes_before: u64,
    /// Its size after.
    pub bytes_after: u64,
}

impl Store {
    fn database_bytes(&self) -> u64 {
        let size = |name| fs::metadata(self.folder.path().join(name)).map_or(0, |file| file.len());
        size("store.db") + size("store.db-wal")
    }
}

impl Runtime {
    /// Whether `path` holds a store, sound or damaged.
    pub fn is_store(path: impl AsRef<Path>) -> bool {
        cortexel_store::Folder::holds_store(path.as_ref())
    }

    fn store(&self) -> Result<&Store> {
        self.shared.store.as_ref().ok_or_else(|| Error::Invalid("this runtime has no store".into()))
    }

    /// Where the world is kept, if it is.
    pub fn store_status(&self) -> Result<Option<StoreStatus>> {
        let Some(store) = &self.shared.store else { return Ok(None) };
        let lookout = store.lookout.lock();
        let state = lookout.state()?;
        Ok(Some(StoreStatus {
            path: store.folder.path().display().to_string(),
            format: FORMAT,
            inputs: lookout.head()?,
            history_from: state.base,
            database_bytes: store.database_bytes(),
            read_only: store.read_only_because(&state),
        }))
    }

    /// Brings the store's USD layers up to date, which empties the consolidation manifest. A sleep
    /// pass does this too, but does not fail if it cannot, and does not look for damaged layers.
    pub fn sync_stage(&self) -> Result<()> {
        let store = self.store()?;
        store.require_writable(&store.lookout.lock().state()?)?;
        self.shared.write_cold_tier(store, Compare::Bytes)
    }

    /// Writes a snapshot, the cache and the USD layers now. Nothing is lost without it: it makes
    /// the next opening quick, and it happens by itself as inputs gather and on closing.
    pub fn checkpoint(&self) -> Result<()> {
        let store = self.store()?;
        let (database, _lock) = (store.connect_to_write()?, store.folder.lock(Task::Checkpoint)?);
        self.shared.write_cold_tier(store, Compare::Stamps)?;
        self.shared.refresh_cache(store, &database)?;
        store.snapshot(&database)?;
        self.shared.scrub(store, database)
    }

    /// Drops the journal up to now, and gives its space back. The world stays as it is; replaying
    /// the store starts from here.
    pub fn compact(&self) -> Result<Compacted> {
        let store = self.store()?;
        let (mut database, _lock) =
            (store.connect_to_write()?, store.folder.lock(Task::Checkpoint)?);
        let bytes_before = store.database_bytes();
        store.snapshot(&database)?;
        let inputs_dropped = database.compact()?;
        Ok(Compacted { inputs_dropped, bytes_before, bytes_after: store.database_bytes() })
    }

    /// Copies the store as it is at one moment to a new store in `folder`, while others write.
    /// What is forgotten later stays in the copy.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (store, folder) = (self.store()?, folder.as_ref());
        if Self::is_store(folder) {
            let folder = folder.display();
            return Err(Error::Invalid(format!(
                "{folder} already holds a store; name a new folder"
            )));
        }
        self.require_outside_the_store(folder)?;
        Ok(store.folder.connect(cortexel_store::Access::Write)?.back_up(folder)?)
    }

    /// A copy inside the store would keep what is forgotten there.
    pub(crate) fn require_outside_the_store(&self, copy: &Path) -> Result<()> {
        if self.shared.store.as_ref().is_some_and(|store| store.folder.contains(copy)) {
            let copy = copy.display();
            return Err(Error::Invalid(format!("{copy} is inside the store; name another place")));
        }
        Ok(())
    }

    /// Passes on the outcome of an erasing write, once what it names is in no file of the store.
    pub(crate) fn scrub_after<T>(&self, erasure: Result<T>) -> Result<T> {
        let Some(store) = &self.shared.store else { return erasure };
        let scrub = || {
            let _lock = store.folder.lock(Task::Checkpoint)?;
            let mut database = store.connect_to_write()?;
            if database.state()?.scrub_due > 0 {
                return self.shared.scrub(store, database);
            }
            match erasure {
                Ok(_) => Ok(database.empty_log()?),
                Err(_) => Ok(database.empty_log_within(PATIENCE_AFTER_A_REFUSAL)?),
            }
        };
        match &erasure {
            Ok(_) => scrub().map_err(|source| Error::ErasureUnfinished(source.into()))?,
            // What the world lacks may be in the files, left by a killed write or erasure.
            Err(refusal @ (Error::Input(_) | Error::Invalid(_))) => scrub().map_err(|why| {
                Error::Invalid(format!("{refusal}; a killed write may have left text, since {why}"))
            })?,
            Err(_) => {}
        }
        erasure
    }
}
