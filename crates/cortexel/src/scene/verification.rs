//! The steps `Claim` and `Verdict`.

use cortexel_reflect::verification::Claim;
use serde::Deserialize;

use super::script::{Performance, define};
use crate::{
    Result,
    reflecting::verification::{Claiming, Judgement, NewClaim, Outcome},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClaimStep {
    key: String,
    intent: String,
    answer: String,
    domain: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VerdictStep {
    key: String,
    outcome: Outcome,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    what_would_help: String,
}

impl<'a> Performance<'a> {
    pub(super) fn claim(&mut self, step: &'a ClaimStep) -> Result<()> {
        // The settings that it reads may still be queued.
        self.flush()?;
        let id = self.new_id();
        define(&mut self.memories, "memory", &step.key, id)?;
        let (scope, session) = self.labels();
        let claim = NewClaim { scope, session, ..NewClaim::new(&step.intent, &step.answer) };
        let (mut memory, domain) = (claim.memory()?, step.domain.as_deref());
        let claiming = Claiming::of(self.runtime, &step.intent, domain, &mut memory.record)?;
        self.emit(memory.prepare(self.runtime.embedder()?)?.into_input(id, self.now))?;
        claiming.map_or(Ok(()), |it| self.emit(it.into_input(id, self.now)))
    }

    pub(super) fn verdict(&mut self, step: &VerdictStep) -> Result<()> {
        self.flush()?;
        let id = Claiming::id(self.memory(&step.key)?);
        let (reason, what_would_help) = (step.reason.clone(), step.what_would_help.clone());
        let judgement = Judgement { outcome: step.outcome, reason, what_would_help };
        let inputs = self.runtime.read(|world| {
            let settings = world.resource::<cortexel_reflect::verification::VerificationSettings>();
            let is_a_plain_memory = !settings.enabled && id.get::<Claim>(world).is_none();
            match is_a_plain_memory {
                true => Ok(Vec::new()),
                false => judgement.inputs(world, self.now, id, None),
            }
        })??;
        inputs.into_iter().try_for_each(|input| self.emit(input))
    }
}
