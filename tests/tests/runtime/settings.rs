//! Settings and presets.

use cortexel::{Error, Runtime, core::SettingError, parse_setting};
use serde_json::json;

use crate::{HOUR, hourly, in_repository, on_manual_clock};

#[test]
fn an_unknown_key_names_the_nearest() {
    for (typed, meant) in [
        ("memory.half_life", "memory.half_life_seconds"),
        ("Memory.OnPrune", "memory.on_prune"),
        ("utility_weight", "recall.utility_weight"),
        ("embeder", "embedder"),
    ] {
        match Runtime::builder().set(typed, 1).in_memory().err() {
            Some(Error::Setting(SettingError::Unknown { nearest, .. })) => {
                assert_eq!(nearest, meant)
            }
            other => panic!("{typed}: {other:?}"),
        }
    }
}

#[test]
fn one_bad_value_keeps_every_setting_as_it_was() {
    let runtime = Runtime::in_memory().unwrap();
    let before = runtime.state_hash().unwrap();
    for (key, value) in [
        ("memory.half_life_seconds", json!(0)),
        ("memory.half_life_seconds", json!(f64::NAN)),
        ("memory.max_entities", json!(1.5)),
        ("memory.max_entities", json!(-1)),
        ("memory.on_prune", json!("shred")),
        ("recall.utility_weight", json!(2)),
    ] {
        let error =
            runtime.configure([("memory.auto_sleep", json!(false)), (key, value)]).unwrap_err();
        assert!(
            matches!(&error, Error::Setting(SettingError::Invalid { key: it, .. }) if it == key),
            "{error}"
        );
    }
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn values_are_read_as_people_type_them() {
    let runtime = Runtime::in_memory().unwrap();
    let typed = [
        "memory.max_entities = 2e4",
        "memory.auto_sleep=False",
        "memory.on_prune=Delete",
        "memory.protected_quota=1_000",
    ];
    runtime.configure(typed.map(|text| parse_setting(text).unwrap())).unwrap();
    let settings = runtime.settings().unwrap();
    let values = ["max_entities", "auto_sleep", "on_prune", "protected_quota"]
        .map(|it| &settings[&format!("memory.{it}")]);
    assert_eq!(json!(values), json!([20_000, false, "delete", 1000]));
}

#[test]
fn a_new_half_life_starts_from_the_utility_under_the_old() {
    let (runtime, clock) = on_manual_clock(hourly());
    let id = runtime.deposit("note").unwrap();
    clock.advance(HOUR).unwrap();
    runtime.configure([("memory.half_life_seconds", 10.0 * HOUR)]).unwrap();
    clock.advance(10.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, []);
    assert!((runtime.get(id).unwrap().unwrap().utility - 0.25).abs() < 1e-12);
}

#[test]
fn the_docs_name_every_setting() {
    let read = |page| std::fs::read_to_string(in_repository(page)).unwrap();
    let docs = read("docs/settings.md") + &read("docs/cognition.md");
    for key in Runtime::in_memory().unwrap().settings().unwrap().keys() {
        assert!(docs.contains(key.trim_start_matches("cognition.")), "{key}");
    }
}
