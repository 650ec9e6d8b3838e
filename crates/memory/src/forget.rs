//! The input by which a person destroys memories.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane, destroy, erase_content};
use serde::{Deserialize, Serialize};

use crate::Deposited;

/// Destroys memories for good. It names entities, since the text that led to them will be gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Forget {
    /// The memories. Their ids stay taken, so that their source cannot bring them back.
    pub memories: Vec<Id>,
    /// Other entities that hold the same words. They lose their content and keep their state.
    pub traces: Vec<Id>,
}

impl Input for Forget {
    const KIND: &'static str = "memory.forget/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.memories.iter().try_for_each(|id| id.require::<Deposited>(world, "memory"))
    }

    fn apply(&self, world: &mut World, _: &Context) {
        self.memories.iter().for_each(|&id| destroy(world, id, true));
        self.traces.iter().for_each(|&id| erase_content(world, id));
    }
}
