//! The one way in: tick the world, and keep what it accepted.

use std::mem;

use bevy_ecs::world::World;
use cortexel_core::{
    Clock, Configure, Engine, Envelope, Input, InputError, Outcome, Settings, Time,
};
use cortexel_memory::Consolidate;

use crate::{
    Error, Result,
    history::{Keeping, Past},
    recording::Recorder,
    reflecting::association::with_repeats_noted,
    runtime::Shared,
    store::Journal,
    sweep::Tap,
};

/// The sole right to change the world, for the length of one call.
pub(crate) struct Writer<'a> {
    engine: &'a mut Engine,
    journal: Option<Journal<'a>>,
    recorder: &'a mut Option<Recorder>,
    keeping: &'a Keeping,
    past: Option<&'a Past>,
    has_forgotten: &'a mut bool,
    /// Read once the lock is held, so that live inputs are in order of time.
    pub now: Time,
}

/// The position of each refused input, with the reason.
pub(crate) type Refusals = Vec<(usize, InputError)>;

type Tick = fn(&mut Engine, Vec<Envelope>) -> Result<Outcome, cortexel_core::EngineError>;

impl Shared {
    pub fn write<T>(&self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let (mut past, mut has_forgotten) = (None, false);
        let perform = |engine: &mut Engine, journal: Option<Journal>| {
            let recorder = &mut self.recorder.lock();
            past = self.history.past();
            let mut writer = Writer {
                engine,
                journal,
                recorder,
                keeping: &self.history,
                past: past.as_deref(),
                has_forgotten: &mut has_forgotten,
                now: self.now(),
            };
            let result = write(&mut writer);
            let finished = writer.finish();
            let result = result?;
            finished.map(|()| result)
        };
        let result = match &self.store {
            Some(store) => {
                store.write(&self.engine, |engine, journal| perform(engine, Some(journal)))
            }
            None => perform(&mut self.engine.write(), None),
        };
        past.inspect(|past| past.settle(has_forgotten));
        result
    }
}

/// Refuses settings that differ from the world's own.
pub(crate) fn require_agreement(world: &World, asked: &Settings) -> Result<()> {
    Configure(asked.clone()).validate(world)?;
    let differs = |(key, stored): (String, serde_json::Value)| {
        let asked = asked.get(&key)?.clone();
        let is_same =
            asked == stored || asked.as_f64().is_some_and(|it| stored.as_f64() == Some(it));
        (!is_same).then_some(Error::SettingConflict { key, stored, asked })
    };
    cortexel_core::settings(world).into_iter().find_map(differs).map_or(Ok(()), Err)
}

impl Writer<'_> {
    pub fn world(&self) -> &World {
        self.engine.world()
    }

    /// Applies what the world accepts of `inputs`.
    pub fn offer(&mut self, inputs: Vec<Envelope>) -> Result<Refusals> {
        let inputs = self.keeping_the_stores_settings(inputs)?;
        let (inputs, as_offered) = with_repeats_noted(self.engine.world_mut(), inputs);
        Tap::offered(self.engine.world_mut(), &inputs, false)?;
        self.tick(inputs, Engine::run).map(as_offered)
    }

    /// Like `offer`, with no automatic sleep pass among them.
    pub fn offer_recorded(&mut self, inputs: Vec<Envelope>) -> Result<Refusals> {
        let inputs = self.keeping_the_stores_settings(inputs)?;
        Tap::offered(self.engine.world_mut(), &inputs, true)?;
        self.tick(inputs, Engine::replay)
    }

    /// Applies `inputs`, and fails with the first refusal.
    pub fn apply(&mut self, inputs: Vec<Envelope>) -> Result<()> {
        first_refusal(self.offer(inputs)?)
    }

    pub fn apply_now(&mut self, input: impl Input) -> Result<()> {
        self.apply(vec![Envelope::new(self.now, input)])
    }

    /// Changes settings because the caller said so.
    pub fn configure(&mut self, changes: Configure) -> Result<()> {
        first_refusal(self.tick(vec![Envelope::new(self.now, changes)], Engine::run)?)
    }

    /// A scene or recording must not reconfigure a store that is in use: `memory.on_prune` alone
    /// could empty it.
    fn keeping_the_stores_settings(&self, mut inputs: Vec<Envelope>) -> Result<Vec<Envelope>> {
        if self.journal.as_ref().is_some_and(Journal::was_in_use) {
            let mut asked = inputs.iter().filter_map(Envelope::body::<Configure>);
            asked.try_for_each(|asked| require_agreement(self.world(), &asked.0))?;
            inputs.retain(|input| input.body::<Configure>().is_none());
        }
        Ok(inputs)
    }

    fn tick(&mut self, inputs: Vec<Envelope>, tick: Tick) -> Result<Refusals> {
        let tick = || Ok(tick(self.engine, inputs)?);
        let mut outcome = match &self.journal {
            Some(journal) => journal.record(tick)?,
            None => tick()?,
        };
        let (world, accepted) = (self.engine.world_mut(), &outcome.accepted);
        let recorded = self.recorder.as_mut().map_or(Ok(()), |it| it.append(world, accepted));
        let copied = recorded.and_then(|()| Tap::accepted(world, accepted));
        // The world has the inputs even if a copy failed, so its history must have them too.
        let refused = mem::take(&mut outcome.refused);
        *self.has_forgotten |= self.keeping.note(self.past, world, outcome);
        copied.map(|()| refused)
    }

    fn finish(&mut self) -> Result<()> {
        // A world in memory is its own cold tier.
        let ids =
            if self.journal.is_none() { Consolidate::manifest(self.world()) } else { Vec::new() };
        if !ids.is_empty() {
            self.consolidate(ids)?;
        }
        self.recorder.as_mut().map_or(Ok(()), Recorder::flush)
    }

    /// Reports staged memories as being in the cold tier.
    pub fn consolidate(&mut self, ids: Vec<cortexel_core::Id>) -> Result<()> {
        let time = self.world().resource::<Clock>().latest;
        self.apply(vec![Envelope::new(time, Consolidate { ids })])
    }
}

pub(crate) fn first_refusal(refusals: Refusals) -> Result<()> {
    refusals.into_iter().next().map_or(Ok(()), |(_, error)| Err(error.into()))
}
