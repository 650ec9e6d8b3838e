//! A world to put accepted input in, and the work that shows what it did there.

use std::{num::NonZero, path::Path};

use cortexel::{
    Builder, ManualClock, PlayOptions, Runtime, Scene, Signals, acting::Requester,
    operations::Caller,
};
use cortexel_inspect::{Ask, Inspector, Run};

use super::targets::{SEEDS, data};

/// Just after the samples' own times, so that their biometrics are fresh.
pub const NOW: f64 = 1_773_067_000.0;
pub const PROJECT: &str = "/show/cafe";

pub fn builder() -> Builder {
    let clock = ManualClock::new(NOW).unwrap();
    Runtime::builder().clock(clock).wake(false).threads(NonZero::<usize>::MIN)
}

pub fn empty() -> Runtime {
    builder().in_memory().unwrap()
}

/// The world of the sample scene.
pub fn lived_in(builder: Builder) -> Runtime {
    let scene = Scene::load(data(SEEDS).join("scene.ron")).unwrap();
    let runtime = builder.in_memory().unwrap();
    runtime.run(&scene, &PlayOptions::default()).unwrap();
    runtime
}

/// Goes on from a world and shows it, since a wild number that was let in does its harm later.
pub fn live_on(runtime: &Runtime, scratch: &Path) {
    // Settings or vectors of another length may rightly refuse these.
    let _ = runtime.deposit("The rim light stays at 5600 K");
    let _ = runtime.observe("morning", Some("The key light is wrong"), Signals::default());
    let _ = runtime.context_for("how warm is the key light?", &Caller { project: PROJECT.into() });
    let _ = runtime.call_tool("status", serde_json::json!({}), &Requester::host(PROJECT));
    runtime.run_sleep_pass().unwrap();
    runtime.report(10).unwrap();
    runtime.patterns(None).unwrap();
    runtime.health().unwrap();
    runtime.audit(&Default::default()).unwrap();
    runtime.export(scratch.join("shown.usda"), true).unwrap();
    let inspector = Inspector::new([Run::live("fuzz", runtime).unwrap()]);
    for view in ["summary", "timeline", "memories", "agents", "reflection"] {
        let _ = inspector.view(view, &Ask::default());
    }
}
