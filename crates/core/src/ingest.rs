//! The first system of a tick: it takes a run of inputs and applies them in order.

use std::{collections::VecDeque, mem, sync::Arc};

use bevy_app::App;
use bevy_ecs::prelude::*;
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Context, Descriptions, Envelope, Id, InputError, InputKinds, Lane, Outcome, Probe, Time,
    probe::Socket,
};

/// The latest event time that the world has seen. An older event does not move it.
#[derive(Resource, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Clock {
    /// That time.
    pub latest: Time,
}

/// An input that a plugin wants once some time has come, such as a sleep pass.
#[derive(Clone, Copy)]
pub struct DueInput {
    /// When it falls due. Applying the input must clear or postpone this.
    pub deadline: fn(&World) -> Option<Time>,
    /// Makes the input, which must tick [alone](Lane::Alone).
    pub input: fn(Time) -> Envelope,
}

/// The world's [`DueInput`]s. An overdue one runs before the next input, or when a driver wakes.
#[derive(Resource, Default)]
pub struct Timers(Vec<DueInput>);

impl Timers {
    /// When a live driver should next wake the world.
    pub fn next_deadline(world: &World) -> Option<Time> {
        world.resource::<Self>().0.iter().filter_map(|timer| (timer.deadline)(world)).min()
    }

    /// The first input that is due at `now`.
    pub fn due(world: &World, now: Time) -> Option<Envelope> {
        let is_due = |timer: &&DueInput| (timer.deadline)(world).is_some_and(|due| due <= now);
        world.resource::<Self>().0.iter().find(is_due).map(|timer| (timer.input)(now))
    }
}

/// Lets a plugin ask for an input at a deadline.
pub trait TimersApp {
    /// Adds a timer.
    fn add_timer(&mut self, timer: DueInput) -> &mut Self;
}

impl TimersApp for App {
    fn add_timer(&mut self, timer: DueInput) -> &mut Self {
        self.world_mut().resource_mut::<Timers>().0.push(timer);
        self
    }
}

#[derive(Resource, Default)]
pub(crate) struct Inbox {
    pub waiting: VecDeque<Envelope>,
    pub outcome: Outcome,
    /// How many of the caller's inputs have left `waiting`.
    pub taken: usize,
    /// Off while replaying, when the timers' inputs are among those recorded.
    pub timers_on: bool,
    pub socket: Option<Arc<Socket>>,
    lanes: HashSet<Id>,
}

/// The input being applied, or the last one of this tick, for the report of a panic.
#[derive(Resource, Clone, Copy, Default)]
pub(crate) struct Current(pub &'static str, pub Time);

/// Systems run once a tick, and do best on a run that is still in the CPU's cache.
const MOST_INPUTS_PER_TICK: usize = 1024;

pub(crate) fn ingest(world: &mut World) {
    let mut inbox = mem::take(&mut *world.resource_mut::<Inbox>());
    inbox.lanes.clear();
    let watcher = inbox.socket.as_deref().and_then(Socket::watcher);
    let mut applied = 0;
    while applied < MOST_INPUTS_PER_TICK
        && let Some(next) = inbox.waiting.front()
    {
        let lane = next.input.any_lane();
        let must_wait = match lane {
            Lane::Shared => false,
            Lane::Of(id) => inbox.lanes.contains(&id),
            Lane::Alone => applied > 0,
        };
        if must_wait {
            break;
        }
        *world.resource_mut() = Current(next.input.kind(), next.context.time);
        let verdict = check(world, next);
        if verdict.is_ok()
            && inbox.timers_on
            && lane != Lane::Alone
            && let Some(overdue) = Timers::due(world, next.context.time)
        {
            if applied == 0 {
                *world.resource_mut() = Current(overdue.input.kind(), overdue.context.time);
                apply(world, &overdue, Lane::Alone, watcher);
                inbox.outcome.accepted.push(overdue);
            }
            break;
        }
        let Some(next) = inbox.waiting.pop_front() else { break };
        inbox.taken += 1;
        if let Err(error) = verdict {
            inbox.outcome.refused.push((inbox.taken - 1, error));
            continue;
        }
        apply(world, &next, lane, watcher);
        inbox.outcome.accepted.push(next);
        applied += 1;
        match lane {
            Lane::Shared => {}
            Lane::Of(id) => drop(inbox.lanes.insert(id)),
            Lane::Alone => break,
        }
    }
    *world.resource_mut::<Inbox>() = inbox;
}

fn check(world: &World, Envelope { input, context }: &Envelope) -> Result<(), InputError> {
    if !world.resource::<InputKinds>().contains(input.kind()) {
        return Err(InputError::Unregistered(input.kind().to_owned()));
    }
    let descriptions = world.resource::<Descriptions>();
    let is_welcome =
        |part: &_| input.any_subject().is_some() && descriptions.of_content(part).is_ok();
    if !context.content.iter().all(|part| is_welcome(part.as_ref())) {
        return Err(InputError::Unregistered(format!("the content sent with {}", input.kind())));
    }
    input.any_check(world, context)
}

fn apply(world: &mut World, envelope: &Envelope, lane: Lane, watcher: Option<&dyn Probe>) {
    let Envelope { input, context } = envelope;
    let asked = watcher.filter(|probe| probe.input_starts(world, input.kind(), lane));
    let mut clock = world.resource_mut::<Clock>();
    clock.latest = clock.latest.max(context.time);
    input.any_apply(world, context);
    if !context.content.is_empty()
        && let Some(subject) = input.any_subject().and_then(|id| id.entity(world))
    {
        attach_content(world, subject, context);
    }
    asked.inspect(|probe| probe.step_ends());
}

fn attach_content(world: &mut World, subject: Entity, context: &Context) {
    for part in &context.content {
        let description = world.resource::<Descriptions>().of_content(part.as_ref());
        if let Ok(codec) = description.map(|description| description.codec) {
            codec.attach(part.as_ref(), &mut world.entity_mut(subject));
        }
    }
}
