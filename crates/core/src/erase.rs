//! Erasing content, and telling the driver to erase its copies.

use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Class, Descriptions, Id};

/// Marks an entity whose content was erased, or an id whose entity is gone. It keeps a second
/// reading of the same source from bringing either back.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Erased {}

/// The entities that lost their content in this tick. A store erases its copies of it.
#[derive(Resource, Default)]
pub struct Erasures(pub Vec<Id>);

/// Takes all content from an entity, and keeps its state.
pub fn erase_content(world: &mut World, id: Id) {
    let Some(entity) = id.entity(world) else { return };
    for description in world.resource::<Descriptions>().of_class(Class::Content).to_vec() {
        description.codec.detach(&mut world.entity_mut(entity));
    }
    world.entity_mut(entity).insert(Erased {});
    world.resource_mut::<Erasures>().0.push(id);
}

/// Despawns an entity with its content. With `tombstone`, its id stays taken.
pub fn destroy(world: &mut World, id: Id, tombstone: bool) {
    let Some(entity) = id.entity(world) else { return };
    world.despawn(entity);
    if tombstone {
        world.spawn((id, Erased {}));
    }
    world.resource_mut::<Erasures>().0.push(id);
}
