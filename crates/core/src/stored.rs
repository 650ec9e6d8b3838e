//! Persistent values, and how each kind of them is found in a world and given back to it.

use std::{borrow::Cow, marker::PhantomData};

use bevy_ecs::{prelude::*, relationship::Relationship};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Id;

/// A value that belongs to an entity with an [`Id`]. Any component that is `Clone`, serde and
/// schemars is one; implement it for a value that lives elsewhere, such as in a packed column.
///
/// It is stored without field names, so it must not use serde's `flatten`, `untagged` or
/// `skip_serializing_if`, and a change to its fields needs a new version.
pub trait Stored: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Registers the components that hold it, so that read-only queries can name them.
    fn register(world: &mut World);
    /// Gives this value to an entity.
    fn attach(&self, entity: &mut EntityWorldMut);
    /// Takes it from an entity; content must do this to be erasable.
    fn detach(_entity: &mut EntityWorldMut) {}
    /// Visits every value in the world, in any order.
    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self));

    /// Visits the value of one entity, if it has one.
    fn of(world: &World, id: Id, visit: &mut dyn FnMut(&Self)) {
        Self::each(world, &mut |its, value| {
            if its == id {
                visit(value);
            }
        });
    }

    /// For a relationship, the entities that point at `target`.
    fn sources(_world: &World, _target: Entity) -> Vec<Entity> {
        Vec::new()
    }

    /// Gives each value to its entity.
    fn attach_all(world: &mut World, values: Vec<(Entity, Self)>) {
        values.into_iter().for_each(|(entity, value)| value.attach(&mut world.entity_mut(entity)));
    }
}

impl<T: Component + Clone + Serialize + DeserializeOwned + JsonSchema> Stored for T {
    fn register(world: &mut World) {
        world.register_component::<T>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        entity.insert(self.clone());
    }

    fn detach(entity: &mut EntityWorldMut) {
        entity.remove::<T>();
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        if let Some(mut query) = world.try_query::<(&Id, &T)>() {
            query.iter(world).for_each(|(&id, value)| visit(id, value));
        }
    }

    fn of(world: &World, id: Id, visit: &mut dyn FnMut(&Self)) {
        id.get(world).into_iter().for_each(visit);
    }

    fn attach_all(world: &mut World, values: Vec<(Entity, Self)>) {
        world.insert_batch(values);
    }
}

/// A relationship, stored as its target's id because `Entity` values differ between runs.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Link<R>(Id, #[serde(skip)] PhantomData<R>);

impl<R> JsonSchema for Link<R> {
    fn schema_name() -> Cow<'static, str> {
        Id::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Id::json_schema(generator)
    }
}

impl<R: Relationship> Stored for Link<R> {
    fn register(world: &mut World) {
        world.register_component::<R>();
        world.register_component::<R::RelationshipTarget>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        // The target may be restored after the entity that refers to it.
        let target = entity.world_scope(|world| self.0.entity_or_spawn(world));
        entity.insert(R::from(target));
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        let Some(mut query) = world.try_query::<(&Id, &R)>() else { return };
        for (&id, link) in query.iter(world) {
            if let Some(&target) = world.get::<Id>(link.get()) {
                visit(id, &Self(target, PhantomData));
            }
        }
    }

    fn of(world: &World, id: Id, visit: &mut dyn FnMut(&Self)) {
        if let Some(&target) = id.get::<R>(world).and_then(|link| world.get::<Id>(link.get())) {
            visit(&Self(target, PhantomData));
        }
    }

    fn sources(world: &World, target: Entity) -> Vec<Entity> {
        world.get::<R::RelationshipTarget>(target).into_iter().flat_map(|it| it.iter()).collect()
    }
}

// A resource, stored as a value of `Id::WORLD`. A doc comment would replace its own in the schema.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Global<R>(R);

impl<R> Stored for Global<R>
where
    R: Resource + Default + Clone + Serialize + DeserializeOwned + JsonSchema,
{
    fn register(world: &mut World) {
        world.init_resource::<R>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        entity.world_scope(|world| world.insert_resource(self.0.clone()));
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        visit(Id::WORLD, &Self(world.resource::<R>().clone()));
    }
}
