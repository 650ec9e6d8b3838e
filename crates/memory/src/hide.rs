//! Hiding a memory from recall, which is all the forgetting that a model may do.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Deposited, Filter, Superseded};

/// Marks a memory that recall passes over until it is shown again.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Hidden {}

/// Hides a memory, or shows it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetHidden {
    /// The memory.
    pub id: Id,
    /// Whether to hide it.
    pub hidden: bool,
}

impl Input for SetHidden {
    const KIND: &'static str = "memory.set_hidden/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(memory) = self.id.entity(world) else { return };
        let mut memory = world.entity_mut(memory);
        if self.hidden {
            memory.insert(Hidden {})
        } else {
            memory.remove::<Hidden>()
        };
    }
}

/// The hidden and superseded memories that `filter` leaves out.
pub(crate) fn left_out(world: &World, filter: &Filter) -> Vec<Entity> {
    let is_outdated = |it: &Superseded| filter.as_of.is_none_or(|then| it.time <= then);
    let mut all = having(world, |it| !filter.superseded && is_outdated(it));
    all.extend(having(world, |_: &Hidden| !filter.hidden));
    all
}

fn having<C: Component>(world: &World, counts: impl Fn(&C) -> bool) -> Vec<Entity> {
    // Most worlds have none, and making a query would show in the time of a small search.
    let set = world.component_id::<C>().and_then(|it| world.storages().sparse_sets.get(it));
    let query = set.filter(|set| !set.is_empty()).and_then(|_| world.try_query::<(Entity, &C)>());
    query.map_or_else(Vec::new, |mut all| {
        all.iter(world).filter(|it| counts(it.1)).map(|it| it.0).collect()
    })
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<SetHidden>().persist::<Hidden>("memory.hidden", 1);
}
