//! Reads of the world. None of them changes it.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use cortexel_core::{Id, InSession, Time};
use serde::Serialize;

use crate::{
    Budget, Burnout, Burst, Change, Changes, Context, Energy, Estimate, Expert, Facet, Forecast,
    Latency, Momentum, NEIGHBOURS, Observation, ObservationKind, Observations, Outlook, Prompt,
    Reading, Routing, Stream, TaskKind, Trend,
};

/// Everything known at one observation.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct State {
    /// The observation.
    pub id: Id,
    /// Its session; only an exchange has one.
    pub session: Option<Id>,
    /// Its position in its stream, from 0.
    pub index: u64,
    /// When it happened.
    pub time: Time,
    /// What left it.
    pub kind: ObservationKind,
    /// False if estimation was off, in which case the fields below are the defaults.
    pub estimated: bool,
    /// How well the work is moving.
    pub momentum: Momentum,
    /// How much strain has built up.
    pub burnout: Burnout,
    /// How much the person has left.
    pub energy: Energy,
    /// The phase of a burst.
    pub burst: Burst,
    /// How the agent's context is loaded.
    pub context: Context,
    /// How the load moved.
    pub trend: Trend,
    /// Allostatic load, in 0..=1.
    pub load: f64,
    /// Frustration, in 0..=1.
    pub frustration: f64,
    /// The injection's gain.
    pub gain: f64,
    /// The manner in which an agent should answer.
    pub expert: Expert,
    /// The kinds of work that this needs.
    pub task_kinds: &'static [TaskKind],
    /// Whether the delegate must be able to write code.
    pub requires_coding: bool,
    /// How soon the answer is needed.
    pub latency: Latency,
    /// How much context it may draw on.
    pub budget: Budget,
    /// The signals used.
    pub signals: Reading,
    /// What changed, and why.
    pub changes: Vec<Change>,
    /// What is expected 1 and 5 exchanges ahead; empty without a [`Forecast`].
    pub forecast: BTreeMap<usize, Outlook>,
}

impl State {
    /// The state that an observation left, or `None` if there is no such observation.
    pub fn of_observation(world: &World, observation: Id) -> Option<Self> {
        Self::read(world, observation.entity(world)?)
    }

    /// A stream's present state, or `None` before its first observation.
    pub fn of_stream(world: &World, stream: Id) -> Option<Self> {
        Self::of_observation(world, stream.get::<Stream>(world)?.latest?)
    }

    fn read(world: &World, entity: Entity) -> Option<Self> {
        let entity = world.get_entity(entity).ok()?;
        let &Observation { index, time, kind, estimated, .. } = entity.get()?;
        let (signals, Changes(changes)) =
            (entity.get::<Reading>()?.clone(), entity.get().cloned()?);
        let Estimate { momentum, burnout, energy, burst, context, load, trend, gain } =
            *entity.get()?;
        let Routing { expert, requires_coding, latency, budget } = *entity.get()?;
        Some(Self {
            id: *entity.get()?,
            session: entity.get::<InSession>().and_then(|session| world.get(session.0).copied()),
            index,
            time,
            kind,
            estimated,
            momentum,
            burnout,
            energy,
            burst,
            context,
            trend,
            load,
            frustration: signals.frustration,
            gain,
            expert,
            task_kinds: expert.task_kinds(),
            requires_coding,
            latency,
            budget,
            signals,
            changes,
            forecast: entity.get().map(Forecast::by_horizon).unwrap_or_default(),
        })
    }
}

/// The state at every observation of a stream, in order, after those of
/// [its past](Stream::past_of).
pub fn history(world: &World, stream: Id) -> Vec<State> {
    states(world, stream, |_| true)
}

/// The part of [`history`] in which the person's state changed, or a warning of RED began. Changes
/// of [`Context`] are left out, since they concern the agent.
pub fn timeline(world: &World, stream: Id) -> Vec<State> {
    let personal = |change: &Change| change.facet != Facet::Context;
    let mut states = states(world, stream, |it| {
        it.get().is_some_and(|Changes(all)| all.iter().any(personal)) || begins_warning(world, it)
    });
    states.iter_mut().for_each(|state| state.changes.retain(personal));
    states
}

/// Whether RED is foreseen at this observation, and was neither foreseen nor there at the last.
pub fn begins_warning(world: &World, observation: EntityRef) -> bool {
    let foresees = |it: EntityRef| {
        it.get().is_some_and(|Forecast(it)| it.is_some_and(|it| it.fifth.is_a_warning()))
    };
    let is_red = |it: EntityRef| it.get::<Estimate>().is_some_and(|it| it.burnout == Burnout::Red);
    let previous =
        || Some(world.entity(observation.get::<Observation>()?.previous?.entity(world)?));
    foresees(observation)
        && !is_red(observation)
        && !previous().is_some_and(|it| foresees(it) || is_red(it))
}

fn states(world: &World, stream: Id, wanted: impl Fn(EntityRef) -> bool) -> Vec<State> {
    let mut all = Vec::new();
    for stream in [Stream::past_of(stream), stream] {
        let Some(observations) = stream.get::<Observations>(world) else { continue };
        let start = all.len();
        let chosen = observations.iter().filter(|&it| world.get_entity(it).is_ok_and(&wanted));
        all.extend(chosen.filter_map(|it| State::read(world, it)));
        all[start..].sort_by_key(|state| state.index);
    }
    all
}

/// The ids of the streams that inputs have named, in order of id.
pub fn streams(world: &World) -> Vec<Id> {
    let Some(mut query) = world.try_query::<(&Id, &Stream)>() else { return Vec::new() };
    let mut ids: Vec<_> = query.iter(world).filter(|it| !it.1.past).map(|it| *it.0).collect();
    ids.sort_unstable();
    ids
}

/// The prompts of a stream's last few observations, oldest first: what
/// [`Wording::of`](crate::Wording::of) compares the next one with.
pub fn recent_prompts(world: &World, stream: Id) -> Vec<&str> {
    let latest = stream.get::<Stream>(world).and_then(|stream| stream.latest);
    let mut prompts: Vec<_> =
        std::iter::successors(latest, |id| id.get::<Observation>(world)?.previous)
            .take(NEIGHBOURS)
            .filter_map(|id| Some(id.get::<Prompt>(world)?.text.as_str()))
            .collect();
    prompts.reverse();
    prompts
}
