//! A runtime with tools that note each time that they run.

use std::{
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use cortexel::{
    Builder, Correction, ManualClock, Runtime,
    acting::{Call, Gate, Origin, Requester, Step, Tool},
    cognition::{Burnout, Energy},
    person,
};
use serde_json::{Value, json};

pub struct Workshop {
    pub runtime: Runtime,
    pub clock: ManualClock,
    ran: Arc<Mutex<Vec<String>>>,
}

pub fn asker(origin: Origin) -> Requester {
    Requester::new(origin, "assistant", "shot 40", "/show")
}

pub fn error_type(call: &Call) -> String {
    call.result().unwrap_err().failure.error_type
}

pub fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never came about");
        thread::sleep(Duration::from_millis(2));
    }
}

impl Workshop {
    pub fn new() -> Self {
        Self::opened(Builder::in_memory)
    }

    pub fn opened(open: impl FnOnce(Builder) -> cortexel::Result<Runtime>) -> Self {
        let clock = ManualClock::new(1_780_000_000.0).unwrap();
        let runtime = open(Runtime::builder().clock(clock.clone())).unwrap();
        let plan = |arguments: &Value| {
            let steps = arguments["steps"].as_array().ok_or("steps must be a list")?.iter();
            let step =
                |it: &Value| Step { tool: it.as_str().unwrap().into(), arguments: json!({}) };
            Ok(steps.map(step).collect())
        };
        let batch = Tool::new("batch", "Run several.", Gate::Inform, |context, _| {
            let results = (0..context.steps().len()).map(|it| context.run_step(it).is_ok());
            Ok(results.collect())
        });
        runtime.register_tool(batch.with_steps(plan)).unwrap();
        Self { runtime, clock, ran: Arc::default() }
    }

    pub fn tool(&self, name: &str, gate: Gate) -> Tool {
        let (ran, its) = (self.ran.clone(), name.to_owned());
        Tool::new(name, "Do some work.", gate, move |_, _| {
            ran.lock().unwrap().push(its.clone());
            Ok(json!("done"))
        })
    }

    pub fn with(self, tools: &[(&str, Gate)]) -> Self {
        tools.iter().for_each(|&(name, gate)| self.add(self.tool(name, gate)));
        self
    }

    pub fn add(&self, tool: Tool) {
        self.runtime.register_tool(tool).unwrap();
    }

    /// Starts a mutating call that runs until the sender is dropped.
    pub fn occupy(&self, timeout: Duration) -> (Call, mpsc::Sender<()>) {
        let (release, released) = mpsc::channel();
        let (released, ran) = (Mutex::new(released), self.ran.clone());
        let mut tool = Tool::new("hold", "Take a while.", Gate::Inform, move |_, _| {
            ran.lock().unwrap().push("hold".into());
            Ok(released.lock().unwrap().recv().is_ok().into())
        });
        tool.timeout = timeout;
        self.add(tool);
        let call = self.submit("hold");
        eventually(|| self.ran().contains(&"hold".to_owned()));
        (call, release)
    }

    pub fn submit(&self, tool: &str) -> Call {
        self.runtime.submit_call(tool, json!({}), &asker(Origin::Host)).unwrap()
    }

    pub fn ran(&self) -> Vec<String> {
        self.ran.lock().unwrap().clone()
    }

    pub fn feel(&self, burnout: Burnout, energy: Energy) {
        let levels = Correction { burnout: Some(burnout), energy: Some(energy), momentum: None };
        self.runtime.correct(person(), levels).unwrap();
    }
}
