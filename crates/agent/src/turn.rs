//! A turn: a prompt, and the model calls and tool calls that answer it. A driver runs the loop and
//! reports its start and end, so a replay asks no model.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_cognition::Expert;
use cortexel_core::{
    ActsFor, Agent, Context, Id, InSession, Input, InputApp, InputError, Lane, PersistApp, Section,
    Session, SettingError, SettingsApp, Time, Tokens,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Origin;

/// A turn. It is `InSession`, `ActsFor` the agent that was asked, and its calls name it in their
/// [`Action`](crate::Action).
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    /// When it began.
    pub started: Time,
    /// The way by which it came.
    pub origin: Origin,
    /// The manner in which the model was asked to answer.
    pub expert: Expert,
    /// The name of the delegate's agent, or empty if none could be chosen.
    pub delegate: String,
    /// The memories that the model was given.
    pub recalled: Vec<Id>,
}

/// Marks a turn that has not ended.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnOpen {
    /// The runtime that runs it.
    pub owner: Id,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    /// The model finished its answer.
    Complete,
    /// It was called off, or its runtime was closed.
    Cancelled,
    /// There was no model to ask, or it gave no reply.
    ApiError,
    /// It reached `turns.max_iterations`.
    MaxIterations,
    /// A reply was cut off, or the turn reached `turns.max_tokens`.
    MaxTokens,
    /// The turn does not fit in the model's context.
    ContextFull,
    /// The model declined, or its server withheld the reply.
    Refusal,
    /// The model stopped for a reason that this version does not know.
    UnknownStopReason,
    /// The runtime failed, as when its store cannot be written.
    Failed,
    /// Its process ended while it ran. It is not taken up again.
    Abandoned,
}

crate::display_as_stored!(TurnStatus);

/// The end of a turn.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnEnd {
    /// When.
    pub time: Time,
    /// How.
    pub status: TurnStatus,
    /// How many times the model was asked, retries apart.
    pub iterations: u32,
    /// How many tool calls it asked for.
    pub tool_calls: u32,
    /// How many of those gave an error.
    pub tool_errors: u32,
    /// What its model calls used.
    pub tokens: Tokens,
    /// The recalled memories that the model used.
    pub used: Vec<Id>,
}

/// Content: the start of a turn's prompt, without credentials.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnPrompt {
    /// The words.
    pub excerpt: String,
}

/// Content: the start of a turn's reply, without credentials.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnReply {
    /// The words.
    pub excerpt: String,
    /// What went wrong, or empty.
    pub error: String,
}

/// Begins a turn. Its content is a [`TurnPrompt`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartTurn {
    /// The new turn.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// The agent that was asked.
    pub agent: Id,
    /// The runtime that runs it.
    pub owner: Id,
    /// What is known at its start.
    pub turn: Turn,
}

impl Input for StartTurn {
    const KIND: &'static str = "agent.start_turn/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        self.session.require::<Session>(world, "session")?;
        self.agent.require::<Agent>(world, "agent")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        let turn = (self.id, self.turn.clone(), TurnOpen { owner: self.owner }, InSession(session));
        Id::link::<ActsFor>(Some(self.agent), &mut world.spawn(turn));
    }
}

/// Ends an open turn. Its content is a [`TurnReply`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndTurn {
    /// The turn.
    pub id: Id,
    /// How it ended.
    pub end: TurnEnd,
}

impl Input for EndTurn {
    const KIND: &'static str = "agent.end_turn/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Turn>(world, "turn")?;
        self.id.get::<TurnOpen>(world).map(drop).ok_or(InputError::Duplicate(self.id))
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(turn) = self.id.entity(world) else { return };
        world.entity_mut(turn).remove::<TurnOpen>().insert(self.end.clone());
    }
}

/// The limits of a turn.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TurnSettings {
    /// The most times that one turn asks the model.
    pub max_iterations: u32,
    /// Once a turn has used this many tokens, not counting those read from the cache, it asks no more.
    pub max_tokens: u32,
    /// About how many tokens of recalled memories a turn is given. 0 gives none.
    pub memory_tokens: u32,
    /// About how many tokens of one tool's result the model is given.
    pub tool_result_tokens: u32,
}

impl Default for TurnSettings {
    fn default() -> Self {
        Self {
            max_iterations: 25,
            max_tokens: 1_000_000,
            memory_tokens: 1200,
            tool_result_tokens: 8000,
        }
    }
}

impl Section for TurnSettings {
    const NAME: &'static str = "turns";

    fn validate(&self) -> Result<(), SettingError> {
        let reason = "it must be 1 or more";
        SettingError::unless(self.max_iterations > 0, "turns.max_iterations", reason)?;
        SettingError::unless(self.max_tokens > 0, "turns.max_tokens", reason)?;
        SettingError::unless(self.tool_result_tokens > 0, "turns.tool_result_tokens", reason)
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_settings::<TurnSettings>()
        .add_input::<StartTurn>()
        .add_input::<EndTurn>()
        .persist::<Turn>("turn", 1)
        .persist::<TurnOpen>("turn.open", 1)
        .persist::<TurnEnd>("turn.end", 1)
        .persist_content::<TurnPrompt>("turn.prompt", 1)
        .persist_content::<TurnReply>("turn.reply", 1);
}
