//! A call as its own process holds it: the arguments that the world never sees, and its result.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use cortexel_agent::{Ending, Progress};
use cortexel_core::Id;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use super::{CallError, Requester, ToolFailure, assess::Assessment, consent::Source};
use crate::inspection::WeakRuntime;

/// A tool's result, or why there is none.
pub type CallResult = Result<Value, CallError>;

pub(super) struct Pending {
    pub id: Id,
    /// The tool's own name, or the one that was asked for if there is no such tool.
    pub name: String,
    pub assessment: Assessment,
    pub arguments: Value,
    pub requester: Requester,
    pub runtime: WeakRuntime,
    /// Tells a tool that is running that no one waits for it.
    pub is_called_off: AtomicBool,
    pub state: Mutex<State>,
    pub settled: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// As the world last showed it.
    pub progress: Option<Progress>,
    /// The consent that it runs on, if that can be taken back.
    pub source: Option<Source>,
    pub deadline: Option<Instant>,
    /// Whether its tool has been entered.
    pub has_begun: bool,
    /// Whether someone has taken on ending it. After that it cannot begin.
    pub is_ending: bool,
    pub result: Option<CallResult>,
    /// The positions of the steps that a batch has run.
    pub steps_run: Vec<usize>,
    pub children: Vec<Weak<Pending>>,
}

impl Pending {
    pub fn error(&self, ending: Ending, mut failure: ToolFailure) -> CallError {
        if let Some(runtime) = self.runtime.upgrade() {
            // The key may have been configured since the last turn.
            if ending == Ending::Failed {
                runtime.learn_keys();
            }
            let secrets = runtime.shared.desk.secrets.read();
            failure.message = secrets.hidden(&failure.message);
            failure.traceback = secrets.hidden(&failure.traceback);
        }
        CallError { tool: self.name.clone(), ending, failure: failure.tidied() }
    }

    /// Gives the handle its result. The first one stands.
    pub fn settle(&self, result: CallResult) {
        self.state.lock().result.get_or_insert(result);
        self.settled.notify_all();
    }

    /// Takes on ending the call, unless someone else has.
    pub fn claim(&self) -> bool {
        !std::mem::replace(&mut self.state.lock().is_ending, true)
    }

    /// Waits until those of the calls made within this one that `counts` have ended.
    pub fn wait_for_children(&self, counts: impl Fn(&Self) -> bool) {
        let children = Vec::from_iter(self.state.lock().children.iter().filter_map(Weak::upgrade));
        children.into_iter().filter(|it| counts(it)).for_each(|it| drop(Call(it).result()));
        let mut state = self.state.lock();
        state.children.retain(|it| it.upgrade().is_some_and(|it| it.state.lock().result.is_none()));
    }

    pub fn is_called_off(&self) -> bool {
        self.is_called_off.load(SeqCst)
    }
}

/// A handle to a call. Dropping it does not cancel the call.
#[derive(Clone)]
pub struct Call(pub(super) Arc<Pending>);

impl Call {
    /// The id of its entity. A read of our own outside a turn leaves none, and has [`Id::WORLD`].
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn arguments(&self) -> &Value {
        &self.0.arguments
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.0.assessment.tool.as_ref().is_some_and(|it| it.is_built_in)
    }

    /// Whether it may change anything.
    pub fn mutates(&self) -> bool {
        self.0.assessment.risk.mutates()
    }

    /// Where it stands.
    pub fn progress(&self) -> Progress {
        let state = self.0.state.lock();
        match (&state.result, state.progress) {
            (Some(Ok(_)), _) => Progress::Ended(Ending::Done),
            (Some(Err(error)), _) => Progress::Ended(error.ending),
            (None, Some(Progress::Ended(_)) | None) => Progress::Dispatched,
            (None, Some(progress)) => progress,
        }
    }

    /// Whether it has its result.
    pub fn done(&self) -> bool {
        self.0.state.lock().result.is_some()
    }

    /// Its result, if that comes within `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<CallResult> {
        let mut state = self.0.state.lock();
        self.0.settled.wait_while_for(&mut state, |it| it.result.is_none(), timeout);
        state.result.clone()
    }

    /// Waits for its result, which comes at the latest when the call runs out of time.
    pub fn result(&self) -> CallResult {
        let mut state = self.0.state.lock();
        loop {
            match &state.result {
                Some(result) => return result.clone(),
                None => self.0.settled.wait(&mut state),
            }
        }
    }

    /// Calls it off, and says whether it was still open. If its tool has not begun, it never will.
    /// If it has, the tool is asked to stop, and the record gets what it really did.
    pub fn cancel(&self) -> bool {
        let was_open = !self.done();
        if let Some(runtime) = self.0.runtime.upgrade().filter(|_| was_open) {
            runtime.stop_call(&self.0, Ending::Cancelled);
        }
        was_open
    }
}
