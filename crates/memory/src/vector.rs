//! A memory's vector, on its way to or from the search columns.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use bevy_ecs::prelude::*;
use cortexel_core::{Id, Stored};
use cortexel_index::{IndexError, check_vector};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{MemoryError, columns::Columns};

#[cfg(target_endian = "big")]
compile_error!("vectors are stored and hashed as little-endian floats");

/// A vector that is finite and not zero. In JSON it is the base64 of its little-endian floats.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(Vec<f32>);

impl Vector {
    /// Checks the values.
    pub fn new(values: impl Into<Vec<f32>>) -> Result<Self, MemoryError> {
        let values = values.into();
        check_vector(&values)?;
        Ok(Self(values))
    }

    /// Reads little-endian floats.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, MemoryError> {
        let (floats, []) = bytes.as_chunks() else {
            return Err(
                IndexError::Ragged { values: bytes.len(), dimension: size_of::<f32>() }.into()
            );
        };
        Self::new(floats.iter().map(|&float| f32::from_le_bytes(float)).collect::<Vec<_>>())
    }

    /// The values, as they were given.
    pub fn values(&self) -> &[f32] {
        &self.0
    }
}

impl Stored for Vector {
    fn register(world: &mut World) {
        world.init_resource::<Columns>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        Columns::add(entity, &self.0);
    }

    fn of(world: &World, id: Id, visit: &mut dyn FnMut(&Self)) {
        let values = id.entity(world).and_then(|memory| crate::vector_of(world, memory));
        values.into_iter().for_each(|values| visit(&Self(values.to_vec())));
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        let mut vector = Self(Vec::new());
        for (entity, values) in world.resource::<Columns>().live_rows() {
            if let Some(&id) = world.get::<Id>(entity) {
                values.clone_into(&mut vector.0);
                visit(id, &vector);
            }
        }
    }
}

impl Serialize for Vector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0);
        if serializer.is_human_readable() {
            serializer.serialize_str(&STANDARD.encode(bytes))
        } else {
            serializer.serialize_bytes(bytes)
        }
    }
}

impl<'de> Deserialize<'de> for Vector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes: Cow<[u8]> = if deserializer.is_human_readable() {
            STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?.into()
        } else {
            <&[u8]>::deserialize(deserializer)?.into()
        };
        Self::from_bytes(&bytes).map_err(de::Error::custom)
    }
}

impl JsonSchema for Vector {
    fn schema_name() -> Cow<'static, str> {
        "Vector".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "vector", "contentEncoding": "base64"})
    }
}
