//! Observations: the entities that exchanges and corrections leave behind.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::levels::named;
use crate::{Changes, CognitionSettings, Estimate, Forecast, Reading, Routing, Stream};

/// The most of a prompt that [`Prompt::excerpt`] keeps, in bytes.
pub const EXCERPT_BYTES: usize = 400;

named! {
    /// What left an observation.
    ObservationKind {
        /// The person typed a prompt.
        Prompt = "prompt",
        /// The person refused a tool call.
        Refusal = "refusal",
        /// The person corrected their state.
        Correction = "correction",
        /// The person turned estimation off.
        Off = "off",
    }
}

/// One step of a stream.
///
/// The entity also has [`Reading`], [`Estimate`], [`Routing`], [`Changes`], [`Forecast`] and
/// [`OfStream`]. That of an exchange has [`InSession`](cortexel_core::InSession), and may have [`Prompt`].
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// Its position in its stream, from 0.
    pub index: u64,
    /// When it happened.
    pub time: Time,
    /// What left it.
    pub kind: ObservationKind,
    /// The observation before it in its stream.
    pub previous: Option<Id>,
    /// False if estimation was off, in which case its signals and state are the defaults.
    pub estimated: bool,
    /// Whether its state was set afresh instead of following from the previous observation.
    pub fresh: bool,
    /// Whether its coherence was measured from a prompt that left the topic.
    pub topic_switch: bool,
}

/// The stream that an observation belongs to.
#[derive(Component)]
#[relationship(relationship_target = Observations)]
pub struct OfStream(pub Entity);

/// A stream's observations, in no particular order.
#[derive(Component)]
#[relationship_target(relationship = OfStream)]
pub struct Observations(Vec<Entity>);

/// What the person typed. It is content: it can be erased, and no rule reads it.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    /// The prompt, or its start.
    pub text: String,
}

impl Prompt {
    /// Keeps the start of `text`, up to [`EXCERPT_BYTES`].
    pub fn excerpt(text: &str) -> Self {
        let text = text.trim();
        Self { text: text[..text.floor_char_boundary(EXCERPT_BYTES)].to_owned() }
    }
}

impl Observation {
    /// The next observation of a stream, with every component that systems will fill in, so that
    /// the entity need not move between tables.
    pub(crate) fn next(
        world: &mut World,
        stream: Entity,
        id: Id,
        time: Time,
        kind: ObservationKind,
    ) -> impl Bundle + use<> {
        let estimated = world.resource::<CognitionSettings>().enabled;
        let (mut index, mut previous) = (0, None);
        if let Some(mut stream) = world.get_mut::<Stream>(stream) {
            (index, previous) = (stream.observations, stream.latest.replace(id));
            stream.observations = index.saturating_add(1);
        }
        let fresh = !estimated || kind == ObservationKind::Correction;
        let observation =
            Self { index, time, kind, previous, estimated, fresh, topic_switch: false };
        (
            id,
            observation,
            OfStream(stream),
            <(Reading, Estimate, Routing, Changes, Forecast)>::default(),
        )
    }
}
