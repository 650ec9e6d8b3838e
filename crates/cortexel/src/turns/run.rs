//! The loop of one turn. It holds the runtime only for moments, never while it waits.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    time::Duration,
};

use bevy_ecs::world::World;
use cortexel_agent::{
    EndTurn, StartTurn, TurnEnd, TurnOpen, TurnPrompt, TurnReply, TurnSettings, TurnStatus,
};
use cortexel_cognition::ExchangeKind;
use cortexel_core::{Envelope, Erased, RecordInterrupt, RecordModelCall, Tokens};
use cortexel_llm::{
    self as llm, Block, Client, Event, Message, Reply, Request, Role, StopReason, System, ToolSpec,
};
use cortexel_memory::{Memory, SignalAttention};

use super::{
    TurnEvent, TurnResult, attention,
    briefing::{self, element},
    conversation::{Conversations, Notice, Said},
    record::model_call_id,
    reflex::Known,
    submit::Job,
    window,
};
use crate::{
    Error, Result, Runtime,
    acting::{Call, Requester, Tool, ToolFailure},
    delegates::{Chosen, Prices},
    inspection::WeakRuntime,
    operations::{Caller, for_a_prompt},
    secrets::Secrets,
};

/// Another process may resume an agent, so a suspended turn has to look.
const SUSPENDED_PAUSE: Duration = Duration::from_millis(100);

/// Why a turn ends short of complete.
struct Stop(TurnStatus, String);

impl Stop {
    const CANCELLED: Self = Self(TurnStatus::Cancelled, String::new());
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
    conversations: &'a Conversations,
    pub job: &'a Job,
    pub secrets: Secrets,
    pub said: Said,
    /// The memories that may earn attention.
    pub shown: Vec<Memory>,
    /// The calls to the host's tools that succeeded.
    pub served: Vec<Call>,
    notices: Vec<Notice>,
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

    fn session(&self) -> &str {
        &self.job.options.requester.session
    }

    pub fn caller(&self) -> Caller {
        Caller { project: self.job.options.requester.project.clone() }
    }

    /// Hears the person, picks the model, records the start and writes the first message.
    fn open(&mut self) -> Result<(Result<Chosen>, TurnSettings, Option<Known>)> {
        let (runtime, Job { turn, prompt, options }) = (self.runtime()?, self.job);
        let requester = &options.requester;
        // The prompt is stored before its routing is known, and may quote a key.
        runtime.learn_keys();
        self.secrets = runtime.shared.desk.secrets.read().clone();
        self.secrets.add(options.key.as_ref());
        let (routing, advice) = match options.is_the_persons() {
            true => {
                let words = self.secrets.excerpt(prompt);
                runtime.hear(requester, ExchangeKind::Prompt, Some(&words))?
            }
            false => Default::default(),
        };
        let chosen =
            runtime.choose_model(&routing, options.delegate.as_deref(), options.key.clone());
        if let Ok(chosen) = &chosen {
            self.result.delegate.clone_from(&chosen.agent);
        }
        self.result.expert = routing.expert;

        let settings = runtime.read(|world| world.resource::<TurnSettings>().clone())?;
        self.shown =
            runtime.memories_for(prompt, &self.caller(), settings.memory_tokens as usize)?;
        self.said.memories = self.shown.iter().map(|it| it.id).collect();
        let known = runtime.read(|world| Known::find(world, self, runtime.now()))?;
        let verification = self.verification(known.as_ref())?;
        let owner = runtime.owner()?;
        runtime.write(|writer| {
            let (agent, session) = Runtime::open_for(writer, requester)?;
            // The model of the settings has no agent until it is first asked.
            if let Ok(Chosen { agent, .. }) = &chosen {
                Runtime::open_for(
                    writer,
                    &Requester { agent: agent.clone(), ..requester.clone() },
                )?;
            }
            let started = cortexel_agent::Turn {
                started: writer.now,
                origin: requester.origin,
                expert: routing.expert,
                delegate: self.result.delegate.clone(),
                recalled: self.said.memories.clone(),
            };
            let start = StartTurn { id: turn.id(), session, agent, owner, turn: started };
            let words = TurnPrompt { excerpt: self.secrets.excerpt(prompt) };
            writer.apply(vec![Envelope::new(writer.now, start).with(words)])
        })?;

        let mut briefing = element("context", &options.context) + &for_a_prompt(&self.shown);
        briefing += &element("facts", &runtime.facts_for(prompt, &self.caller())?.join("\n"));
        briefing += &verification;
        if options.is_the_persons() {
            let manner = runtime.read(|world| briefing::manner(world, runtime.now()))?;
            briefing += &briefing::guidance(routing.expert, advice, &manner);
            // Handing a question over marks it as asked, so a model must be about to read it.
            if chosen.is_ok() && known.is_none() {
                let question = runtime.ask_inquiry(Some(&self.caller()))?;
                briefing.extend(question.map(|it| it.for_a_prompt()));
            }
        }
        let texts = [&briefing, prompt].into_iter().filter(|it| !it.is_empty());
        let blocks = texts.map(|it| Block::Text(self.secrets.hidden(it))).collect();
        self.said.messages.push(Message { role: Role::User, blocks });
        Ok((chosen, settings, known))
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

    fn request(&mut self, chosen: &Chosen) -> Result<Request, Stop> {
        let (runtime, options) = (self.runtime()?, &self.job.options);
        let session = &options.requester.session;
        // A paused reply must go back as it is.
        if let Some(last) = self.said.messages.last_mut().filter(|it| it.role == Role::User) {
            let mut notices = self.conversations.take_notices(session);
            runtime.read(|world| notices.retain(|it| (it.stands)(world)))?;
            let text = String::from_iter(notices.iter().map(|it| element("notice", &it.text)));
            if !text.is_empty() {
                let at = last.blocks.partition_point(|it| matches!(it, Block::ToolResult(_)));
                last.blocks.insert(at, Block::Text(self.secrets.hidden(&text)));
            }
            self.notices.extend(notices);
        }
        self.conversations.show(session, &self.said);

        let mut past = self.conversations.past(session);
        let (mut gone, is_forgotten) = runtime.read(|world| {
            let gone = past.extract_if(.., |it| it.is_forgotten(world)).map(|it| it.turn);
            (Vec::from_iter(gone), self.is_erased(world))
        })?;
        if is_forgotten {
            return Err(Stop::CANCELLED);
        }
        let spec = |it: Arc<Tool>| ToolSpec {
            name: it.name.clone(),
            description: it.description.clone(),
            schema: it.input_schema.clone().into(),
        };
        let mut request = Request {
            system: System { stable: briefing::system(&options.system), varying: String::new() },
            messages: Vec::new(),
            tools: runtime.tools_shown_to(&options.requester).into_iter().map(spec).collect(),
            max_tokens: chosen.max_tokens,
        };
        let context = chosen.context_tokens as usize;
        let dropped = window::fit(&mut request, &past, &mut self.said.messages, context);
        gone.extend(past.iter().take(dropped.unwrap_or(0)).map(|it| it.turn));
        self.conversations.drop_turns(session, &gone);
        dropped.map(|_| request).ok_or_else(|| {
            let why = format!(
                "this turn does not fit in the model's context of {context} tokens; \
                shorten the prompt, list fewer tools, or use a model with more"
            );
            Stop(TurnStatus::ContextFull, why)
        })
    }

    fn is_erased(&self, world: &World) -> bool {
        self.said.turn.get::<Erased>(world).is_some()
    }

    fn ask(&mut self, client: &Client, request: &Request) -> Result<Reply, Stop> {
        let (turn, mut held, mut streamed) = (&self.job.turn, String::new(), String::new());
        let show = |text: String| {
            if !text.is_empty() {
                turn.emit(TurnEvent::Text { text });
            }
        };
        self.result.iterations += 1;
        let reply = client.stream(request, turn.cancellation(), &mut |event| match event {
            Event::Text(text) => {
                held += &text;
                let text = self.secrets.take_showable(&mut held);
                streamed += &text;
                show(text);
            }
            Event::Retrying { attempt, wait, why } => {
                (held, streamed) = Default::default();
                turn.emit(TurnEvent::Retry { attempt, seconds: wait.as_secs_f64(), why });
            }
            Event::Thinking(_) | Event::ToolUseStarted { .. } => {}
        });
        match &reply {
            Ok(_) => show(held),
            // The person has read it, and may refer to it.
            Err(llm::Error::Cancelled) if !streamed.trim().is_empty() => {
                self.result.text += &streamed;
                self.said.messages.push(Message::assistant(vec![Block::Text(streamed)]));
            }
            // A model that cannot see would refuse every later turn too.
            Err(llm::Error::BadRequest { .. }) => {
                for block in self.said.messages.iter_mut().flat_map(|it| &mut it.blocks) {
                    if let Block::ToolResult(result) = block {
                        result.image = None;
                    }
                }
            }
            Err(_) => {}
        }
        let hidden = self.secrets.hidden_in_reply(reply?);
        hidden.map_err(|error| llm::Error::Protocol(error.to_string()).into())
    }

    fn count(&mut self, chosen: &Chosen, reply: &Reply) -> Result<()> {
        let llm::Usage { input, output, cache_read, cache_write } = reply.usage;
        let tokens = Tokens { input, output, cache_read, cache_write };
        self.result.tokens += tokens;
        self.result.cost = chosen.prices.map(|it| cost(it, self.result.tokens));
        self.job.turn.emit(TurnEvent::Usage { tokens });
        let call = RecordModelCall {
            id: model_call_id(self.said.turn, self.result.iterations),
            session: Runtime::session_id(self.session()),
            agent: Some(Runtime::agent_id(&chosen.agent)),
            model: chosen.endpoint.model.clone(),
            tokens,
        };
        self.runtime()?.write(|writer| writer.apply_now(call))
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

    fn end(mut self, outcome: Result<(), Stop>) -> TurnResult {
        let Stop(status, why) = outcome.err().unwrap_or(Stop(TurnStatus::Complete, String::new()));
        self.result.status = status;
        self.result.error = Some(self.secrets.hidden(&why)).filter(|it| !it.is_empty());
        self.result.memories_used =
            attention::used(&self.shown, &self.job.prompt, &self.said.messages);
        self.result.messages.clone_from(&self.said.messages);
        self.conversations.show(self.session(), &self.said);
        if let Err(error) = self.record_end() {
            tracing::warn!(%error, "the end of a turn was not saved");
        }

        let (session, messages) = (&self.job.options.requester.session, &mut self.said.messages);
        if messages.iter().any(|it| it.role == Role::Assistant) {
            // Some servers insist that the two sides alternate.
            if messages.last().is_some_and(|it| it.role == Role::User) {
                let note = Block::Text(format!("[This turn ended early: {status}.]"));
                messages.push(Message::assistant(vec![note]));
            }
            self.conversations.keep(session, self.said);
        } else if !self.conversations.is_cleared(session) {
            // A prompt that got no answer is left out, or asking again would say it twice.
            let newer = self.conversations.take_notices(session);
            self.conversations.add_notices(session, self.notices.into_iter().chain(newer));
        }
        self.result
    }

    fn record_end(&self) -> Result<()> {
        let (id, result) = (self.said.turn, &self.result);
        self.runtime()?.write(|writer| {
            let (world, time) = (writer.world(), writer.now);
            if id.get::<TurnOpen>(world).is_none() {
                return Ok(());
            }
            let end = TurnEnd {
                time,
                status: result.status,
                iterations: result.iterations,
                tool_calls: result.tool_calls_made,
                tool_errors: result.tool_errors,
                tokens: result.tokens,
                used: result.memories_used.clone(),
            };
            let reply = (!self.said.is_forgotten(world)).then(|| TurnReply {
                excerpt: self.secrets.excerpt(&result.text),
                error: self.secrets.excerpt(result.error.as_deref().unwrap_or_default()),
            });
            let end = Envelope::new(time, EndTurn { id, end });
            let mut inputs = vec![reply.into_iter().fold(end, Envelope::with)];
            if !result.memories_used.is_empty() {
                let weights = result.memories_used.iter().map(|&it| (it, attention::WEIGHT));
                inputs.push(Envelope::new(time, SignalAttention { weights: weights.collect() }));
            }
            if self.job.turn.is_interrupted() && self.job.options.is_the_persons() {
                let (id, session) = (id.child(0), Runtime::session_id(self.session()));
                inputs.push(Envelope::new(time, RecordInterrupt { id, session }));
            }
            writer.apply(inputs)
        })
    }
}

fn cost(million: Prices, tokens: Tokens) -> f64 {
    let parts = [
        (tokens.input, million.input),
        (tokens.output, million.output),
        (tokens.cache_read, million.cache_read),
        (tokens.cache_write, million.cache_write),
    ];
    parts.iter().map(|&(count, price)| count as f64 * price).sum::<f64>() / 1e6
}
