//! The person's answer to a call that waits for approval.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane};
use serde::{Deserialize, Serialize};

use crate::{
    Action, Agenda, AgentError, AwaitingApproval, Consent, Decision, Grant, Refusal, end::refuse,
};

/// What the person says to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Yes, this once.
    Approve,
    /// Yes, and to this tool for the rest of the session.
    ApproveForSession,
    /// No.
    Reject,
}

/// Answers a call that is [`AwaitingApproval`]. The content of a rejection is a `ToolError` with
/// the person's reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The call.
    pub id: Id,
    /// What they say.
    pub verdict: Verdict,
    /// Their name.
    pub by: String,
}

impl Input for Answer {
    const KIND: &'static str = "agent.answer/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.id.require::<Action>(world, "tool call")?;
        if self.id.get::<AwaitingApproval>(world).is_none_or(|it| context.time > it.until) {
            return Err(InputError::plugin(AgentError::NotWaiting(self.id)));
        }
        let takes_standing = |it: &Action| it.risk.takes_standing_consent();
        if self.verdict == Verdict::ApproveForSession
            && !self.id.get(world).is_some_and(takes_standing)
        {
            return Err(InputError::plugin(AgentError::EachTime));
        }
        Ok(())
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Some(call) = self.id.entity(world) else { return };
        Agenda::open(world, context.time);
        let consent = match self.verdict {
            Verdict::Reject => return refuse(world, call, Refusal::Rejected),
            Verdict::Approve => Consent::Approval,
            Verdict::ApproveForSession => Consent::ApprovalForSession,
        };
        let mut entity = world.entity_mut(call);
        entity.remove::<AwaitingApproval>();
        if let Some(mut decision) = entity.get_mut::<Decision>() {
            decision.failed.clear();
            decision.grant = Some(Grant { consent, by: self.by.clone() });
        }
        world.resource_mut::<Agenda>().cleared = Some(call);
    }
}
