//! Memories that say the same. Each stays whole, and text recall shows one of them.

use bevy_ecs::prelude::*;
use cortexel_core::Id;
use serde::Serialize;

/// Links a repeat to the memory that first said it.
#[derive(Component)]
#[component(storage = "SparseSet")]
#[relationship(relationship_target = Repeats)]
pub struct MergedInto(pub Entity);

/// The memories that were merged into this one, in no particular order.
#[derive(Component)]
#[component(storage = "SparseSet")]
#[relationship_target(relationship = MergedInto)]
pub struct Repeats(Vec<Entity>);

/// One merge of a sleep pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Merge {
    /// The repeat.
    pub id: Id,
    /// The memory that first said it.
    pub into: Id,
}

/// The memory into which this one was merged, or else itself.
pub fn original_of(world: &World, memory: Entity) -> Entity {
    world.get::<MergedInto>(memory).map_or(memory, |it| it.0)
}

/// A memory's original, if it has been merged with any other.
pub(crate) fn group_of(world: &World, memory: Entity) -> Option<Entity> {
    let original = original_of(world, memory);
    world.get::<Repeats>(original).map(|_| original)
}

/// A memory and all that are merged with it.
pub fn with_its_group(world: &World, memory: Entity) -> Vec<Entity> {
    let original = original_of(world, memory);
    let repeats = world.get::<Repeats>(original).into_iter().flat_map(|it| it.iter());
    repeats.chain([original]).collect()
}
