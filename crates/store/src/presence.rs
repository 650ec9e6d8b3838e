//! Tells which runtimes have a store open, by a file that each keeps locked.

use std::{
    fs::{self, File, TryLockError},
    path::PathBuf,
};

use crate::{Folder, Result, StoreError, folder::create_private_folder};

const OWNERS: &str = "owners";

/// Shows its holder as present until it is dropped, or its process dies.
#[derive(Debug)]
pub struct Presence {
    file: File,
    path: PathBuf,
}

impl Drop for Presence {
    fn drop(&mut self) {
        // Closing is not enough: a forked child may share the descriptor.
        let _ = (self.file.unlock(), fs::remove_file(&self.path));
    }
}

impl Folder {
    /// Shows `name`, which no one has used before, as present.
    pub fn announce(&self, name: &str) -> Result<Presence> {
        create_private_folder(&self.path().join(OWNERS))?;
        let path = self.path().join(OWNERS).join(name);
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        Ok(Presence { file: file.map_err(StoreError::io(&path))?, path })
    }

    /// Whether whoever announced `name` is still there. In doubt, they are.
    pub fn is_present(&self, name: &str) -> bool {
        let path = self.path().join(OWNERS).join(name);
        match File::open(&path).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => false,
            Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => true,
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        }
    }
}
