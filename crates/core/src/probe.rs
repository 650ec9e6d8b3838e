//! Lets something outside the world watch it tick, such as a profiler with a clock.

use std::{
    any::{Any, TypeId},
    mem,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bevy_ecs::{
    prelude::*,
    schedule::{SystemKey, SystemWithAccess},
    system::{Adapt, AdapterSystem, RunSystemError},
};

use crate::{Engine, Lane};

/// Is told what an [`Engine`] does, on the thread that ticks it, and cannot change the world.
///
/// A panic in a system skips the calls that would have followed.
pub trait Probe: Any + Send + Sync {
    /// Whether to be told about the run of inputs that `engine` is about to take.
    fn watches(&self, engine: &Engine) -> bool;

    /// A tick starts with this many inputs waiting, the first of them in `lane`.
    fn tick_starts(&self, waiting: usize, lane: Lane);

    /// The tick is over, and left this many inputs waiting.
    fn tick_ends(&self, world: &World, waiting: usize);

    /// The system at this position of [`Engine::probed_systems`] starts. Returns whether to call
    /// [`step_ends`](Self::step_ends) after it, which is before its commands are applied.
    fn system_starts(&self, position: usize) -> bool;

    /// An accepted input is about to be applied. Returns whether to call
    /// [`step_ends`](Self::step_ends) after it.
    fn input_starts(&self, world: &World, kind: &'static str, lane: Lane) -> bool;

    /// The innermost system or input that asked for this is over.
    fn step_ends(&self);
}

/// Where an engine and its systems find the probe.
#[derive(Default)]
pub(crate) struct Socket {
    pub probe: OnceLock<Arc<dyn Probe>>,
    is_watched: AtomicBool,
}

impl Socket {
    /// Asks the probe whether it watches the coming run of inputs.
    pub fn ask(&self, engine: &Engine) {
        self.is_watched.store(self.probe.get().is_some_and(|it| it.watches(engine)), Relaxed);
    }

    pub fn watcher(&self) -> Option<&dyn Probe> {
        if self.is_watched.load(Relaxed) { self.probe.get().map(Arc::as_ref) } else { None }
    }
}

struct Probed {
    socket: Arc<Socket>,
    position: usize,
}

impl Adapt<SystemWithAccess> for Probed {
    type In = ();
    type Out = ();

    fn adapt(
        &mut self,
        (): (),
        run: impl FnOnce(()) -> Result<(), RunSystemError>,
    ) -> Result<(), RunSystemError> {
        let asked = self.socket.watcher().filter(|probe| probe.system_starts(self.position));
        let result = run(());
        asked.inspect(|probe| probe.step_ends());
        result
    }
}

/// Wraps the systems of a schedule that is not built yet. Each keeps its name, access and span.
pub(crate) fn wrap_systems(schedule: &mut Schedule, socket: &Arc<Socket>) -> Vec<SystemKey> {
    let systems = &mut schedule.graph_mut().systems;
    // The executor knows a sync point by its type.
    let keys: Vec<_> = systems
        .iter()
        .filter(|(_, system, _)| system.system_type() != TypeId::of::<ApplyDeferred>())
        .map(|(key, ..)| key)
        .collect();
    for (position, &key) in keys.iter().enumerate() {
        let system =
            mem::replace(&mut systems[key], SystemWithAccess::new(Box::new(ApplyDeferred)));
        let (name, probed) = (system.name(), Probed { socket: Arc::clone(socket), position });
        systems[key] = SystemWithAccess::new(Box::new(AdapterSystem::new(probed, system, name)));
    }
    keys
}
