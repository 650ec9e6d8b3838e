//! The handle through which a world is read and written.

use std::{
    num::NonZero,
    sync::{Arc, OnceLock},
    thread,
};

use bevy_ecs::world::World;
use cortexel_core::{Configure, Engine, Envelope, Settings, StateHash, Time};
use crossbeam::atomic::AtomicCell;
use parking_lot::{Mutex, RwLock};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::Value;

use crate::{
    Builder, Error, ManualClock, Result, clock::system_now, recording::Recorder, waker::Waker,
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
    waker: Waker,
}

/// What the handle shares with the thread that wakes the world.
pub(crate) struct Shared {
    pub engine: RwLock<Engine>,
    pub recorder: Mutex<Option<Recorder>>,
    /// The settings chosen on opening, which win over those of a scene or recording.
    pub chosen: Settings,
    pub clock: Option<ManualClock>,
    pub last_read: AtomicCell<Option<Time>>,
    threads: Option<NonZero<usize>>,
    pool: OnceLock<Result<ThreadPool, String>>,
}

impl Shared {
    pub fn new(
        engine: Engine,
        recorder: Option<Recorder>,
        chosen: Settings,
        clock: Option<ManualClock>,
        threads: Option<NonZero<usize>>,
    ) -> Self {
        let (engine, recorder) = (engine.into(), recorder.into());
        let (last_read, pool) = Default::default();
        Self { engine, recorder, chosen, clock, last_read, threads, pool }
    }

    pub fn now(&self) -> Time {
        self.clock.as_ref().map_or_else(system_now, ManualClock::now)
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

    pub(crate) fn start(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), waker: Waker::default() }
    }

    /// The time on the runtime's clock.
    pub fn now(&self) -> Time {
        self.shared.now()
    }

    /// Reads the world. Writes wait meanwhile, so `read` must not call the runtime.
    pub fn read<T>(&self, read: impl FnOnce(&World) -> T) -> Result<T> {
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

    /// Changes some settings, all or none, and keeps the rest.
    pub fn configure(
        &self,
        changes: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Result<()> {
        let changes = changes.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        self.write(|writer| writer.apply_now(Configure(changes)))
    }

    /// A live write, after which the world is woken at its next deadline.
    pub(crate) fn write<T>(&self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let result = self.shared.write(write)?;
        self.waker.watch(&self.shared);
        Ok(result)
    }

    pub(crate) fn latest_allowed(&self) -> Time {
        self.now().plus(FUTURE_LIMIT_SECONDS)
    }

    /// The runtime's own thread pool, started on first use.
    pub(crate) fn pool(&self) -> Result<&ThreadPool> {
        let pool = self.shared.pool.get_or_init(|| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            // More threads than this only add switching, and a typing slip should not exhaust them.
            let threads = self.shared.threads.map_or(cores, |asked| asked.get().min(4 * cores));
            let named = ThreadPoolBuilder::new().thread_name(|number| format!("cortexel-{number}"));
            named.num_threads(threads).build().map_err(|error| error.to_string())
        });
        pool.as_ref().map_err(|error| Error::Invalid(format!("cannot start threads: {error}")))
    }
}
