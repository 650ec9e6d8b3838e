//! Puts pending claims to the host's verifier. It belongs to the process that registered it, and
//! its verdicts come back as inputs, so a replay never runs it.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    thread,
    time::Duration,
};

use cortexel_core::{Envelope, Id};
use cortexel_reflect::verification::{
    ClaimState, ClaimView, Finding, Judged, NoteFailure, VerificationSettings, open_claims,
};
use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use foldhash::HashSet;
use parking_lot::RwLock;
use serde::Serialize;

use super::Judgement;
use crate::{
    Error, Result, Runtime,
    acting::{as_a_guest, require_the_person},
    inspection::WeakRuntime,
};

/// While this many runs hang, no more start.
const MOST_HANGING: usize = 4;
/// As much as a main thread has, since a verifier may be an interpreter.
const STACK_BYTES: usize = 8 << 20;

/// All that a verifier is given. Reasoning, earlier verdicts and the conversation have no field here.
#[derive(Clone, Debug, Serialize)]
pub struct Question {
    /// The question or request.
    pub intent: String,
    /// What is said to answer it.
    pub answer: String,
    /// Its field of work.
    pub domain: String,
}

type Verify = dyn Fn(Question) -> Result<Judgement, String> + Send + Sync;

/// The line to the verifier's thread, which ends when this is dropped.
#[derive(Default)]
pub(crate) struct Verifying(RwLock<Option<Sender<()>>>);

impl Verifying {
    /// Says that the world has changed.
    pub fn nudge(&self) {
        self.0.read().iter().for_each(|line| _ = line.try_send(()));
    }

    pub fn stop(&self) {
        self.0.write().take();
    }
}

impl Runtime {
    /// Has `verify` judge each pending claim, in place of models and of any earlier verifier. It runs
    /// on a thread of its own, and not during a burst or at RED. If it fails, panics or outlasts
    /// `timeout`, the claim stays pending with the reason, and is put to the next that is registered.
    ///
    /// It turns `verification.models_may_judge` off in the store, which outlasts this process.
    pub fn register_verifier(
        &self,
        timeout: Duration,
        verify: impl Fn(Question) -> Result<Judgement, String> + Send + Sync + 'static,
    ) -> Result<()> {
        require_the_person("register a verifier")?;
        if timeout.is_zero() {
            return Err(Error::Invalid("timeout: it must be above 0".into()));
        }
        self.let_models_judge(false)?;
        let (line, nudges) = channel::bounded(1);
        let (runtime, verify, failed) = (self.downgrade(), Arc::new(verify), HashSet::default());
        let verifier = Verifier { runtime, verify, timeout, nudges, failed };
        let named = thread::Builder::new().name("cortexel-claims".into());
        named.spawn(move || verifier.serve()).map_err(|it| Error::Invalid(it.to_string()))?;
        *self.shared.desk.verifying.0.write() = Some(line);
        Ok(())
    }

    /// Removes this process's verifier, if it has one, and turns `verification.models_may_judge` on.
    pub fn unregister_verifier(&self) -> Result<()> {
        require_the_person("unregister a verifier")?;
        if self.has_verifier() {
            self.shared.desk.verifying.stop();
            self.let_models_judge(true)?;
        }
        Ok(())
    }

    fn let_models_judge(&self, may: bool) -> Result<()> {
        if self.read(|world| world.resource::<VerificationSettings>().models_may_judge)? == may {
            return Ok(());
        }
        self.configure([("verification.models_may_judge", may)])
    }

    /// Whether this process has a verifier.
    pub fn has_verifier(&self) -> bool {
        self.shared.desk.verifying.0.read().is_some()
    }
}

struct Verifier {
    runtime: WeakRuntime,
    verify: Arc<Verify>,
    timeout: Duration,
    nudges: Receiver<()>,
    /// The answers on which it gave no verdict.
    failed: HashSet<Id>,
}

impl Verifier {
    fn serve(mut self) {
        while let Some(wait) = self.drain() {
            if self.nudges.recv_timeout(wait) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    /// Judges what is due, and gives the time until a hold lapses, or none if it is to stop.
    fn drain(&mut self) -> Option<Duration> {
        let mut wait = Duration::MAX;
        for id in self.waiting()? {
            match self.nudges.try_recv() {
                Ok(()) => wait = Duration::ZERO,
                Err(error) if error.is_disconnected() => return None,
                Err(_) => {}
            }
            // The state may have changed while the last claim was judged.
            let runtime = self.runtime.upgrade()?;
            let look = |world: &_| {
                let claim = ClaimView::of(world, id, runtime.now()).filter(|it| self.is_due(it))?;
                Some((claim.claim.hold(world, runtime.now()), claim))
            };
            let found = runtime.read(look).ok().flatten();
            drop(runtime);
            match found {
                Some((Some((_, seconds)), _)) => {
                    wait = wait.min(Duration::try_from_secs_f64(seconds).unwrap_or(wait));
                }
                Some(_) if Arc::strong_count(&self.verify) > MOST_HANGING => {
                    return Some(wait.min(self.timeout));
                }
                Some((None, claim)) => self.judge(claim),
                None => {}
            }
        }
        Some(wait)
    }

    fn is_due(&self, it: &ClaimView) -> bool {
        it.claim.state == ClaimState::Pending && !self.failed.contains(&it.claim.memory)
    }

    fn waiting(&self) -> Option<Vec<Id>> {
        let runtime = self.runtime.upgrade()?;
        let due = |world: &_| {
            open_claims(world, runtime.now()).filter(|it| self.is_due(it)).map(|it| it.id).collect()
        };
        Some(runtime.read(due).unwrap_or_default())
    }

    fn ask(&self, question: Question) -> Result<Judgement, String> {
        let ((reply, replies), verify) = (channel::bounded(1), Arc::clone(&self.verify));
        let run = move || {
            let verdict = panic::catch_unwind(AssertUnwindSafe(|| as_a_guest(|| verify(question))));
            drop(verify);
            _ = reply.send(verdict.unwrap_or_else(|_| Err("it panicked".into())));
        };
        let named = thread::Builder::new().name("cortexel-verify".into());
        named.stack_size(STACK_BYTES).spawn(run).map_err(|it| it.to_string())?;
        let late = |_| format!("it gave no verdict within {:?}", self.timeout);
        let judgement = replies.recv_timeout(self.timeout).map_err(late)??;
        judgement.finding().map(|_| judgement).map_err(|it| it.to_string())
    }

    fn judge(&mut self, ClaimView { id, claim, text, answer, .. }: ClaimView) {
        let verdict = self.ask(Question { intent: text.intent, answer, domain: text.domain });
        let (Some(runtime), memory) = (self.runtime.upgrade(), claim.memory) else { return };
        let is_stopped = self.nudges.is_empty()
            && self.nudges.try_recv().is_err_and(|error| error.is_disconnected());
        if is_stopped {
            return;
        }
        let mut is_held = false;
        let recorded = runtime.write(|writer| {
            let (world, now) = (writer.world(), writer.now);
            // It may have been forgotten meanwhile, and the verdict may quote it.
            let Some(claim) = ClaimView::of(world, id, now) else { return Ok(()) };
            is_held = claim.hold.is_some();
            writer.apply(match &verdict {
                Ok(judgement) => {
                    judgement.inputs_by(Judged::Verifier, world, now, id, Some(memory))?
                }
                Err(why) => {
                    let why = runtime.shared.desk.secrets.read().excerpt(why);
                    let reason = format!("the verifier failed: {why}");
                    let finding = Finding { reason, ..Finding::default() };
                    vec![Envelope::new(now, NoteFailure { id, memory }).with(finding)]
                }
            })
        });
        // A verdict that RED halted is asked for again afterwards.
        if verdict.is_err() || recorded.is_err() && !is_held {
            self.failed.insert(memory);
        }
        recorded.unwrap_or_else(|error| tracing::warn!(%error, "a verdict was not kept"));
    }
}
