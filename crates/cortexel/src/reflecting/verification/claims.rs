//! Making, revising and listing claims.

use std::path::{Path, PathBuf};

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id, InSession, InputError, SessionInfo, Time};
use cortexel_memory::Record;
use cortexel_reflect::verification::{
    self as world_side, ClaimState, ClaimText, ClaimView, MakeClaim, MotionArguments, RetireReflex,
    Revise, Serve, Trust, TrustView, UNVERIFIED, VerificationSettings,
};
use serde::{Deserialize, Serialize};

use super::{bounded, required};
use crate::{Error, NewMemory, Result, Runtime, acting::Call};

/// A claim to make. It has no field for reasoning, so none can reach a verifier.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewClaim {
    /// The question or request.
    pub intent: String,
    /// What is said to answer it, written so that it stands alone.
    pub answer: String,
    /// Its field of work, which decides how many verdicts it may have.
    pub domain: Option<String>,
    /// Its project. Without one it is global.
    pub scope: Option<String>,
    /// Its session. If that has a state of its own, it counts in place of the person's.
    pub session: Option<String>,
    /// A call that served the intent. Once the claim is verified, it is a motor reflex.
    #[serde(skip)]
    pub call: Option<Call>,
}

impl NewClaim {
    /// A global claim in no particular domain.
    pub fn new(intent: impl Into<String>, answer: impl Into<String>) -> Self {
        Self { intent: intent.into(), answer: answer.into(), ..Self::default() }
    }

    /// The memory of its answer.
    pub(crate) fn memory(&self) -> Result<NewMemory> {
        let mut memory = NewMemory::new(required("answer", &self.answer)?);
        memory.record.scope.clone_from(&self.scope);
        memory.record.session.clone_from(&self.session);
        Ok(memory)
    }
}

/// What came of making a claim.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Claimed {
    /// The claim, or none while verification is off.
    pub claim_id: Option<Id>,
    /// The memory with its answer.
    pub trace_id: Id,
}

/// A claim that has been checked, and waits for its memory's id.
pub(crate) struct Claiming {
    text: ClaimText,
    session: Option<Id>,
    most_cycles: u32,
}

impl Claiming {
    /// Checks a claim on `answer` and marks that as unverified, unless verification is off.
    pub fn of(
        runtime: &Runtime,
        intent: &str,
        domain: Option<&str>,
        answer: &mut Record,
    ) -> Result<Option<Self>> {
        let (intent, domain) = (required("intent", intent)?, domain.unwrap_or("general"));
        let text = ClaimText { intent, domain: bounded("domain", domain)? };
        required("answer", &answer.payload)?;
        let settings = runtime.read(|world| world.resource::<VerificationSettings>().clone())?;
        Ok(settings.enabled.then(|| {
            Self::mark(answer);
            let session = answer.session.as_deref().map(Runtime::session_id);
            Self { most_cycles: settings.cycles_for(domain), text, session }
        }))
    }

    pub fn mark(answer: &mut Record) {
        if !answer.tags.iter().any(|it| it == UNVERIFIED) {
            answer.tags.push(UNVERIFIED.to_owned());
        }
    }

    /// The id of the claim whose first answer is `memory`.
    pub fn id(memory: Id) -> Id {
        Id::named("claim", memory.as_u128().to_le_bytes())
    }

    pub fn into_input(self, memory: Id, time: Time) -> Envelope {
        let Self { text, session, most_cycles } = self;
        let make = MakeClaim { id: Self::id(memory), memory, session, most_cycles };
        Envelope::new(time, make).with(text)
    }
}

/// The claim that waits for `memory` to be replaced.
pub(crate) fn fixable_with(world: &World, now: Time, memory: Id) -> Option<Id> {
    let is_it = |it: &ClaimView| it.claim.memory == memory && it.claim.state == ClaimState::Fixable;
    world_side::open_claims(world, now).find(is_it).map(|it| it.id)
}

/// The project of the session in which a call was made.
fn project_of(world: &World, call: Id) -> Option<PathBuf> {
    Some(world.get::<SessionInfo>(call.get::<InSession>(world)?.0)?.project.as_str().into())
}

impl Runtime {
    /// Keeps an answer as a memory tagged `unverified`, and queues it for a verdict.
    pub fn claim(&self, claim: NewClaim) -> Result<Claimed> {
        let mut memory = claim.memory()?;
        let claiming =
            Claiming::of(self, &claim.intent, claim.domain.as_deref(), &mut memory.record)?;
        let served = claim.call.map(|it| {
            let project = self.read(|world| project_of(world, it.id()))?.unwrap_or_default();
            self.repeatable(&it, &project).map(|words| (it.id(), words))
        });
        let served = served.transpose()?;
        let trace_id = self.remember([memory])?[0];
        let claim_id = claiming.as_ref().map(|_| Claiming::id(trace_id));
        if let Some((claiming, id)) = claiming.zip(claim_id) {
            self.write(|writer| {
                let serve =
                    |(call, words)| Envelope::new(writer.now, Serve { id, call }).with(words);
                let make = claiming.into_input(trace_id, writer.now);
                writer.apply([make].into_iter().chain(served.map(serve)).collect())
            })?;
        }
        Ok(Claimed { claim_id, trace_id })
    }

    /// The arguments of a call that succeeded, if they can be kept as they are.
    fn repeatable(&self, call: &Call, project: &Path) -> Result<MotionArguments> {
        self.read(|world| Serve::motion(world, call.id()))??;
        let whole = call.arguments().to_string();
        let arguments = self.shared.desk.secrets.read().hidden(&bounded("call", &whole)?);
        if arguments != whole {
            return Err(Error::Invalid("call: its arguments hold a credential".into()));
        }
        Ok(MotionArguments { arguments, project: MotionArguments::project_id(project) })
    }

    /// Says that `call` served the claim `id` in `project`, if that claim's intent is `prompt`.
    pub(crate) fn serve_claim(
        &self,
        id: Id,
        prompt: &str,
        call: &Call,
        project: &Path,
    ) -> Result<()> {
        let is_for_it = |world: &World| {
            id.get::<ClaimText>(world)
                .is_some_and(|it| world_side::is_same_intent(&it.intent, prompt))
        };
        match self.repeatable(call, project) {
            Ok(words) if self.read(is_for_it)? => {
                self.submit(Envelope::new(self.now(), Serve { id, call: call.id() }).with(words))
            }
            // The claim stands without it.
            _ => Ok(()),
        }
    }

    /// Gives a fixable claim another answer, which replaces its memory and waits for a verdict.
    pub fn revise(&self, id: Id, answer: &str) -> Result<ClaimView> {
        let answer = required("answer", answer)?;
        let outdated = self.read(|world| Revise::fixable(world, id).map(|it| it.memory))??;
        self.update(outdated, answer)?;
        self.get_claim(id)
    }

    /// The claim with this id.
    pub fn get_claim(&self, id: Id) -> Result<ClaimView> {
        let claim = self.read(|world| ClaimView::of(world, id, self.now()))?;
        Ok(claim.ok_or(InputError::Unknown { what: "claim", id })?)
    }

    /// The claims that wait for a verdict or a revision, or with `all` every one, oldest first.
    pub fn claims(&self, all: bool) -> Result<Vec<ClaimView>> {
        self.read(|world| match all {
            true => world_side::claims(world, self.now()).collect(),
            false => world_side::open_claims(world, self.now()).collect(),
        })
    }

    /// Stops a claim from acting as a reflex, for good. Its memory stays.
    pub fn retire_reflex(&self, id: Id) -> Result<()> {
        self.write(|writer| writer.apply_now(RetireReflex { id }))
    }

    /// The trust score.
    pub fn trust(&self) -> Result<TrustView> {
        self.read(|world| Trust::of(world).view())
    }
}
