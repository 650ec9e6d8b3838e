//! The handle to a turn: its events, its result, and the way to stop it.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use cortexel_agent::TurnStatus;
use cortexel_cognition::Expert;
use cortexel_core::{Id, Tokens};
use cortexel_llm::{Cancel, Message};
use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::Value;

use crate::acting::{Approval, Call};

/// Something that happened in a turn.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TurnEvent {
    /// More of a reply.
    Text {
        /// The new part.
        text: String,
    },
    /// The reply starts again: drop the text since the last [`Usage`](Self::Usage).
    Retry {
        /// Which retry this is, from 1.
        attempt: u32,
        /// The wait before it.
        seconds: f64,
        /// What went wrong.
        why: String,
    },
    /// A reply is whole.
    Usage {
        /// What it used.
        tokens: Tokens,
    },
    /// The model asked for a tool.
    ToolRequested {
        /// The model's id for the request.
        id: String,
        /// The name that it gave.
        tool: String,
        /// The arguments, or null if they were cut off or were no JSON object.
        arguments: Value,
    },
    /// A call waits for the person's [`answer`](crate::Runtime::answer).
    AwaitingApproval {
        /// What to show them.
        approval: Approval,
    },
    /// What goes back to the model for a request.
    ToolResult {
        /// The model's id for the request.
        id: String,
        /// The name that it gave.
        tool: String,
        /// The result or the error, cut to length.
        text: String,
        /// Whether it is an error.
        is_error: bool,
    },
    /// The turn waits until its agent is resumed.
    Suspended,
    /// The last event. The result is ready.
    End {
        /// How the turn ended.
        status: TurnStatus,
        /// What went wrong.
        error: Option<String>,
    },
}

/// What came of a turn.
#[derive(Clone, Debug, Serialize)]
pub struct TurnResult {
    /// How it ended.
    pub status: TurnStatus,
    /// The answer: what the model said after its last tool call.
    pub text: String,
    /// How many times the model was asked, retries apart.
    pub iterations: u32,
    /// This turn's part of the conversation.
    pub messages: Vec<Message>,
    /// How many tool calls the model asked for.
    pub tool_calls_made: u32,
    /// How many of those gave an error.
    pub tool_errors: u32,
    /// What the model calls used.
    pub tokens: Tokens,
    /// What they cost, if the delegate has prices.
    pub cost: Option<f64>,
    /// The name of the delegate's agent, or empty if none was chosen.
    pub delegate: String,
    /// The manner in which the model was asked to answer.
    pub expert: Expert,
    /// The memories that the model used, and that got attention.
    pub memories_used: Vec<Id>,
    /// The verified claim whose reflex served the turn, with no model asked.
    pub reflex: Option<Id>,
    /// What went wrong, unless the turn is complete or was cancelled.
    pub error: Option<String>,
}

impl TurnResult {
    /// That of a turn that was cancelled before it began.
    pub(super) fn unbegun() -> Self {
        Self {
            status: TurnStatus::Cancelled,
            reflex: None,
            text: String::new(),
            iterations: 0,
            messages: Vec::new(),
            tool_calls_made: 0,
            tool_errors: 0,
            tokens: Tokens::default(),
            cost: None,
            delegate: String::new(),
            expert: Expert::default(),
            memories_used: Vec::new(),
            error: None,
        }
    }
}

struct Inner {
    id: Id,
    cancel: Cancel,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    events: Vec<TurnEvent>,
    has_begun: bool,
    /// Whether its outcome is fixed, by a cancel or by its end. The first stands.
    is_decided: bool,
    /// Whether it was its caller who cancelled it, and not the runtime.
    is_interrupted: bool,
    calls: Vec<Call>,
    result: Option<TurnResult>,
}

/// A handle to a turn. Dropping it does not cancel the turn.
#[derive(Clone)]
pub struct Turn(Arc<Inner>);

impl Turn {
    pub(super) fn new(id: Id) -> Self {
        let (cancel, state, changed) = Default::default();
        Self(Arc::new(Inner { id, cancel, state, changed }))
    }

    /// The id of its entity, which it gets when it begins.
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// Whether it has its result.
    pub fn done(&self) -> bool {
        self.0.state.lock().result.is_some()
    }

    /// Waits for at most `timeout`, and says whether it is done.
    pub fn wait(&self, timeout: Duration) -> bool {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while_for(&mut state, |it| it.result.is_none(), timeout);
        state.result.is_some()
    }

    /// Waits for its result.
    pub fn result(&self) -> TurnResult {
        let mut state = self.0.state.lock();
        loop {
            match &state.result {
                Some(result) => return result.clone(),
                None => self.0.changed.wait(&mut state),
            }
        }
    }

    /// The events after the first `seen`. If there are none and the turn goes on, it waits for at
    /// most `timeout`, which may be zero.
    pub fn events_after(&self, seen: usize, timeout: Duration) -> Vec<TurnEvent> {
        let mut state = self.0.state.lock();
        let is_quiet = |it: &mut State| it.events.len() <= seen && it.result.is_none();
        self.0.changed.wait_while_for(&mut state, is_quiet, timeout);
        state.events.get(seen..).unwrap_or_default().to_vec()
    }

    /// Every event from the first to [`TurnEvent::End`], waiting for each.
    pub fn events(&self) -> impl Iterator<Item = TurnEvent> + use<> {
        let turn = Arc::clone(&self.0);
        (0..).map_while(move |position| {
            let mut state = turn.state.lock();
            turn.changed
                .wait_while(&mut state, |it| it.events.len() <= position && it.result.is_none());
            state.events.get(position).cloned()
        })
    }

    /// Stops its request and its pending tools. If this says true, the turn ends as cancelled.
    pub fn cancel(&self) -> bool {
        self.stop(true)
    }

    /// Like [`cancel`](Self::cancel), but it never waits for the store, since it leaves the turn's
    /// calls to [`call_off_calls`](crate::Runtime::call_off_calls), which must follow.
    pub fn call_off(&self) -> bool {
        self.stop_with(true, |_| {})
    }

    pub(super) fn stop(&self, is_interrupted: bool) -> bool {
        self.stop_with(is_interrupted, |call| _ = call.cancel())
    }

    fn stop_with(&self, is_interrupted: bool, stop_call: impl Fn(&Call)) -> bool {
        let mut state = self.0.state.lock();
        if std::mem::replace(&mut state.is_decided, true) {
            return false;
        }
        state.is_interrupted = is_interrupted;
        self.0.cancel.cancel();
        let (has_begun, calls) = (state.has_begun, std::mem::take(&mut state.calls));
        drop(state);
        self.0.changed.notify_all();
        calls.iter().for_each(stop_call);
        if !has_begun {
            self.settle(TurnResult::unbegun());
        }
        true
    }

    /// Takes it from the queue, unless it was cancelled there.
    pub(super) fn begin(&self) -> bool {
        let mut state = self.0.state.lock();
        state.has_begun = !state.is_decided;
        state.has_begun
    }

    /// Fixes its outcome, unless a cancel came first.
    pub(super) fn decide(&self) -> bool {
        !std::mem::replace(&mut self.0.state.lock().is_decided, true)
    }

    pub(super) fn cancellation(&self) -> &Cancel {
        &self.0.cancel
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.0.state.lock().is_interrupted
    }

    /// Sleeps, unless it is cancelled meanwhile.
    pub(super) fn pause(&self, time: Duration) {
        self.0.changed.wait_while_for(&mut self.0.state.lock(), |it| !it.is_decided, time);
    }

    /// Makes a cancel reach `call`, even one that has just come.
    pub(super) fn adopt(&self, call: &Call) {
        let mut state = self.0.state.lock();
        if state.is_decided {
            drop(state);
            call.cancel();
        } else {
            state.calls.retain(|it| !it.done());
            state.calls.push(call.clone());
        }
    }

    pub(super) fn emit(&self, event: TurnEvent) {
        let mut state = self.0.state.lock();
        if state.result.is_none() {
            state.events.push(event);
        }
        self.0.changed.notify_all();
    }

    /// Emits from a call, which must not keep its turn alive.
    pub(super) fn emitter(&self) -> impl Fn(TurnEvent) + Send + Sync + use<> {
        let turn = Arc::downgrade(&self.0);
        move |event| Weak::upgrade(&turn).into_iter().for_each(|it| Self(it).emit(event.clone()))
    }

    pub(super) fn settle(&self, result: TurnResult) {
        let mut state = self.0.state.lock();
        if state.result.is_none() {
            state
                .events
                .push(TurnEvent::End { status: result.status, error: result.error.clone() });
            state.result = Some(result);
        }
        let _calls = std::mem::take(&mut state.calls);
        drop(state);
        self.0.changed.notify_all();
    }
}
