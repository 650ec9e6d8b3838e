//! Harlo's stage.

use cortexel::{
    Signals, State,
    cognition::{Burnout, Energy, history},
};
use serde_json::json;

use super::*;

fn states(runtime: &Runtime, session: &str) -> Vec<State> {
    runtime.read(|world| history(world, Runtime::session_id(session))).unwrap()
}

#[test]
fn exchanges_keep_the_states_and_signals_that_harlo_saved() {
    let runtime = runtime();
    let report = import(&runtime, data("harlo_stage"));
    assert_eq!(report.session.as_deref(), Some("live"));
    assert!(
        report.notes.iter().any(|note| note.ends_with("claude_code: 17.")),
        "{:?}",
        report.notes
    );
    let stage = text("harlo_stage/harlo.usda");
    let saved = stage.split('\'').filter(|sample| sample.contains("schema_name"));
    let states = states(&runtime, "live");
    assert_eq!(states.len(), 45);
    for (state, saved) in states.iter().zip(saved) {
        let saved: Value = serde_json::from_str(saved).unwrap();
        for (pointer, found) in [
            ("/exchange_index", json!(state.index + 1)),
            ("/state/momentum", json!(state.momentum.ordinal())),
            ("/state/burnout", json!(state.burnout.ordinal())),
            ("/state/energy", json!(state.energy.ordinal())),
            ("/state/context", json!(state.context.ordinal())),
            ("/allostasis/load", json!(state.load)),
            ("/allostasis/trend", json!(state.trend.ordinal())),
            ("/dynamics/exchange_velocity", json!(state.signals.velocity)),
            ("/dynamics/topic_coherence", json!(state.signals.coherence)),
            ("/dynamics/tasks_completed", json!(state.signals.tasks)),
            ("/dynamics/exchanges_without_break", json!(state.signals.without_break)),
        ] {
            assert_eq!(saved.pointer(pointer), Some(&found), "{pointer} at {}", state.index);
        }
    }
}

#[test]
fn observing_goes_on_from_the_last_exchange() {
    let runtime = runtime();
    import(&runtime, data("harlo_stage"));
    let next = runtime.observe("live", Some("Now the fog pass"), Signals::default()).unwrap();
    assert_eq!((next.index, next.signals.without_break), (45, 46));
    assert_eq!((next.burnout, next.energy), (Burnout::Orange, Energy::Depleted));
    import(&runtime, data("harlo_stage"));
    assert_eq!(runtime.state(Runtime::session_id("live")).unwrap(), Some(next));
}

#[test]
fn a_grown_stage_adds_its_new_exchanges() {
    let (whole, grown) = (runtime(), runtime());
    let is_late = |line: &&str| line.trim_start().starts_with("45:");
    let early = changed("harlo_stage", |it| {
        Vec::from_iter(it.lines().filter(|it| !is_late(it))).join("\n")
    });
    import(&whole, data("harlo_stage"));
    import(&grown, early);
    assert_eq!(counts(&import(&grown, data("harlo_stage"))), [1, 44, 0, 0]);
    assert_eq!(grown.state_hash().unwrap(), whole.state_hash().unwrap());
}

#[test]
fn another_run_fails_to_verify_and_fits_another_session() {
    let runtime = runtime();
    import(&runtime, data("harlo_stage"));
    let other = changed("harlo_stage", |it| it.replacen("\"burnout\":2", "\"burnout\":3", 1));
    let parity = runtime.import(&other, &verifying()).unwrap().parity.unwrap();
    assert_eq!(Vec::from_iter(parity.mismatches.iter().map(|it| &it.field)), ["burnout"]);
    import_with(&runtime, other, ImportOptions { session: Some("june".to_owned()), ..verifying() });
    assert_eq!(states(&runtime, "june")[39].burnout, Burnout::Red);
}

#[test]
fn a_value_out_of_range_and_a_missing_delegate_are_reported() {
    let stage = changed("harlo_stage", |it| it.replacen("\"burnout\":2", "\"burnout\":9", 1));
    fs::remove_file(stage.path().join("delegates/claude.usda")).unwrap();
    let report = import(&runtime(), stage);
    assert_eq!(counts(&report), [44, 0, 0, 2]);
    assert_eq!(report.skipped[1].reason, "exchange 40: burnout has no level 9");
}

#[test]
fn nothing_is_imported_while_estimates_are_off() {
    let runtime = built(Runtime::builder().set("cognition.enabled", false));
    assert!(refusal(&runtime, data("harlo_stage"), verifying()).contains("turned off"));
}
