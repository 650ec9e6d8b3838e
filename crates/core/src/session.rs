//! Sessions, with the model calls and interrupts that happen in them.

use std::ops::AddAssign;

use bevy_app::App;
use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ActsFor, Agent, Context, Id, Input, InputApp, InputError, PersistApp, Time};

/// One conversation between a person and an agent.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    /// When it began.
    pub started: Time,
}

/// What a session is called and what it is about. Unknown fields are empty.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    /// The name that its own program gave it.
    pub name: String,
    /// Its title.
    pub title: String,
    /// The project's folder.
    pub project: String,
    /// The model that answered.
    pub model: String,
}

/// Running totals of the agent's work in a session.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// Tool calls started.
    pub calls: u64,
    /// Calls that ended well.
    pub successes: u64,
    /// Calls that failed on their own.
    pub failures: u64,
    /// Calls that the person refused.
    pub refusals: u64,
    /// Times that the person interrupted the agent.
    pub interrupts: u64,
    /// Failures since the last call that ended well.
    pub failure_streak: u64,
    /// When a call last started or ended, the model last replied, or the agent was interrupted.
    pub last_active: Option<Time>,
}

/// Adds one to a count, which a stage can have set to anything.
pub(crate) fn count(count: &mut u64) {
    *count = count.saturating_add(1);
}

impl Work {
    /// Notes activity in `session` at `time`, and lets `count` update the totals.
    pub(crate) fn note(world: &mut World, session: Entity, time: Time, count: impl Fn(&mut Self)) {
        if let Some(mut work) = world.get_mut::<Self>(session) {
            work.last_active = work.last_active.max(Some(time));
            count(&mut work);
        }
    }
}

/// The agent that a session is with.
#[derive(Component)]
#[relationship(relationship_target = Sessions)]
pub struct SessionOf(pub Entity);

/// An agent's sessions.
#[derive(Component)]
#[relationship_target(relationship = SessionOf)]
pub struct Sessions(Vec<Entity>);

/// The session in which a tool call, model call, interrupt or observation happened.
#[derive(Component)]
#[relationship(relationship_target = SessionEvents)]
pub struct InSession(pub Entity);

/// Everything that happened in a session.
#[derive(Component)]
#[relationship_target(relationship = InSession)]
pub struct SessionEvents(Vec<Entity>);

/// Opens a session. Its content is [`SessionInfo`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenSession {
    /// The new session.
    pub id: Id,
    /// The agent that it is with.
    pub agent: Option<Id>,
}

impl Input for OpenSession {
    const KIND: &'static str = "core.open_session/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        self.agent.map_or(Ok(()), |id| id.require::<Agent>(world, "agent"))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let session = (self.id, Session { started: context.time }, Work::default());
        Id::link::<SessionOf>(self.agent, &mut world.spawn(session));
    }
}

/// Replaces a session's [`SessionInfo`], as when it gains a title.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Describe {
    /// The session.
    pub id: Id,
}

impl Input for Describe {
    const KIND: &'static str = "core.describe/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Session>(world, "session")
    }

    fn apply(&self, _: &mut World, _: &Context) {}
}

/// Token counts that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tokens {
    /// Read afresh.
    pub input: u64,
    /// Written by the model.
    pub output: u64,
    /// Read from the prompt cache.
    pub cache_read: u64,
    /// Written to the prompt cache.
    pub cache_write: u64,
}

impl Tokens {
    /// The sum of the four.
    pub fn total(self) -> u64 {
        [self.output, self.cache_read, self.cache_write]
            .iter()
            .fold(self.input, |sum, &count| sum.saturating_add(count))
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

/// One reply of a model.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelCall {
    /// When it was made.
    pub time: Time,
    /// The model's name.
    pub model: String,
    /// What it used.
    pub tokens: Tokens,
}

/// Records a [`ModelCall`], or the final counts of one first seen while it was streaming.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordModelCall {
    /// The call.
    pub id: Id,
    /// Its session.
    pub session: Id,
    /// The agent that made it.
    pub agent: Option<Id>,
    /// The model's name.
    pub model: String,
    /// What it used.
    pub tokens: Tokens,
}

impl Input for RecordModelCall {
    const KIND: &'static str = "core.model_call/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        let known = self.id.get::<ModelCall>(world);
        if known.is_none_or(|call| call.tokens.total() >= self.tokens.total()) {
            self.id.require_unused(world)?;
        }
        require_actors(world, self.session, self.agent)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let call = ModelCall { time: context.time, model: self.model.clone(), tokens: self.tokens };
        let Some(session) = self.session.entity(world) else { return };
        Work::note(world, session, context.time, |_| {});
        match self.id.entity(world) {
            Some(known) => drop(world.entity_mut(known).insert(call)),
            None => {
                Id::link::<ActsFor>(
                    self.agent,
                    &mut world.spawn((self.id, call, InSession(session))),
                );
            }
        }
    }
}

pub(crate) fn require_actors(
    world: &World,
    session: Id,
    agent: Option<Id>,
) -> Result<(), InputError> {
    session.require::<Session>(world, "session")?;
    agent.map_or(Ok(()), |id| id.require::<Agent>(world, "agent"))
}

/// The person stopped the agent in mid-turn.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Interrupt {
    /// When.
    pub time: Time,
}

/// Records an [`Interrupt`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordInterrupt {
    /// The interrupt.
    pub id: Id,
    /// Its session.
    pub session: Id,
}

impl Input for RecordInterrupt {
    const KIND: &'static str = "core.interrupt/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        require_actors(world, self.session, None)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        Work::note(world, session, context.time, |work| count(&mut work.interrupts));
        world.spawn((self.id, Interrupt { time: context.time }, InSession(session)));
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<OpenSession>()
        .add_input::<Describe>()
        .add_input::<RecordModelCall>()
        .add_input::<RecordInterrupt>()
        .persist::<Session>("session", 1)
        .persist::<Work>("session.work", 1)
        .persist::<ModelCall>("model_call", 1)
        .persist::<Interrupt>("interrupt", 1)
        .persist_content::<SessionInfo>("session.info", 1)
        .persist_link::<SessionOf>("session.agent")
        .persist_link::<InSession>("in_session");
}
