//! Performs what the world has decided about this process's calls, once that is on disk.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use bevy_ecs::world::World;
use cortexel_agent::{
    Agenda, AgentSettings, AwaitingApproval, Consent, Decision, EndCall, Ended, Ending, Progress,
    Refusal, digest,
};
use cortexel_core::{Envelope, Id, ToolError};

use super::{
    Approval, CallResult, Desk, ToolContext, ToolFailure,
    assess::{EXCERPT_BYTES, excerpt},
    call::Pending,
    context::as_a_tool,
};
use crate::{Result, Runtime, writer::Writer};

/// How long closing waits for tools that are running.
const CLOSING_GRACE: Duration = Duration::from_secs(2);

/// A write that may move calls on.
pub(super) struct Acts<'a, 'b> {
    pub writer: &'a mut Writer<'b>,
    desk: &'a Desk,
    moves: Vec<(Arc<Pending>, Move)>,
}

/// Where one of our calls now stands.
struct Move {
    progress: Progress,
    approval: Option<Approval>,
    /// Who allowed its tool for the rest of the session.
    allowed_by: Option<String>,
    failure: Option<ToolFailure>,
}

impl Acts<'_, '_> {
    pub fn apply(&mut self, input: Envelope) -> Result<()> {
        self.writer.apply(vec![input])?;
        self.note_moves();
        Ok(())
    }

    /// Applies an input that another process may have got in ahead of.
    pub fn offer(&mut self, input: Envelope) -> Result<()> {
        if self.writer.offer(vec![input])?.is_empty() {
            self.note_moves();
        }
        Ok(())
    }

    fn note_moves(&mut self) {
        let (world, pending) = (self.writer.world(), self.desk.pending.lock());
        let ours = world.resource::<Agenda>().moved.iter().filter_map(|id| pending.get(id));
        self.moves.extend(ours.filter_map(|call| Some((call.clone(), Move::of(world, call)?))));
    }
}

impl Move {
    fn of(world: &World, call: &Pending) -> Option<Self> {
        let (progress, decision) = (Progress::of(world, call.id)?, call.id.get::<Decision>(world)?);
        let allowed =
            decision.grant.as_ref().filter(|it| it.consent == Consent::ApprovalForSession);
        Some(Self {
            progress,
            approval: Approval::of(world, call.id, Some(call)),
            allowed_by: allowed.map(|it| it.by.clone()),
            failure: decision.refusal.map(|refusal| explained(world, call, refusal)),
        })
    }
}

fn explained(world: &World, call: &Pending, refusal: Refusal) -> ToolFailure {
    let why = match refusal {
        Refusal::Red => "the person is at their limit (RED), so nothing is changed for them now; \
            reads and memory still work, and they can correct the state"
            .to_owned(),
        Refusal::Rejected => match call.id.get::<ToolError>(world) {
            Some(reason) => format!("the person refused this call: {}", reason.excerpt),
            None => "the person refused this call; do not try it another way".to_owned(),
        },
        Refusal::Silence => SILENCE.to_owned(),
        Refusal::TooIrreversible => format!(
            "one approval covers at most {} steps that cannot be undone; split the batch",
            world.resource::<AgentSettings>().max_irreversible_steps
        ),
        _ => (call.assessment.objections.iter().find(|it| it.0 == refusal))
            .map_or_else(String::new, |it| it.1.clone()),
    };
    ToolFailure::new(refusal.error_type(), why)
}

const SILENCE: &str = "no one approved this call in time, so it did not run; \
    the person answers in their panel, or with `cortexel approve`";

fn rank(progress: Option<Progress>) -> u8 {
    match progress {
        None => 0,
        Some(Progress::AwaitingApproval) => 1,
        Some(Progress::Queued) => 2,
        Some(Progress::Dispatched) => 3,
        Some(Progress::Ended(_)) => 4,
    }
}

/// Runs a call's tool on this thread.
pub(super) fn perform(call: &Arc<Pending>) -> CallResult {
    let run = || {
        let unknown =
            || ToolFailure::new(Refusal::UnknownTool.error_type(), "there is no such tool");
        let tool = call.assessment.tool.as_ref().ok_or_else(unknown)?;
        let entity = Some(call.clone()).filter(|it| it.id != Id::WORLD);
        as_a_tool(entity, || (tool.handler)(&ToolContext(call.clone()), &call.arguments))
    };
    let result = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        Err(ToolFailure::new("Panic", message.unwrap_or("the tool panicked")))
    });
    let ending = if call.is_called_off() { Ending::Cancelled } else { Ending::Failed };
    result.map_err(|failure| call.error(ending, failure))
}

/// A worker's whole job. It holds the runtime only for moments, so a tool that hangs keeps no
/// store open.
fn work(desk: &Desk, call: &Arc<Pending>) {
    let source = call.state.lock().source;
    let stands = |it| desk.keyring.lock().still_stands(it, &call.requester.session, &call.name);
    if desk.is_closed.load(SeqCst) || !source.is_none_or(stands) {
        call.runtime.upgrade().inspect(|runtime| runtime.stop_call(call, Ending::Cancelled));
        return;
    }
    {
        let mut state = call.state.lock();
        if state.is_ending {
            return;
        }
        state.has_begun = true;
    }
    let result = perform(call);
    if call.claim() {
        call.runtime.upgrade().inspect(|runtime| runtime.record_end(call, &result));
        desk.release(call, result);
    }
}

impl Runtime {
    /// A write about calls. What follows from it is done only once it has been committed.
    pub(super) fn act<T>(&self, write: impl FnOnce(&mut Acts) -> Result<T>) -> Result<T> {
        let (value, moves) = self.write(|writer| {
            let mut acts = Acts { writer, desk: &self.shared.desk, moves: Vec::new() };
            Ok((write(&mut acts)?, acts.moves))
        })?;
        moves.into_iter().for_each(|(call, moved)| self.follow_move(call, moved));
        Ok(value)
    }

    fn follow_move(
        &self,
        call: Arc<Pending>,
        Move { progress, approval, allowed_by, failure }: Move,
    ) {
        let desk = &self.shared.desk;
        let before = {
            let mut state = call.state.lock();
            // Threads may report moves out of order.
            if state.is_ending || rank(state.progress) >= rank(Some(progress)) {
                return;
            }
            state.progress.replace(progress)
        };
        if let Some(by) = allowed_by.filter(|_| rank(before) < rank(Some(Progress::Queued))) {
            desk.keyring.lock().allow(&call.requester.session, &call.name, by);
        }
        let timeout = call.assessment.tool.as_ref().map(|it| it.timeout);
        match progress {
            // The world has this deadline, and each look compares it with the runtime's clock.
            Progress::AwaitingApproval => {
                desk.supervisor.look_soon();
                approval.zip(call.requester.on_waiting.as_ref()).inspect(|(it, tell)| tell(it));
            }
            Progress::Queued => {
                desk.supervisor.set_deadline(&call, timeout);
                desk.supervisor.look_soon();
            }
            Progress::Dispatched => {
                desk.supervisor.set_deadline(&call, timeout);
                let (shared, its) = (Arc::clone(desk), Arc::clone(&call));
                if let Err(error) = desk.workers.run(move || work(&shared, &its)) {
                    let failure = ToolFailure::new("NoThread", format!("it did not run: {error}"));
                    self.end_call(&call, Ending::Failed, failure);
                }
            }
            Progress::Ended(ending) => {
                if call.claim() {
                    let unknown =
                        || ToolFailure::new("OwnerGone", "another process ended this call");
                    desk.release(&call, Err(call.error(ending, failure.unwrap_or_else(unknown))));
                }
            }
        }
    }

    /// A result that cannot be saved is still the result. The call is then an orphan.
    fn record_end(&self, call: &Pending, result: &CallResult) {
        let (ending, error_type, result_digest) = match result {
            Ok(value) => (Ending::Done, String::new(), digest(value)),
            Err(error) => {
                (error.ending, error.failure.error_type.clone(), digest(&error.to_json()))
            }
        };
        // Silence is the gate's to record.
        let ending = if ending == Ending::Refused { Ending::TimedOut } else { ending };
        let end = EndCall { id: call.id, ended: Ended { ending, error_type, result_digest } };
        let error = result.as_ref().err().filter(|_| !call.assessment.risk.memory_only);
        let error =
            error.map(|it| ToolError { excerpt: excerpt(&it.failure.message, EXCERPT_BYTES) });
        let ending = |now| error.into_iter().fold(Envelope::new(now, end), Envelope::with);
        if let Err(error) = self.act(|acts| acts.offer(ending(acts.writer.now))) {
            tracing::warn!(%error, "the end of a tool call was not saved");
        }
    }

    fn end_call(&self, call: &Pending, ending: Ending, failure: ToolFailure) {
        if call.claim() {
            self.end_claimed(call, ending, failure);
        }
    }

    fn end_claimed(&self, call: &Pending, ending: Ending, failure: ToolFailure) {
        let result = Err(call.error(ending, failure));
        self.record_end(call, &result);
        self.shared.desk.release(call, result);
    }

    /// Cancels a call, times it out or gives it up, with the calls within it.
    pub(super) fn stop_call(&self, call: &Pending, ending: Ending) {
        call.is_called_off.store(true, SeqCst);
        let mut state = call.state.lock();
        let (has_begun, was_asking) =
            (state.has_begun, state.progress == Some(Progress::AwaitingApproval));
        // A cancelled tool keeps its agent until it returns, and its record says what it did.
        let goes_on = has_begun && ending == Ending::Cancelled;
        if state.is_ending {
            return;
        }
        state.is_ending = !goes_on;
        let children = std::mem::take(&mut state.children);
        drop(state);
        for child in children.iter().filter_map(std::sync::Weak::upgrade) {
            self.stop_call(&child, Ending::Cancelled);
        }

        let seconds = call.assessment.tool.as_ref().map_or(0.0, |it| it.timeout.as_secs_f64());
        let effect = match has_begun {
            true => "it had begun, so look at what it changed before you try again",
            false => "it had not begun, and never will",
        };
        let (ending, failure) = match ending {
            Ending::TimedOut if was_asking => {
                (Ending::Refused, ToolFailure::new(Refusal::Silence.error_type(), SILENCE))
            }
            Ending::TimedOut => {
                (ending, ToolFailure::new("Timeout", format!("no result in {seconds} s; {effect}")))
            }
            Ending::Unknown => {
                (ending, ToolFailure::new("Closed", format!("the runtime closed; {effect}")))
            }
            _ => {
                (ending, ToolFailure::new("Cancelled", format!("the call was cancelled; {effect}")))
            }
        };
        if goes_on {
            call.settle(Err(call.error(ending, failure)));
        } else {
            self.end_claimed(call, ending, failure);
        }
    }

    pub(super) fn expire_call(&self, id: Id) {
        let Some(call) = self.shared.desk.pending.lock().get(&id).cloned() else { return };
        let (is_queued, deadline) = {
            let state = call.state.lock();
            (state.progress == Some(Progress::Queued), state.deadline)
        };
        if deadline.is_some_and(|it| it > std::time::Instant::now()) {
            return;
        }
        if is_queued && self.is_suspended(&call.requester.agent).unwrap_or(false) {
            let timeout = call.assessment.tool.as_ref().map(|it| it.timeout);
            self.shared.desk.supervisor.set_deadline(&call, timeout);
        } else {
            self.stop_call(&call, Ending::TimedOut);
        }
    }

    /// Takes in what other processes did to the calls that wait, and refuses those that have waited
    /// too long for the person.
    pub(super) fn look_at_waiting_calls(&self) {
        let seen = |call: &Pending| call.state.lock().progress;
        let mut waiting = self.shared.desk.open_calls();
        waiting
            .retain(|it| matches!(seen(it), Some(Progress::AwaitingApproval | Progress::Queued)));
        if waiting.is_empty() {
            return;
        }
        self.shared.desk.supervisor.look_soon();
        let is_stale = |world: &World, call: &Pending| {
            Progress::of(world, call.id) != seen(call)
                || self.is_held_by_an_orphan(world, Self::agent_id(&call.requester.agent))
        };
        // Through a write, since a read may show what is not yet on disk.
        let catch_up = |acts: &mut Acts| {
            self.end_orphans(acts)?;
            let moved =
                |call: &Arc<Pending>| Some((call.clone(), Move::of(acts.writer.world(), call)?));
            let moves = Vec::from_iter(waiting.iter().filter_map(moved));
            acts.moves.extend(moves);
            Ok(())
        };
        let (now, mut overdue) = (self.now(), Vec::new());
        let looked = self.read(|world| {
            let is_overdue = |it: &&Arc<Pending>| {
                it.id.get::<AwaitingApproval>(world).is_some_and(|it| now > it.until)
            };
            overdue.extend(waiting.iter().filter(is_overdue));
            waiting.iter().any(|call| is_stale(world, call))
        });
        if let Err(error) = looked.and_then(|it| if it { self.act(catch_up) } else { Ok(()) }) {
            tracing::warn!(%error, "the calls that wait could not be looked at");
        }
        overdue.into_iter().for_each(|call| self.stop_call(call, Ending::TimedOut));
    }

    /// Cancels what has not begun, and gives what has a moment to finish.
    pub(crate) fn close_calls(&self) {
        let desk = &self.shared.desk;
        desk.is_closed.store(true, SeqCst);
        desk.open_calls().iter().for_each(|call| self.stop_call(call, Ending::Cancelled));
        desk.wait_until_empty(CLOSING_GRACE);
        desk.open_calls().iter().for_each(|call| self.stop_call(call, Ending::Unknown));
        desk.supervisor.stop();
        desk.drop_tools();
        desk.owner.lock().take();
    }
}
