//! Windows of a world's history, beside what really followed them.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_cognition::{
    Burnout, Burst, CognitionPlugin, Energy, Estimate, Momentum, Observation, Outlook, Reading,
    Stream,
};
use cortexel_core::{CorePlugin, Engine, EngineError, Envelope, Id, InSession};
use serde::{Deserialize, Serialize};

use crate::{Features, window::Window};

/// The four levels that are forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Levels {
    /// How well the work is moving.
    pub momentum: Momentum,
    /// How much strain has built up.
    pub burnout: Burnout,
    /// How much the person has left.
    pub energy: Energy,
    /// The phase of a burst.
    pub burst: Burst,
}

impl From<&Estimate> for Levels {
    fn from(&Estimate { momentum, burnout, energy, burst, .. }: &Estimate) -> Self {
        Self { momentum, burnout, energy, burst }
    }
}

impl From<&Outlook> for Levels {
    fn from(&Outlook { momentum, burnout, energy, burst, .. }: &Outlook) -> Self {
        Self { momentum, burnout, energy, burst }
    }
}

/// What was true some exchanges after a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// The levels then.
    pub levels: Levels,
    /// Whether burnout was RED at any exchange after the window, up to then.
    pub red: bool,
}

/// A window and what followed it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// The exchange that ends the window.
    pub observation: Id,
    /// Its session. Split by this, or by `stream`: neighbouring windows overlap.
    pub session: Id,
    /// Its stream.
    pub stream: Id,
    /// Its position in that stream.
    pub index: u64,
    /// What a model reads.
    pub features: Features,
    /// The levels at that exchange, which are the forecast "same as now".
    pub now: Levels,
    /// One exchange later.
    pub next: Outcome,
    /// Five exchanges later, unless the stream ended, started afresh or was corrected by then.
    pub fifth: Option<Outcome>,
    /// How much it counts in training, from 0. It starts at 1.
    pub weight: f32,
}

/// The examples of every stream, by the stream's id and then in order.
pub fn examples(world: &World) -> Vec<Example> {
    let Some(mut query) = world.try_query_filtered::<&Id, With<Stream>>() else {
        return Vec::new();
    };
    let mut streams: Vec<Id> = query.iter(world).copied().collect();
    streams.sort_unstable();
    streams.into_iter().flat_map(|stream| examples_of(world, stream)).collect()
}

/// The examples that some inputs, such as generated sessions, leave in a new world.
pub fn simulate(inputs: impl IntoIterator<Item = Envelope>) -> Result<Vec<Example>, EngineError> {
    let mut app = App::new();
    app.add_plugins((CorePlugin, CognitionPlugin));
    let mut engine = Engine::new(app)?;
    engine.run(inputs.into_iter().collect())?;
    Ok(examples(engine.world()))
}

/// A stream's examples in order: one for each exchange that can be forecast and that the next
/// observation follows from. They are read under the world's present settings.
pub fn examples_of(world: &World, stream: Id) -> Vec<Example> {
    let Some(&Stream { latest, observations, .. }) = stream.get(world) else { return Vec::new() };
    let find = |id: Id| {
        let entity = world.get_entity(id.entity(world)?).ok()?;
        Some((entity.get::<Observation>()?, entity.get::<Reading>()?, entity.get::<Estimate>()?))
    };
    let (mut examples, mut later) = (Vec::new(), Vec::<Levels>::new());
    let (mut cursor, mut bound) = (latest, observations);
    // Going backwards, `later` holds the unbroken run that follows, with its first at the end.
    // An index that must fall keeps a restored loop of observations from hanging this.
    while let Some((id, step)) = cursor.and_then(|id| Some((id, find(id)?)))
        && step.0.index < bound
    {
        let (observation, now) = (step.0, Levels::from(step.2));
        let session = id.get::<InSession>(world).and_then(|session| world.get::<Id>(session.0));
        if let (Some(&session), Some(next)) = (session, outcome(&later, 1))
            && let Some(window) = Window::ending_at(step, find)
        {
            examples.push(Example {
                observation: id,
                session,
                stream,
                index: observation.index,
                features: Features::of(&window, world.resource()),
                now,
                next,
                fifth: outcome(&later, 5),
                weight: 1.0,
            });
        }
        later.push(now);
        if observation.fresh {
            later.clear();
        }
        (cursor, bound) = (observation.previous, observation.index);
    }
    examples.reverse();
    examples
}

fn outcome(later: &[Levels], horizon: usize) -> Option<Outcome> {
    let until = &later[later.len().checked_sub(horizon)?..];
    Some(Outcome { levels: until[0], red: until.iter().any(|it| it.burnout == Burnout::Red) })
}
