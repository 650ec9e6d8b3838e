//! Trace files.

use std::{collections::BTreeSet, fs, path::Path};

use cortexel::core::Input;
use serde_json::Value;

use crate::{DEPOSIT, RENDER, Submit, builder, work};

fn events(path: &Path) -> Vec<Value> {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// In whole nanoseconds.
fn extent(event: &Value) -> (u64, u64) {
    let [start, length] =
        ["ts", "dur"].map(|it| (event[it].as_f64().unwrap() * 1e3).round() as u64);
    (start, start + length)
}

#[test]
fn a_trace_nests_ticks_phases_systems_and_inputs_and_holds_no_text() {
    let folder = tempfile::tempdir().unwrap();
    let (path, runtime) = (folder.path().join("trace.json"), builder().in_memory().unwrap());
    let (profiler, trace) = (runtime.profiler(), runtime.trace(&path).unwrap());
    (0..30).for_each(|_| work(&runtime));
    let profile = profiler.systems().unwrap();
    drop(runtime);
    assert!(!trace.is_full());
    trace.finish().unwrap();

    assert!(!fs::read_to_string(&path).unwrap().contains("secret"));
    let events = events(&path);
    let mut spans: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    spans.sort_by_key(|span| extent(span).0);
    let (mut stack, mut paths) = (Vec::<&Value>::new(), BTreeSet::new());
    for span in &spans {
        stack.retain(|outer| extent(outer).1 > extent(span).0);
        assert!(stack.iter().all(|outer| extent(outer).1 >= extent(span).1), "{span}");
        stack.push(span);
        paths.insert(stack.iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>());
    }
    assert!(paths.iter().all(|path| path[0] == "tick"));
    assert!(paths.contains(&vec!["tick", "Ingest", "ingest", Submit::KIND]), "{paths:?}");
    assert!(paths.contains(&vec!["tick", "Cognition", "burnout"]), "{paths:?}");

    let named = |name: &str| Vec::from_iter(spans.iter().filter(|span| span["name"] == name));
    assert_eq!(named("tick").len() as u64, profile.ticks);
    for system in &profile.systems {
        let counts = named(&system.name).into_iter().map(|it| it["args"]["count"].as_u64());
        assert_eq!(counts.map(|it| it.unwrap_or(1)).sum::<u64>(), system.runs, "{}", system.name);
    }
    assert_eq!(named(DEPOSIT).len(), 30);
    assert!(named("render").iter().all(|span| span["dur"].as_f64() >= Some(RENDER * 1e6)));
}

#[test]
fn a_trace_is_streamed_and_stops_at_its_limit() {
    let folder = tempfile::tempdir().unwrap();
    let (path, runtime) = (folder.path().join("trace.json"), builder().in_memory().unwrap());
    assert!(runtime.trace_up_to(&path, 1023).is_err());
    let trace = runtime.trace_up_to(&path, 300_000).unwrap();
    let ticks = |count| (0..count).for_each(|_| runtime.signal_attention([]).unwrap());
    ticks(200);
    // As a killed process would leave it.
    let cut: Vec<Value> =
        serde_json::from_str(&(fs::read_to_string(&path).unwrap() + "]")).unwrap();
    assert!(cut.len() > 500 && !trace.is_full());
    ticks(2000);
    assert!(trace.is_full());
    drop(trace);
    assert!((299_000..=300_000).contains(&fs::metadata(&path).unwrap().len()));
    assert_eq!(events(&path).last().unwrap()["name"], "the trace reached its size limit");
}

#[test]
fn only_a_trace_is_replaced_and_only_one_is_written_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let (path, runtime) = (folder.path().join("trace.json"), builder().in_memory().unwrap());
    let refusal = |path: &Path| runtime.trace(path).err().unwrap().to_string();
    for text in ["[", "[1, 2]", "my notes"] {
        fs::write(&path, text).unwrap();
        assert!(refusal(&path).contains("is not a Cortexel trace"));
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    assert!(refusal(folder.path()).starts_with("cannot write a trace to"));
    assert!(refusal(&folder.path().join("no/trace.json")).starts_with("cannot write a trace to"));

    fs::write(&path, "").unwrap();
    let trace = runtime.trace(&path).unwrap();
    work(&runtime);
    assert!(refusal(&path).contains("being traced already"));
    trace.finish().unwrap();
    assert!(events(&path).len() > 20);
    runtime.trace(&path).unwrap().finish().unwrap();
    assert!(events(&path).iter().all(|event| event["ph"] == "M"));
}
