//! The handle through which a world is read and written.

use std::{num::NonZero, path::Path, sync::Arc};

use bevy_ecs::world::World;
use cortexel_core::{Engine, Envelope, Settings, StateHash, Time};
use crossbeam::atomic::AtomicCell;
use parking_lot::{Mutex, RwLock};

use crate::{
    Builder, Error, ManualClock, Result,
    acting::Desk,
    builder::Blueprint,
    clock::system_now,
    history::Keeping,
    pools::Pools,
    recording::Recorder,
    store::{Checkpointer, Store},
    turns::Conversations,
    waker::Waker,
    writer::Writer,
};

/// How far ahead of the runtime's clock an input may be dated.
const FUTURE_LIMIT_SECONDS: f64 = 366.0 * 86_400.0;

/// One world, and the driver that feeds it.
///
/// Every method takes `&self` and runs on the caller's thread. Reads run side by side and change
/// nothing; writes take turns. An idle runtime uses no CPU, and it installs no signal handler,
/// panic hook, subscriber or global thread pool.
pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    /// Whether closing or dropping this handle closes the runtime.
    is_owner: bool,
    checkpointer: Option<Checkpointer>,
}

/// How a world is made and driven.
#[derive(Default)]
pub(crate) struct Driver {
    pub blueprint: Blueprint,
    pub clock: Option<ManualClock>,
    pub threads: Option<NonZero<usize>>,
    pub never_wakes: bool,
}

/// What the handle shares with its threads.
pub(crate) struct Shared {
    pub engine: RwLock<Engine>,
    pub store: Option<Store>,
    pub recorder: Mutex<Option<Recorder>>,
    pub history: Keeping,
    /// The settings chosen on opening, which win over those of a scene or recording.
    pub chosen: Settings,
    pub driver: Driver,
    pub last_read: AtomicCell<Option<Time>>,
    pub desk: Arc<Desk>,
    pub conversations: Conversations,
    waker: Waker,
    pub pools: Pools,
}

impl Shared {
    pub fn new(engine: Engine, store: Option<Store>, chosen: Settings, driver: Driver) -> Self {
        let (recorder, last_read, desk, conversations, waker, pools) = Default::default();
        let history = match store {
            Some(_) => Keeping::default(),
            None => Keeping::of(engine.world(), &driver.blueprint),
        };
        Self {
            engine: engine.into(),
            store,
            recorder,
            history,
            chosen,
            driver,
            last_read,
            desk,
            conversations,
            waker,
            pools,
        }
    }

    pub fn now(&self) -> Time {
        self.driver.clock.as_ref().map_or_else(system_now, ManualClock::now)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::warn!(%error, "the store was not tidied on closing");
        }
    }
}

impl Runtime {
    /// Options for a new runtime.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A runtime with the default settings and the system clock, which keeps nothing on disk.
    pub fn in_memory() -> Result<Self> {
        Self::builder().in_memory()
    }

    /// Opens the store in `path` with its own settings; see [`Builder::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(path)
    }

    pub(crate) fn start(shared: Shared) -> Result<Self> {
        let shared = Arc::new(shared);
        shared.upgrade()?;
        // The store must open even on a full disk, and the debt stays recorded in it.
        shared.resume().unwrap_or_else(|error| tracing::warn!(%error, "an erasure is unfinished"));
        let runtime = Self { checkpointer: Checkpointer::start(&shared)?, is_owner: true, shared };
        if let Err(error) = runtime.recover_calls() {
            tracing::warn!(%error, "the calls of a process that died are still open");
        }
        if let Err(error) = runtime.recover_turns() {
            tracing::warn!(%error, "the turns of a process that died are still open");
        }
        Ok(runtime)
    }

    /// A handle that owns no thread, and so closes nothing.
    pub(crate) fn borrowed(shared: Arc<Shared>) -> Self {
        Self { shared, is_owner: false, checkpointer: None }
    }

    /// Brings the store's snapshot, cache and layers up to date. Dropping the runtime does the
    /// same, but cannot report a failure. No write depends on either.
    pub fn close(mut self) -> Result<()> {
        self.stop()
    }

    fn stop(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_owner) {
            self.shared.desk.verifying.stop();
            self.close_turns();
            self.close_calls();
            self.shared.waker.stop();
        }
        self.checkpointer.take().map_or(Ok(()), |checkpointer| checkpointer.finish(&self.shared))
    }

    /// The time on the runtime's clock.
    pub fn now(&self) -> Time {
        self.shared.now()
    }

    /// Reads the world, with all that other processes have written. Writes wait meanwhile, so `read` must not call the runtime.
    pub fn read<T>(&self, read: impl FnOnce(&World) -> T) -> Result<T> {
        self.shared.store.as_ref().map_or(Ok(()), |store| store.refresh(&self.shared.engine))?;
        Ok(read(self.shared.engine.read().world()))
    }

    /// Gives the world one input, such as that of your own plugin.
    pub fn submit(&self, input: Envelope) -> Result<()> {
        if input.context.time > self.latest_allowed() {
            return Err(Error::Future(input.context.time));
        }
        self.write(|writer| writer.apply(vec![input]))
    }

    /// A fingerprint of the world. Equal inputs give an equal hash on any machine.
    pub fn state_hash(&self) -> Result<StateHash> {
        self.read(cortexel_core::state_hash)
    }

    /// Every setting with its present value.
    pub fn settings(&self) -> Result<Settings> {
        self.read(cortexel_core::settings)
    }

    /// A live write, after which the world is woken at its next deadline.
    pub(crate) fn write<T>(&self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let result = self.shared.write(write)?;
        self.shared.consolidate();
        self.shared.waker.watch(&self.shared);
        self.shared.desk.verifying.nudge();
        Ok(result)
    }

    pub(crate) fn latest_allowed(&self) -> Time {
        self.now().plus(FUTURE_LIMIT_SECONDS)
    }
}
