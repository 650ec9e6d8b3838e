//! Group commit. A writer ticks the world inside the store's write transaction and journals what
//! was accepted; if another is waiting, it leaves the commit to that one and shares its sync.
//!
//! Ticking first keeps a refused input, or one that panics, out of the journal. The price is that
//! a failed commit must reload the world.

use std::sync::{Arc, OnceLock, atomic::Ordering::SeqCst};

use cortexel_core::{Engine, Outcome};
use cortexel_store::{Access, Database};
use parking_lot::RwLock;

use super::{Session, Store};
use crate::{Error, Result};

/// Bounds how long the first writer of a group, and other processes, can be kept waiting.
const MOST_WRITERS_PER_COMMIT: usize = 32;

/// Each writer in the open transaction holds this, and finds in it why the commit failed.
pub(super) type Group = Arc<OnceLock<Option<String>>>;

/// The store's write transaction, as a writer sees it.
pub(crate) struct Journal<'a> {
    store: &'a Store,
    database: &'a Database,
}

impl Journal<'_> {
    /// Ticks the world, and journals what it accepted.
    pub fn record(&self, tick: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        let Store { vocabulary, applied, stale, upkeep, .. } = self.store;
        let recorded = tick().and_then(|outcome| {
            let count = outcome.accepted.len() as u64;
            vocabulary.append(self.database, applied.fetch_add(count, SeqCst), &outcome)?;
            upkeep.has_written.fetch_or(count > 0, SeqCst);
            Ok(outcome)
        });
        recorded.inspect_err(|_| stale.store(true, SeqCst))
    }

    /// Whether the store holds inputs that this runtime did not give it.
    pub fn was_in_use(&self) -> bool {
        self.store.has_others_inputs.load(SeqCst)
    }
}

impl Store {
    /// Calls `write` on the world as of the last input, and returns once its inputs are on disk.
    pub fn write<T>(
        &self,
        engine: &RwLock<Engine>,
        write: impl FnOnce(&mut Engine, Journal) -> Result<T>,
    ) -> Result<T> {
        self.waiting.fetch_add(1, SeqCst);
        let mut session = self.session.lock();
        self.waiting.fetch_sub(1, SeqCst);
        let group = match &session.group {
            Some(group) => Arc::clone(group),
            None => {
                self.begin(&session.database, engine)
                    .inspect_err(|_| session.database.roll_back())?;
                Arc::clone(session.group.insert(Group::default()))
            }
        };
        let result =
            write(&mut engine.write(), Journal { store: self, database: &session.database });

        if self.stale.load(SeqCst) {
            let cause = result.err().unwrap_or_else(|| Error::Invalid("the write failed".into()));
            return self.end(&mut session, Err(cause));
        }
        if self.waiting.load(SeqCst) == 0 || Arc::strong_count(&group) > MOST_WRITERS_PER_COMMIT {
            let committed = session.database.commit().map_err(Error::from);
            self.consider_checkpoint(engine.read().world());
            return self.end(&mut session, committed).and(result);
        }
        self.committed.wait_while(&mut session, |_| group.get().is_none());
        group.get().cloned().flatten().map_or(result, |cause| Err(Error::NotSaved(cause)))
    }

    fn begin(&self, database: &Database, engine: &RwLock<Engine>) -> Result<()> {
        if self.access == Access::Read {
            return self.require_writable(&database.state()?);
        }
        database.begin(Access::Write)?;
        let state = self.catch_up(database, &mut engine.write())?;
        self.require_writable(&state)
    }

    /// Tells the group how its transaction ended.
    fn end<T>(&self, session: &mut Session, ending: Result<T>) -> Result<T> {
        if ending.is_err() {
            session.database.roll_back();
            self.stale.store(true, SeqCst);
        }
        if let Some(group) = session.group.take() {
            group.get_or_init(|| ending.as_ref().err().map(Error::to_string));
        }
        self.committed.notify_all();
        ending
    }
}
