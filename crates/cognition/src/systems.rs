//! The systems that run [`rules`] on the streams with a turn in this tick.
//!
//! Each changes its level in place. Energy and momentum run before burnout, so they see the
//! previous burnout and the new burst.

use bevy_ecs::prelude::*;

use crate::{
    Burnout, Burst, Cause, Changes, CognitionSettings, Context, Energy, Estimate, Load, Momentum,
    Reading, Routing, Rule, Turns, rules,
};

type Observed<'w, 's> = Query<'w, 's, (&'static Reading, &'static mut Changes)>;

pub(crate) fn burst(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<&mut Burst>,
    mut observations: Observed,
) -> Result {
    for turn in turns.exchanges() {
        let mut burst = streams.get_mut(turn.stream)?;
        let (reading, mut changes) = observations.get_mut(turn.observation)?;
        if let Some(step) = rules::burst(*burst, reading, &settings) {
            changes.apply(&mut burst, step);
        }
    }
    Ok(())
}

pub(crate) fn energy(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<(&mut Energy, &Burnout, &Burst)>,
    mut observations: Observed,
) -> Result {
    for turn in turns.exchanges() {
        let (mut energy, &burnout, &burst) = streams.get_mut(turn.stream)?;
        let (reading, mut changes) = observations.get_mut(turn.observation)?;
        if let Some(step) = rules::energy(*energy, burnout, burst, reading, &settings) {
            changes.apply(&mut energy, step);
        }
    }
    Ok(())
}

pub(crate) fn momentum(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<(&mut Momentum, &Burnout, &Burst)>,
    mut observations: Observed,
) -> Result {
    for turn in turns.exchanges() {
        let (mut momentum, &burnout, &burst) = streams.get_mut(turn.stream)?;
        let (reading, mut changes) = observations.get_mut(turn.observation)?;
        if let Some(step) = rules::momentum(*momentum, burnout, burst, reading, &settings) {
            changes.apply(&mut momentum, step);
        }
    }
    Ok(())
}

pub(crate) fn burnout(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<&mut Burnout>,
    mut observations: Observed,
) -> Result {
    for turn in turns.exchanges() {
        let mut burnout = streams.get_mut(turn.stream)?;
        let (reading, mut changes) = observations.get_mut(turn.observation)?;
        if let Some(step) = rules::burnout(*burnout, reading, &settings) {
            changes.apply(&mut burnout, step);
        }
    }
    Ok(())
}

pub(crate) fn allostasis(
    turns: Res<Turns>,
    mut streams: Query<(&mut Load, &Burnout)>,
    observations: Query<&Reading>,
) -> Result {
    for turn in turns.exchanges() {
        let (mut held, &burnout) = streams.get_mut(turn.stream)?;
        let (load, trend) =
            rules::allostasis(held.load, burnout, observations.get(turn.observation)?);
        *held = Load { load, trend };
    }
    Ok(())
}

pub(crate) fn clamp(
    turns: Res<Turns>,
    mut streams: Query<(&mut Burst, &mut Momentum, &Burnout)>,
    mut observations: Query<&mut Changes>,
) -> Result {
    for turn in turns.exchanges() {
        let (mut burst, mut momentum, &burnout) = streams.get_mut(turn.stream)?;
        let allowed = rules::clamp(burnout, *burst, *momentum);
        if allowed != (*burst, *momentum) {
            let mut changes = observations.get_mut(turn.observation)?;
            changes.overrule(&mut burst, (allowed.0, Cause::bare(Rule::Red)));
            changes.overrule(&mut momentum, (allowed.1, Cause::bare(Rule::Red)));
        }
    }
    Ok(())
}

pub(crate) fn context(
    turns: Res<Turns>,
    settings: Res<CognitionSettings>,
    mut streams: Query<&mut Context>,
    mut observations: Observed,
) -> Result {
    for turn in turns.exchanges() {
        let mut context = streams.get_mut(turn.stream)?;
        let (reading, mut changes) = observations.get_mut(turn.observation)?;
        if let Some(step) = rules::context(*context, reading, &settings) {
            changes.apply(&mut context, step);
        }
    }
    Ok(())
}

/// Copies the resolved state, with the injection's gain, to the observation.
pub(crate) fn record(
    turns: Res<Turns>,
    streams: Query<(&Momentum, &Burnout, &Energy, &Burst, &Context, &Load)>,
    mut observations: Query<(&Reading, &mut Estimate)>,
) -> Result {
    for turn in turns.all() {
        let (&momentum, &burnout, &energy, &burst, &context, &Load { load, trend }) =
            streams.get(turn.stream)?;
        let (reading, mut estimate) = observations.get_mut(turn.observation)?;
        let gain = rules::gain(reading);
        *estimate = Estimate { momentum, burnout, energy, burst, context, load, trend, gain };
    }
    Ok(())
}

pub(crate) fn route(
    turns: Res<Turns>,
    mut observations: Query<(&Estimate, &Reading, &mut Routing)>,
) -> Result {
    for turn in turns.all() {
        let (estimate, reading, mut routing) = observations.get_mut(turn.observation)?;
        *routing = Routing::of(estimate, reading, turn.consent);
    }
    Ok(())
}
