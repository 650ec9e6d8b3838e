//! Describes each persistent value once, for the state hash, the store, USD and inspection.

use std::any::{Any, TypeId};

use bevy_app::App;
use bevy_ecs::{prelude::*, relationship::Relationship};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{
    CodecError, Id, Stored,
    stored::{Global, Link},
};

/// What part a persistent value plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// A section of settings, which belongs to [`Id::WORLD`].
    Settings,
    /// Another resource, which belongs to [`Id::WORLD`].
    World,
    /// A component that the rules read and write.
    State,
    /// Someone's words, or a vector of them. It travels beside an input and no rule reads it.
    Content,
}

/// A value of any persistent type.
pub type Part = dyn Any + Send + Sync;

/// One persistent type.
#[derive(Clone)]
pub struct Description {
    /// Its stable name, such as `"memory.utility"`.
    pub name: &'static str,
    /// The version of its layout.
    pub version: u32,
    /// What part it plays.
    pub class: Class,
    /// Whether it is a relationship, whose value is the target's id.
    pub is_link: bool,
    /// Its fields and their types.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    type_id: TypeId,
    pub(crate) codec: &'static dyn Codec,
}

/// [`Stored`] with its type erased.
pub(crate) trait Codec: Send + Sync {
    fn each(&self, world: &World, visit: &mut dyn FnMut(Id, &Part));
    fn of(&self, world: &World, id: Id, visit: &mut dyn FnMut(&Part));
    fn sources(&self, world: &World, target: Entity) -> Vec<Entity>;
    fn attach(&self, part: &Part, entity: &mut EntityWorldMut);
    fn detach(&self, entity: &mut EntityWorldMut);
    fn attach_encoded(
        &self,
        world: &mut World,
        values: &[(Entity, &[u8])],
    ) -> Result<(), CodecError>;
    fn to_bytes(&self, part: &Part, bytes: &mut Vec<u8>) -> Result<(), CodecError>;
    fn to_json(&self, part: &Part) -> Result<Box<RawValue>, CodecError>;
    fn to_value(&self, part: &Part) -> Result<Value, CodecError>;
    fn read_bytes(&self, bytes: &[u8]) -> Result<Box<Part>, CodecError>;
    fn read_value(&self, value: &Value) -> Result<Box<Part>, CodecError>;
}

struct CodecOf<T>(std::marker::PhantomData<fn() -> T>);

fn typed<T: Any>(part: &Part) -> Result<&T, CodecError> {
    part.downcast_ref().ok_or_else(|| CodecError::Unknown("this value".to_owned()))
}

/// Lets postcard write to the end of a buffer that it does not own.
struct Appending<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl<T: Stored> Codec for CodecOf<T> {
    fn each(&self, world: &World, visit: &mut dyn FnMut(Id, &Part)) {
        T::each(world, &mut |id, value| visit(id, value));
    }

    fn of(&self, world: &World, id: Id, visit: &mut dyn FnMut(&Part)) {
        T::of(world, id, &mut |value| visit(value));
    }

    fn sources(&self, world: &World, target: Entity) -> Vec<Entity> {
        T::sources(world, target)
    }

    fn attach(&self, part: &Part, entity: &mut EntityWorldMut) {
        part.downcast_ref::<T>().into_iter().for_each(|value| value.attach(entity));
    }

    fn detach(&self, entity: &mut EntityWorldMut) {
        T::detach(entity);
    }

    fn attach_encoded(
        &self,
        world: &mut World,
        values: &[(Entity, &[u8])],
    ) -> Result<(), CodecError> {
        let mut decoded = Vec::with_capacity(values.len());
        for &(entity, bytes) in values {
            decoded.push((entity, postcard::from_bytes(bytes)?));
        }
        T::attach_all(world, decoded);
        Ok(())
    }

    fn to_bytes(&self, part: &Part, bytes: &mut Vec<u8>) -> Result<(), CodecError> {
        Ok(postcard::serialize_with_flavor(typed::<T>(part)?, Appending(bytes))?)
    }

    fn to_json(&self, part: &Part) -> Result<Box<RawValue>, CodecError> {
        Ok(serde_json::value::to_raw_value(typed::<T>(part)?)?)
    }

    fn to_value(&self, part: &Part) -> Result<Value, CodecError> {
        Ok(serde_json::to_value(typed::<T>(part)?)?)
    }

    fn read_bytes(&self, bytes: &[u8]) -> Result<Box<Part>, CodecError> {
        Ok(Box::new(postcard::from_bytes::<T>(bytes)?))
    }

    fn read_value(&self, value: &Value) -> Result<Box<Part>, CodecError> {
        Ok(Box::new(T::deserialize(value)?))
    }
}

impl Description {
    /// Visits every value of this type in the world, in any order.
    pub fn each(&self, world: &World, visit: &mut dyn FnMut(Id, &Part)) {
        self.codec.each(world, visit);
    }

    /// Reads one entity's value of this type, if it has one.
    pub fn read<T>(&self, world: &World, id: Id, read: impl FnOnce(&Part) -> T) -> Option<T> {
        let (mut read, mut result) = (Some(read), None);
        self.codec.of(world, id, &mut |part| result = read.take().map(|read| read(part)));
        result
    }

    /// For a link, the entities that point at `target`.
    pub fn sources(&self, world: &World, target: Entity) -> Vec<Entity> {
        self.codec.sources(world, target)
    }

    /// A value of this type as JSON that fits [`schema`](Self::schema).
    pub fn to_value(&self, part: &Part) -> Result<Value, CodecError> {
        self.codec.to_value(part)
    }

    /// A value of this type as JSON text.
    pub fn to_json(&self, part: &Part) -> Result<Box<RawValue>, CodecError> {
        self.codec.to_json(part)
    }

    /// Appends a value of this type in the compact form that is stored and hashed.
    pub fn to_bytes(&self, part: &Part, bytes: &mut Vec<u8>) -> Result<(), CodecError> {
        self.codec.to_bytes(part, bytes)
    }

    /// Reads what [`to_value`](Self::to_value) wrote.
    pub fn read_value(&self, value: &Value) -> Result<Box<Part>, CodecError> {
        self.codec.read_value(value)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn read_bytes(&self, bytes: &[u8]) -> Result<Box<Part>, CodecError> {
        self.codec.read_bytes(bytes)
    }

    /// Gives entities the values that [`to_bytes`](Self::to_bytes) wrote.
    pub fn attach_encoded(
        &self,
        world: &mut World,
        values: &[(Entity, &[u8])],
    ) -> Result<(), CodecError> {
        self.codec.attach_encoded(world, values)
    }
}

/// Every persistent type of this world, by [`Class`] and then as registered. That is the order in
/// which they are restored.
#[derive(Resource, Default, Clone)]
pub struct Descriptions(Vec<Description>);

impl Descriptions {
    /// All of them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Description> {
        self.0.iter()
    }

    /// Those of one class.
    pub fn of_class(&self, class: Class) -> &[Description] {
        let end = self.0.partition_point(|it| it.class <= class);
        &self.0[self.0.partition_point(|it| it.class < class)..end]
    }

    /// The one with this name.
    pub fn named(&self, name: &str) -> Result<&Description, CodecError> {
        self.iter().rfind(|it| it.name == name).ok_or_else(|| CodecError::Unknown(name.to_owned()))
    }

    /// The one that describes a piece of content.
    pub fn of_content(&self, part: &Part) -> Result<&Description, CodecError> {
        let type_id = part.type_id();
        let found = self.of_class(Class::Content).iter().find(|it| it.type_id == type_id);
        found.ok_or_else(|| CodecError::Unknown("this content".to_owned()))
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
    fn persist_link<R: Relationship>(&mut self, name: &'static str) -> &mut Self;

    /// Describes a resource, and gives the world its default value.
    fn persist_resource<R>(&mut self, name: &'static str, version: u32) -> &mut Self
    where
        R: Resource + Default + Clone + Serialize + DeserializeOwned + JsonSchema;
}

impl PersistApp for App {
    fn persist<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self {
        describe::<T>(self, name, version, Class::State, false)
    }

    fn persist_content<T: Stored>(&mut self, name: &'static str, version: u32) -> &mut Self {
        describe::<T>(self, name, version, Class::Content, false)
    }

    fn persist_link<R: Relationship>(&mut self, name: &'static str) -> &mut Self {
        describe::<Link<R>>(self, name, 1, Class::State, true)
    }

    fn persist_resource<R>(&mut self, name: &'static str, version: u32) -> &mut Self
    where
        R: Resource + Default + Clone + Serialize + DeserializeOwned + JsonSchema,
    {
        describe::<Global<R>>(self, name, version, Class::World, false)
    }
}

pub(crate) fn describe<'a, T: Stored>(
    app: &'a mut App,
    name: &'static str,
    version: u32,
    class: Class,
    is_link: bool,
) -> &'a mut App {
    T::register(app.world_mut());
    let mut all = app.world_mut().resource_mut::<Descriptions>();
    assert!(all.named(name).is_err(), "two persistent types are called {name}");
    let (schema, type_id) = (T::json_schema, TypeId::of::<T>());
    let codec = &CodecOf::<T>(std::marker::PhantomData);
    let place = all.0.partition_point(|it| it.class <= class);
    all.0.insert(place, Description { name, version, class, is_link, schema, type_id, codec });
    app
}
