//! The library as a program uses it.

mod approximate;
mod determinism;
mod embedders;
mod filters;
mod memory;
mod plugins;
mod recall;
mod reference;
mod scenes;
mod settings;

use std::path::{Path, PathBuf};

use cortexel::{Builder, ManualClock, Runtime};

const START: f64 = 1_780_000_000.0;
const HOUR: f64 = 3600.0;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn on_manual_clock(builder: Builder) -> (Runtime, ManualClock) {
    let clock = ManualClock::new(START).unwrap();
    (builder.clock(clock.clone()).in_memory().unwrap(), clock)
}

/// A runtime whose half-life is an hour, and which sleeps only when told to.
fn hourly() -> Builder {
    Runtime::builder().set("memory.half_life_seconds", HOUR).set("memory.auto_sleep", false)
}
