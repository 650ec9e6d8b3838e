//! Hands cleared calls to their tools: one mutating call at a time for each agent.

use std::iter::successors;

use bevy_ecs::prelude::*;
use cortexel_core::{ActsFor, Agent, ChildCallOf, Context, Id, InSession, Input, InputError, Lane};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Action, Agenda, Dispatched, Queued, Refusal, Situation, end::refuse};

/// An agent's mutating call, and those that wait behind it.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Workload {
    /// The one that is running.
    pub running: Option<Id>,
    /// The rest, first in front.
    pub queue: Vec<Id>,
}

/// Marks an agent whose calls wait until it is resumed.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Suspended {}

/// Suspends or resumes an agent. A call that is already running goes on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspend {
    /// The agent.
    pub agent: Id,
    /// False resumes it.
    pub suspended: bool,
}

impl Input for Suspend {
    const KIND: &'static str = "agent.suspend/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.agent.require::<Agent>(world, "agent")
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(agent) = self.agent.entity(world) else { return };
        if self.suspended {
            world.entity_mut(agent).insert(Suspended {});
        } else {
            world.entity_mut(agent).remove::<Suspended>();
        }
        Agenda::open(world, context.time).agent = Some(agent);
    }
}

fn takes_its_agent(world: &World, call: Entity) -> bool {
    world.get::<Action>(call).is_some_and(|it| it.risk.mutates() && !it.risk.never_held)
}

/// Whether `call` is made within the agent's running call, for which it must not wait.
fn is_within_the_running(world: &World, agent: Entity, call: Entity) -> bool {
    let running = world.get::<Workload>(agent).and_then(|it| it.running?.entity(world));
    let parent = |&it: &Entity| world.get::<ChildCallOf>(it).map(|parent| parent.0);
    running.is_some_and(|running| successors(parent(&call), parent).any(|it| it == running))
}

/// Dispatches `call`, unless the person has reached RED since the gate passed it.
fn start(world: &mut World, call: Entity) -> bool {
    let time = world.resource::<Agenda>().time;
    let is_stopped = || {
        let &session = world.get::<Id>(world.get::<InSession>(call)?.0)?;
        Some(Situation::at(world, session, time).stops(world.get::<Action>(call)?.risk))
    };
    if is_stopped().unwrap_or(true) {
        refuse(world, call, Refusal::Red);
        return false;
    }
    world.entity_mut(call).remove::<Queued>().insert(Dispatched { time });
    Agenda::note_move(world, call);
    true
}

fn start_in_turn(world: &mut World, agent: Entity, call: Entity, id: Id) {
    if start(world, call) && takes_its_agent(world, call) {
        world.entity_mut(agent).entry::<Workload>().or_default().get_mut().running = Some(id);
    }
}

fn admit(world: &mut World, call: Entity) {
    let (Some(&ActsFor(agent)), Some(&id)) = (world.get(call), world.get::<Id>(call)) else {
        return;
    };
    let is_busy = world.get::<Workload>(agent).is_some_and(|it| it.running.is_some());
    if is_within_the_running(world, agent, call) {
        start(world, call);
    } else if world.get::<Suspended>(agent).is_some() || (is_busy && takes_its_agent(world, call)) {
        world.entity_mut(agent).entry::<Workload>().or_default().get_mut().queue.push(id);
        world.entity_mut(call).insert(Queued {});
        Agenda::note_move(world, call);
    } else {
        start_in_turn(world, agent, call, id);
    }
}

fn next_in_line(world: &mut World, agent: Entity) -> Option<Id> {
    let is_awake = world.get::<Suspended>(agent).is_none();
    let mut workload = world.get_mut::<Workload>(agent)?;
    let is_free = is_awake && workload.running.is_none() && !workload.queue.is_empty();
    is_free.then(|| workload.queue.remove(0))
}

pub(crate) fn dispatch(world: &mut World) {
    if let Some(call) = world.resource_mut::<Agenda>().cleared.take() {
        admit(world, call);
    }
    let Some(agent) = world.resource::<Agenda>().agent else { return };
    while let Some(id) = next_in_line(world, agent) {
        if let Some(call) = id.entity(world) {
            start_in_turn(world, agent, call, id);
        }
    }
    world.resource_mut::<Agenda>().agent = None;
}
