//! Runs a call's tool.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering::SeqCst},
};

use cortexel_agent::{Ending, Refusal};
use cortexel_core::Id;

use super::{
    CallResult, Desk, Requester, ToolContext, ToolFailure, call::Pending, context::as_a_tool,
};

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
pub(super) fn work(desk: &Desk, call: &Arc<Pending>) {
    let Some(runtime) = call.runtime.upgrade() else { return };
    let Requester { session, is_withdrawn, .. } = &call.requester;
    let stands = |it| desk.keyring.lock().still_stands(it, session, &call.name, runtime.now());
    let source = call.state.lock().source;
    if !source.is_none_or(stands) {
        let why = "its consent expired or was revoked while it waited, so it did not run";
        return runtime.end_call(call, Ending::Cancelled, ToolFailure::new("ConsentLapsed", why));
    }
    // The person may have forbidden it while it waited.
    if let Some(why) = runtime.forbidden(&call.assessment) {
        let failure = ToolFailure::new(Refusal::NotAllowed.error_type(), why);
        return runtime.end_call(call, Ending::Cancelled, failure);
    }
    if desk.is_closed.load(SeqCst)
        || call.is_called_off()
        || is_withdrawn.as_ref().is_some_and(|it| it())
    {
        return runtime.stop_call(call, Ending::Cancelled);
    }
    drop(runtime);
    {
        let mut state = call.state.lock();
        if state.is_ending {
            return;
        }
        state.has_begun = true;
    }
    let result = perform(call);
    // What it began is part of it, and must not overlap its agent's next call.
    call.wait_for_children(|it| it.assessment.risk.mutates());
    if call.claim() {
        call.runtime.upgrade().inspect(|runtime| runtime.record_end(call, &result));
        desk.release(call, result);
    }
}
