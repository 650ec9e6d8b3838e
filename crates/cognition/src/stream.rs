//! Streams: the entities that hold a person's present state.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, InputError, Session};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Burnout, Burst, Context, Energy, Meter, Momentum, Trend};

/// One run of state: a session's own, or a person's across all their sessions.
///
/// The entity also has [`Momentum`], [`Burnout`], [`Energy`], [`Burst`], [`Context`], [`Load`]
/// and [`Meter`].
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[require(Momentum, Burnout, Energy, Burst, Context, Load, Meter)]
pub struct Stream {
    /// How many observations it has had.
    pub observations: u64,
    /// The last of them.
    pub latest: Option<Id>,
    /// The session of its last exchange.
    pub session: Option<Id>,
    /// Whether it is [the past](Self::past_of) of another stream.
    pub past: bool,
}

/// A stream's allostatic load.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Load {
    /// In 0..=1.
    pub load: f64,
    /// How it moved in the last exchange.
    pub trend: Trend,
}

impl Stream {
    /// The stream of the person at this machine, across all their sessions.
    pub fn person() -> Id {
        Id::named("person", "")
    }

    /// The stream that takes a person's exchanges when they are dated well before their latest,
    /// so that an old transcript is measured at its own pace and leaves the present state alone.
    pub fn past_of(stream: Id) -> Id {
        Id::named("cognition.past", stream.as_u128().to_le_bytes())
    }

    /// Refuses an input unless `id` is a stream that inputs may name, or can become one.
    pub(crate) fn require(id: Id, world: &World) -> Result<(), InputError> {
        let Some(entity) = id.entity(world) else { return Ok(()) };
        match world.get::<Self>(entity) {
            Some(stream) if !stream.past => Ok(()),
            None if world.get::<Session>(entity).is_some() => Ok(()),
            _ => Err(InputError::Unknown { what: "stream", id }),
        }
    }

    /// The entity with this id, made a stream on first use.
    pub(crate) fn open(id: Id, past: bool, world: &mut World) -> Entity {
        let stream = Self { past, ..Self::default() };
        let Some(entity) = id.entity(world) else { return world.spawn((id, stream)).id() };
        if world.get::<Self>(entity).is_none() {
            world.entity_mut(entity).insert(stream);
        }
        entity
    }
}
