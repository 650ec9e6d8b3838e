//! Giving a verdict.

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id, InputError, Restore, Time};
use cortexel_memory::Record;
use cortexel_reflect::verification::{
    ClaimState, ClaimView, Finding, Judge, Judged, Outcome, REFUTED, UNVERIFIED,
};
use serde::Deserialize;

use super::{bounded, required};
use crate::{Result, Runtime, acting::require_the_person};

/// A verdict with its words. An [`Outcome`] converts into one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judgement {
    /// The verdict.
    pub outcome: Outcome,
    /// What was found. A fixable or unprovable verdict needs it.
    #[serde(default)]
    pub reason: String,
    /// What would settle the claim. An unprovable verdict needs it.
    #[serde(default)]
    pub what_would_help: String,
}

impl From<Outcome> for Judgement {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, reason: String::new(), what_would_help: String::new() }
    }
}

impl Judgement {
    /// Its words as they are kept, unless some are missing.
    pub(super) fn finding(&self) -> Result<Finding> {
        let check = |is_needed| if is_needed { required } else { bounded };
        let is_unprovable = self.outcome == Outcome::Unprovable;
        let has_a_flaw = is_unprovable || self.outcome == Outcome::Fixable;
        Ok(Finding {
            reason: check(has_a_flaw)("reason", &self.reason)?,
            what_would_help: check(is_unprovable)("what_would_help", &self.what_would_help)?,
        })
    }

    /// [`inputs_by`](Self::inputs_by) the person.
    pub(crate) fn inputs(
        &self,
        world: &World,
        now: Time,
        id: Id,
        judged: Option<Id>,
    ) -> Result<Vec<Envelope>> {
        self.inputs_by(Judged::Person, world, now, id, judged)
    }

    /// The inputs that give it to the claim `id`, as a verdict on the answer `judged` if that is given.
    pub(super) fn inputs_by(
        &self,
        by: Judged,
        world: &World,
        now: Time,
        id: Id,
        judged: Option<Id>,
    ) -> Result<Vec<Envelope>> {
        let mut finding = self.finding()?;
        let claim =
            ClaimView::of(world, id, now).ok_or(InputError::Unknown { what: "claim", id })?;
        let memory = judged.unwrap_or(claim.claim.memory);
        let judge = Judge { id, memory, outcome: self.outcome, by };
        let state = judge.result(world, now)?;
        if state == ClaimState::Unprovable && finding.what_would_help.trim().is_empty() {
            finding.what_would_help =
                format!("Its cycles are spent. A new claim that mends this: {}", finding.reason);
        }
        let mut inputs = vec![Envelope::new(now, judge).with(finding)];
        // Tags are content, so the world cannot change them itself.
        if let Some(mut record) = memory.get::<Record>(world).cloned()
            && (state == ClaimState::Verified || state.is_refuted())
        {
            record.tags.retain(|it| it != UNVERIFIED);
            record.tags.extend(state.is_refuted().then(|| REFUTED.to_owned()));
            let retag = Restore { id: memory, parts: Default::default() };
            inputs.push(Envelope::new(now, retag).with(record));
        }
        Ok(inputs)
    }
}

impl Runtime {
    /// Gives a pending claim a verdict, and returns the claim. It is refused at RED. From within
    /// a tool, it counts as a model's.
    pub fn judge(&self, id: Id, judgement: Judgement) -> Result<ClaimView> {
        let by = require_the_person("judge").map_or(Judged::Model, |()| Judged::Person);
        self.write(|writer| {
            writer.apply(judgement.inputs_by(by, writer.world(), writer.now, id, None)?)
        })?;
        self.get_claim(id)
    }
}
