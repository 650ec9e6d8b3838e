//! What a released format stored opens whole in every later build. `tests/data/format-1` is never
//! regenerated; its README says how it was made.

use std::{fs, path::PathBuf};

use cortexel::{ManualClock, PlayOptions, Runtime, Severity};
use serde_json::{Value, json};

use crate::{assert_no_worse_than, quiet};

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "data", "format-1", name].iter().collect()
}

/// Later releases may add fields, but every one that was there keeps its value.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, it)| assert_holds(&found[key], it, &format!("{path}.{key}"))),
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{path}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, it)| assert_holds(&found[at], it, &format!("{path}[{at}]")));
        }
        _ => assert_eq!(found, expected, "{path}"),
    }
}

fn assert_is_the_fixtures_world(runtime: &Runtime) {
    let expected: Value =
        serde_json::from_slice(&fs::read(fixture("expected.json")).unwrap()).unwrap();
    assert!(expected["kept"]["total"].as_u64() > Some(5));
    assert_holds(&json!(runtime.report(usize::MAX).unwrap()), &expected, "");
    assert!(
        runtime.query("which colour space do we deliver in?", 1).unwrap()[0]
            .payload
            .contains("ACEScg")
    );
}

fn builder() -> cortexel::Builder {
    quiet().clock(ManualClock::new(2e9).unwrap())
}

#[test]
fn a_store_of_format_1_opens_whole_and_takes_writes() {
    let store = tempfile::tempdir().unwrap();
    fs::copy(fixture("store.db"), store.path().join("store.db")).unwrap();
    let runtime = builder().open(store.path()).unwrap();
    assert_is_the_fixtures_world(&runtime);
    runtime.deposit("a new note").unwrap();
    runtime.close().unwrap();
    assert_no_worse_than(Severity::Warning, store.path());
}

#[test]
fn a_stage_of_format_1_opens_whole() {
    let runtime = builder().in_memory().unwrap();
    runtime.load_stage(fixture("world.usda")).unwrap();
    assert_is_the_fixtures_world(&runtime);
}

#[test]
fn an_upgrade_keeps_the_history_and_forecasts_it() {
    let store = tempfile::tempdir().unwrap();
    fs::copy(fixture("history.db"), store.path().join("store.db")).unwrap();
    let until_ten = || {
        let until = Some("2026-03-09T10:00:00Z".parse().unwrap());
        let (runtime, options) =
            (builder().in_memory().unwrap(), PlayOptions { until, ..Default::default() });
        runtime.replay(&[store.path()], &options).unwrap();
        runtime.status().unwrap().exchanges
    };
    let (before, runtime) = (until_ten(), builder().open(store.path()).unwrap());
    assert!(before < runtime.status().unwrap().exchanges);
    assert_eq!(until_ten(), before);
    assert_eq!(runtime.state(cortexel::person()).unwrap().unwrap().forecast.len(), 2);
    assert_eq!(
        runtime.state_hash().unwrap(),
        builder().open(store.path()).unwrap().state_hash().unwrap()
    );
}

fn assert_keeps_its_world_and_history(rules: &str) {
    let store = tempfile::tempdir().unwrap();
    fs::copy(fixture(&format!("{rules}.db")), store.path().join("store.db")).unwrap();
    let runtime = builder().open(store.path()).unwrap();
    let expected: Value =
        serde_json::from_slice(&fs::read(fixture(&format!("{rules}.json"))).unwrap()).unwrap();
    assert_holds(&json!(runtime.report(usize::MAX).unwrap()), &expected, "");
    assert_eq!(runtime.store_status().unwrap().unwrap().history_from, 0);
    let note = json!({"message": "a new note"});
    runtime.call_tool("store", note, &cortexel::acting::Requester::host("/")).unwrap();
    runtime.close().unwrap();
    assert_no_worse_than(Severity::Warning, store.path());
}

#[test]
fn a_store_of_the_second_rules_keeps_its_world_and_history() {
    assert_keeps_its_world_and_history("second_rules");
}

#[test]
fn a_store_of_the_third_rules_keeps_its_world_and_history() {
    assert_keeps_its_world_and_history("third_rules");
}
