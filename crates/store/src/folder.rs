//! A store's folder: finding it, making it, and its locks.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use crate::{
    Access, Database, Result, StoreError,
    database::{self, Sharing},
    network,
};

const DATABASE: &str = "store.db";
const SOLE_USE: &str = "sole.lock";
/// Starts the name of a database that is not yet whole.
const DRAFT: &str = "store.db-draft-";

/// Files that show that a folder has had a database.
const REMAINS: [&str; 3] = ["store.db-wal", "checkpoint.lock", "stage.lock"];

/// The folder of a store that exists.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// Held for as long as this process has the store to itself.
    sole_use: Option<Arc<Lock>>,
    is_write_protected: bool,
}

/// Work that one thread of one process does at a time. Take them in this order.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Writing snapshots or the cache, compacting, and scrubbing.
    Checkpoint,
    /// Writing the USD layers.
    Stage,
}

/// A file lock, which the system releases if the process dies.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a forked child may share the descriptor.
        let _ = self.0.unlock();
    }
}

impl Folder {
    /// Whether `path` holds a store, sound or damaged.
    pub fn holds_store(path: &Path) -> bool {
        [DATABASE].iter().chain(&REMAINS).any(|name| path.join(name).exists())
    }

    /// Finds the store in `path`. With `exclusive`, or on a network file system, this process
    /// takes it for itself.
    pub fn open(path: &Path, exclusive: bool) -> Result<Self> {
        // A host such as Houdini changes its working directory.
        let path = path::absolute(path).map_err(StoreError::io(path))?;
        if !Self::holds_store(&path) {
            return Err(StoreError::Missing(path));
        }
        // SQLite would take either for a new database, and delete its write-ahead log.
        match fs::metadata(path.join(DATABASE)) {
            Ok(file) if file.len() == 0 => {
                return Err(StoreError::Damaged("store.db is empty".into()));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(StoreError::Damaged("store.db is missing".into()));
            }
            Err(error) => return Err(StoreError::io(&path)(error)),
            Ok(_) => {}
        }
        let is_write_protected = !may_write(&path) || !may_write(&path.join(DATABASE));
        let mut folder = Self { path, sole_use: None, is_write_protected };
        if !is_write_protected && (exclusive || network::is_remote(&folder.path)) {
            folder.sole_use = Some(folder.try_lock_file(SOLE_USE)?.ok_or(StoreError::Busy)?.into());
        } else if let Ok(file) = File::open(folder.path.join(SOLE_USE)) {
            // Shared, so that two who only look do not turn each other away.
            file.try_lock_shared().map_err(|_| StoreError::Busy)?;
        }
        Ok(folder)
    }

    /// Makes a store in `path`, private to its owner, unless there is one.
    pub fn create(path: &Path) -> Result<()> {
        if Self::holds_store(path) {
            return Ok(());
        }
        // Another process may get there first.
        install(path, database::create)
            .or_else(|error| if Self::holds_store(path) { Ok(()) } else { Err(error) })
    }

    /// Whether the system lets this process only read the store, as on a mounted backup.
    pub fn is_write_protected(&self) -> bool {
        self.is_write_protected
    }

    /// Whether `path`, which need not exist, is in the folder by any route.
    pub fn contains(&self, path: &Path) -> bool {
        let (Ok(own), Ok(path)) = (self.path.canonicalize(), path::absolute(path)) else {
            return false;
        };
        path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(own))
    }

    /// Removes what a backup into this folder left when it was killed, which may hold any text.
    pub fn remove_drafts(&self) -> Result<()> {
        let remove = || {
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                if entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes()) {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        remove().map_err(StoreError::io(&self.path))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder of the USD layers.
    pub fn stage(&self) -> PathBuf {
        self.path.join("stage")
    }

    /// Whether anyone has set out to write the layers. A new backup has none.
    pub fn has_had_a_stage(&self) -> bool {
        self.path.join(Task::Stage.file_name()).exists()
    }

    /// Makes that folder, private to its owner whatever the store's own folder allows.
    pub fn create_stage(&self) -> Result<PathBuf> {
        create_private_folder(&self.stage()).map(|()| self.stage())
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }

    /// A connection that reads the same moment as the transaction that `database` has open, unless
    /// an input has come in since.
    pub fn connect_beside(&self, database: &Database) -> Result<Option<Database>> {
        let other = self.connect(Access::Read)?;
        other.begin(Access::Read)?;
        Ok((other.head()? == database.head()?).then_some(other))
    }

    /// A new connection to the database.
    pub fn connect(&self, access: Access) -> Result<Database> {
        let sharing = match self.sole_use {
            _ if self.is_write_protected => Sharing::WriteProtected,
            Some(_) => Sharing::Sole,
            None => Sharing::Shared,
        };
        Database::connect(&self.path.join(DATABASE), access, sharing)
    }

    /// Waits for the right to do `task`.
    pub fn lock(&self, task: Task) -> Result<Lock> {
        let file = self.lock_file(task.file_name())?;
        file.lock().map_err(StoreError::io(&self.path))?;
        Ok(Lock(file))
    }

    /// The right to do `task`, unless someone else is doing it.
    pub fn try_lock(&self, task: Task) -> Result<Option<Lock>> {
        self.try_lock_file(task.file_name())
    }

    fn try_lock_file(&self, name: &str) -> Result<Option<Lock>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(StoreError::io(&self.path)(error)),
        }
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.path.join(name);
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .map_err(StoreError::io(&path))
    }
}

impl Task {
    fn file_name(self) -> &'static str {
        match self {
            Self::Checkpoint => "checkpoint.lock",
            Self::Stage => "stage.lock",
        }
    }
}

#[cfg(unix)]
fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
fn may_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_dir() || !found.permissions().readonly())
}

pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let explained = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    };
    builder.recursive(true).create(path).map_err(explained).map_err(StoreError::io(path))
}

/// Has `write` make a database under another name, and gives it its own only once it is whole.
pub(crate) fn install(folder: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    // The store would replace layers there that have the names of its own, as Moneta's do.
    if fs::read_dir(folder.join("stage")).is_ok_and(|mut files| files.next().is_some()) {
        return Err(StoreError::Occupied(folder.to_owned()));
    }
    create_private_folder(folder)?;
    let draft = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder);
    let draft = draft.map_err(StoreError::io(folder))?;
    write(draft.path())?;
    draft.as_file().sync_all().map_err(StoreError::io(folder))?;
    // Closed first: closing any descriptor of a file drops the process's SQLite locks on it.
    let renamed = draft.into_temp_path().persist_noclobber(folder.join(DATABASE));
    renamed.map_err(|error| StoreError::io(folder)(error.error))?;
    #[cfg(unix)]
    for folder in [folder, &folder.join("..")] {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(StoreError::io(folder))?;
    }
    Ok(())
}
