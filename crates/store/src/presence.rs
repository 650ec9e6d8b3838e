//! Tells which runtimes have a store open, by a file that each keeps locked.

use std::{
    fs::{self, File, TryLockError},
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use crate::{Folder, Result, StoreError, folder::create_private_folder};

const OWNERS: &str = "owners";

/// The locked files of this process, by path.
static HELD: Mutex<Vec<(PathBuf, File)>> = Mutex::new(Vec::new());

/// Shows its holder as present until it is dropped, or its process dies.
#[derive(Debug)]
pub struct Presence(PathBuf);

impl Presence {
    /// For a child just forked: closes its copies of the locks, which would otherwise show the
    /// parent as present for as long as the child lives.
    pub fn leave_to_the_parent() {
        drop(HELD.try_lock().map(|mut held| held.clear()));
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        for (path, file) in held.extract_if(.., |(path, _)| *path == self.0) {
            // Closing is not enough: a forked child may share the descriptor.
            let _ = (file.unlock(), fs::remove_file(path));
        }
    }
}

impl Folder {
    /// Shows `name`, which no one has used before, as present.
    pub fn announce(&self, name: &str) -> Result<Presence> {
        create_private_folder(&self.path().join(OWNERS))?;
        let path = self.path().join(OWNERS).join(name);
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let file = file.map_err(StoreError::io(&path))?;
        HELD.lock().unwrap_or_else(PoisonError::into_inner).push((path.clone(), file));
        Ok(Presence(path))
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
