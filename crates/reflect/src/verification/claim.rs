//! A claim: an intent, and a memory that is said to answer it.

use bevy_ecs::prelude::*;
use cortexel_cognition::{Burnout, Burst, CognitionSettings, Estimate, Observation, Stream};
use cortexel_core::{Context, Erasures, Id, Input, InputError, Lane, Time, erase_content};
use cortexel_memory::{Deposited, MergedInto, Repeats};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judged, MOST_CYCLES, Reflex, VerificationError};

/// Where a claim stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimState {
    /// It waits for a verdict.
    Pending,
    /// It waits for a better answer.
    Fixable,
    /// It holds.
    Verified,
    /// It is wrong.
    Rejected,
    /// It answers another question than the one that was asked.
    SpecGamed,
    /// It could not be settled.
    Unprovable,
}

impl ClaimState {
    /// Whether its answer must not be taken as true.
    pub fn is_refuted(self) -> bool {
        matches!(self, Self::Rejected | Self::SpecGamed)
    }
}

impl std::fmt::Display for ClaimState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A claim. Its answer is the text of a memory, so recall finds it and `forget` erases it.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// When it was made.
    pub made: Time,
    /// Where it stands.
    pub state: ClaimState,
    /// The memory with its present answer.
    pub memory: Id,
    /// The memories with its earlier answers.
    pub earlier: Vec<Id>,
    /// The session whose own state, if it has one, counts in place of the person's.
    pub session: Option<Id>,
    /// How many verdicts it has had.
    pub cycles: u32,
    /// How many it may have.
    pub most_cycles: u32,
    /// Who gave the latest.
    pub judged_by: Option<Judged>,
}

/// Marks a memory that is or was a claim's answer. It never merges, since a verdict or a revision
/// would then reach a memory that no one claimed.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Answers {
    /// The claim.
    pub claim: Id,
}

impl Answers {
    fn mark(world: &mut World, memory: Id, claim: Id) {
        if let Some(memory) = memory.entity(world) {
            world.entity_mut(memory).remove::<(MergedInto, Repeats)>().insert(Self { claim });
        }
    }

    /// The unresolved claim whose present answer is `memory`.
    pub fn open_claim(world: &World, memory: Id) -> Option<Id> {
        let id = memory.get::<Self>(world)?.claim;
        id.get::<Unresolved>(world)?;
        (id.get::<Claim>(world)?.memory == memory).then_some(id)
    }

    /// Whether `memory` is an answer that no verdict has verified.
    pub fn is_unproved(world: &World, memory: Id) -> bool {
        let claim = memory.get::<Self>(world).and_then(|it| it.claim.get::<Claim>(world));
        claim.is_some_and(|it| it.memory != memory || it.state != ClaimState::Verified)
    }
}

pub(super) fn any_erased(erasures: Res<Erasures>) -> bool {
    !erasures.0.is_empty()
}

/// A claim's words go with its answer, however that was destroyed: nothing could name them later.
pub(super) fn erase_unanswered(world: &mut World, claims: &mut QueryState<(&Id, &Claim)>) {
    let erased = std::collections::BTreeSet::from_iter(&world.resource::<Erasures>().0);
    let is_gone = |it: Id| erased.contains(&it) && it.get::<Deposited>(world).is_none();
    let mut ids =
        Vec::from_iter(claims.iter(world).filter(|it| is_gone(it.1.memory)).map(|it| *it.0));
    ids.sort_unstable();
    ids.into_iter().for_each(|id| erase_content(world, id));
}

/// Marks a claim that is pending or fixable.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unresolved {}

/// Content: what a claim set out to answer. There is no place for how the answer was reached.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimText {
    /// The question or request.
    pub intent: String,
    /// Its field of work.
    pub domain: String,
}

/// Why a claim is not put to anyone just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// The person is in a burst of focused work.
    Deferred,
    /// The person is at RED.
    Halted,
}

impl Claim {
    /// What holds it at `now`, and the seconds until a break would end that.
    pub fn hold(&self, world: &World, now: Time) -> Option<(Hold, f64)> {
        let own = self.session.and_then(|it| it.get::<Stream>(world));
        let latest = own.or_else(|| Stream::person().get(world))?.latest?;
        let settings = world.resource::<CognitionSettings>();
        let left = settings.break_seconds - now.since(latest.get::<Observation>(world)?.time);
        let state = latest.get::<Estimate>(world).filter(|_| settings.enabled && left > 0.0)?;
        match state.burnout {
            Burnout::Red => Some((Hold::Halted, left)),
            _ => (state.burst != Burst::None).then_some((Hold::Deferred, left)),
        }
    }

    pub(super) fn require(world: &World, id: Id) -> Result<&Self, InputError> {
        id.get(world).ok_or(InputError::Unknown { what: "claim", id })
    }
}

/// Queues a claim. Its content is a [`ClaimText`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MakeClaim {
    /// The new claim.
    pub id: Id,
    /// The memory with its answer.
    pub memory: Id,
    /// See [`Claim::session`].
    pub session: Option<Id>,
    /// How many verdicts it may have.
    pub most_cycles: u32,
}

impl Input for MakeClaim {
    const KIND: &'static str = "reflect.claim/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        if !(1..=MOST_CYCLES).contains(&self.most_cycles) {
            return Err(VerificationError::Field("most_cycles must be 1, 2 or 3").into());
        }
        self.id.require_unused(world)?;
        self.memory.require::<Deposited>(world, "memory")
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let Self { id, memory, session, most_cycles } = *self;
        let (made, state, earlier) = (context.time, ClaimState::Pending, Vec::new());
        let claim = Claim {
            made,
            state,
            memory,
            earlier,
            session,
            cycles: 0,
            most_cycles,
            judged_by: None,
        };
        world.spawn((id, claim, Unresolved {}, Reflex::default()));
        Answers::mark(world, memory, id);
    }
}

/// Gives an unresolved claim another answer, which waits for a verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revise {
    /// The claim.
    pub id: Id,
    /// The memory with the new answer.
    pub memory: Id,
}

impl Revise {
    /// The claim, if it waits for another answer.
    pub fn fixable(world: &World, id: Id) -> Result<&Claim, InputError> {
        let claim = Some(Claim::require(world, id)?).filter(|it| it.state == ClaimState::Fixable);
        Ok(claim.ok_or(VerificationError::NotFixable(id))?)
    }
}

impl Input for Revise {
    const KIND: &'static str = "reflect.revise/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        Claim::require(world, self.id)?;
        self.id.get::<Unresolved>(world).ok_or(VerificationError::NotFixable(self.id))?;
        self.memory.require::<Deposited>(world, "memory")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(entity) = self.id.entity(world) else { return };
        // The call served the answer that was found wanting.
        world.entity_mut(entity).remove::<super::Motion>();
        let Some(mut claim) = world.get_mut::<Claim>(entity) else { return };
        let outdated = std::mem::replace(&mut claim.memory, self.memory);
        claim.earlier.push(outdated);
        claim.state = ClaimState::Pending;
        Answers::mark(world, self.memory, self.id);
    }
}

/// Gives a claim back, as content, those of its words that an erasure did not mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reword {
    /// The claim.
    pub id: Id,
}

impl Input for Reword {
    const KIND: &'static str = "reflect.reword_claim/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        Claim::require(world, self.id).map(drop)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        if let Some(claim) = self.id.entity(world) {
            world.entity_mut(claim).remove::<cortexel_core::Erased>();
        }
    }
}
