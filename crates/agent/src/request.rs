//! The input that asks for a call.

use bevy_ecs::prelude::*;
use cortexel_core::{ChildCallOf, Context, Id, Input, InputError, Lane, StartToolCall, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Action, Agenda, Consent, Open, Refusal};

/// Consent, and who gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// Its kind.
    pub consent: Consent,
    /// The person's name, or empty if none was needed.
    pub by: String,
}

/// Asks the gate for a call. Its content is a `ToolTarget`.
///
/// What follows from words or keys is worked out first and carried here: whether the arguments
/// are sound, and which consent was shown. So no key or token is ever in the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestCall {
    /// The new call.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// The agent that makes it.
    pub agent: Id,
    /// The call within which it is made.
    pub parent: Option<Id>,
    /// The runtime that will run it.
    pub owner: Id,
    /// The tool's name.
    pub tool: String,
    /// What is asked.
    pub action: Action,
    /// What the checks of verification and scope found against it.
    pub objections: Vec<Refusal>,
    /// The consent at hand. The gate takes the first that is enough.
    pub offers: Vec<Grant>,
}

impl RequestCall {
    fn start(&self) -> StartToolCall {
        let &Self { id, session, agent, .. } = self;
        StartToolCall { id, session, agent: Some(agent), name: self.tool.clone() }
    }
}

impl Input for RequestCall {
    const KIND: &'static str = "agent.request_call/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.start().check(world, context)?;
        self.parent.map_or(Ok(()), |id| id.require::<ToolCall>(world, "tool call"))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        self.start().apply(world, context);
        let Some(call) = self.id.entity(world) else { return };
        let mut call = world.entity_mut(call);
        call.insert((self.action.clone(), Open { owner: self.owner }));
        Id::link::<ChildCallOf>(self.parent, &mut call);
        Agenda::open(world, context.time).requested = Some(self.clone());
    }
}
