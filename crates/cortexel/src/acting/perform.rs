//! Runs a call's tool.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering::SeqCst},
};

use cortexel_agent::{Ending, Refusal};
use cortexel_core::Id;

use super::{CallResult, Desk, ToolContext, ToolFailure, call::Pending, context::as_a_tool};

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
