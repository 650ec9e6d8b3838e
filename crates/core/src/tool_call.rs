//! Tool calls: what was asked, when, and how it ended. Never their output.

use bevy_app::App;
use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Context, Id, InSession, Input, InputApp, InputError, PersistApp, SpawnedBy, Time, Work,
    session::{count, require_actors},
};

/// An agent's use of a tool. It is running until it has a [`ToolEnd`].
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// When it was asked for.
    pub started: Time,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// It ended well.
    Ok,
    /// It failed on its own.
    Failed,
    /// The person refused it.
    Refused,
    /// The person stopped it.
    Interrupted,
}

/// The end of a [`ToolCall`].
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolEnd {
    /// When.
    pub ended: Time,
    /// How.
    pub outcome: CallOutcome,
}

/// What a call worked on.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ToolTarget {
    /// Its command or path.
    pub target: String,
    /// The files that it changes if it ends well.
    pub changes: Vec<String>,
}

/// Why a call failed.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolError {
    /// A short part of the error.
    pub excerpt: String,
}

/// The agent that made a tool call or a model call.
#[derive(Component)]
#[relationship(relationship_target = AgentCalls)]
pub struct ActsFor(pub Entity);

/// An agent's tool calls and model calls.
#[derive(Component)]
#[relationship_target(relationship = ActsFor)]
pub struct AgentCalls(Vec<Entity>);

/// The call within which this one ran.
#[derive(Component)]
#[relationship(relationship_target = ChildCalls)]
pub struct ChildCallOf(pub Entity);

/// The calls that ran within this one.
#[derive(Component)]
#[relationship_target(relationship = ChildCallOf)]
pub struct ChildCalls(Vec<Entity>);

/// Starts a [`ToolCall`]. Its content is [`ToolTarget`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartToolCall {
    /// The new call.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// The agent that makes it.
    pub agent: Option<Id>,
    /// The tool's name.
    pub name: String,
}

impl Input for StartToolCall {
    const KIND: &'static str = "core.start_tool_call/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        require_actors(world, self.session, self.agent)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        Work::note(world, session, context.time, |work| count(&mut work.calls));
        let parent = self.agent.and_then(|agent| agent.get::<SpawnedBy>(world)).map(|by| by.0);
        let call = ToolCall { name: self.name.clone(), started: context.time };
        let mut call = world.spawn((self.id, call, InSession(session)));
        Id::link::<ActsFor>(self.agent, &mut call);
        if let Some(parent) = parent {
            call.insert(ChildCallOf(parent));
        }
    }
}

/// Ends a [`ToolCall`]. Its content, after a failure, is [`ToolError`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndToolCall {
    /// The running call.
    pub id: Id,
    /// How it ended.
    pub outcome: CallOutcome,
}

impl Input for EndToolCall {
    const KIND: &'static str = "core.end_tool_call/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<ToolCall>(world, "tool call")?;
        self.id.get::<ToolEnd>(world).map_or(Ok(()), |_| Err(InputError::Duplicate(self.id)))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(call) = self.id.entity(world) else { return };
        world.entity_mut(call).insert(ToolEnd { ended: context.time, outcome: self.outcome });
        let Some(&InSession(session)) = world.get(call) else { return };
        Work::note(world, session, context.time, |work| match self.outcome {
            CallOutcome::Ok => {
                count(&mut work.successes);
                work.failure_streak = 0;
            }
            CallOutcome::Failed => {
                count(&mut work.failures);
                count(&mut work.failure_streak);
            }
            CallOutcome::Refused => count(&mut work.refusals),
            // The interrupt is an input of its own.
            CallOutcome::Interrupted => {}
        });
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<StartToolCall>()
        .add_input::<EndToolCall>()
        .persist::<ToolCall>("tool_call", 1)
        .persist::<ToolEnd>("tool_call.end", 1)
        .persist_content::<ToolTarget>("tool_call.target", 1)
        .persist_content::<ToolError>("tool_call.error", 1)
        .persist_link::<ActsFor>("acts_for")
        .persist_link::<ChildCallOf>("tool_call.parent");
}
