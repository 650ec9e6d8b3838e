//! How each person's state moved, and why.

use std::{cmp::Reverse, collections::BTreeMap};

use bevy_ecs::world::World;
use cortexel_cognition::{
    Burnout, Change, Energy, Momentum, Outlook, Prompt, State, Stream, begins_warning, streams,
    timeline,
};
use cortexel_core::{Id, SessionInfo, Time};
use serde::Serialize;

use super::{Top, each};

/// One stream of state.
#[derive(Clone, Debug, Serialize)]
pub struct Timeline {
    /// The stream.
    pub stream: Id,
    /// The name of the session in which it last moved.
    pub session: String,
    /// Its state now.
    pub state: State,
    /// Every observation at which it changed, or a warning began.
    pub moments: Vec<Moment>,
}

/// An observation at which a state changed, or a warning began.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    /// When.
    pub time: Time,
    /// The start of what the person typed.
    pub prompt: Option<String>,
    /// What changed, with the rule and values behind each change.
    pub changes: Vec<Change>,
    /// What was expected 1 and 5 exchanges ahead.
    pub forecast: BTreeMap<usize, Outlook>,
    /// The risk of RED within five exchanges, if a warning began here.
    pub warning: Option<f64>,
}

/// How many streams are at each level. A level with none is left out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Levels {
    /// By momentum.
    pub momentum: BTreeMap<Momentum, u64>,
    /// By burnout.
    pub burnout: BTreeMap<Burnout, u64>,
    /// By energy.
    pub energy: BTreeMap<Energy, u64>,
}

impl Levels {
    pub(super) fn of(world: &World) -> Self {
        let mut levels = Self::default();
        each::<(&Stream, &Momentum, &Burnout, &Energy)>(
            world,
            |(stream, &momentum, &burnout, &energy)| {
                if !stream.past {
                    *levels.momentum.entry(momentum).or_default() += 1;
                    *levels.burnout.entry(burnout).or_default() += 1;
                    *levels.energy.entry(energy).or_default() += 1;
                }
            },
        );
        levels
    }
}

pub(super) fn timelines(world: &World, limit: usize) -> Top<Timeline> {
    let mut all = streams(world);
    all.sort_by_cached_key(|id| Reverse(id.get::<Stream>(world).map(|it| it.observations)));
    Top::of(all, limit, |stream| {
        let moment = |state: State| Moment {
            time: state.time,
            prompt: state.id.get::<Prompt>(world).map(|prompt| prompt.text.clone()),
            changes: state.changes,
            warning: state.forecast.values().last().map(|it| it.red_risk).filter(|_| {
                state.id.entity(world).is_some_and(|it| begins_warning(world, world.entity(it)))
            }),
            forecast: state.forecast,
        };
        let session =
            stream.get::<Stream>(world)?.session.and_then(|id| id.get::<SessionInfo>(world));
        Some(Timeline {
            stream,
            session: session.map(|info| info.name.clone()).unwrap_or_default(),
            state: State::of_stream(world, stream)?,
            moments: timeline(world, stream).into_iter().map(moment).collect(),
        })
    })
}
