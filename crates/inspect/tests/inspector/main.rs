//! The views and the server. `tests/browser` has the page.

mod serving;
mod views;

use cortexel::{ManualClock, Runtime};
use cortexel_inspect::{Inspector, Run};
use serde_json::Value;

const START: f64 = 1_780_000_000.0;
const HOUR: f64 = 3600.0;

fn watched(builder: cortexel::Builder) -> (Runtime, ManualClock, Inspector) {
    let clock = ManualClock::new(START).unwrap();
    let builder = builder.set("memory.half_life_seconds", HOUR).set("memory.auto_sleep", false);
    let runtime = builder.clock(clock.clone()).keep_history().in_memory().unwrap();
    let inspector = Inspector::new([Run::live("test", &runtime).unwrap()]);
    (runtime, clock, inspector)
}

fn view(inspector: &Inspector, name: &str, ask: Value) -> Value {
    inspector.view(name, &serde_json::from_value(ask).unwrap()).unwrap()
}
