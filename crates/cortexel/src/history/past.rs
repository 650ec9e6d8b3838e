//! What all the handles on one runtime's history share.

use std::{
    ops::RangeInclusive,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use bevy_ecs::world::World;
use cortexel_core::{Engine, Outcome};
use parking_lot::Mutex;

use super::{closed, index::Index, pool::Pool, source::Source, step::forgets};
use crate::{Error, Result, builder::Blueprint};

const DEFAULT_LIMIT_BYTES: usize = 2 << 30;

pub(crate) struct Past {
    pub(super) source: Source,
    pub(super) blueprint: Blueprint,
    pub(super) limit: AtomicUsize,
    /// Tells the threads that work for it to stop.
    pub(super) is_closed: AtomicBool,
    /// Rises when words are forgotten or the start moves. A world of an earlier era is dropped.
    pub(super) era: AtomicU64,
    pub(super) pool: Pool,
    /// Lock it after the pool.
    index: Mutex<Option<Index>>,
}

/// Runs work that calls plugins outside a tick: their `build`, hooks and codecs.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let failure = || Error::Invalid("a plugin panicked while the past was rebuilt".into());
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(failure()))
}

impl Past {
    pub(super) fn new(source: Source, blueprint: Blueprint) -> Self {
        let (is_closed, era, pool, index) = Default::default();
        Self { source, blueprint, limit: DEFAULT_LIMIT_BYTES.into(), is_closed, era, pool, index }
    }

    pub(super) fn note(&self, world: &World, outcome: Outcome) -> bool {
        let has_forgotten = forgets(&outcome).next().is_some();
        if let Source::Memory(reel) = &self.source {
            reel.append(world, outcome, self.limit.load(SeqCst));
        }
        has_forgotten
    }

    /// What follows a write, once the world is free again.
    pub fn settle(self: &Arc<Self>, has_forgotten: bool) {
        if let Source::Memory(reel) = &self.source {
            if has_forgotten {
                reel.scrub();
            }
            if reel.claim_folding() && !self.spawn(Self::fold) {
                reel.abandon("no thread could be started".into());
            }
        }
        if has_forgotten {
            self.end_era();
        }
    }

    fn fold(&self) {
        if let Source::Memory(reel) = &self.source {
            guarded(|| reel.fold(self)).unwrap_or_else(|error| reel.abandon(error.to_string()));
            // These hold a place in what was dropped, and may not be asked for again for days.
            let stale = self.index.try_lock().and_then(|mut index| index.take());
            drop(stale);
            self.end_era();
        }
    }

    /// Whether a thread could be started for `work`.
    pub(super) fn spawn(self: &Arc<Self>, work: fn(&Self)) -> bool {
        let past = Arc::clone(self);
        thread::Builder::new().name("cortexel-history".into()).spawn(move || work(&past)).is_ok()
    }

    fn end_era(&self) {
        self.era.fetch_add(1, SeqCst);
        self.pool.drop_stale(&self.era);
    }

    pub(super) fn require_open(&self) -> Result<()> {
        if self.is_closed.load(SeqCst) { Err(closed()) } else { Ok(()) }
    }

    /// A new world after input `start`, which is the first of the range.
    pub(super) fn first_world(&self, start: u64, with_content: bool) -> Result<Engine> {
        let mut engine = self.blueprint.build()?;
        self.source.load(&mut engine, start, with_content)?;
        Ok(engine)
    }

    /// Runs `work`, and again if it failed because the oldest history went meanwhile.
    pub(super) fn within_range<T>(
        &self,
        mut work: impl FnMut(&RangeInclusive<u64>) -> Result<T>,
    ) -> Result<T> {
        loop {
            let range = self.source.range()?;
            let result = guarded(|| work(&range));
            if result.is_ok() || self.source.range()?.start() == range.start() {
                return result;
            }
        }
    }

    /// Reads the index, once it has taken in every input.
    pub(super) fn indexed<T>(&self, mut read: impl FnMut(&mut Index) -> T) -> Result<T> {
        let mut slot = self.index.lock();
        self.within_range(|range| {
            // It is taken out, so that a failure leaves none that is half changed.
            let mut index = match slot.take().filter(|index| index.is_within(range)) {
                Some(index) => index,
                None => {
                    self.end_era();
                    Index::new(self, *range.start())?
                }
            };
            // This is how another process's `forget` comes to be known.
            if index.extend(self, *range.end())? && matches!(self.source, Source::Store(_)) {
                self.end_era();
            }
            let result = read(&mut index);
            *slot = Some(index);
            Ok(result)
        })
    }
}
