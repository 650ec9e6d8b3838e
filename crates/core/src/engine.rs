//! A world with its schedule, ticked by inputs.

use std::{
    any::Any,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use bevy_app::App;
use bevy_ecs::{prelude::*, schedule::SystemKey};

use crate::{
    Envelope, Erasures, Id, InputError, Probe, Tick,
    ingest::{Current, Inbox},
    probe::{Socket, wrap_systems},
};

/// Owns a world and ticks its schedule. Unlike an `App`, it can move between threads.
pub struct Engine {
    world: World,
    schedule: Schedule,
    failure: Option<EngineError>,
    socket: Arc<Socket>,
    probed: Vec<SystemKey>,
}

/// What became of a run of inputs.
#[derive(Default)]
pub struct Outcome {
    /// What the world applied, in order, with the inputs that fell due on the way. Replaying
    /// exactly these gives the same world.
    pub accepted: Vec<Envelope>,
    /// The position of each refused input in the run, with the reason.
    pub refused: Vec<(usize, InputError)>,
    /// Each entity that lost its content, after how many of `accepted`.
    pub erased: Vec<(usize, Id)>,
}

/// A fault in a plugin, as opposed to a bad input.
#[derive(Clone, Debug, thiserror::Error)]
pub enum EngineError {
    /// The systems cannot be put in one order.
    #[error("the schedule is invalid: {0}")]
    Schedule(String),
    /// A system panicked. The world may be half changed, so it takes no more inputs.
    #[error("the world stopped taking writes after a panic at the input {input}: {message}")]
    Panicked {
        /// The kind and time of the last input that was taken.
        input: String,
        /// What the panic said.
        message: String,
    },
}

impl Engine {
    /// Takes the world out of an app that has [`CorePlugin`](crate::CorePlugin) and the rest.
    pub fn new(mut app: App) -> Result<Self, EngineError> {
        app.finish();
        app.cleanup();
        let mut world = mem::take(app.world_mut());
        let mut schedule = world
            .get_resource_mut::<Schedules>()
            .and_then(|mut schedules| schedules.remove(Tick))
            .ok_or_else(|| EngineError::Schedule("CorePlugin was not added".to_owned()))?;
        let socket = Arc::default();
        let probed = wrap_systems(&mut schedule, &socket);
        world.get_resource_or_init::<Inbox>().socket = Some(Arc::clone(&socket));
        if let Err(error) = schedule.initialize(&mut world) {
            return Err(EngineError::Schedule(error.to_string(schedule.graph(), &world)));
        }
        Ok(Self { world, schedule, failure: None, socket, probed })
    }

    /// The world, for reading.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, for a driver that loads saved state or moves derived data. Any other change
    /// must be an input, or the world will not replay.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The schedule, for inspection.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The engine's probe. It has one for life, which the first call makes.
    pub fn probe_or(&self, make: impl FnOnce() -> Arc<dyn Probe>) -> &Arc<dyn Probe> {
        self.socket.probe.get_or_init(make)
    }

    /// The systems that a [`Probe`] is told about. Equal plugins give equal positions.
    pub fn probed_systems(&self) -> &[SystemKey] {
        &self.probed
    }

    /// Applies `inputs` in order, in as few ticks as their lanes allow.
    pub fn run(&mut self, inputs: Vec<Envelope>) -> Result<Outcome, EngineError> {
        self.drain(inputs, true)
    }

    /// Like [`run`](Self::run) for inputs that a world once accepted: no timer adds to them.
    pub fn replay(&mut self, inputs: Vec<Envelope>) -> Result<Outcome, EngineError> {
        self.drain(inputs, false)
    }

    fn drain(&mut self, inputs: Vec<Envelope>, timers_on: bool) -> Result<Outcome, EngineError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let mut inbox = self.world.resource_mut::<Inbox>();
        inbox.outcome.accepted.reserve(inputs.len());
        (inbox.waiting, inbox.taken, inbox.timers_on) = (inputs.into(), 0, timers_on);
        self.socket.ask(self);
        let watcher = self.socket.watcher();
        let ticks = panic::catch_unwind(AssertUnwindSafe(|| {
            while let Inbox { waiting, .. } = self.world.resource()
                && let Some(first) = waiting.front()
            {
                watcher.inspect(|probe| probe.tick_starts(waiting.len(), first.input.any_lane()));
                self.schedule.run(&mut self.world);
                self.world.clear_trackers();
                let erased = mem::take(&mut self.world.resource_mut::<Erasures>().0);
                let inbox = self.world.resource_mut::<Inbox>().into_inner();
                let Outcome { accepted, erased: all, .. } = &mut inbox.outcome;
                all.extend(erased.into_iter().map(|id| (accepted.len(), id)));
                let waiting = inbox.waiting.len();
                watcher.inspect(|probe| probe.tick_ends(&self.world, waiting));
            }
        }));
        match ticks {
            Ok(()) => Ok(mem::take(&mut self.world.resource_mut::<Inbox>().outcome)),
            Err(payload) => Err(self.stop(payload.as_ref())),
        }
    }

    fn stop(&mut self, payload: &(dyn Any + Send)) -> EngineError {
        let current = self.world.get_resource::<Current>();
        let input = current.map(|Current(kind, time)| format!("{kind} of {time}"));
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let failure =
            EngineError::Panicked { input: input.unwrap_or_default(), message: message.to_owned() };
        self.failure.insert(failure).clone()
    }
}
