//! The one way in: tick the world, record what it accepted, perform its effects.

use bevy_ecs::world::World;
use cortexel_core::{Clock, Engine, Envelope, Input, InputError, Outcome, Time};
use cortexel_memory::Consolidate;

use crate::{Result, recording::Recorder, runtime::Shared};

/// The sole right to change the world, for the length of one call.
pub(crate) struct Writer<'a> {
    engine: &'a mut Engine,
    recorder: &'a mut Option<Recorder>,
    /// Read once the lock is held, so that live inputs are in order of time.
    pub now: Time,
}

/// The position of each refused input, with the reason.
pub(crate) type Refusals = Vec<(usize, InputError)>;

impl Shared {
    pub fn write<T>(&self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let (mut engine, mut recorder) = (self.engine.write(), self.recorder.lock());
        let mut writer = Writer { engine: &mut engine, recorder: &mut recorder, now: self.now() };
        let result = write(&mut writer);
        let finished = writer.finish();
        let result = result?;
        finished.map(|()| result)
    }
}

impl Writer<'_> {
    pub fn world(&self) -> &World {
        self.engine.world()
    }

    /// Applies what the world accepts of `inputs`.
    pub fn offer(&mut self, inputs: Vec<Envelope>) -> Result<Refusals> {
        let outcome = self.engine.run(inputs)?;
        self.record(outcome)
    }

    /// Like `offer`, for recorded inputs, which include their own automatic sleep passes.
    pub fn offer_recorded(&mut self, inputs: Vec<Envelope>) -> Result<Refusals> {
        let outcome = self.engine.replay(inputs)?;
        self.record(outcome)
    }

    /// Applies `inputs`, and fails with the first refusal.
    pub fn apply(&mut self, inputs: Vec<Envelope>) -> Result<()> {
        self.offer(inputs)?.into_iter().next().map_or(Ok(()), |(_, error)| Err(error.into()))
    }

    pub fn apply_now(&mut self, input: impl Input) -> Result<()> {
        self.apply(vec![Envelope::new(self.now, input)])
    }

    fn record(&mut self, outcome: Outcome) -> Result<Refusals> {
        if let Some(recorder) = self.recorder {
            recorder.append(self.engine.world(), &outcome.accepted)?;
        }
        Ok(outcome.refused)
    }

    fn finish(&mut self) -> Result<()> {
        let ids = Consolidate::manifest(self.world());
        if !ids.is_empty() {
            // A world in memory is its own cold tier.
            let time = self.world().resource::<Clock>().latest;
            self.apply(vec![Envelope::new(time, Consolidate { ids })])?;
        }
        self.recorder.as_mut().map_or(Ok(()), Recorder::flush)
    }
}
