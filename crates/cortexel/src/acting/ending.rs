//! Ends this process's calls: with a result, out of time, cancelled, or on closing.

use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use cortexel_agent::{EndCall, Ended, Ending, Progress, Refusal, digest};
use cortexel_core::{Envelope, Erased, Id, ToolError};

use super::{
    CallResult, ToolFailure,
    assess::{EXCERPT_BYTES, excerpt},
    call::Pending,
    follow::{Acts, SILENCE},
};
use crate::Runtime;

/// How long closing waits for tools that are running.
const CLOSING_GRACE: Duration = Duration::from_secs(2);

impl Runtime {
    /// A result that cannot be saved is still the result. The call is then an orphan.
    pub(super) fn record_end(&self, call: &Pending, result: &CallResult) {
        let (ending, error_type, result_digest) = match result {
            Ok(value) => (Ending::Done, String::new(), digest(value)),
            Err(error) => {
                (error.ending, error.failure.error_type.clone(), digest(&error.to_json()))
            }
        };
        // Silence is the gate's to record.
        let ending = if ending == Ending::Refused { Ending::TimedOut } else { ending };
        let end = EndCall { id: call.id, ended: Ended { ending, error_type, result_digest } };
        let error = result.as_ref().err().filter(|_| !call.assessment.is_about_memory());
        let error =
            error.map(|it| ToolError { excerpt: excerpt(&it.failure.message, EXCERPT_BYTES) });
        let record = |acts: &mut Acts| {
            // An error may quote the words that were forgotten meanwhile.
            let error = error.filter(|_| call.id.get::<Erased>(acts.writer.world()).is_none());
            acts.offer(error.into_iter().fold(Envelope::new(acts.writer.now, end), Envelope::with))
        };
        if let Err(error) = self.act(record) {
            tracing::warn!(%error, "the end of a tool call was not saved");
        }
    }

    pub(super) fn end_call(&self, call: &Pending, ending: Ending, failure: ToolFailure) {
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

    /// Cancels every open call of this runtime, whoever made it.
    pub fn cancel_calls(&self) {
        // All at once, or each would start as the one before it ends.
        self.call_off_calls();
        self.end_called_off_calls();
    }

    /// The half of [`cancel_calls`](Self::cancel_calls) that never waits for the store: no open
    /// call will begin, and those that have are asked to stop.
    pub fn call_off_calls(&self) {
        let calls = self.shared.desk.open_calls();
        calls.iter().for_each(|call| call.is_called_off.store(true, SeqCst));
    }

    /// The other half, which records their endings and gives their results.
    pub fn end_called_off_calls(&self) {
        for call in self.shared.desk.open_calls().iter().filter(|it| it.is_called_off()) {
            self.stop_call(call, Ending::Cancelled);
        }
    }

    /// Whether this runtime made a call that is still open, and so would run it.
    pub fn owns_call(&self, call: Id) -> bool {
        self.shared.desk.pending.lock().contains_key(&call)
    }

    /// Cancels what has not begun, and gives what has a moment to finish.
    pub(crate) fn close_calls(&self) {
        let desk = &self.shared.desk;
        desk.is_closed.store(true, SeqCst);
        self.cancel_calls();
        desk.wait_until_empty(CLOSING_GRACE);
        desk.open_calls().iter().for_each(|call| self.stop_call(call, Ending::Unknown));
        desk.supervisor.stop();
        desk.drop_tools();
        desk.owner.lock().take();
    }
}
