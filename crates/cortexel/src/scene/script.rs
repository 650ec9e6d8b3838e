//! Performs a scene's script, step by step.

use cortexel_cognition::{Exchange, ExchangeKind, Neighbours, Prompt, Signals};
use cortexel_core::{
    AddAgent, AgentInfo, CallOutcome, EndToolCall, Envelope, Id, Input, InputError, OpenSession,
    RecordInterrupt, RecordModelCall, SessionInfo, SettingError, StartToolCall, Time, ToolError,
    ToolTarget,
};
use cortexel_memory::{Record, SetFloor, SignalAttention, Sleep};
use cortexel_reflect::profile::Calibrate;
use foldhash::HashMap;

use super::{
    Place, Scene,
    format::{self, Moment, Step},
};
use crate::{
    Error, NewMemory, PlayOptions, Played, Query, Recalled, Result, Runtime, person,
    play::CHUNK,
    preset::parse_value,
    reflecting::profile::{Answers, CheckIn, recalibration},
};

const DAY: f64 = 86_400.0;

/// A scene in the middle of its run.
pub(super) struct Performance<'a> {
    pub runtime: &'a Runtime,
    pub options: &'a PlayOptions<'a>,
    pub played: Played,
    /// The scene's clock.
    pub now: Time,
    /// Whether `until` has stopped the scene.
    pub cut: bool,
    scene: &'a Scene,
    /// Of the step in hand.
    place: Place,
    ids_made: u64,
    inputs: Vec<Envelope>,
    places: Vec<Place>,
    agents: HashMap<&'a str, Id>,
    pub memories: HashMap<&'a str, Id>,
    sessions: HashMap<&'a str, Open<'a>>,
    session: Option<Open<'a>>,
    neighbours: HashMap<Id, Neighbours>,
}

#[derive(Clone, Copy)]
struct Open<'a> {
    id: Id,
    stream: Id,
    agent: Option<Id>,
    written: &'a format::Session,
}

impl<'a> Performance<'a> {
    pub fn new(runtime: &'a Runtime, scene: &'a Scene, options: &'a PlayOptions) -> Self {
        let (played, cut, ids_made, inputs, places) = Default::default();
        let (agents, memories, sessions, session, neighbours) = Default::default();
        let (now, place) = scene.start;
        Self {
            runtime,
            options,
            played,
            now,
            cut,
            scene,
            place,
            ids_made,
            inputs,
            places,
            agents,
            memories,
            sessions,
            session,
            neighbours,
        }
    }

    pub fn run(mut self) -> Result<Played> {
        self.begin().map_err(|error| self.locate(error))?;
        for (number, (step, place)) in self.scene.script.iter().enumerate() {
            if self.cut {
                break;
            }
            self.place = *place;
            self.step(step).map_err(|error| self.locate(error))?;
            if number % CHUNK == CHUNK - 1 {
                self.options.report("steps", number as u64, self.scene.script.len() as u64);
            }
        }
        self.flush()?;
        if !self.cut {
            self.runtime.fade_until(self.options.until)?;
        }
        Ok(self.played)
    }

    fn locate(&self, error: Error) -> Error {
        match error {
            Error::Scene { .. } | Error::Io { .. } | Error::Engine(_) => error,
            error => self.scene.source.error(self.place, error),
        }
    }

    fn begin(&mut self) -> Result<()> {
        let settings = &self.scene.settings;
        let changes = settings.iter().map(|(key, value, _)| (key.clone(), value.clone()));
        let configure = self.runtime.yielding(changes.collect());
        if let Err(error) = self.runtime.read(|world| configure.validate(world))? {
            let (SettingError::Unknown { key, .. } | SettingError::Invalid { key, .. }) = &error;
            let setting = settings.iter().rfind(|setting| setting.0 == *key);
            self.place = setting.map_or(self.place, |setting| setting.2);
            return Err(error.into());
        }
        if !configure.0.is_empty() {
            self.push(configure)?;
        }
        for (agent, place) in &self.scene.agents {
            self.place = *place;
            let (id, parent) = (self.new_id(), self.agent(&agent.parent)?);
            define(&mut self.agents, "agent", &agent.name, id)?;
            let add = Envelope::new(self.now, AddAgent { id, parent, spawned_by: None });
            self.emit(add.with(AgentInfo { name: agent.name.clone() }))?;
        }
        Ok(())
    }

    fn step(&mut self, step: &'a Step) -> Result<()> {
        match step {
            Step::At(moment) => self.move_to(*moment),
            Step::Wait(wait) => {
                self.now = self.now.plus(wait.0);
                Ok(())
            }
            Step::Session(session) => self.open(session),
            Step::Prompt(turn) => {
                self.turn(ExchangeKind::Prompt, turn.text.as_deref(), &turn.signals)
            }
            Step::Tool(tool) => self.tool(tool),
            Step::Reply(reply) => {
                let (open, id) = (self.session()?, self.new_id());
                let agent = self.agent(&reply.agent)?.or(open.agent);
                let (model, tokens) = (open.written.model.clone(), reply.tokens);
                self.now = self.now.plus(reply.takes.0);
                self.push(RecordModelCall { id, session: open.id, agent, model, tokens })
            }
            Step::Interrupt => {
                let interrupt = RecordInterrupt { id: self.new_id(), session: self.session()?.id };
                self.push(interrupt)
            }
            Step::Correct(correction) => {
                let correct = correction.into_input(self.new_id(), self.session()?.stream);
                self.push(correct)
            }
            Step::Remember(memory) => self.remember(memory),
            Step::Attend(it) => {
                self.push(SignalAttention { weights: vec![(self.memory(&it.key)?, it.weight)] })
            }
            Step::AttendTogether(weights) => {
                let weights = weights.iter().map(|(key, &weight)| Ok((self.memory(key)?, weight)));
                self.push(SignalAttention { weights: weights.collect::<Result<_>>()? })
            }
            Step::Pin(pin) => self.push(SetFloor { id: self.memory(&pin.key)?, floor: pin.floor }),
            Step::Unpin(pin) => self.push(SetFloor { id: self.memory(&pin.key)?, floor: 0.0 }),
            Step::Recall(recall) => self.recall(recall),
            Step::Claim(claim) => self.claim(claim),
            Step::Verdict(verdict) => self.verdict(verdict),
            Step::Intake(answers) => {
                self.push(Calibrate::Set(Answers::from_map(answers)?.traits()))
            }
            Step::Recalibrate => {
                recalibration(self.now).into_iter().try_for_each(|it| self.emit(it))
            }
            Step::CheckIn => self.check_in(),
            Step::Fact(statement) => self.fact(statement),
            Step::Facts(subject) => self.show_facts(subject),
            Step::Sleep => self.push(Sleep {}),
            Step::Configure(changes) => {
                let changes =
                    changes.iter().map(|(key, it)| (key.clone(), parse_value(it.trim().get_ron())));
                self.push(self.runtime.yielding(changes.collect()))
            }
            Step::Memories(memories) => self.generate_memories(memories),
            Step::Sessions(sessions) => self.generate_sessions(sessions),
            Step::Trajectories(asked) => self.generate_trajectories(asked),
            Step::Queries(queries) => self.generate_queries(queries),
            Step::Inquire => self.inquire(),
            Step::AnswerInquiry(words) => self.answer_inquiry(words),
        }
    }

    fn move_to(&mut self, moment: Moment) -> Result<()> {
        let time = match moment {
            Moment::Date(time) => time,
            Moment::OfDay(seconds) => {
                Time::from_unix((self.now.unix() / DAY).floor() * DAY + seconds)?
            }
        };
        if time < self.now {
            return Err(Error::Invalid(format!("{time} is before the scene's time, {}", self.now)));
        }
        self.now = time;
        Ok(())
    }

    fn open(&mut self, written: &'a format::Session) -> Result<()> {
        if let Some(&open) = self.sessions.get(written.name.as_str()) {
            if !written.agrees_with(open.written) {
                let name = &written.name;
                return Err(Error::Invalid(format!(
                    "the session {name:?} was opened with other details; return to it by name alone"
                )));
            }
            self.session = Some(open);
            return Ok(());
        }
        let (id, agent) = (self.new_id(), self.agent(&written.agent)?);
        let stream = written.person.as_ref().map_or_else(person, |name| Id::named("person", name));
        let open = Open { id, stream, agent, written };
        self.sessions.insert(&written.name, open);
        self.session = Some(open);
        let format::Session { name, title, project, model, .. } = written;
        let [name, title, project, model] = [name, title, project, model].map(String::clone);
        let info = SessionInfo { name, title, project, model };
        self.emit(Envelope::new(self.now, OpenSession { id, agent }).with(info))
    }

    fn turn(&mut self, kind: ExchangeKind, text: Option<&str>, signals: &Signals) -> Result<()> {
        let (open, id) = (self.session()?, self.new_id());
        let wording = text.map(|text| self.neighbours.entry(open.stream).or_default().read(text));
        let signals = signals.clone();
        let exchange =
            Exchange { kind, wording, signals, ..Exchange::new(id, open.id, open.stream) };
        let exchange = Envelope::new(self.now, exchange);
        self.emit(text.into_iter().map(Prompt::excerpt).fold(exchange, Envelope::with))
    }

    fn tool(&mut self, tool: &format::Tool) -> Result<()> {
        let outcome = match (&tool.error, &tool.refused) {
            (None, None) => CallOutcome::Ok,
            (Some(_), None) => CallOutcome::Failed,
            (None, Some(_)) => CallOutcome::Refused,
            _ => return Err(Error::Invalid("a call either has an error or is refused".into())),
        };
        let (open, id) = (self.session()?, self.new_id());
        let agent = self.agent(&tool.agent)?.or(open.agent);
        let start = StartToolCall { id, session: open.id, agent, name: tool.name.clone() };
        let target = ToolTarget { target: tool.target.clone(), changes: tool.changes.clone() };
        self.emit(Envelope::new(self.now, start).with(target))?;
        self.now = self.now.plus(tool.takes.0);
        let error = tool.error.iter().map(|excerpt| ToolError { excerpt: excerpt.clone() });
        self.emit(
            error.fold(Envelope::new(self.now, EndToolCall { id, outcome }), Envelope::with),
        )?;
        match tool.refused.as_deref().filter(|reason| !reason.is_empty()) {
            Some(reason) => self.turn(ExchangeKind::Refusal, Some(reason), &Signals::default()),
            None => Ok(()),
        }
    }

    /// The scope and session of a memory that is made now.
    pub fn labels(&self) -> (Option<String>, Option<String>) {
        let session = self.session.map(|open| open.written);
        let scope = session.map(|it| it.project.clone()).filter(|project| !project.is_empty());
        (scope, session.map(|it| it.name.clone()))
    }

    fn remember(&mut self, memory: &'a format::Remember) -> Result<()> {
        let id = self.new_id();
        if let Some(key) = &memory.key {
            define(&mut self.memories, "memory", key, id)?;
        }
        let (scope, session) = self.labels();
        let record = Record {
            payload: memory.text.clone(),
            kind: memory.kind,
            tier: memory.tier,
            tags: memory.tags.clone(),
            scope,
            session,
            ..Record::default()
        };
        let new = NewMemory {
            record,
            embedding: memory.vector.clone(),
            floor: memory.floor,
            details: None,
        };
        self.emit(new.prepare(self.runtime.embedder()?)?.into_input(id, self.now))
    }

    fn recall(&mut self, recall: &format::Recall) -> Result<()> {
        let (query, shown) = match (&recall.text, &recall.vector) {
            (Some(text), None) => (Query::Text(text), text.clone()),
            (None, Some(vector)) => (Query::Vector(vector), format!("{vector:?}")),
            _ => return Err(Error::Invalid("a recall needs either a text or a vector".into())),
        };
        self.flush()?;
        if !self.options.is_past_the_end(self.now) {
            let hits = self.runtime.query_at(
                query,
                recall.limit.unwrap_or(3),
                &Default::default(),
                self.now,
            )?;
            self.played.recalls.push(Recalled { time: self.now, query: shown, hits });
        }
        Ok(())
    }

    fn check_in(&mut self) -> Result<()> {
        let stream = self.session()?.stream;
        self.flush()?;
        if !self.options.is_past_the_end(self.now) {
            let check_in = self.runtime.read(|world| CheckIn::at(world, stream, self.now))?;
            self.played.check_ins.push(check_in);
        }
        Ok(())
    }

    fn session(&self) -> Result<Open<'a>> {
        self.session.ok_or_else(|| Error::Invalid("this step needs a Session(…) before it".into()))
    }

    fn agent(&self, name: &Option<String>) -> Result<Option<Id>> {
        name.as_ref().map(|name| look_up(&self.agents, "agent", name)).transpose()
    }

    pub fn memory(&self, key: &str) -> Result<Id> {
        look_up(&self.memories, "memory", key)
    }

    pub fn new_id(&mut self) -> Id {
        self.ids_made += 1;
        self.scene.root.child(self.ids_made)
    }

    fn push(&mut self, input: impl Input) -> Result<()> {
        self.emit(Envelope::new(self.now, input))
    }

    /// Queues an input, unless the scene has been cut.
    pub fn emit(&mut self, input: Envelope) -> Result<()> {
        self.cut |= self.options.is_past_the_end(input.context.time);
        if !self.cut {
            self.inputs.push(input);
            self.places.push(self.place);
        }
        if self.inputs.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let (inputs, places) = (std::mem::take(&mut self.inputs), std::mem::take(&mut self.places));
        let latest = self.runtime.latest_allowed();
        if let Some(at) = inputs.iter().position(|input| input.context.time > latest) {
            return Err(self
                .scene
                .source
                .error(places[at], Error::Future(inputs[at].context.time)));
        }
        let refusals = self.runtime.shared.write(|writer| {
            // Attention and sleep have no id, so a second run must stop before any of it applies.
            let repeat = |(at, Envelope { input, context }): (usize, &Envelope)| {
                input.any_subject()?.entity(writer.world())?;
                let refusal = input.any_check(writer.world(), context).err()?;
                matches!(refusal, InputError::Duplicate(_)).then(|| vec![(at, refusal)])
            };
            inputs.iter().enumerate().find_map(repeat).map_or_else(|| writer.offer(inputs), Ok)
        })?;
        refusals.into_iter().next().map_or(Ok(()), |(at, error)| {
            let message = match error {
                InputError::Duplicate(_) => "this scene has already run in this world".to_owned(),
                error => error.to_string(),
            };
            Err(self.scene.source.error(places[at], message))
        })
    }
}

pub(super) fn define<'a>(
    names: &mut HashMap<&'a str, Id>,
    what: &str,
    name: &'a str,
    id: Id,
) -> Result<()> {
    let taken = || Error::Invalid(format!("there is already an earlier {what} called {name:?}"));
    names.insert(name, id).map_or(Ok(()), |_| Err(taken()))
}

fn look_up(names: &HashMap<&str, Id>, what: &str, name: &str) -> Result<Id> {
    let unknown = || Error::Invalid(format!("there is no earlier {what} called {name:?}"));
    names.get(name).copied().ok_or_else(unknown)
}
