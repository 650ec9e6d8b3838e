//! Upkeep beside the callers: snapshots, the cache, the cold tier, and scrubbing after erasure.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
};

use bevy_ecs::world::World;
use cortexel_core::{Description, Ids, StateHash};
use cortexel_memory::{Census, Consolidate, SleepLedger};
use cortexel_store::{Access, Database, SEQS_PER_BUCKET, State, Task};
use crossbeam::channel::{self, Receiver, Sender};

use super::{
    RULES, Store, is_ours,
    load::{Contents, Loader, search_in},
};
use crate::{
    Error, Result,
    runtime::Shared,
    stage::{ColdTier, Compare},
};

/// A snapshot costs time in proportion to the world, so it waits for inputs in proportion too.
fn is_worth_a_snapshot(inputs: u64, entities: usize, is_closing: bool) -> bool {
    // What is left unsnapshotted on closing is replayed by every later opening.
    let (least, share) = if is_closing { (256, 128) } else { (SEQS_PER_BUCKET, 4) };
    inputs >= least.max(entities as u64 / share)
}

pub(super) struct Upkeep {
    pub has_written: AtomicBool,
    /// The last input at the last checkpoint.
    checked: AtomicU64,
    /// The number of sleep passes at the last attempt to write the cold tier.
    passes: AtomicU64,
    cold_tier: parking_lot::Mutex<ColdTier>,
    is_closing: AtomicBool,
    nudges: (Sender<()>, Receiver<()>),
}

impl Upkeep {
    pub fn new(head: u64) -> Self {
        let (has_written, cold_tier, is_closing) = Default::default();
        Self {
            has_written,
            checked: head.into(),
            passes: u64::MAX.into(),
            cold_tier,
            is_closing,
            nudges: channel::bounded(1),
        }
    }

    fn nudge(&self) {
        // A full channel already holds the same message.
        let _ = self.nudges.0.try_send(());
    }
}

impl Store {
    pub(super) fn consider_checkpoint(&self, world: &World) {
        let inputs = self.applied.load(SeqCst).saturating_sub(self.upkeep.checked.load(SeqCst));
        if inputs >= SEQS_PER_BUCKET.max(world.resource::<Ids>().count() as u64 / 32) {
            self.upkeep.nudge();
        }
    }

    /// Makes this release's rules and this program's plugins the store's, if they are not older.
    pub(super) fn adopt_rules(&self) -> Result<()> {
        let database = &self.session.lock().database;
        let state = database.state()?;
        if is_ours(&self.vocabulary, &state) || self.read_only_because(&state).is_some() {
            return Ok(());
        }
        let _lock = self.folder.lock(Task::Checkpoint)?;
        database.transaction(Access::Write, || {
            let state = database.state()?;
            if is_ours(&self.vocabulary, &state) || self.read_only_because(&state).is_some() {
                return Ok(());
            }
            if self.history_still_holds(database, &state)? {
                database.rewind()?;
                self.snapshot(database)?;
            } else {
                self.snapshot(database)?;
                database.rebase()?;
            }
            Ok::<_, Error>(database.set_rules(RULES, &self.vocabulary.text)?)
        })
    }

    /// Whether the old inputs still give every value that the store has. If so, replaying them
    /// only adds what is new, such as forecasts; if not, replay must start after them.
    fn history_still_holds(&self, database: &Database, state: &State) -> Result<bool> {
        let loader = Loader { database, vocabulary: &self.vocabulary, contents: Contents::None };
        let is_old = |it: &Description| {
            state.plugins.lines().any(|name| name == format!("{}/{}", it.name, it.version))
        };
        let hash = |snapshot| {
            let mut replica = self.blueprint.build()?;
            loader.load(&mut replica, snapshot, state.latest)?;
            Ok::<_, Error>(StateHash::of_some(replica.world(), is_old))
        };
        let stored = hash(state.latest)?;
        Ok(hash(state.base).is_ok_and(|replayed| replayed == stored))
    }

    /// Snapshots the last input. The state comes from a world of its own, rebuilt without content,
    /// so the live one is not held for a moment.
    pub(super) fn snapshot(&self, database: &Database) -> Result<()> {
        let loader = Loader { database, vocabulary: &self.vocabulary, contents: Contents::None };
        let mut replica = self.blueprint.build()?;
        let head = database.transaction(Access::Read, || {
            let (state, head) = (database.state()?, database.head()?);
            self.require_writable(&state)?;
            if state.latest < head {
                loader.load(&mut replica, state.latest, head)?;
            }
            Ok::<_, Error>(head)
        })?;
        self.vocabulary.write_snapshot(database, head, replica.world())
    }

    /// A connection for upkeep, which leaves the writers theirs.
    pub(super) fn connect_to_write(&self) -> Result<Database> {
        self.require_writable(&self.lookout.lock().state()?)?;
        Ok(self.folder.connect(Access::Write)?)
    }

    fn is_writable(&self) -> Result<bool> {
        Ok(self.read_only_because(&self.lookout.lock().state()?).is_none())
    }

    fn has_unsaved_segments(&self) -> bool {
        self.segments.lock().iter().any(|segment| !segment.is_saved())
    }
}

impl Shared {
    fn checkpoint(&self, store: &Store) -> Result<()> {
        let is_closing = store.upkeep.is_closing.load(SeqCst);
        if !store.is_writable()? {
            return Ok(());
        }
        // A closing process leaves the work to one that is already at it.
        let lock = if is_closing {
            store.folder.try_lock(Task::Checkpoint)?
        } else {
            Some(store.folder.lock(Task::Checkpoint)?)
        };
        let Some(_lock) = lock else { return Ok(()) };
        let database = store.connect_to_write()?;
        // The world may be ahead, by a transaction that is still open.
        let applied = database.head()?.min(store.applied.load(SeqCst));
        let checked = store.upkeep.checked.swap(applied, SeqCst);
        let (state, entities) =
            (database.state()?, self.engine.read().world().resource::<Ids>().count());
        let needs_snapshot =
            is_worth_a_snapshot(applied.saturating_sub(state.latest), entities, is_closing);
        if needs_snapshot
            || checked / SEQS_PER_BUCKET < applied / SEQS_PER_BUCKET
            || store.has_unsaved_segments()
        {
            self.refresh_cache(store, &database)?;
        }
        if needs_snapshot && is_closing {
            // No caller is left to be held up, so the live world will do.
            store.refresh(&self.engine)?;
            store.vocabulary.write_snapshot(
                &database,
                store.applied.load(SeqCst),
                self.engine.read().world(),
            )?;
        } else if needs_snapshot {
            store.snapshot(&database)?;
        }
        self.scrub(store, database)
    }

    pub(super) fn refresh_cache(&self, store: &Store, database: &Database) -> Result<()> {
        let held = store.segments.lock().clone();
        let segments = store.folder.refresh_cache(database, store.applied.load(SeqCst), &held)?;
        let mut engine = self.engine.write();
        search_in(engine.world_mut(), &segments);
        *store.segments.lock() = segments;
        Ok(())
    }

    /// Removes erased content from every file but the database, where it is already overwritten.
    /// The caller holds [`Task::Checkpoint`]. The debt is in the store, so a crash only delays it.
    pub(super) fn scrub(&self, store: &Store, mut database: Database) -> Result<()> {
        let due = database.state()?.scrub_due;
        if due > 0 {
            store.folder.sweep_cache(&database)?;
            store.folder.remove_drafts()?;
            database.empty_log()?;
            self.write_cold_tier(store, Compare::Stamps)?;
            database.mark_scrubbed(due)?;
            // The cache is only an aid: the next checkpoint tries again.
            self.refresh_cache(store, &database)
                .unwrap_or_else(|error| tracing::warn!(%error, "the cache was not rebuilt"));
        }
        Ok(())
    }

    /// Brings the USD layers in line with the world, and reports the staged memories as written.
    pub(crate) fn write_cold_tier(&self, store: &Store, compare: Compare) -> Result<()> {
        let (_lock, folder) = (store.folder.lock(Task::Stage)?, store.folder.create_stage()?);
        // The session is held so that only committed inputs reach the layers.
        let ids = store.read_committed(&self.engine, |world| {
            let synced = store.upkeep.cold_tier.lock().sync(world, &folder, compare);
            synced.map(|()| Consolidate::manifest(world))
        })??;
        if ids.is_empty() {
            return Ok(());
        }
        self.write(|writer| writer.consolidate(ids))
    }

    /// Writes the cold tier if a sleep pass has left memories staged. After a failure they stay
    /// in the manifest, and the next pass tries again.
    pub(crate) fn consolidate(&self) {
        let Some(store) = &self.store else { return };
        let passes = {
            let engine = self.engine.read();
            let staged = engine.world().resource::<Census>().states.staged_for_sync;
            (staged > 0).then(|| engine.world().resource::<SleepLedger>().passes)
        };
        if passes.is_some_and(|passes| store.upkeep.passes.swap(passes, SeqCst) != passes)
            && let Err(error) = self.write_cold_tier(store, Compare::Changes)
        {
            tracing::warn!(%error, "the cold tier was not written");
        }
    }

    /// Takes over a store that an earlier release or other plugins wrote. The rules come last, so
    /// that a crash only repeats the work.
    pub(crate) fn upgrade(&self) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        if store.lookout.lock().state()?.rules == 1 && store.is_writable()? {
            self.label_hashed_vectors()?;
        }
        store.adopt_rules()?;
        // The world came from a snapshot that this process or another has now made anew.
        store.stale.fetch_or(store.was_anothers && store.is_writable()?, SeqCst);
        Ok(())
    }

    /// Finishes what a crash interrupted.
    pub(crate) fn resume(&self) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        if store.lookout.lock().state()?.scrub_due > 0 && store.is_writable()? {
            let _lock = store.folder.lock(Task::Checkpoint)?;
            self.scrub(store, store.connect_to_write()?)?;
        }
        if store.has_unsaved_segments() {
            store.upkeep.nudge();
        }
        Ok(())
    }
}

impl Store {
    /// Reads the world as of the last input, at a moment when all of it is on disk.
    fn read_committed<T>(
        &self,
        engine: &parking_lot::RwLock<cortexel_core::Engine>,
        read: impl FnOnce(&World) -> T,
    ) -> Result<T> {
        let engine = {
            let mut session = self.session.lock();
            self.committed.wait_while(&mut session, |session| session.group.is_some());
            let mut engine = engine.write();
            session
                .database
                .transaction(Access::Read, || self.catch_up(&session.database, &mut engine))?;
            parking_lot::RwLockWriteGuard::downgrade(engine)
        };
        Ok(read(engine.world()))
    }
}

/// The thread that makes checkpoints. It sleeps until enough inputs have gathered.
pub(crate) struct Checkpointer(JoinHandle<()>);

impl Checkpointer {
    pub fn start(shared: &Arc<Shared>) -> Result<Option<Self>> {
        if shared.store.as_ref().is_none_or(|store| store.access == Access::Read) {
            return Ok(None);
        }
        let shared = Arc::clone(shared);
        let thread =
            thread::Builder::new().name("cortexel-checkpoint".to_owned()).spawn(move || {
                let Some(store) = &shared.store else { return };
                while store.upkeep.nudges.1.recv().is_ok() && !store.upkeep.is_closing.load(SeqCst)
                {
                    if let Err(error) = shared.checkpoint(store) {
                        tracing::warn!(%error, "a checkpoint failed");
                    }
                }
            });
        Ok(Some(Self(
            thread.map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?,
        )))
    }

    /// Ends the thread, and leaves the store quick to open and its layers up to date.
    pub fn finish(self, shared: &Shared) -> Result<()> {
        let Some(store) = &shared.store else { return Ok(()) };
        store.upkeep.is_closing.store(true, SeqCst);
        store.upkeep.nudge();
        let _ = self.0.join();
        let layers = if store.upkeep.has_written.load(SeqCst) {
            shared.write_cold_tier(store, Compare::Stamps)
        } else {
            Ok(())
        };
        shared.checkpoint(store).and(layers)
    }
}
