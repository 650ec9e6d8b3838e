//! Ends a call, and frees its agent.

use bevy_ecs::prelude::*;
use cortexel_core::{ActsFor, CallOutcome, Context, EndToolCall, Id, Input, InputError, Lane};
use serde::{Deserialize, Serialize};

use crate::{
    Action, Agenda, AgentError, AwaitingApproval, Decision, Dispatched, Ended, Ending, Open,
    Queued, Refusal, Workload,
};

/// Ends an open call. Its content, after an error, is a `ToolError`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndCall {
    /// The call.
    pub id: Id,
    /// How it ended. Running out of time while it waits for approval is a refusal.
    pub ended: Ended,
}

impl Input for EndCall {
    const KIND: &'static str = "agent.end_call/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Action>(world, "tool call")?;
        self.id.get::<Open>(world).ok_or(InputError::Duplicate(self.id))?;
        let has_run = matches!(self.ended.ending, Ending::Done | Ending::Failed | Ending::Unknown);
        if has_run && self.id.get::<Dispatched>(world).is_none() {
            return Err(InputError::plugin(AgentError::NotDispatched(self.id)));
        }
        Ok(())
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(call) = self.id.entity(world) else { return };
        Agenda::open(world, context.time);
        let outcome = match self.ended.ending {
            Ending::TimedOut if world.get::<AwaitingApproval>(call).is_some() => {
                return refuse(world, call, Refusal::Silence);
            }
            Ending::Done => CallOutcome::Ok,
            Ending::Cancelled | Ending::Refused => CallOutcome::Interrupted,
            Ending::Failed | Ending::TimedOut | Ending::Unknown => CallOutcome::Failed,
        };
        end(world, call, self.ended.clone(), outcome);
    }
}

pub(crate) fn refuse(world: &mut World, call: Entity, refusal: Refusal) {
    if let Some(mut decision) = world.get_mut::<Decision>(call) {
        decision.refusal = Some(refusal);
        if !decision.failed.contains(&refusal.check()) {
            decision.failed.insert(0, refusal.check());
        }
    }
    // Only the person's own "no" may count towards their frustration.
    let outcome = match refusal {
        Refusal::Rejected => CallOutcome::Refused,
        Refusal::Red | Refusal::Silence => CallOutcome::Interrupted,
        _ => CallOutcome::Failed,
    };
    let error_type = refusal.error_type().to_owned();
    end(
        world,
        call,
        Ended { ending: Ending::Refused, error_type, result_digest: String::new() },
        outcome,
    );
}

fn end(world: &mut World, call: Entity, ended: Ended, outcome: CallOutcome) {
    let Some(&id) = world.get::<Id>(call) else { return };
    let context = Context { time: world.resource::<Agenda>().time, content: Vec::new() };
    EndToolCall { id, outcome }.apply(world, &context);
    world.entity_mut(call).remove::<(Open, AwaitingApproval, Queued)>().insert(ended);

    let agent = world.get::<ActsFor>(call).map(|it| it.0);
    if let Some(mut workload) = agent.and_then(|agent| world.get_mut::<Workload>(agent))
        && workload.running.take_if(|running| *running == id).is_none()
    {
        workload.queue.retain(|&waiting| waiting != id);
    }
    Agenda::note_move(world, call);
    let mut agenda = world.resource_mut::<Agenda>();
    agenda.agent = agent;
    agenda.ended.push(call);
}
