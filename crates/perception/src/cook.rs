//! One cook of one TOP node.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, InSession, Input, InputError, Session, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a cook stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CookState {
    /// It has not ended.
    Cooking,
    /// It ended with nothing failed or cancelled.
    Cooked,
    /// An item failed, or the node had an error.
    Failed,
    /// It was called off, or its scene went away.
    Cancelled,
}

/// How many of a node's work items have ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// Those that cooked, or came from the cache.
    pub done: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that were cancelled.
    pub cancelled: u64,
    /// Errors of the node itself.
    pub errors: u64,
    /// All the node's items, with any that needed no cooking.
    pub total: u64,
}

/// One cook of one TOP node. It is `InSession`.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cook {
    /// When it was first reported.
    pub started: Time,
    /// When it was last reported.
    pub updated: Time,
    /// How it stands.
    pub state: CookState,
    /// Its counts, which are exact once it has ended.
    pub tally: Tally,
}

/// A work item that failed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedItem {
    /// Its id in its graph.
    pub item: i64,
    /// Its frame, if it has one.
    pub frame: Option<f64>,
}

/// The first of a cook's failed items. Its [`Tally`] counts them all.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FailedItems {
    /// In the order in which they failed.
    pub items: Vec<FailedItem>,
}

impl FailedItems {
    /// The most that one cook keeps.
    pub const MOST: usize = 1000;
}

/// Content: what cooked, and what its first failures said.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CookNotes {
    /// The node's path.
    pub node: String,
    /// The ends of the logs, without credentials.
    pub logs: Vec<String>,
}

/// Says how a cook stands, and makes it if it is new. Its content is [`CookNotes`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportCook {
    /// The cook.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// How it stands.
    pub state: CookState,
    /// Its counts so far.
    pub tally: Tally,
    /// The items that have failed since its last report.
    pub failed: Vec<FailedItem>,
}

impl Input for ReportCook {
    const KIND: &'static str = "houdini.cook/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        if self.failed.iter().filter_map(|it| it.frame).any(|it| !it.is_finite()) {
            return Err(InputError::plugin("a work item's frame must be finite"));
        }
        if self.id.get::<Cook>(world).is_none() {
            self.id.require_unused(world)?;
        }
        self.session.require::<Session>(world, "session")
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        let started = self.id.get::<Cook>(world).map_or(context.time, |it| it.started);
        let cook = Cook { started, updated: context.time, state: self.state, tally: self.tally };
        let mut entity = match self.id.entity(world) {
            Some(known) => world.entity_mut(known),
            None => world.spawn((self.id, InSession(session))),
        };
        entity.insert(cook);
        if !self.failed.is_empty() {
            let mut kept = entity.entry::<FailedItems>().or_default().into_mut();
            let room = FailedItems::MOST.saturating_sub(kept.items.len());
            kept.items.extend(self.failed.iter().take(room));
        }
    }
}
