//! What the agents did: sessions, tokens, tools and files.

use std::{cmp::Reverse, collections::BTreeMap};

use bevy_ecs::prelude::*;
use cortexel_cognition::{Observation, ObservationKind};
use cortexel_core::{
    Agent, AgentCalls, AgentInfo, CallOutcome, Id, InSession, ModelCall, Session, SessionEvents,
    SessionInfo, SessionOf, SubAgentOf, Time, Tokens, ToolCall, ToolEnd, ToolTarget,
};
use serde::Serialize;

use super::{Top, each, time_use::last_event};

/// One session.
#[derive(Clone, Debug, Serialize)]
pub struct SessionLine {
    /// Its id.
    pub id: Id,
    /// Its name, title, project and model.
    #[serde(flatten)]
    pub info: SessionInfo,
    /// Its agent's name.
    pub agent: String,
    /// Its first event.
    pub started: Time,
    /// Its last event.
    pub ended: Time,
    /// Prompts typed in it.
    pub prompts: u64,
    /// Its tool calls, with those of sub-agents.
    pub tool_calls: u64,
    /// Its tokens, with those of sub-agents.
    pub tokens: Tokens,
}

/// One agent that another started.
#[derive(Clone, Debug, Serialize)]
pub struct SubAgentLine {
    /// Its id.
    pub id: Id,
    /// Its name.
    pub name: String,
    /// The name of the agent that started it.
    pub parent: String,
    /// Its own tool calls.
    pub tool_calls: u64,
    /// Its own tokens.
    pub tokens: Tokens,
}

/// The use of one model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelUse {
    /// Its name; empty if that was not recorded.
    pub model: String,
    /// Its replies.
    pub calls: u64,
    /// Their tokens.
    pub tokens: Tokens,
}

/// The use of one tool.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolUse {
    /// Its name.
    pub name: String,
    /// Its calls.
    pub calls: u64,
    /// Those that did not end well.
    pub errors: u64,
    /// The sum of their durations, refused calls aside.
    pub seconds: f64,
}

/// A file that tool calls changed.
#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    /// Its path.
    pub path: String,
    /// The project of the sessions that changed it.
    pub project: String,
    /// How many calls changed it.
    pub edits: u64,
}

fn name_of(world: &World, agent: Option<Entity>) -> String {
    agent.and_then(|it| world.get::<AgentInfo>(it)).map(|it| it.name.clone()).unwrap_or_default()
}

/// The prompts, tool calls and tokens among some events.
fn tally(world: &World, events: Option<&impl RelationshipTarget>) -> (u64, u64, Tokens) {
    let (mut prompts, mut calls, mut tokens) = (0, 0, Tokens::default());
    for event in events.into_iter().flat_map(|events| events.iter()).map(|it| world.entity(it)) {
        let turn = event.get::<Observation>();
        prompts += u64::from(turn.is_some_and(|turn| turn.kind == ObservationKind::Prompt));
        calls += u64::from(event.contains::<ToolCall>());
        tokens += event.get::<ModelCall>().map(|call| call.tokens).unwrap_or_default();
    }
    (prompts, calls, tokens)
}

pub(super) fn sessions(world: &World, limit: usize) -> Top<SessionLine> {
    let mut all = Vec::new();
    each::<(&Session, &Id, Entity)>(world, |(it, &id, entity)| all.push((it.started, id, entity)));
    all.sort_unstable();
    Top::latest(all, limit, |(started, id, session)| {
        let (prompts, tool_calls, tokens) = tally(world, world.get::<SessionEvents>(session));
        Some(SessionLine {
            id,
            info: world.get(session).cloned().unwrap_or_default(),
            agent: name_of(world, world.get::<SessionOf>(session).map(|of| of.0)),
            started,
            ended: last_event(world, session).unwrap_or(started),
            prompts,
            tool_calls,
            tokens,
        })
    })
}

pub(super) fn sub_agents(world: &World, limit: usize) -> Top<SubAgentLine> {
    let mut all = Vec::new();
    each::<(&Agent, &Id, Entity, &SubAgentOf)>(world, |(agent, &id, entity, parent)| {
        all.push((agent.since, id, entity, parent.0));
    });
    all.sort_unstable();
    Top::latest(all, limit, |(_, id, agent, parent)| {
        let (_, tool_calls, tokens) = tally(world, world.get::<AgentCalls>(agent));
        let [name, parent] = [agent, parent].map(|it| name_of(world, Some(it)));
        Some(SubAgentLine { id, name, parent, tool_calls, tokens })
    })
}

pub(super) fn models(world: &World) -> Vec<ModelUse> {
    let mut by_name = BTreeMap::<String, ModelUse>::new();
    each::<&ModelCall>(world, |call| {
        let model = by_name.entry(call.model.clone()).or_default();
        model.calls += 1;
        model.tokens += call.tokens;
    });
    let mut all: Vec<_> = by_name.into_iter().map(|(model, it)| ModelUse { model, ..it }).collect();
    all.sort_by_key(|model| Reverse(model.tokens.total()));
    all
}

pub(super) fn tools(world: &World, limit: usize) -> Top<ToolUse> {
    let mut by_name = BTreeMap::<String, (u64, u64, u64)>::new();
    each::<(&ToolCall, Option<&ToolEnd>)>(world, |(call, end)| {
        // Whole milliseconds add up the same in any order.
        let (milliseconds, calls, errors) = by_name.entry(call.name.clone()).or_default();
        *calls += 1;
        *errors += u64::from(end.is_some_and(|end| end.outcome != CallOutcome::Ok));
        if let Some(end) = end.filter(|end| end.outcome != CallOutcome::Refused) {
            *milliseconds =
                milliseconds.saturating_add((end.ended.since(call.started) * 1e3).round() as u64);
        }
    });
    let mut all: Vec<_> = by_name.into_iter().collect();
    all.sort_by_key(|&(_, totals)| Reverse(totals));
    Top::of(all, limit, |(name, (milliseconds, calls, errors))| {
        Some(ToolUse { name, calls, errors, seconds: milliseconds as f64 / 1e3 })
    })
}

/// The project of the session in which an event happened.
pub(super) fn project_of(world: &World, within: &InSession) -> String {
    world.get::<SessionInfo>(within.0).map(|info| info.project.clone()).unwrap_or_default()
}

pub(super) fn files_changed(world: &World, limit: usize) -> Top<FileChange> {
    let mut edits = BTreeMap::<(String, String), u64>::new();
    each::<(&ToolTarget, &ToolEnd, &InSession)>(world, |(target, end, within)| {
        for path in target.changes.iter().filter(|_| end.outcome == CallOutcome::Ok) {
            *edits.entry((path.clone(), project_of(world, within))).or_default() += 1;
        }
    });
    let mut all: Vec<_> = edits.into_iter().collect();
    all.sort_by_key(|&(_, edits)| Reverse(edits));
    Top::of(all, limit, |((path, project), edits)| Some(FileChange { path, project, edits }))
}
