//! Changing a node that is there, and the timeline.

use serde_json::{Value, json};

use super::{clipped, text};
use crate::{Host, Outcome, Plan, failure::invalid};

pub(super) fn set_parm(host: &Host, arguments: &Value) -> Outcome {
    let op = json!({
        "op": "set", "node": arguments["node"], "report": arguments["parm"],
        "parms": {text(&arguments["parm"]): arguments["value"]},
        "replace_animation": arguments["replace_animation"],
    });
    host.mutate([op]).map(clipped)
}

pub(super) fn node(host: &Host, arguments: &Value) -> Outcome {
    if arguments.as_object().is_none_or(|it| it.len() < 2) {
        return Err(invalid("give a name, display, render, bypass or disconnect_input"));
    }
    let (node, mut plan) = (&arguments["node"], Plan::default());
    // As with a click, a SOP's render flag goes along with its display flag.
    let display = if arguments["render"].is_null() { "shown" } else { "display" };
    plan.push(json!({
        "op": "flag", "node": node, display: arguments["display"],
        "render": arguments["render"], "bypass": arguments["bypass"],
    }));
    if let Some(input) = arguments.get("disconnect_input") {
        plan.push(json!({"op": "connect", "target": node, "input": input}));
    }
    plan.push(json!({"op": "rename", "node": node, "name": arguments["name"]}));
    host.mutate(plan)
}

pub(super) fn timeline(host: &Host, arguments: &Value) -> Outcome {
    let (frame, range) = (&arguments["frame"], &arguments["frame_range"]);
    if frame.is_null() && range.is_null() {
        return Err(invalid("give a frame, a frame_range or both"));
    }
    if range[0].as_f64() > range[1].as_f64() {
        return Err(invalid("frame_range is [first, last]"));
    }
    host.ask(json!({"op": "timeline", "frame": frame, "range": range}))
}
