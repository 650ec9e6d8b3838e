//! Stable ids: the only way that inputs and stored data refer to an entity.

use std::{borrow::Cow, fmt, str::FromStr};

use bevy_ecs::{
    lifecycle::HookContext, prelude::*, relationship::Relationship, world::DeferredWorld,
};
use foldhash::HashMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::InputError;

/// A 128-bit id, written as 32 hex digits. As a component, it enters its entity in [`Ids`].
#[derive(Component, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[component(immutable, on_insert = enter, on_discard = leave)]
pub struct Id([u64; 2]);

impl Id {
    /// Stands for the world itself, which owns the persistent resources.
    pub const WORLD: Self = Self::from_u128(0);

    /// The id with these bits.
    pub const fn from_u128(bits: u128) -> Self {
        Self([(bits >> 64) as u64, bits as u64])
    }

    /// The bits of this id.
    pub const fn as_u128(self) -> u128 {
        (self.0[0] as u128) << 64 | self.0[1] as u128
    }

    /// The id of whatever is called `name` among things of one `kind`, such as `"session"`.
    pub fn named(kind: &str, name: impl AsRef<[u8]>) -> Self {
        Self::from_u128(xxh3_128_with_seed(name.as_ref(), xxh3_64(kind.as_bytes())))
    }

    /// The id of the `number`th thing that belongs to this one.
    pub fn child(self, number: u64) -> Self {
        Self::from_u128(xxh3_128_with_seed(&self.as_u128().to_le_bytes(), number))
    }
}

fn enter(mut world: DeferredWorld, context: HookContext) {
    if let Some(&id) = world.get::<Id>(context.entity) {
        world.resource_mut::<Ids>().0.insert(id, context.entity);
    }
}

fn leave(mut world: DeferredWorld, context: HookContext) {
    if let Some(&id) = world.get::<Id>(context.entity) {
        world.resource_mut::<Ids>().0.remove(&id);
    }
}

/// Finds an entity by its [`Id`].
#[derive(Resource, Default)]
pub struct Ids(HashMap<Id, Entity>);

impl Ids {
    /// The entity with this id.
    pub fn get(&self, id: Id) -> Option<Entity> {
        self.0.get(&id).copied()
    }

    /// How many entities have an id.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Id {
    /// The entity with this id.
    pub fn entity(self, world: &World) -> Option<Entity> {
        world.resource::<Ids>().get(self)
    }

    /// The entity with this id, which is spawned bare if there is none.
    pub fn entity_or_spawn(self, world: &mut World) -> Entity {
        self.entity(world).unwrap_or_else(|| world.spawn(self).id())
    }

    /// The component `C` of the entity with this id.
    pub fn get<C: Component>(self, world: &World) -> Option<&C> {
        world.get(self.entity(world)?)
    }

    /// Relates `source` to the entity with the id `target`, if there is one.
    pub fn link<R: Relationship>(target: Option<Self>, source: &mut EntityWorldMut) {
        if let Some(target) = target.and_then(|id| id.entity(source.world())) {
            source.insert(R::from(target));
        }
    }

    /// Refuses an input unless this id is of an entity with `C`, called `what` in the message.
    pub fn require<C: Component>(
        self,
        world: &World,
        what: &'static str,
    ) -> Result<(), InputError> {
        self.get::<C>(world).map(drop).ok_or(InputError::Unknown { what, id: self })
    }

    /// Refuses an input if this id is taken.
    pub fn require_unused(self, world: &World) -> Result<(), InputError> {
        self.entity(world).map_or(Ok(()), |_| Err(InputError::Duplicate(self)))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.as_u128())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Text that is not an [`Id`].
#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not an id: an id is 32 hex digits")]
pub struct ParseIdError(String);

impl FromStr for Id {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        match u128::from_str_radix(text, 16) {
            Ok(bits) if text.len() == 32 && !text.starts_with('+') => Ok(Self::from_u128(bits)),
            _ => Err(ParseIdError(text.chars().take(40).collect())),
        }
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(&self.as_u128().to_be_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            let bytes = <&[u8]>::deserialize(deserializer)?.try_into();
            Ok(Self::from_u128(u128::from_be_bytes(bytes.map_err(de::Error::custom)?)))
        }
    }
}

impl JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "id", "pattern": "^[0-9a-f]{32}$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_survives_text_and_bytes() {
        let id = Id::named("session", "shot 40");
        assert_eq!(id.to_string().to_uppercase().parse(), Ok(id));
        assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&id).unwrap()), Ok(id));
        assert!("abc".parse::<Id>().is_err());
    }

    #[test]
    fn the_map_follows_spawns_and_despawns() {
        let mut world = World::new();
        world.init_resource::<Ids>();
        let id = Id::named("agent", "a");
        let entity = world.spawn(id).id();
        assert_eq!(id.entity(&world), Some(entity));
        world.despawn(entity);
        assert_eq!(id.entity(&world), None);
    }
}
