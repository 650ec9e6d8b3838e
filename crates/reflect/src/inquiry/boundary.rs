//! What the person has ruled out.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, destroy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Inquiry, InquiryStatus, PatternKind, Topic, WordKey, all};

/// A kind of pattern, or some words, that are neither reported nor asked about.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Boundary {
    /// The kind.
    pub kind: Option<PatternKind>,
    /// The words; any one of them is enough.
    pub keys: Vec<WordKey>,
}

impl Boundary {
    /// Equal boundaries have one id.
    pub fn id(&self) -> Id {
        let kind = Id::named("boundary", [self.kind.map_or(u8::MAX, |kind| kind as u8)]);
        self.keys.iter().fold(kind, |id, &key| id.child(key.into()))
    }
}

/// A boundary as the person wrote it. It is content: the boundary holds without it.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BoundaryWords {
    /// The words.
    pub text: String,
}

/// Whether a boundary, a rejection or a dismissal covers this topic.
pub fn is_ruled_out(world: &World, topic: &Topic) -> bool {
    let bounds = |it: &Boundary| it.kind == Some(topic.kind) || topic.touches(&it.keys);
    let refused = |it: &Inquiry| match it.status {
        InquiryStatus::Rejected => it.finding.topic.is_like(topic),
        InquiryStatus::Dismissed => {
            it.finding.topic.is_like(topic) || topic.touches(&it.finding.topic.keys)
        }
        _ => false,
    };
    all(world).into_iter().any(|it| bounds(it.1)) || all(world).into_iter().any(|it| refused(it.1))
}

/// Sets a boundary. Its content is [`BoundaryWords`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetBoundary(pub Boundary);

impl Input for SetBoundary {
    const KIND: &'static str = "reflect.set_boundary/1";

    fn subject(&self) -> Option<Id> {
        Some(self.0.id())
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.0.id().require_unused(world)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        world.spawn((self.0.id(), self.0.clone()));
    }
}

/// Lifts a boundary. No operation makes this input, so no model can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiftBoundary {
    /// The boundary.
    pub id: Id,
}

impl Input for LiftBoundary {
    const KIND: &'static str = "reflect.lift_boundary/1";

    fn lane(&self) -> cortexel_core::Lane {
        cortexel_core::Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Boundary>(world, "boundary")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        destroy(world, self.id, false);
    }
}
