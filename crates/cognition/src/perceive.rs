//! The systems of `Phase::Perceive`: time away, measured signals, and the person's own word.

use bevy_ecs::{prelude::*, query::QueryData};

use crate::measure::Pause;
use crate::rules::{self, OFF_TOPIC};
use crate::turns::{Pending, Turns};
use crate::{
    Burnout, Burst, Cause, Changes, CognitionSettings, Energy, Load, Meter, Momentum, Observation,
    Reading, Rule,
};

#[derive(QueryData)]
#[query_data(mutable)]
pub(crate) struct Person {
    meter: &'static mut Meter,
    momentum: &'static mut Momentum,
    burnout: &'static mut Burnout,
    energy: &'static mut Energy,
    burst: &'static mut Burst,
    load: &'static mut Load,
}

impl PersonItem<'_, '_> {
    /// Applies what time away does to the state.
    fn come_back(&mut self, pause: Pause, changes: &mut Changes) {
        match pause {
            Pause::Night(seconds) => {
                let cause = Cause::of(Rule::Night, seconds, 0);
                changes.apply(&mut self.burst, (Burst::default(), cause));
                changes.apply(&mut self.energy, (Energy::default(), cause));
                changes.apply(&mut self.momentum, (Momentum::default(), cause));
                changes.apply(&mut self.burnout, (Burnout::default(), cause));
                *self.load = Load::default();
            }
            // EXIT_PREP ends by its own rule, which also keeps a new burst from starting at once.
            Pause::Break(seconds) if *self.burst != Burst::ExitPrep => {
                changes.apply(&mut self.burst, (Burst::None, Cause::of(Rule::Break, seconds, 0)));
            }
            _ => {}
        }
        // RED caps energy, so a break's gain would be lost if it were given then.
        if self.meter.rest > 0 && *self.burnout != Burnout::Red {
            // A break restores what was spent; it does not lift energy above the usual.
            let rested = self.energy.up(std::mem::take(&mut self.meter.rest));
            let rested = rested.min(Energy::Medium).max(*self.energy);
            let cause = Cause::of(Rule::Break, self.meter.rest_seconds, 0);
            changes.apply(&mut self.energy, (rested, cause));
        }
    }
}

pub(crate) fn measure(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<Person>,
    mut observations: Query<(&mut Observation, &mut Reading, &mut Changes)>,
) -> Result {
    for Pending { turn, evidence, given } in &turns.exchanges {
        let mut person = streams.get_mut(turn.stream)?;
        let (mut observation, mut reading, mut changes) = observations.get_mut(turn.observation)?;
        let pause = person.meter.pause(evidence, given, &settings);
        *reading = person.meter.read(evidence, pause, *person.burst, given, &settings);
        person.come_back(pause, &mut changes);
        let coherence = evidence.wording.and_then(|wording| wording.coherence);
        observation.fresh = pause.is_fresh();
        observation.topic_switch =
            given.coherence.is_none() && coherence.is_some_and(|c| c < OFF_TOPIC);
    }
    Ok(())
}

pub(crate) fn correct(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<Person>,
    mut observations: Query<(&Observation, &mut Reading, &mut Changes)>,
) -> Result {
    let cause = Cause::bare(Rule::Correction);
    for (turn, said) in &turns.corrections {
        let mut person = streams.get_mut(turn.stream)?;
        let (observation, mut reading, mut changes) = observations.get_mut(turn.observation)?;
        // A night is settled first, or the next exchange would undo the correction with it.
        let pause = person.meter.wake(observation.time, &settings);
        person.come_back(pause, &mut changes);
        *reading = person.meter.correct(said);

        let burnout = said.burnout.unwrap_or(*person.burnout);
        let energy = said.energy.unwrap_or(*person.energy);
        let momentum = said.momentum.unwrap_or(*person.momentum);
        let (burst, momentum) = rules::clamp(burnout, *person.burst, momentum);
        changes.apply(&mut person.burst, (burst, cause));
        changes.apply(&mut person.energy, (energy, cause));
        changes.apply(&mut person.momentum, (momentum, cause));
        changes.apply(&mut person.burnout, (burnout, cause));
    }
    Ok(())
}
