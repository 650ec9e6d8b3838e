//! Turns the events of transcripts into inputs.
//!
//! Every id comes from an event's key, so the world itself refuses what it has seen before.

use std::collections::VecDeque;

use bevy_ecs::world::World;
use cortexel_cognition::{Exchange, ExchangeKind, Prompt, Wording};
use cortexel_core::{
    AddAgent, AgentInfo, CallOutcome, Describe, EndToolCall, Envelope, Erased, Id, InputError,
    OpenSession, RecordInterrupt, RecordModelCall, SessionInfo, StartToolCall, Time, Tokens,
    ToolError, ToolTarget,
};
use cortexel_memory::{Citation, MemoryKind, Record, SignalAttention};
use cortexel_transcript::{Event, EventKind, KeepKind, Key, Outcome, Reading, ToolEnd};
use foldhash::HashSet;
use rayon::prelude::*;

use super::{
    Feed,
    returns::{Projects, Terms},
    topics::Topics,
};
use crate::{
    Embedder, NewMemory, Result, Runtime, Skipped, memories::Prepared, person, play::CHUNK,
};

/// What earlier events mean for later ones. A follower carries it from one reading to the next.
#[derive(Default)]
pub(super) struct History {
    returns: Projects,
    pub topics: Topics,
}

pub(super) struct Transcripts<'a> {
    runtime: &'a Runtime,
    reading: &'a Reading,
    fed: usize,
    /// The time of the last event that was new to the world.
    pub last_added: Option<Time>,
    /// The agents, sessions and calls for which an input has been made.
    introduced: HashSet<Id>,
    ahead: Ahead,
    returns: Projects,
    inputs: Vec<Envelope>,
}

/// The work on an event's text, which is done in parallel and outside the lock.
#[derive(Default)]
struct Digest {
    terms: Terms,
    wording: Option<Wording>,
    memory: Option<Box<Result<Prepared>>>,
}

/// Digests the coming events while the world takes the present ones.
#[derive(Default)]
struct Ahead {
    /// Of the events that are next to be fed.
    digests: VecDeque<Digest>,
    topics: Topics,
    /// The memories that the world already has, which need no vector.
    known: HashSet<Key>,
}

impl Ahead {
    /// Makes sure of digests for a chunk of events, from `first` on.
    fn fill(&mut self, reading: &Reading, first: usize, embedder: Embedder) {
        let end = reading.events.len().min(first + CHUNK);
        let events = &reading.events[first + self.digests.len()..end];
        let digest = |event: &Event| match self.known.contains(&event.key) {
            true => Digest::default(),
            false => digest(reading, event, embedder),
        };
        let digests: Vec<_> = events.par_iter().map(digest).collect();
        for (event, digest) in events.iter().zip(digests) {
            let session = reading.sessions[event.session].key;
            let wording = turn_of(event).map(|(_, text)| self.topics.wording(session, text));
            self.digests.push_back(Digest { wording, ..digest });
        }
    }
}

fn time_of(event: &Event) -> Time {
    Time::default().plus(event.time)
}

fn project_of<'a>(reading: &'a Reading, event: &Event) -> &'a str {
    reading.sessions[event.session].project.as_deref().unwrap_or_default()
}

/// Not the event's own key, since a refusal's may be that of its call.
pub(super) fn exchange_id(event: &Event) -> Id {
    Id::from_u128(event.key).child(0)
}

/// What the person typed in this event, if it is their turn.
pub(super) fn turn_of(event: &Event) -> Option<(ExchangeKind, &str)> {
    match &event.kind {
        EventKind::Prompt { text } => Some((ExchangeKind::Prompt, text)),
        EventKind::ToolEnd(ToolEnd { reason: Some(text), .. }) => {
            Some((ExchangeKind::Refusal, text))
        }
        _ => None,
    }
}

fn digest(reading: &Reading, event: &Event, embedder: Embedder) -> Digest {
    let EventKind::Keep { kind, text } = &event.kind else {
        let terms = turn_of(event).map(|(_, text)| Terms::of(text));
        return Digest { terms: terms.unwrap_or_default(), ..Digest::default() };
    };
    let (kind, tag, source) = match kind {
        KeepKind::Instruction => (MemoryKind::Task, "instruction", "user"),
        KeepKind::Refusal => (MemoryKind::Feedback, "refusal", "user"),
        KeepKind::Answer => (MemoryKind::Context, "answer", "user"),
        KeepKind::Reply => (MemoryKind::Summary, "reply", "ai"),
    };
    let session = &reading.sessions[event.session];
    let record = Record {
        payload: text.clone(),
        kind,
        tags: vec![tag.to_owned()],
        scope: session.project.clone(),
        session: Some(session.name.clone()),
        source: Some(source.to_owned()),
        ..Record::default()
    };
    let memory = NewMemory { record, ..NewMemory::default() }.prepare(embedder);
    let memory = memory.map(|memory| Prepared { sourced: true, ..memory });
    Digest { terms: Terms::of(text), wording: None, memory: Some(memory.into()) }
}

impl<'a> Transcripts<'a> {
    pub fn new(runtime: &'a Runtime, reading: &'a Reading, history: History) -> Result<Self> {
        let History { mut returns, topics } = history;
        let known = runtime.read(|world| {
            let turns = reading.events.iter().filter(|event| turn_of(event).is_some());
            let is_new = |event: &&Event| exchange_id(event).entity(world).is_none();
            returns.prepare(world, turns.filter(is_new).map(|event| project_of(reading, event)));
            let kept = reading.events.iter().filter(|it| matches!(it.kind, EventKind::Keep { .. }));
            kept.map(|it| it.key)
                .filter(|&key| Id::from_u128(key).entity(world).is_some())
                .collect()
        })?;
        let ahead = Ahead { digests: VecDeque::new(), topics, known };
        let (fed, last_added, introduced, inputs) = Default::default();
        Ok(Self { runtime, reading, fed, last_added, introduced, ahead, returns, inputs })
    }

    pub fn into_history(self) -> History {
        History { returns: self.returns, topics: self.ahead.topics }
    }

    fn plan(&mut self, world: &World, event: &'a Event, digest: Digest) -> Result<()> {
        let (id, time) = (Id::from_u128(event.key), time_of(event));
        let session = self.introduce_session(world, event.session, time);
        let agent = Some(self.introduce_agent(world, event.session, event.agent, time));
        match &event.kind {
            EventKind::Prompt { .. } => {}
            EventKind::Interrupt => {
                self.inputs.push(Envelope::new(time, RecordInterrupt { id, session }))
            }
            EventKind::ToolStart(start) => {
                let id = Id::from_u128(start.call);
                self.introduced.insert(id);
                let call = StartToolCall { id, session, agent, name: start.name.clone() };
                let target =
                    ToolTarget { target: start.target.clone(), changes: start.changed.clone() };
                self.inputs.push(Envelope::new(time, call).with(target));
            }
            EventKind::ToolEnd(end) => {
                let call = EndToolCall { id: Id::from_u128(end.call), outcome: outcome_of(end) };
                let error = end.excerpt.iter().map(|it| ToolError { excerpt: it.clone() });
                self.inputs.push(error.fold(Envelope::new(time, call), Envelope::with));
            }
            EventKind::ModelCall(call) => {
                let cortexel_transcript::Tokens { input, output, cache_read, cache_write } =
                    call.tokens;
                let tokens = Tokens { input, output, cache_read, cache_write };
                let call =
                    RecordModelCall { id, session, agent, model: call.model.clone(), tokens };
                self.inputs.push(Envelope::new(time, call));
            }
            EventKind::Keep { .. } => {
                if let Some(memory) = digest.memory.filter(|_| id.entity(world).is_none()) {
                    self.returns.add(project_of(self.reading, event), id, &digest.terms);
                    let file = self.reading.files[event.file].path.file_name().unwrap_or_default();
                    let citation = Citation { file: file.display().to_string(), line: event.line };
                    self.inputs.push((*memory)?.fitting(world).into_input(id, time).with(citation));
                }
            }
        }
        if let Some((kind, text)) = turn_of(event) {
            let wording = digest.wording;
            let id = exchange_id(event);
            if id.entity(world).is_none() {
                let exchange = Exchange { kind, wording, ..Exchange::new(id, session, person()) };
                self.inputs.push(Envelope::new(time, exchange).with(Prompt::excerpt(text)));
                let weights = self.returns.of(project_of(self.reading, event), &digest.terms);
                if !weights.is_empty() {
                    self.inputs.push(Envelope::new(time, SignalAttention { weights }));
                }
            }
        }
        Ok(())
    }

    fn introduce_session(&mut self, world: &World, index: usize, time: Time) -> Id {
        let session = &self.reading.sessions[index];
        let id = Id::from_u128(session.key);
        if self.introduced.insert(id) {
            let agent = Some(self.introduce_agent(world, index, None, time));
            let known = id.get::<SessionInfo>(world).cloned().unwrap_or_default();
            // A sub-agent's file, read alone, knows less than the world may.
            let info = SessionInfo {
                name: session.name.clone(),
                title: session.title.clone().unwrap_or_else(|| known.title.clone()),
                project: session.project.clone().unwrap_or_else(|| known.project.clone()),
                model: session.model.clone().unwrap_or_else(|| known.model.clone()),
            };
            if id.entity(world).is_none() {
                self.inputs.push(Envelope::new(time, OpenSession { id, agent }).with(info));
            } else if info != known && id.get::<Erased>(world).is_none() {
                self.inputs.push(Envelope::new(time, Describe { id }).with(info));
            }
        }
        id
    }

    /// A forgotten session that goes on gets its name back, so that it can be forgotten again.
    fn names_for<'e>(
        &self,
        world: &World,
        added: impl Iterator<Item = &'e Event>,
    ) -> Vec<Envelope> {
        let mut seen = HashSet::default();
        let name = |event: &Event| {
            let session = &self.reading.sessions[event.session];
            let id = Id::from_u128(session.key);
            id.get::<SessionInfo>(world).is_none().then(|| {
                let info = SessionInfo {
                    name: session.name.clone(),
                    project: session.project.clone().unwrap_or_default(),
                    ..SessionInfo::default()
                };
                Envelope::new(time_of(event), Describe { id }).with(info)
            })
        };
        added.filter(|event| seen.insert(event.session)).filter_map(name).collect()
    }

    /// Introduces a sub-agent after its ancestors, or with `None` the session's own agent.
    fn introduce_agent(
        &mut self,
        world: &World,
        session: usize,
        index: Option<usize>,
        time: Time,
    ) -> Id {
        let (agents, product) = (&self.reading.agents, &self.reading.sessions[session].product);
        let lineage = std::iter::successors(Some(index), |at| Some(agents[(*at)?].parent));
        let id_of = |at: Option<usize>| {
            at.map_or_else(|| Id::named("agent", product), |at| Id::from_u128(agents[at].key))
        };
        let strangers: Vec<_> =
            lineage.take_while(|&at| self.introduced.insert(id_of(at))).collect();
        for at in strangers.into_iter().rev() {
            let agent = at.map(|at| &agents[at]);
            let spawned_by = agent.and_then(|agent| agent.spawned_by).map(Id::from_u128);
            let add = AddAgent {
                id: id_of(at),
                parent: agent.map(|agent| id_of(agent.parent)),
                spawned_by: spawned_by
                    .filter(|id| self.introduced.contains(id) || id.entity(world).is_some()),
            };
            let name = agent.map_or(product, |agent| &agent.name).clone();
            self.inputs.push(Envelope::new(time, add).with(AgentInfo { name }));
        }
        id_of(index)
    }
}

fn outcome_of(end: &ToolEnd) -> CallOutcome {
    match end.outcome {
        _ if !end.is_error => CallOutcome::Ok,
        Outcome::Refused => CallOutcome::Refused,
        Outcome::Interrupted => CallOutcome::Interrupted,
        Outcome::Ok | Outcome::Error => CallOutcome::Failed,
    }
}

impl Feed for Transcripts<'_> {
    fn next_time(&self) -> Option<Time> {
        self.reading.events.get(self.fed).map(time_of)
    }

    fn feed(&mut self, through: Option<Time>, skipped: &mut Vec<Skipped>) -> Result<()> {
        let (runtime, reading) = (self.runtime, self.reading);
        let waiting = reading.events[self.fed..].iter().take(CHUNK);
        let count = waiting.take_while(|it| through.is_none_or(|end| time_of(it) <= end)).count();
        let events = &reading.events[self.fed..][..count];
        let (pool, embedder, mut ahead) =
            (runtime.pool()?, runtime.embedder()?, std::mem::take(&mut self.ahead));
        // A missing model is no fault of a line, and must not pass for one.
        embedder.model()?;
        if ahead.digests.len() < count {
            pool.install(|| ahead.fill(reading, self.fed, embedder));
        }
        let digests: Vec<_> = ahead.digests.drain(..count).collect();
        self.fed += count;

        let next = self.fed;
        let mut skip = |event: &Event, reason: &dyn ToString| {
            skipped.push(Skipped::new(
                &reading.files[event.file].path,
                event.line,
                reason.to_string(),
            ));
        };
        let write = || {
            runtime.shared.write(|writer| {
                let mut origins = Vec::new();
                for (event, digest) in events.iter().zip(digests) {
                    if let Err(error) = self.plan(writer.world(), event, digest) {
                        skip(event, &error);
                    }
                    origins.resize(self.inputs.len(), event);
                }
                let refusals = writer.offer(std::mem::take(&mut self.inputs))?;
                if refusals.len() < origins.len() {
                    self.last_added = events.last().map(time_of);
                    let refused: HashSet<_> = refusals.iter().map(|&(at, _)| at).collect();
                    let added = origins.iter().enumerate().filter(|(at, _)| !refused.contains(at));
                    writer.offer_recorded(self.names_for(writer.world(), added.map(|it| *it.1)))?;
                }
                let news =
                    refusals.iter().filter(|(_, it)| !matches!(it, InputError::Duplicate(_)));
                news.for_each(|(at, error)| skip(origins[*at], error));
                Ok(())
            })
        };
        // Without a model, the caller has more to do than the pool.
        let pool = runtime.helpers()?.filter(|_| embedder == Embedder::Hash).unwrap_or(pool);
        let written = runtime.overlap(pool, write, || ahead.fill(reading, next, embedder));
        self.ahead = ahead;
        written
    }

    fn progress(&self) -> (u64, u64) {
        (self.fed as u64, self.reading.events.len() as u64)
    }
}
