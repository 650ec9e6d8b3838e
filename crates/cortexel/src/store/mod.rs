//! Keeps a world in a store, in step with every other process that has it open.

mod checkpoint;
mod codec;
mod commit;
mod content_reader;
mod doctor;
mod finder;
mod journal_reader;
mod load;
mod newcomers;
mod operations;
mod past;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use cortexel_core::Engine;
use cortexel_store::{Access, Database, Folder, Segment, State};
use parking_lot::{Condvar, Mutex, RwLock};

pub(crate) use self::{checkpoint::Checkpointer, commit::Journal, journal_reader::JournalReader};
use self::{
    codec::Vocabulary,
    commit::Group,
    load::{Contents, Loader},
};
pub use self::{
    doctor::{Diagnosis, Finding, Severity},
    operations::{Compacted, StoreStatus, default_store},
};
use crate::{Error, Result, builder::Blueprint};

/// Raised whenever the same inputs would give another world. A store that an earlier release
/// wrote then gets a new snapshot, and that release can only read it.
const RULES: u64 = 4;

/// Whether an input is one of ours, whose `check` lets nothing through that JSON cannot hold.
fn is_built_in(kind: &str) -> bool {
    let prefixes = ["core.", "memory.", "cognition.", "agent.", "houdini."];
    prefixes.iter().any(|prefix| kind.starts_with(prefix))
}

/// Whether a store in this state has this release's rules, and the plugins of this vocabulary.
fn is_ours(vocabulary: &Vocabulary, state: &State) -> bool {
    state.rules == RULES && state.plugins == vocabulary.text
}

/// What a store in this state needs that a program with this vocabulary lacks.
fn beyond(vocabulary: &Vocabulary, state: &State) -> Option<String> {
    if state.rules > RULES {
        return Some("a later release has written to it; upgrade Cortexel".into());
    }
    if state.plugins == vocabulary.text {
        return None;
    }
    let is_missing = |name: &&str| vocabulary.text.lines().all(|known| known != *name);
    state
        .plugins
        .lines()
        .find(is_missing)
        .map(|name| format!("this program lacks the plugin of {name}"))
}

/// A store that a runtime has open.
pub(crate) struct Store {
    pub folder: Folder,
    /// Until it has, the builder or a scene may still choose its settings.
    pub has_others_inputs: AtomicBool,
    access: Access,
    /// Whether it was loaded from a snapshot of other rules or plugins.
    was_anothers: bool,
    blueprint: Blueprint,
    vocabulary: Vocabulary,
    /// Opened by the first read of a history. It closes before the connections that may tidy up.
    historian: Mutex<Option<Database>>,
    session: Mutex<Session>,
    /// Lets a reader look for news while a commit is syncing.
    lookout: Mutex<Database>,
    /// The last input in the world.
    applied: AtomicU64,
    /// Whether the world may differ from the journal, after a failure.
    stale: AtomicBool,
    /// Writers waiting for the session, who can share the open transaction's commit.
    waiting: AtomicUsize,
    committed: Condvar,
    segments: Mutex<Vec<Arc<Segment>>>,
    upkeep: checkpoint::Upkeep,
}

/// The connection that changes the world. Lock it before the engine.
struct Session {
    database: Database,
    /// The writers in the open transaction.
    group: Option<Group>,
}

impl Store {
    /// Opens the store in `path`, and brings `engine`, which is new, to its last input.
    pub fn open(
        path: &Path,
        access: Access,
        exclusive: bool,
        blueprint: Blueprint,
        engine: &mut Engine,
    ) -> Result<Self> {
        if access == Access::Write {
            Folder::create(path)?;
        }
        let folder = Folder::open(path, exclusive)?;
        let access = if folder.is_write_protected() { Access::Read } else { access };
        let (database, lookout) = (folder.connect(access)?, folder.connect(Access::Read)?);
        let vocabulary = Vocabulary::of(engine.world());
        let loader = Loader {
            database: &database,
            vocabulary: &vocabulary,
            contents: Contents::Cached(&folder),
        };
        let lookout = Mutex::new(lookout);
        let state = database.state()?;
        let was_anothers = state.latest > 0 && !is_ours(&vocabulary, &state);
        let (head, segments) = thread::scope(|scope| {
            let check = || lookout.lock().require_no_lost_rows();
            let checking = thread::Builder::new().spawn_scoped(scope, check);
            let loaded = database.transaction(Access::Read, || {
                let head = database.head()?;
                Ok::<_, Error>((head, loader.load(engine, database.state()?.latest, head)?))
            });
            checking.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(check)?;
            loaded
        })?;
        for connection in [&database, &lookout.lock()] {
            connection.tidy_on_close(access == Access::Write)?;
        }
        let (historian, stale, waiting, committed) = Default::default();
        let store = Self {
            folder,
            has_others_inputs: (head > 0).into(),
            access,
            was_anothers,
            blueprint,
            vocabulary,
            historian,
            session: Session { database, group: None }.into(),
            lookout,
            applied: head.into(),
            stale,
            waiting,
            committed,
            segments: segments.into(),
            upkeep: checkpoint::Upkeep::new(head),
        };
        if head == 0 {
            store.adopt_rules()?;
        }
        Ok(store)
    }

    /// Why this process may not write to a store in this state.
    fn read_only_because(&self, state: &State) -> Option<String> {
        if self.folder.is_write_protected() {
            return Some(format!("{} is write-protected", self.folder.path().display()));
        }
        if self.access == Access::Read {
            return Some("it was opened for reading".into());
        }
        beyond(&self.vocabulary, state)
    }

    fn require_writable(&self, state: &State) -> Result<()> {
        self.read_only_because(state).map_or(Ok(()), |reason| Err(Error::ReadOnly(reason)))
    }

    /// Takes in what other processes have written.
    pub fn refresh(&self, engine: &RwLock<Engine>) -> Result<()> {
        if !self.stale.load(SeqCst) && self.lookout.lock().head()? <= self.applied.load(SeqCst) {
            return Ok(());
        }
        let session = self.session.lock();
        // No one else can have written since an open transaction caught up.
        if session.group.is_some() {
            return Ok(());
        }
        session.database.transaction(Access::Read, || {
            self.catch_up(&session.database, &mut engine.write()).map(drop)
        })
    }

    /// Brings the world to the last input, within a transaction.
    fn catch_up(&self, database: &Database, engine: &mut Engine) -> Result<State> {
        let (state, head, applied) =
            (database.state()?, database.head()?, self.applied.load(SeqCst));
        let loader = Loader {
            database,
            vocabulary: &self.vocabulary,
            contents: Contents::Cached(&self.folder),
        };
        // Marked first, so that a failure below leaves it marked.
        let was_stale = self.stale.swap(true, SeqCst);
        if was_stale || applied < state.base || applied > head {
            let mut fresh = self.blueprint.build()?;
            *self.segments.lock() = loader.load(&mut fresh, state.latest, head)?;
            *engine = fresh;
        } else {
            loader.catch_up(engine, applied, head)?;
        }
        self.has_others_inputs.fetch_or(head > applied, SeqCst);
        self.applied.store(head, SeqCst);
        self.stale.store(false, SeqCst);
        self.consider_checkpoint(engine.world());
        Ok(state)
    }
}
