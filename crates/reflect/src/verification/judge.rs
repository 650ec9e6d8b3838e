//! Verdicts: the only way in which a claim is resolved.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane, Time};
use cortexel_memory::SetHidden;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, ClaimState, Hold, Trust, Unresolved, VerificationError, VerificationSettings};

/// What a verifier makes of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "comments would lengthen a model's tool list; see `ClaimState`")]
pub enum Outcome {
    Verified,
    Rejected,
    Fixable,
    SpecGamed,
    Unprovable,
}

/// Who gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Judged {
    /// The person, or the host for them.
    Person,
    /// The host's verifier.
    Verifier,
    /// A model, or a tool that it may have called.
    Model,
}

/// Content: the words of the latest verdict on a claim.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// What was found.
    pub reason: String,
    /// What would settle it.
    pub what_would_help: String,
}

/// Gives a pending claim a verdict. Its content is a [`Finding`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judge {
    /// The claim.
    pub id: Id,
    /// The memory with the answer that was judged, so that a late verdict cannot meet a revision.
    pub memory: Id,
    /// The verdict.
    pub outcome: Outcome,
    /// Whose it is.
    pub by: Judged,
}

/// The claim that this tick's verdict moved, and where to. A verdict ticks alone.
#[derive(Resource, Default)]
pub(super) struct Resolved(pub Option<(Entity, ClaimState)>);

pub(super) fn any(resolved: Res<Resolved>) -> bool {
    resolved.0.is_some()
}

pub(super) fn clear(mut resolved: ResMut<Resolved>) {
    resolved.0 = None;
}

fn pending(world: &World, id: Id, memory: Id) -> Result<&Claim, InputError> {
    let claim = Claim::require(world, id)?;
    let is_waiting = claim.state == ClaimState::Pending && claim.memory == memory;
    Ok(is_waiting.then_some(claim).ok_or(VerificationError::NotPending(id))?)
}

impl Judge {
    /// The state in which it would leave its claim at `now`.
    pub fn result(&self, world: &World, now: Time) -> Result<ClaimState, InputError> {
        let claim = pending(world, self.id, self.memory)?;
        if matches!(claim.hold(world, now), Some((Hold::Halted, _))) {
            return Err(VerificationError::Halted.into());
        }
        if self.by == Judged::Model && !world.resource::<VerificationSettings>().models_may_judge {
            return Err(VerificationError::LeftToTheVerifier.into());
        }
        Ok(match self.outcome {
            Outcome::Verified => ClaimState::Verified,
            Outcome::Rejected => ClaimState::Rejected,
            Outcome::SpecGamed => ClaimState::SpecGamed,
            Outcome::Fixable if claim.cycles < claim.most_cycles.saturating_sub(1) => {
                ClaimState::Fixable
            }
            Outcome::Fixable | Outcome::Unprovable => ClaimState::Unprovable,
        })
    }
}

impl Input for Judge {
    const KIND: &'static str = "reflect.judge/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.result(world, context.time).map(drop)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Ok(state) = self.result(world, context.time) else { return };
        let Some(entity) = self.id.entity(world) else { return };
        if let Some(mut claim) = world.get_mut::<Claim>(entity) {
            (claim.state, claim.cycles) = (state, claim.cycles.saturating_add(1));
            claim.judged_by = Some(self.by);
        }
        if state != ClaimState::Fixable {
            world.entity_mut(entity).remove::<Unresolved>();
        }
        let hide = SetHidden { id: self.memory, hidden: true };
        if state.is_refuted() && hide.check(world, context).is_ok() {
            hide.apply(world, context);
        }
        let trust = Trust::id().entity_or_spawn(world);
        world.entity_mut(trust).insert_if_new(Trust::default());
        world.resource_mut::<Resolved>().0 = Some((entity, state));
    }
}

/// Notes that a verifier gave no verdict, which spends no cycle. Its content is a [`Finding`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteFailure {
    /// The claim.
    pub id: Id,
    /// The memory with the answer that the verifier was given.
    pub memory: Id,
}

impl Input for NoteFailure {
    const KIND: &'static str = "reflect.verifier_failed/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        pending(world, self.id, self.memory).map(drop)
    }

    fn apply(&self, _: &mut World, _: &Context) {}
}
