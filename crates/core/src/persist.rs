//! Describes each persistent value once, for the state hash, recordings and inspection.

use std::{
    any::{Any, TypeId},
    borrow::Cow,
    fmt,
    marker::PhantomData,
    mem,
};

use bevy_app::App;
use bevy_ecs::{prelude::*, relationship::Relationship};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{CodecError, Id};

/// A value that belongs to an entity with an [`Id`]. Any component that is `Clone`, serde and
/// schemars is one; implement it for a value that lives elsewhere, such as in a packed column.
pub trait Stored: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Registers the components that hold it, so that read-only queries can name them.
    fn register(world: &mut World);
    /// Gives this value to an entity.
    fn attach(&self, entity: &mut EntityWorldMut);
    /// Visits every value in the world, in any order.
    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self));
}

impl<T: Component + Clone + Serialize + DeserializeOwned + JsonSchema> Stored for T {
    fn register(world: &mut World) {
        world.register_component::<T>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        entity.insert(self.clone());
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        if let Some(mut query) = world.try_query::<(&Id, &T)>() {
            query.iter(world).for_each(|(&id, value)| visit(id, value));
        }
    }
}

/// A relationship, stored as its target's id because `Entity` values differ between runs.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
struct Link<R>(Id, #[serde(skip)] PhantomData<R>);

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
        Id::link::<R>(Some(self.0), entity);
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        let Some(mut query) = world.try_query::<(&Id, &R)>() else { return };
        for (&id, link) in query.iter(world) {
            if let Some(&target) = world.get::<Id>(link.get()) {
                visit(id, &Self(target, PhantomData));
            }
        }
    }
}

/// A resource, stored as a value of [`Id::WORLD`].
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
struct Global<R>(R);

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

/// What part a persistent value plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// What the rules read and write.
    State,
    /// Someone's words, or a vector of them. It travels beside an input and no rule reads it.
    Content,
}

type Part = dyn Any + Send + Sync;

/// One persistent type.
#[derive(Clone)]
pub struct Description {
    /// Its stable name, such as `"memory.utility"`.
    pub name: &'static str,
    /// The version of its layout.
    pub version: u32,
    /// What part it plays.
    pub class: Class,
    /// Its fields and their types.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    type_id: TypeId,
    pub(crate) attach: fn(&Part, &mut EntityWorldMut),
    digest: fn(&World, u64) -> u128,
    to_json: fn(&Part) -> Option<serde_json::Result<Box<RawValue>>>,
    from_json: fn(&str) -> serde_json::Result<Box<Part>>,
}

impl Description {
    fn of<T: Stored>(name: &'static str, version: u32, class: Class) -> Self {
        Self {
            name,
            version,
            class,
            schema: T::json_schema,
            type_id: TypeId::of::<T>(),
            attach: |part, entity| part.downcast_ref::<T>().map_or((), |it| it.attach(entity)),
            digest: digest::<T>,
            to_json: |part| part.downcast_ref::<T>().map(serde_json::value::to_raw_value),
            from_json: |json| Ok(Box::new(serde_json::from_str::<T>(json)?)),
        }
    }
}

/// Every persistent type of this world.
#[derive(Resource, Default, Clone)]
pub struct Descriptions {
    state: Vec<Description>,
    content: Vec<Description>,
}

impl Descriptions {
    /// All of them.
    pub fn iter(&self) -> impl Iterator<Item = &Description> {
        self.state.iter().chain(&self.content)
    }

    pub(crate) fn of_content(&self, part: &Part) -> Option<&Description> {
        let type_id = part.type_id();
        self.content.iter().find(|description| description.type_id == type_id)
    }

    /// A piece of content as its name and JSON.
    pub fn encode_content(&self, part: &Part) -> Result<(&'static str, Box<RawValue>), CodecError> {
        let (name, json) = self
            .of_content(part)
            .and_then(|description| Some((description.name, (description.to_json)(part)?)))
            .ok_or_else(|| CodecError::Unknown("this content".to_owned()))?;
        Ok((name, json?))
    }

    /// Reads what [`encode_content`](Self::encode_content) wrote.
    pub fn decode_content(&self, name: &str, json: &str) -> Result<Box<Part>, CodecError> {
        let description = self.content.iter().find(|description| description.name == name);
        Ok((description.ok_or_else(|| CodecError::Unknown(name.to_owned()))?.from_json)(json)?)
    }
}

/// Lets a plugin say which of its values are part of the world's state.
///
/// Each method panics if `name` is taken.
pub trait PersistApp {
    /// Describes a component that rules read and write.
    fn persist<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self;

    /// Describes a component that holds someone's words; see [`Class::Content`].
    fn persist_content<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self;

    /// Describes a relationship between entities that have ids. The order of the target's list
    /// is not part of the state, so sort what you read from it.
    fn persist_link<R: Relationship>(&mut self, name: &'static str) -> &mut Self {
        self.persist::<Link<R>>(name, 1)
    }

    /// Describes a resource, and gives the world its default value.
    fn persist_resource<R>(&mut self, name: &'static str, version: u32) -> &mut Self
    where
        R: Resource + Default + Clone + Serialize + DeserializeOwned + JsonSchema,
    {
        self.persist::<Global<R>>(name, version)
    }
}

impl PersistApp for App {
    fn persist<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self {
        describe::<T>(self.world_mut(), Description::of::<T>(name, version, Class::State));
        self
    }

    fn persist_content<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self {
        describe::<T>(self.world_mut(), Description::of::<T>(name, version, Class::Content));
        self
    }
}

fn describe<T: Stored>(world: &mut World, description: Description) {
    T::register(world);
    let mut all = world.resource_mut::<Descriptions>();
    let name = description.name;
    assert!(all.iter().all(|other| other.name != name), "two persistent types are called {name}");
    match description.class {
        Class::State => all.state.push(description),
        Class::Content => all.content.push(description),
    }
}

/// A fingerprint of everything persistent in a world. It detects accidents, not forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateHash(u128);

impl fmt::Display for StateHash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl Serialize for StateHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Hashes the world. Values are hashed one by one and summed, so their order cannot matter.
pub fn state_hash(world: &World) -> StateHash {
    let digests = world.resource::<Descriptions>().iter().map(|description| {
        let seed = xxh3_64(description.name.as_bytes()) ^ u64::from(description.version);
        (description.digest)(world, seed)
    });
    StateHash(digests.fold(0, u128::wrapping_add))
}

fn digest<T: Stored>(world: &World, seed: u64) -> u128 {
    let (mut sum, mut bytes) = (0u128, Vec::new());
    T::each(world, &mut |id, value| {
        bytes.clear();
        bytes.extend_from_slice(&id.as_u128().to_le_bytes());
        bytes = postcard::to_extend(value, mem::take(&mut bytes))
            .expect("a persistent type has no `flatten` and no sequence of unknown length");
        sum = sum.wrapping_add(xxh3_128_with_seed(&bytes, seed));
    });
    sum
}
