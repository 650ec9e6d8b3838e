//! Where fresh samples lie: beside the world and never in it, so in no journal, hash or export.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
};

use cortexel_import::samples::Sample;
use parking_lot::Mutex;

use crate::{Error, Result, Runtime};

/// In a store's folder, so that every process on the store finds it.
const FILE: &str = "biometrics.json";

/// The samples of a runtime that has no store.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<Vec<Sample>>);

impl Runtime {
    /// Reads and changes the samples in one step. It takes no lock of the world.
    pub(super) fn with_samples<T>(&self, change: impl FnOnce(&mut Vec<Sample>) -> T) -> Result<T> {
        let Some(store) = &self.shared.store else {
            return Ok(change(&mut self.shared.desk.samples.0.lock()));
        };
        let path = store.folder.path().join(FILE);
        in_file(&path, change).map_err(Error::io("update", &path))
    }

    /// Whether there may be samples. Without any, nothing is opened or made.
    pub(super) fn may_have_samples(&self) -> bool {
        self.shared.store.as_ref().is_none_or(|store| {
            let file = store.folder.path().join(FILE).metadata();
            !store.folder.is_write_protected() && file.is_ok_and(|it| it.len() > 0)
        })
    }
}

/// Rewrites the file in place under its lock, so that there is never a second copy.
fn in_file<T>(path: &Path, change: impl FnOnce(&mut Vec<Sample>) -> T) -> io::Result<T> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let update = || {
        let mut before = Vec::new();
        file.read_to_end(&mut before)?;
        // What a crash cut short would soon have been stale anyway.
        let mut samples: Vec<Sample> = serde_json::from_slice(&before).unwrap_or_default();
        let result = change(&mut samples);
        let after = if samples.is_empty() { Vec::new() } else { serde_json::to_vec(&samples)? };
        if after != before {
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(&after)?;
        }
        Ok(result)
    };
    let result = { update }();
    // Closing is not enough: a forked child may share the descriptor.
    file.unlock().and(result)
}
