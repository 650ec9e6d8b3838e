//! The record of how a mutation went, made only of what the host measured.

use std::collections::{BTreeMap, BTreeSet};

use cortexel::{
    acting::ToolContext,
    agent::{Decision, digest},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Outcome, Plan,
    plan::{changed_parms, existing_nodes},
};

/// A mutation's `_integrity`. An anchor that could not be measured is null.
#[derive(Serialize)]
pub(crate) struct Integrity {
    /// Whether it is one undo step.
    undo: Option<bool>,
    /// Whether it ran on the main thread.
    thread: bool,
    /// Whether the gate had cleared it.
    consent: bool,
    /// Whether the stage still composes.
    composition: Option<bool>,
    pub anchors_hold: bool,
    fidelity: f64,
    agent: String,
    operation: String,
    timestamp: f64,
    scene_hash_before: String,
    scene_hash_after: String,
    delta_hash: String,
}

/// The nodes that a plan may change, each with the parameters that it names there.
pub(crate) fn watched(plan: &Plan) -> Value {
    let mut nodes = BTreeMap::<&str, BTreeSet<&str>>::new();
    for op in &plan.ops {
        for (field, path) in existing_nodes(op) {
            nodes.entry(path).or_default().extend(changed_parms(op).filter(|_| field == "node"));
        }
    }
    json!(nodes)
}

fn short(value: &impl Serialize) -> String {
    digest(value)[..16].to_owned()
}

impl Integrity {
    /// That of the mutation to which the host gave `reply`.
    pub fn of(call: &ToolContext, operation: &str, reply: &Value) -> Outcome<Self> {
        let runtime = call.runtime()?;
        let consent = runtime
            .read(|it| call.id().get::<Decision>(it).is_some_and(|it| it.grant.is_some()))?;
        let (before, after) = (short(&reply["before"]), short(&reply["after"]));
        let (undo, thread) = (reply["undo"].as_bool(), reply["thread"] == true);
        let results = reply["results"].as_array().into_iter().flatten();
        let composition = results.filter_map(|it| it["composes"].as_bool()).min();
        let anchors_hold = thread && consent && undo != Some(false) && composition != Some(false);
        let has_changed = before != after || undo == Some(true);
        Ok(Self {
            undo,
            thread,
            consent,
            composition,
            anchors_hold,
            fidelity: if !anchors_hold {
                0.0
            } else if has_changed {
                1.0
            } else {
                0.5
            },
            agent: call.requester().agent.clone(),
            operation: operation.to_owned(),
            timestamp: runtime.now().unix(),
            delta_hash: if has_changed {
                short(&(&before, &after))
            } else {
                "no_change".to_owned()
            },
            scene_hash_before: before,
            scene_hash_after: after,
        })
    }
}
