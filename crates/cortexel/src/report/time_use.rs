//! Where the time of the sessions went.

use bevy_ecs::prelude::*;
use cortexel_cognition::{CognitionSettings, Observation};
use cortexel_core::{
    CallOutcome, Id, Interrupt, ModelCall, Session, SessionEvents, Time, ToolCall, ToolEnd,
};
use serde::Serialize;

use super::each;

/// Seconds, summed over sessions. Each moment of a session counts once.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TimeUse {
    /// A tool was running, or waiting to be allowed.
    pub tools: f64,
    /// The model was answering.
    pub model: f64,
    /// The person was reading, typing or deciding to refuse a call.
    pub person: f64,
    /// Nothing happened for the length of a break or longer.
    pub away: f64,
}

/// Ordered as they follow one another when they share a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Person,
    Model,
    CallStart,
    CallEnd,
}

impl TimeUse {
    pub(super) fn of(world: &World) -> Self {
        let mut sessions = Vec::new();
        each::<(&Id, &Session, Entity)>(world, |(&id, _, entity)| sessions.push((id, entity)));
        // Floats are added in one order, so that the report is the same on every run.
        sessions.sort_unstable_by_key(|&(id, _)| id);
        let mut total = Self::default();
        for (_, session) in sessions {
            total.add(&marks(world, session), world.resource::<CognitionSettings>().break_seconds);
        }
        total
    }

    fn add(&mut self, marks: &[(Time, Mark)], break_seconds: f64) {
        let mut running = 0;
        for pair in marks.windows(2) {
            let ((from, mark), (to, next)) = (pair[0], pair[1]);
            running += i64::from(mark == Mark::CallStart) - i64::from(mark == Mark::CallEnd);
            let gap = to.since(from);
            *match next {
                _ if running > 0 => &mut self.tools,
                _ if gap >= break_seconds => &mut self.away,
                Mark::Person => &mut self.person,
                _ => &mut self.model,
            } += gap;
        }
    }
}

fn marks(world: &World, session: Entity) -> Vec<(Time, Mark)> {
    let mut marks = Vec::new();
    for event in world.get::<SessionEvents>(session).into_iter().flat_map(|events| events.iter()) {
        let event = world.entity(event);
        if let Some(turn) = event.get::<Observation>() {
            marks.push((turn.time, Mark::Person));
        } else if let Some(call) = event.get::<ToolCall>() {
            marks.extend_from_slice(&match event.get::<ToolEnd>() {
                None => [(call.started, Mark::Model); 2],
                Some(end) if end.outcome == CallOutcome::Refused => {
                    [(call.started, Mark::Model), (end.ended, Mark::Person)]
                }
                Some(end) => {
                    [(call.started, Mark::CallStart), (end.ended.max(call.started), Mark::CallEnd)]
                }
            });
        }
        marks.extend(event.get::<ModelCall>().map(|call| (call.time, Mark::Model)));
        marks.extend(event.get::<Interrupt>().map(|stop| (stop.time, Mark::Model)));
    }
    marks.sort_unstable();
    marks
}

/// The time of a session's last event.
pub(super) fn last_event(world: &World, session: Entity) -> Option<Time> {
    marks(world, session).last().map(|&(time, _)| time)
}
