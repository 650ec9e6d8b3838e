//! What a tool sees of the call that it serves, and what it may not do from within.

use std::{cell::RefCell, sync::Arc};

use cortexel_core::Id;

use super::{Allowlist, Call, CallResult, Ending, Requester, Step, ToolFailure, call::Pending};
use crate::{Error, Result, Runtime};

thread_local! {
    /// Set while this thread runs a tool's code, with the call if it has been made.
    static WITHIN: RefCell<Option<Option<Arc<Pending>>>> = const { RefCell::new(None) };
}

/// Runs a tool's code. Calls that it makes become children of `call`.
pub(super) fn as_a_tool<T>(call: Option<Arc<Pending>>, run: impl FnOnce() -> T) -> T {
    struct Restore(Option<Option<Arc<Pending>>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WITHIN.set(self.0.take());
        }
    }

    let _restore = Restore(WITHIN.replace(Some(call)));
    run()
}

/// Runs code that serves no call, and may not act as the person either.
pub(crate) fn as_a_guest<T>(run: impl FnOnce() -> T) -> T {
    as_a_tool(None, run)
}

/// The call of `runtime` that this thread serves.
pub(super) fn present_call(runtime: &Runtime) -> Option<Arc<Pending>> {
    WITHIN.with_borrow(|it| it.clone().flatten()).filter(|it| it.runtime == runtime.downgrade())
}

/// Refuses what only the person may do, on a thread that runs a tool.
pub(crate) fn require_the_person(to: &str) -> Result<()> {
    match WITHIN.with_borrow(Option::is_some) {
        true => Err(Error::Invalid(format!("a tool cannot {to}; only the person can"))),
        false => Ok(()),
    }
}

/// The call that a tool serves. It can be cloned and sent to another thread.
#[derive(Clone)]
pub struct ToolContext(pub(super) Arc<Pending>);

impl ToolContext {
    /// The call's id.
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// Who made the call.
    pub fn requester(&self) -> &Requester {
        &self.0.requester
    }

    /// Whether the call was cancelled or has timed out. A long tool should look between its steps.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_called_off()
    }

    /// The runtime. Do not hold it through long work, since its store stays open meanwhile.
    pub fn runtime(&self) -> Result<Runtime> {
        self.0.runtime.upgrade().ok_or_else(|| Error::Invalid("the runtime is closed".into()))
    }

    /// Runs `work` on this thread as part of the call: it cannot grant consent, and the calls that
    /// it makes are children of this one.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        as_a_tool(Some(self.0.clone()), work)
    }

    /// Starts a call that outlives this one, on this one's consent, as the work of `agent`. Its tool
    /// may be no riskier than this one, and need not be on the requester's allowlist.
    pub fn hand_over(&self, step: &Step, agent: String) -> Result<Call> {
        let (turn, is_withdrawn, allowlist) = (None, None, Some(Allowlist::Unrestricted));
        let requester =
            Requester { agent, turn, is_withdrawn, allowlist, ..self.requester().clone() };
        self.runtime()?.submit_step(&self.0, step, requester)
    }

    /// The steps of a batch, as the gate saw them.
    pub fn steps(&self) -> &[Step] {
        &self.0.assessment.steps
    }

    /// Runs one of [`steps`](Self::steps) as a call of its own, on the batch's consent, which
    /// covers each step once.
    pub fn run_step(&self, position: usize) -> CallResult {
        let submitted = || {
            let mut state = self.0.state.lock();
            if state.steps_run.contains(&position) {
                return Err(Error::Invalid(format!(
                    "step {position} of the batch has run already"
                )));
            }
            state.steps_run.push(position);
            drop(state);
            let missing = || Error::Invalid(format!("the batch has no step {position}"));
            let step = self.steps().get(position).ok_or_else(missing)?;
            self.runtime()?.submit_step(&self.0, step, self.requester().clone())
        };
        submitted().map_err(|it| self.0.error(Ending::Failed, ToolFailure::from(it)))?.result()
    }
}
