//! The components of a call that passes the gate. It is also a core `ToolCall`.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Check, Gate, Grant, Refusal, Risk};

/// The way by which a call came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From the program that holds the runtime.
    Host,
    /// From a model, in a turn that the person began.
    Chat,
    /// From an MCP client.
    Mcp,
    /// From a WebSocket client.
    Socket,
    /// From a batch, as one of its steps.
    Batch,
    /// From an agent that works unattended.
    Autonomy,
}

/// What was asked of the gate.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    /// What it puts at stake.
    pub risk: Risk,
    /// The way by which it came.
    pub origin: Origin,
    /// The turn that it serves.
    pub turn: Option<Id>,
    /// The SHA-256 of its arguments.
    pub payload_digest: String,
}

/// What the gate made of a call.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// The level that applied.
    pub level: Gate,
    /// Whether the person was depleted, so that only consent to this very call counted.
    pub depleted: bool,
    /// The checks that do not pass.
    pub failed: Vec<Check>,
    /// Why it may not run.
    pub refusal: Option<Refusal>,
    /// Why it may.
    pub grant: Option<Grant>,
}

/// Marks a call that has not ended.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Open {
    /// The runtime that made the call, and the only one that can run it.
    pub owner: Id,
}

/// Marks a call that waits for the person.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AwaitingApproval {
    /// When silence refuses it.
    pub until: Time,
}

/// Marks a call that may run, and waits for its agent to be free.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queued {}

/// Marks a call that was handed to its tool. It stays when the call ends.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dispatched {
    /// When.
    pub time: Time,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The tool gave a result.
    Done,
    /// The tool gave an error.
    Failed,
    /// The gate or the person refused it.
    Refused,
    /// It was called off.
    Cancelled,
    /// It ran out of time.
    TimedOut,
    /// Its process ended while it ran. It is not repeated.
    Unknown,
}

/// The end of a call.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ended {
    /// How.
    pub ending: Ending,
    /// The class of its error, or empty.
    pub error_type: String,
    /// The SHA-256 of its result or error, or empty if it had neither.
    pub result_digest: String,
}

/// Where a call stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// It waits for the person.
    AwaitingApproval,
    /// It waits for its agent.
    Queued,
    /// Its tool has it.
    Dispatched,
    /// It is over.
    #[serde(untagged)]
    Ended(Ending),
}

impl Progress {
    /// That of the call with this id, if it came through the gate.
    pub fn of(world: &World, call: Id) -> Option<Self> {
        let call = world.entity(call.entity(world)?);
        (call.get::<Ended>().map(|it| Self::Ended(it.ending)))
            .or_else(|| call.contains::<Dispatched>().then_some(Self::Dispatched))
            .or_else(|| call.contains::<Queued>().then_some(Self::Queued))
            .or_else(|| call.contains::<AwaitingApproval>().then_some(Self::AwaitingApproval))
    }
}

crate::display_as_stored!(Origin, Ending, Progress);
