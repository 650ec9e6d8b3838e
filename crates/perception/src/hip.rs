//! Changes of the scene file.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, InSession, Input, InputError, Session, SessionEvents, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cook, CookState};

/// What happened to the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HipEvent {
    /// It was emptied.
    Cleared,
    /// A file took its place.
    Loaded,
    /// A file was merged into it.
    Merged,
    /// It was saved under its name.
    Saved,
    /// It was saved under another.
    SavedAs,
}

/// One change of the scene file. It is `InSession`.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HipChange {
    /// When.
    pub time: Time,
    /// What.
    pub event: HipEvent,
}

/// Content: the scene's file after a change.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HipPath {
    /// Its path.
    pub path: String,
}

/// Records a [`HipChange`]. Its content is a [`HipPath`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeHip {
    /// The change.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// What happened.
    pub event: HipEvent,
}

impl Input for ChangeHip {
    const KIND: &'static str = "houdini.hip/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        self.session.require::<Session>(world, "session")
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        let change = HipChange { time: context.time, event: self.event };
        world.spawn((self.id, change, InSession(session)));
        if matches!(self.event, HipEvent::Cleared | HipEvent::Loaded) {
            cancel_open_cooks(world, session);
        }
    }
}

/// No cook outlives its scene, not even one that a crash left open.
fn cancel_open_cooks(world: &mut World, session: Entity) {
    let events = world.get::<SessionEvents>(session).into_iter().flat_map(|it| it.iter());
    let is_open =
        |&it: &Entity| world.get::<Cook>(it).is_some_and(|it| it.state == CookState::Cooking);
    for open in Vec::from_iter(events.filter(is_open)) {
        if let Some(mut cook) = world.get_mut::<Cook>(open) {
            cook.state = CookState::Cancelled;
        }
    }
}
