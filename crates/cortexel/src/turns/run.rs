//! The loop of one turn. It holds the runtime only for moments, never while it waits.

use std::{
    panic::{self, AssertUnwindSafe},
    time::Duration,
};

use cortexel_agent::{TurnSettings, TurnStatus};
use cortexel_core::Tokens;
use cortexel_llm::{self as llm, Client, Message, Reply, StopReason};
use cortexel_memory::Memory;

use super::{
    TurnEvent, TurnResult,
    conversation::{Conversations, Notice, Said},
    submit::Job,
};
use crate::{
    Error, Result, Runtime,
    acting::{Call, ToolFailure},
    inspection::WeakRuntime,
    operations::Caller,
    secrets::Secrets,
};

/// Another process may resume an agent, so a suspended turn has to look.
const SUSPENDED_PAUSE: Duration = Duration::from_millis(100);

/// Why a turn ends short of complete.
pub(super) struct Stop(pub TurnStatus, pub String);

impl Stop {
    pub const CANCELLED: Self = Self(TurnStatus::Cancelled, String::new());
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self(TurnStatus::Failed, ToolFailure::from(error).message)
    }
}

impl From<llm::Error> for Stop {
    fn from(error: llm::Error) -> Self {
        Self(TurnStatus::ApiError, error.to_string())
    }
}

pub(super) struct Run<'a> {
    runtime: &'a WeakRuntime,
    pub conversations: &'a Conversations,
    pub job: &'a Job,
    pub secrets: Secrets,
    pub said: Said,
    /// The memories that may earn attention.
    pub shown: Vec<Memory>,
    /// The calls to the host's tools that succeeded.
    pub served: Vec<Call>,
    pub notices: Vec<Notice>,
    pub result_tokens: usize,
    pub result: TurnResult,
}

pub(super) fn run(runtime: &WeakRuntime, conversations: &Conversations, job: &Job) -> TurnResult {
    let said = Said { turn: job.turn.id(), messages: Vec::new(), memories: Vec::new() };
    let (secrets, shown, served, notices, result_tokens) = Default::default();
    let result = TurnResult::unbegun();
    let mut run = Run {
        runtime,
        conversations,
        job,
        secrets,
        said,
        shown,
        served,
        notices,
        result_tokens,
        result,
    };
    // Whoever waits for this turn, or for the next in its session, must not wait for ever.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| run.converse()))
        .unwrap_or_else(|_| Err(Stop(TurnStatus::Failed, "the turn panicked".into())));
    run.end(if job.turn.decide() { outcome } else { Err(Stop::CANCELLED) })
}

impl Run<'_> {
    pub fn runtime(&self) -> Result<Runtime> {
        self.runtime.upgrade().ok_or_else(|| Error::Invalid("the runtime is closed".into()))
    }

    pub fn session(&self) -> &str {
        &self.job.options.requester.session
    }

    pub fn caller(&self) -> Caller {
        Caller { project: self.job.options.requester.project.clone() }
    }

    fn converse(&mut self) -> Result<(), Stop> {
        let (chosen, settings, known) = self.open()?;
        self.result_tokens = settings.tool_result_tokens as usize;
        if let Some(known) = known {
            self.wait_while_suspended()?;
            if self.react(known)? {
                return Ok(());
            }
        }
        let chosen = chosen.map_err(|it| Stop(TurnStatus::ApiError, Stop::from(it).1))?;
        let client = Client::new(chosen.endpoint.clone())?;
        self.result_tokens = self.result_tokens.min(chosen.context_tokens as usize / 8);
        loop {
            self.check_limits(&settings)?;
            self.wait_while_suspended()?;
            let request = self.request(&chosen)?;
            let reply = self.ask(&client, &request)?;
            self.count(&chosen, &reply)?;
            if self.follow(reply)? {
                return Ok(());
            }
        }
    }

    fn check_limits(&self, settings: &TurnSettings) -> Result<(), Stop> {
        let TurnResult { iterations, tokens, .. } = self.result;
        let spent = Tokens { cache_read: 0, ..tokens }.total();
        let reached = |status, key: &str, limit| {
            Err(Stop(
                status,
                format!("the turn reached {key} ({limit}); ask it to go on, or raise that"),
            ))
        };
        if iterations >= settings.max_iterations {
            reached(TurnStatus::MaxIterations, "turns.max_iterations", settings.max_iterations)
        } else if spent >= settings.max_tokens.into() {
            reached(TurnStatus::MaxTokens, "turns.max_tokens", settings.max_tokens)
        } else {
            Ok(())
        }
    }

    fn wait_while_suspended(&self) -> Result<(), Stop> {
        let (turn, mut has_told) = (&self.job.turn, false);
        while !turn.cancellation().is_cancelled() {
            if !self.runtime()?.is_suspended(&self.job.options.requester.agent)? {
                return Ok(());
            }
            if !std::mem::replace(&mut has_told, true) {
                turn.emit(TurnEvent::Suspended);
            }
            turn.pause(SUSPENDED_PAUSE);
        }
        Err(Stop::CANCELLED)
    }

    /// Acts on a reply, and says whether the turn is complete.
    fn follow(&mut self, reply: Reply) -> Result<bool, Stop> {
        let requests = Vec::from_iter(reply.tool_uses().cloned());
        let stop = |status, why: &str| Err(Stop(status, why.to_owned()));
        let verdict = match &reply.stop {
            // Neither reply may be sent back.
            StopReason::Refusal | StopReason::ContentFilter => {
                self.result.text += &reply.text();
                return stop(TurnStatus::Refusal, "the model or its server declined to answer");
            }
            StopReason::SchemaEnforcementFailed if requests.is_empty() => return Ok(false),
            StopReason::ContextWindowExceeded => stop(
                TurnStatus::ContextFull,
                "the model's context filled up; clear the conversation, or set its true size",
            ),
            StopReason::Unknown(reason) => {
                let why = format!("the model stopped for an unknown reason, {reason:?}");
                stop(TurnStatus::UnknownStopReason, &why)
            }
            StopReason::MaxTokens if requests.is_empty() => stop(
                TurnStatus::MaxTokens,
                "the reply was cut off at its limit; ask it to go on, or raise the model's max_tokens",
            ),
            StopReason::PauseTurn | StopReason::MaxTokens | StopReason::SchemaEnforcementFailed => {
                Ok(false)
            }
            StopReason::EndTurn | StopReason::StopSequence | StopReason::ToolUse => {
                Ok(requests.is_empty())
            }
        };
        self.result.text += &reply.text();
        self.said.messages.push(Message::assistant(reply.blocks));
        if !requests.is_empty() {
            self.result.text.clear();
            let results = self.answer(&requests, verdict.as_ref().err().map(|it| it.1.as_str()));
            self.said.messages.push(Message::results(results));
        }
        verdict
    }
}
