//! Rebuilds entities from their persistent values, as inputs.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Class, CodecError, Context, Description, Descriptions, Id, Input, InputError, Part};

/// Gives an entity some persistent values, and spawns it if it is missing; with [`Id::WORLD`], sets
/// resources. It passes by the rules, so whoever makes it vouches for the values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restore {
    /// The entity, which also takes the envelope's content.
    pub id: Id,
    /// Values of [`Class::State`], or of [`Class::World`], by the names of their descriptions.
    pub parts: BTreeMap<String, Value>,
}

impl Restore {
    fn decoded(&self, world: &World) -> Result<Vec<(Description, Box<Part>)>, CodecError> {
        let class = if self.id == Id::WORLD { Class::World } else { Class::State };
        let known = world.resource::<Descriptions>().of_class(class);
        if let Some(name) = self.parts.keys().find(|&name| known.iter().all(|it| it.name != name)) {
            return Err(CodecError::Unknown(name.clone()));
        }
        let given = known.iter().filter_map(|it| Some((it, self.parts.get(it.name)?)));
        given.map(|(it, value)| Ok((it.clone(), it.read_value(value)?))).collect()
    }
}

impl Input for Restore {
    const KIND: &'static str = "core.restore/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id).filter(|&id| id != Id::WORLD)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.decoded(world).map(drop).map_err(InputError::plugin)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let entity = self.id.entity_or_spawn(world);
        for (description, part) in self.decoded(world).unwrap_or_default() {
            description.codec.attach(part.as_ref(), &mut world.entity_mut(entity));
        }
    }
}
