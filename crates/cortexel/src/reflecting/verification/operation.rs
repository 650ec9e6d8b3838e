//! `resolve_verifications`. Comments on fields are what a model reads in the schemas.

use cortexel_core::Id;
use cortexel_reflect::verification::{
    ClaimState, ClaimView, Hold, Judged, Outcome, Trust, VerificationSettings, open_claims,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Judgement;
use crate::{Error, Result, Runtime, operations::Caller};

const MOST_VERDICTS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Verdicts {
    verdicts: Vec<Verdict>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verdict {
    claim_id: Id,
    /// True only if you checked it, and it holds.
    verdict: bool,
    /// Finer than false. spec_gamed answers another question.
    outcome: Option<Outcome>,
    /// Needed if fixable or unprovable.
    reason: Option<String>,
    /// Needed if unprovable.
    what_would_help: Option<String>,
}

impl Verdict {
    fn checked(self) -> Result<(Id, Judgement)> {
        let plain = if self.verdict { Outcome::Verified } else { Outcome::Rejected };
        let outcome = self.outcome.unwrap_or(plain);
        if (outcome == Outcome::Verified) != self.verdict {
            return Err(Error::Invalid("outcome: it contradicts verdict".into()));
        }
        let (reason, what_would_help) =
            (self.reason.unwrap_or_default(), self.what_would_help.unwrap_or_default());
        let judgement = Judgement { outcome, reason, what_would_help };
        judgement.finding().map(|_| (self.claim_id, judgement))
    }
}

#[derive(Serialize, JsonSchema)]
struct Resolution {
    claim_id: Id,
    /// Whether this verdict was taken.
    resolved: bool,
    /// The claim's state, or not_found, halted, disabled or left_to_the_verifier.
    status: String,
    trust_delta: f64,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Resolutions {
    status: &'static str,
    resolved: Vec<Resolution>,
    remaining_pending: usize,
    trust_score: f64,
}

pub(crate) fn resolve_verifications(
    runtime: &Runtime,
    caller: &Caller,
    Verdicts { verdicts }: Verdicts,
) -> Result<Resolutions> {
    if verdicts.len() > MOST_VERDICTS {
        return Err(Error::Invalid(format!("verdicts: give at most {MOST_VERDICTS} at once")));
    }
    let checked = verdicts.into_iter().enumerate().map(|(at, verdict)| {
        verdict.checked().map_err(|error| Error::Invalid(format!("verdicts[{at}].{error}")))
    });
    let (verdicts, scopes) = (checked.collect::<Result<Vec<_>>>()?, caller.scopes());
    let has_verifier = runtime.has_verifier();
    runtime.write(|writer| {
        let (mut resolved, now) = (Vec::new(), writer.now);
        for (claim_id, judgement) in verdicts {
            let world = writer.world();
            let before = Trust::of(world).points;
            let claim = ClaimView::of(world, claim_id, now).filter(|it| it.is_within(&scopes));
            let settings = world.resource::<VerificationSettings>();
            let obstacle = match claim {
                None => Some("not_found".to_owned()),
                Some(it) if it.claim.state != ClaimState::Pending => {
                    Some(it.claim.state.to_string())
                }
                Some(it) if it.hold == Some(Hold::Halted) => Some("halted".into()),
                _ if !settings.enabled => Some("disabled".into()),
                // A model must not get its own word in ahead of the host's verifier.
                _ => (has_verifier || !settings.models_may_judge)
                    .then(|| "left_to_the_verifier".into()),
            };
            if obstacle.is_none() {
                writer.apply(judgement.inputs_by(Judged::Model, world, now, claim_id, None)?)?;
            }
            let world = writer.world();
            let state = || ClaimView::of(world, claim_id, now).map(|it| it.claim.state.to_string());
            resolved.push(Resolution {
                claim_id,
                resolved: obstacle.is_none(),
                status: obstacle.or_else(state).unwrap_or_default(),
                trust_delta: (f64::from(Trust::of(world).points) - f64::from(before)) / 100.0,
            });
        }
        let is_left =
            |it: &ClaimView| it.claim.state == ClaimState::Pending && it.is_within(&scopes);
        Ok(Resolutions {
            status: "ok",
            resolved,
            remaining_pending: open_claims(writer.world(), now).filter(is_left).count(),
            trust_score: Trust::of(writer.world()).view().score,
        })
    })
}
