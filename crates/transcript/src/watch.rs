//! Tells which files and folders have changed, so that those at rest cost nothing.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::{ReadError, Skipped};

/// The system does not tell of everything, such as another machine's writes to a shared folder.
const SWEEP: Duration = Duration::from_secs(60);
/// The same for a folder that the system will not watch, or that has gone.
const UNWATCHED_SWEEP: Duration = Duration::from_secs(1);

/// Watches files, and folders with all that appears in them.
pub struct Watch {
    roots: Vec<Root>,
    watcher: notify::Result<RecommendedWatcher>,
    changed: Arc<Mutex<BTreeSet<PathBuf>>>,
}

struct Root {
    path: PathBuf,
    is_folder: bool,
    next_sweep: Instant,
    /// Whether it has been reported as unwatched.
    reported: bool,
}

impl Watch {
    /// Starts a thread, which ends when the watch is dropped.
    ///
    /// # Errors
    ///
    /// If one of `paths` is not there.
    pub fn new(paths: &[PathBuf]) -> Result<Self, ReadError> {
        let real = |path: &PathBuf| {
            fs::canonicalize(path).map_err(|source| ReadError::Io { path: path.clone(), source })
        };
        let mut paths = paths.iter().map(real).collect::<Result<Vec<_>, _>>()?;
        paths.sort();
        paths.dedup_by(|path, above| path.starts_with(above));
        let root = |path: &PathBuf| {
            let (is_folder, next_sweep) = (path.is_dir(), Instant::now());
            Root { path: path.clone(), is_folder, next_sweep, reported: false }
        };
        let roots = paths.iter().map(root).collect();

        let changed = Arc::new(Mutex::new(BTreeSet::new()));
        let noted = Arc::clone(&changed);
        let note = move |event: notify::Result<notify::Event>| {
            let named = event.ok().filter(|event| !event.need_rescan());
            let named = named.map_or_else(|| paths.clone(), |event| event.paths);
            let is_ours = |path: &PathBuf| paths.iter().any(|root| path.starts_with(root));
            let mut noted = noted.lock().unwrap_or_else(PoisonError::into_inner);
            noted.extend(named.into_iter().filter(is_ours));
        };
        // Without the mask, our own reading would count as a change.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Ok(Self { roots, watcher: RecommendedWatcher::new(note, config), changed })
    }

    /// The real paths under which something may have changed since the last call; at first, all.
    /// A path that cannot be watched is added to `trouble`, once, and is given every second.
    pub fn changed(&mut self, trouble: &mut Vec<Skipped>) -> Vec<PathBuf> {
        let mut changed =
            std::mem::take(&mut *self.changed.lock().unwrap_or_else(PoisonError::into_inner));
        for root in &mut self.roots {
            // The folder itself may have been replaced, and its watch lost.
            if root.next_sweep > Instant::now() && !(root.is_folder && changed.contains(&root.path))
            {
                continue;
            }
            let watched = match &mut self.watcher {
                Ok(watcher) => root.watch(watcher).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            root.next_sweep =
                Instant::now() + if watched.is_ok() { SWEEP } else { UNWATCHED_SWEEP };
            if let Err(error) = watched
                && root.path.exists()
                && !std::mem::replace(&mut root.reported, true)
            {
                let reason = format!("not watched, so it is listed every second: {error}");
                trouble.push(Skipped { file: root.path.clone(), line: 0, reason });
            }
            changed.insert(root.path.clone());
        }
        let mut changed = Vec::from_iter(changed);
        changed.dedup_by(|path, above| path.starts_with(above));
        changed
    }
}

impl Root {
    /// A file is watched through its folder, since another may take its place.
    fn watch(&self, watcher: &mut RecommendedWatcher) -> notify::Result<()> {
        if self.is_folder {
            return watcher.watch(&self.path, RecursiveMode::Recursive);
        }
        watcher.watch(self.path.parent().unwrap_or(Path::new("/")), RecursiveMode::NonRecursive)
    }
}
