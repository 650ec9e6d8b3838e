//! Health follows recent calls, and its recommendations persist and escalate.

use cortexel::{
    ManualClock, Runtime,
    acting::{Gate, Origin, Requester, Tool, ToolFailure, Verdict},
    audit::Urgency,
};
use serde_json::json;

fn with_tools(runtime: Runtime) -> Runtime {
    for (name, gate) in [("try", Gate::Inform), ("ask", Gate::Approve)] {
        let tool = Tool::new(name, "A tool.", gate, |_, given| match given["error"].as_str() {
            Some("") | None => Ok(json!({})),
            Some(class) => Err(ToolFailure::new(class, "it went wrong")),
        });
        runtime.register_tool(tool).unwrap();
    }
    runtime
}

fn calls(runtime: &Runtime, agent: &str, error: &str, times: usize) {
    let requester = Requester::new(Origin::Host, agent, "shot 40", ".");
    for _ in 0..times {
        let result = runtime.call_tool("try", json!({ "error": error }), &requester);
        assert_eq!(result.is_ok(), error.is_empty());
    }
}

fn standing(runtime: &Runtime) -> Vec<(String, Urgency)> {
    let all = runtime.health().unwrap().recommendations;
    all.into_iter().map(|it| (it.target, it.severity)).collect()
}

#[test]
fn it_takes_ten_operations_and_under_85_percent() {
    let runtime = with_tools(Runtime::in_memory().unwrap());
    calls(&runtime, "lighter", "Oops", 3);
    calls(&runtime, "lighter", "", 6);
    assert_eq!(standing(&runtime), []);
    calls(&runtime, "lighter", "", 1);
    assert_eq!(standing(&runtime).len(), 2);
    calls(&runtime, "other", "", 10);
    assert_eq!(standing(&runtime), [("lighter".to_owned(), Urgency::Warn)]);
    calls(&runtime, "lighter", "", 10);
    assert_eq!(standing(&runtime), []);
}

#[test]
fn the_persons_refusals_are_not_failures_and_a_broken_anchor_is() {
    let runtime = with_tools(Runtime::in_memory().unwrap());
    let ask = || runtime.submit_call("ask", json!({}), &Requester::host(".")).unwrap();
    runtime.answer(ask().id(), Verdict::Reject, None).unwrap();
    assert!(ask().cancel());
    assert_eq!(runtime.health().unwrap().overall.operations, 0);
    calls(&runtime, "lighter", "IntegrityViolation", 1);
    assert_eq!(standing(&runtime), [("anchors".to_owned(), Urgency::Critical)]);
}

#[test]
fn a_repeat_is_recorded_once_a_minute_escalates_persists_and_recovers() {
    let (clock, folder) = (ManualClock::new(1.78e9).unwrap(), tempfile::tempdir().unwrap());
    let open = || with_tools(Runtime::builder().clock(clock.clone()).open(folder.path()).unwrap());
    let escalated = |runtime: &Runtime| {
        standing(runtime).into_iter().find(|it| it.0 == "agent_health:lighter").map(|it| it.1)
    };
    let runtime = open();
    calls(&runtime, "lighter", "Oops", 15);
    assert_eq!(runtime.health().unwrap().history.len(), 2);
    for times in 2..=10 {
        clock.advance(60.0).unwrap();
        calls(&runtime, "lighter", "Oops", 2);
        let due = [None, Some(Urgency::Warn), Some(Urgency::Critical)][times / 5];
        assert_eq!(escalated(&runtime), due);
    }
    runtime.close().unwrap();
    let runtime = open();
    assert_eq!(escalated(&runtime), Some(Urgency::Critical));
    calls(&runtime, "lighter", "", 43);
    assert_eq!((standing(&runtime), runtime.health().unwrap().history.len()), (vec![], 20));
}
