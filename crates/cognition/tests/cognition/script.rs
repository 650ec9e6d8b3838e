//! Writes a person's activity as inputs, and runs it through the real schedule.

use bevy_app::App;
use cortexel_cognition::*;
use cortexel_core::{
    CallOutcome, Configure, CorePlugin, EndToolCall, Engine, Envelope, Id, Input, OpenSession,
    RecordInterrupt, StartToolCall, Time,
};
use serde_json::Value;

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 3600.0;

pub fn person() -> Id {
    Id::named("person", "artist")
}

pub fn morning() -> Time {
    "2026-03-09T09:00:00Z".parse().unwrap()
}

/// An app that checks the invariants.
pub fn app() -> App {
    let mut app = App::new();
    app.add_plugins((CorePlugin, CognitionPlugin)).init_resource::<InvariantCheck>();
    app
}

pub fn accept(engine: &mut Engine, inputs: Vec<Envelope>) {
    let refused = engine.run(inputs).unwrap().refused;
    assert!(refused.is_empty(), "{refused:?}");
}

pub fn violations(engine: &Engine) -> &[Violation] {
    &engine.world().resource::<InvariantCheck>().violations
}

pub struct Script {
    pub inputs: Vec<Envelope>,
    pub now: Time,
    pub session: Id,
    pub stream: Id,
    neighbours: Neighbours,
    ids: u64,
}

impl Script {
    pub fn new() -> Self {
        let mut script = Self {
            inputs: Vec::new(),
            now: morning(),
            session: Id::WORLD,
            stream: person(),
            neighbours: Neighbours::default(),
            ids: 0,
        };
        script.open();
        script
    }

    pub fn id(&mut self) -> Id {
        self.ids += 1;
        person().child(self.ids)
    }

    pub fn push(&mut self, input: impl Input) -> &mut Self {
        self.inputs.push(Envelope::new(self.now, input));
        self
    }

    /// Moves to a new session.
    pub fn open(&mut self) -> &mut Self {
        self.session = self.id();
        self.push(OpenSession { id: self.session, agent: None })
    }

    pub fn wait(&mut self, seconds: f64) -> &mut Self {
        self.now = self.now.plus(seconds);
        self
    }

    pub fn exchange(&mut self) -> Exchange {
        Exchange::new(self.id(), self.session, self.stream)
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        let exchange = Exchange { wording: Some(self.neighbours.read(text)), ..self.exchange() };
        self.inputs.push(Envelope::new(self.now, exchange).with(Prompt::excerpt(text)));
        self
    }

    pub fn give(&mut self, signals: Signals) -> &mut Self {
        let exchange = Exchange { signals, ..self.exchange() };
        self.push(exchange)
    }

    pub fn start_call(&mut self) -> &mut Self {
        let id = self.id();
        self.push(StartToolCall { id, session: self.session, agent: None, name: "render".into() })
    }

    pub fn call(&mut self, seconds: f64, outcome: CallOutcome) -> &mut Self {
        let id = person().child(self.start_call().ids);
        self.wait(seconds).push(EndToolCall { id, outcome })
    }

    pub fn fail(&mut self, times: usize) -> &mut Self {
        (0..times).fold(self, |script, _| script.call(20.0, CallOutcome::Failed))
    }

    pub fn interrupt(&mut self) -> &mut Self {
        let id = self.id();
        self.push(RecordInterrupt { id, session: self.session })
    }

    /// Quick, calm exchanges on one topic, each of which ends well.
    pub fn flow(&mut self, exchanges: usize) -> &mut Self {
        let prompts = ["now make the key warmer", "yes, do that", "a bit softer", "ok, render it"];
        for prompt in prompts.iter().cycle().take(exchanges) {
            self.wait(20.0).say(prompt).call(30.0, CallOutcome::Ok);
        }
        self
    }

    /// Three angry exchanges among failures.
    pub fn rage(&mut self) -> &mut Self {
        for prompt in [
            "ugh, seriously? still not working",
            "I told you not to touch the camera, this is ridiculous",
            "WHY is it STILL broken?! useless",
        ] {
            self.fail(2).wait(15.0).say(prompt);
        }
        self
    }

    pub fn correction(&mut self) -> Correct {
        Correct { id: self.id(), stream: self.stream, momentum: None, burnout: None, energy: None }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.push(Configure([(format!("cognition.{key}"), value.into())].into()))
    }

    /// Runs what has been written so far, which must break no invariant.
    pub fn run(&mut self) -> Engine {
        let mut engine = Engine::new(app()).unwrap();
        accept(&mut engine, std::mem::take(&mut self.inputs));
        assert_eq!(violations(&engine), []);
        engine
    }

    pub fn history(&mut self) -> Vec<State> {
        history(self.run().world(), self.stream)
    }

    pub fn last(&mut self) -> State {
        State::of_stream(self.run().world(), self.stream).unwrap()
    }
}
