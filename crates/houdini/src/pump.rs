//! The queue from the tools' threads to Houdini's main thread.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use cortexel::acting::{ToolContext, ToolFailure};
use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::Value;

use crate::Outcome;

/// How soon a tool that waits notices that its call was cancelled.
const GLANCE: Duration = Duration::from_millis(50);

/// The number of a job for which no one waits.
const UNAWAITED: u64 = 0;

type Waker = dyn Fn() + Send + Sync;

/// Jobs that wait for the main thread. It is safe to share.
#[derive(Default)]
pub struct Pump {
    state: Mutex<State>,
    has_jobs: Condvar,
    has_replies: Condvar,
    waker: Mutex<Option<Arc<Waker>>>,
}

#[derive(Default)]
struct State {
    issued: u64,
    waiting: VecDeque<Job>,
    /// The jobs that the host has, and when it took each.
    taken: Vec<(u64, Instant)>,
    replies: Vec<(u64, String)>,
    /// The agent whose batch has the main thread to itself.
    holder: Option<String>,
    is_closed: bool,
}

struct Job {
    number: u64,
    text: String,
    call: ToolContext,
    /// Whether the main thread then serves only this call's agent, until it is released.
    holds: bool,
    posted: Instant,
}

/// How the main thread is keeping up.
#[derive(Serialize)]
pub(crate) struct Load {
    /// How many jobs there have been.
    pub jobs: u64,
    pub waiting: usize,
    pub longest_wait_seconds: f64,
    /// How long the job that is running has run.
    pub busy_seconds: f64,
    pub is_closed: bool,
}

impl Pump {
    /// Sets what tells the host, from any thread, that there is a job.
    pub fn set_waker(&self, wake: impl Fn() + Send + Sync + 'static) {
        *self.waker.lock() = Some(Arc::new(wake));
    }

    /// For the host: the next job's number and JSON, if there is one within `wait`. The job of a
    /// call that was cancelled or has timed out is never given.
    pub fn next(&self, wait: Duration) -> Option<(u64, String)> {
        let mut state = self.state.lock();
        let is_due = |holder: &Option<String>, job: &Job| {
            (job.number == UNAWAITED || !job.call.is_cancelled())
                && holder.as_ref().is_none_or(|it| *it == job.call.requester().agent)
        };
        let place = |state: &State| state.waiting.iter().position(|job| is_due(&state.holder, job));
        if !wait.is_zero() {
            let holder = state.holder.clone();
            let is_dull =
                |it: &mut State| place(it).is_none() && !it.is_closed && it.holder == holder;
            self.has_jobs.wait_while_for(&mut state, is_dull, wait);
        }
        let job = place(&state).and_then(|at| state.waiting.remove(at))?;
        if job.holds {
            state.holder = Some(job.call.requester().agent.clone());
        }
        state.taken.push((job.number, Instant::now()));
        Some((job.number, job.text))
    }

    /// For the host: what came of a job, as JSON. Every job that was given must get one.
    pub fn finish(&self, number: u64, reply: String) {
        let mut state = self.state.lock();
        state.taken.retain(|it| it.0 != number);
        state.replies.extend((number != UNAWAITED).then_some((number, reply)));
        drop(state);
        self.has_replies.notify_all();
    }

    /// For the host: whether a batch still holds the main thread.
    pub fn is_held(&self) -> bool {
        let state = self.state.lock();
        state.holder.is_some() && !state.is_closed
    }

    /// Fails every job that waits, and every later one.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_jobs.notify_all();
        self.has_replies.notify_all();
        // Dropped outside the lock, since it may need the interpreter's.
        let _waker = self.waker.lock().take();
    }

    pub(crate) fn load(&self) -> Load {
        let state = self.state.lock();
        Load {
            jobs: state.issued,
            waiting: state.waiting.len(),
            longest_wait_seconds: state
                .waiting
                .front()
                .map_or(0.0, |it| it.posted.elapsed().as_secs_f64()),
            busy_seconds: state.taken.first().map_or(0.0, |it| it.1.elapsed().as_secs_f64()),
            is_closed: state.is_closed,
        }
    }

    /// Whether the session has closed, for a tool that waits elsewhere.
    pub(crate) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(crate) fn is_held_for(&self, call: &ToolContext) -> bool {
        self.state.lock().holder.as_ref() == Some(&call.requester().agent)
    }

    pub(crate) fn release(&self) {
        self.state.lock().holder = None;
        self.has_jobs.notify_all();
    }

    /// Queues a job and waits for its reply. Once the host has taken it, only the reply ends the wait.
    pub(crate) fn ask(&self, call: &ToolContext, job: &Value, holds: bool) -> Outcome {
        let number = self.post(call, job, holds);
        self.reply(call, number)
    }

    /// Queues a job that runs even though its call was cancelled, to stop what that call began.
    pub(crate) fn leave(&self, call: &ToolContext, job: &Value) {
        self.queue(call, job, false, false);
    }

    /// Like [`ask`](Self::ask), but withdraws a job that the host has not taken within `patience`.
    pub(crate) fn ask_within(
        &self,
        call: &ToolContext,
        job: &Value,
        patience: Duration,
    ) -> Outcome {
        let (number, start) = (self.post(call, job, false), Instant::now());
        self.reply_unless(call, number, || start.elapsed() > patience)
    }

    pub(crate) fn post(&self, call: &ToolContext, job: &Value, holds: bool) -> u64 {
        self.queue(call, job, holds, true)
    }

    fn queue(&self, call: &ToolContext, job: &Value, holds: bool, is_awaited: bool) -> u64 {
        let (text, mut state) = (job.to_string(), self.state.lock());
        state.issued += 1;
        let number = if is_awaited { state.issued } else { UNAWAITED };
        state.waiting.push_back(Job {
            number,
            text,
            call: call.clone(),
            holds,
            posted: Instant::now(),
        });
        drop(state);
        self.has_jobs.notify_all();
        let waker = self.waker.lock().clone();
        waker.inspect(|wake| wake());
        number
    }

    pub(crate) fn reply(&self, call: &ToolContext, number: u64) -> Outcome {
        self.reply_unless(call, number, || false)
    }

    fn reply_unless(&self, call: &ToolContext, number: u64, is_late: impl Fn() -> bool) -> Outcome {
        let mut state = self.state.lock();
        loop {
            if let Some(at) = state.replies.iter().position(|it| it.0 == number) {
                let (_, reply) = state.replies.swap_remove(at);
                drop(state);
                let broken =
                    |error: serde_json::Error| ToolFailure::new("HostError", error.to_string());
                return serde_json::from_str(&reply).map_err(broken);
            }
            let untaken = state.waiting.iter().position(|it| it.number == number);
            if let Some(at) =
                untaken.filter(|_| state.is_closed || call.is_cancelled() || is_late())
            {
                state.waiting.remove(at);
                return Err(ToolFailure::new(
                    "Cancelled",
                    "it was stopped before Houdini got to it",
                ));
            }
            self.has_replies.wait_for(&mut state, GLANCE);
        }
    }
}
