//! Agents, and the sub-agents that they start.

use bevy_app::App;
use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Context, Id, Input, InputApp, InputError, PersistApp, Time, ToolCall};

/// A program that works in sessions and calls tools.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// When it first appeared.
    pub since: Time,
}

/// What an agent is called.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentInfo {
    /// The product's name, or the task of a sub-agent.
    pub name: String,
}

/// The agent that started this one.
#[derive(Component)]
#[relationship(relationship_target = SubAgents)]
pub struct SubAgentOf(pub Entity);

/// The agents that this one started.
#[derive(Component)]
#[relationship_target(relationship = SubAgentOf)]
pub struct SubAgents(Vec<Entity>);

/// The tool call that started this agent.
#[derive(Component)]
#[relationship(relationship_target = SpawnedAgents)]
pub struct SpawnedBy(pub Entity);

/// The agents that this tool call started.
#[derive(Component)]
#[relationship_target(relationship = SpawnedBy)]
pub struct SpawnedAgents(Vec<Entity>);

/// Adds an agent. Its content is [`AgentInfo`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddAgent {
    /// The new agent.
    pub id: Id,
    /// The agent that started it.
    pub parent: Option<Id>,
    /// The tool call that started it; its own calls become children of that one.
    pub spawned_by: Option<Id>,
}

impl Input for AddAgent {
    const KIND: &'static str = "core.add_agent/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        self.parent.map_or(Ok(()), |id| id.require::<Agent>(world, "agent"))?;
        self.spawned_by.map_or(Ok(()), |id| id.require::<ToolCall>(world, "tool call"))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let mut agent = world.spawn((self.id, Agent { since: context.time }));
        Id::link::<SubAgentOf>(self.parent, &mut agent);
        Id::link::<SpawnedBy>(self.spawned_by, &mut agent);
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<AddAgent>()
        .persist::<Agent>("agent", 1)
        .persist_content::<AgentInfo>("agent.info", 1)
        .persist_link::<SubAgentOf>("agent.parent")
        .persist_link::<SpawnedBy>("agent.spawned_by");
}
