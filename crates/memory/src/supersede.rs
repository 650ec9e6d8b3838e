//! Replacing a fact with a newer one, and keeping the old.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Deposited, MemoryError, with_its_group};

/// Marks an outdated memory, which recall finds only as of an earlier time.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Superseded {
    /// When it was replaced.
    pub time: Time,
}

/// Marks a memory as [`Superseded`]. The one that replaces it links to it in its details.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Supersede {
    /// The outdated memory.
    pub id: Id,
}

impl Supersede {
    /// Refuses a memory that is unknown, or already replaced.
    pub fn validate(&self, world: &World) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")?;
        self.id
            .get::<Superseded>(world)
            .map_or(Ok(()), |_| Err(MemoryError::Superseded(self.id).into()))
    }
}

impl Input for Supersede {
    const KIND: &'static str = "memory.supersede/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.validate(world)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(memory) = self.id.entity(world) else { return };
        // A repeat of an outdated fact is outdated too.
        for memory in with_its_group(world, memory) {
            world.entity_mut(memory).insert_if_new(Superseded { time: context.time });
        }
    }
}

/// Makes a superseded memory current again, with those that are merged with it. The one that
/// replaced it stays as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reinstate {
    /// The memory.
    pub id: Id,
}

impl Input for Reinstate {
    const KIND: &'static str = "memory.reinstate/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(memory) = self.id.entity(world) else { return };
        for memory in with_its_group(world, memory) {
            world.entity_mut(memory).remove::<Superseded>();
        }
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<Supersede>()
        .add_input::<Reinstate>()
        .persist::<Superseded>("memory.superseded", 1);
}
