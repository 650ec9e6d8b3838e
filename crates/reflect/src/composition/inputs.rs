//! Asserting and retracting.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Envelope, Erased, Id, Input, InputError, Lane, Time, erase_content};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arc, Assertion, FactRoot, Opinion, SourceType, merkle, seal::Leaves};

/// Adds an assertion. Its content is the [`Opinion`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assert {
    /// The new assertion.
    pub id: Id,
    /// When its source said it, which for an imported one is before the input.
    pub time: Time,
    /// How it reaches its subject.
    pub arc: Arc,
    /// What its source is.
    pub source_type: SourceType,
    /// The hash of its leaf.
    pub digest: String,
}

impl Assert {
    /// The assertion of `opinion`.
    pub fn of(opinion: &Opinion, id: Id, time: Time, arc: Arc, source_type: SourceType) -> Self {
        let digest = hex::encode(merkle::leaf(&opinion.leaf(id, time, arc, source_type)));
        Self { id, time, arc, source_type, digest }
    }

    /// It as an input at `now`.
    pub fn with(self, opinion: Opinion, now: Time) -> Envelope {
        Envelope::new(now, self).with(opinion)
    }
}

impl Input for Assert {
    const KIND: &'static str = "reflect.assert_fact/1";

    fn lane(&self) -> Lane {
        Lane::Of(self.id)
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        context.content().map_or(Ok(()), Opinion::validate).map_err(InputError::plugin)?;
        self.id.require_unused(world)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let (mut root, Self { id, time, arc, source_type, digest }) =
            (FactRoot::of(world), self.clone());
        world.spawn((id, Assertion { place: root.leaves, time, arc, source_type, digest }));
        root.leaves = root.leaves.saturating_add(1);
        let holder = FactRoot::id().entity_or_spawn(world);
        world.entity_mut(holder).insert(root);
        world.resource_mut::<Leaves>().is_unsealed = true;
    }
}

/// Marks an assertion that its source took back or replaced, as against one that was forgotten.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retracted {}

/// Takes an assertion back, and erases its words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retract {
    /// The assertion.
    pub id: Id,
}

impl Input for Retract {
    const KIND: &'static str = "reflect.retract_fact/1";

    fn lane(&self) -> Lane {
        Lane::Of(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        let stands =
            self.id.get::<Assertion>(world).is_some() && self.id.get::<Erased>(world).is_none();
        stands.then_some(()).ok_or(InputError::Unknown { what: "standing fact", id: self.id })
    }

    fn apply(&self, world: &mut World, _: &Context) {
        erase_content(world, self.id);
        let entity = self.id.entity_or_spawn(world);
        world.entity_mut(entity).insert(Retracted {});
    }
}
