//! Houdini, as one tool call sees it.

use std::sync::Arc;

use cortexel::{
    Runtime,
    acting::{Gate, ToolContext, ToolFailure},
};
use serde_json::{Map, Value, json};

use crate::{
    Bridge, Outcome, Plan, catalogue,
    failure::reported,
    integrity::{Integrity, watched},
    validate::look_ups,
};

/// Starts the label of every undo step of ours, by which ours are told from the artist's.
pub(crate) const UNDO_MARK: &str = "Cortexel: ";

/// Houdini, as one tool call sees it. Each method waits for the main thread.
#[derive(Clone)]
pub struct Host {
    /// What the tools of this session share.
    pub bridge: Arc<Bridge>,
    /// The call.
    pub call: ToolContext,
    /// The tool's name.
    pub(crate) tool: Arc<str>,
}

impl Host {
    /// The runtime; see [`ToolContext::runtime`].
    pub fn runtime(&self) -> Outcome<Runtime> {
        Ok(self.call.runtime()?)
    }

    /// Runs one primitive outside any undo step: a read, or an act that cannot be undone.
    pub fn ask(&self, op: Value) -> Outcome {
        Ok(self.ask_all([op])?.pop().unwrap_or_default())
    }

    /// Like [`ask`](Self::ask) for several, in one visit to the main thread.
    pub fn ask_all(&self, plan: impl Into<Plan>) -> Outcome<Vec<Value>> {
        let mut reply =
            self.bridge.pump.ask(&self.call, &json!({"ops": plan.into().ops}), false)?;
        match reply["results"].take() {
            Value::Array(results) if reply["error"].is_null() => Ok(results),
            _ => Err(reported(&reply["error"])),
        }
    }

    /// Says whether a plan would run, and changes nothing.
    pub fn validate(&self, plan: &Plan) -> Outcome<()> {
        let look_ups = look_ups(plan)?;
        if look_ups.is_empty() { Ok(()) } else { self.ask_all(look_ups).map(drop) }
    }

    /// Validates a plan, and runs it as one undo step that is rolled back if any of it fails.
    ///
    /// The result has the fields of the last primitive that has no `id` and gives any; under `nodes`,
    /// the path of each node that has one; `notes` on what else changed; and `_integrity`.
    pub fn mutate(&self, plan: impl Into<Plan>) -> Outcome {
        let plan = plan.into();
        self.validate(&plan)?;
        // Within an atomic batch, the undo step and the rollback are the batch's.
        let label = (!self.bridge.pump.is_held_for(&self.call)).then(|| self.label());
        let may_write = catalogue::named(&self.tool).is_some_and(|it| it.gate >= Gate::Approve);
        let job = json!({
            "ops": plan.ops, "mutates": true, "label": label, "watch": watched(&plan),
            "may_write": may_write,
        });
        let reply = self.bridge.pump.ask(&self.call, &job, false)?;
        let integrity = self.judged(&reply)?;

        let (mut result, mut nodes) = (Map::new(), Map::new());
        for (op, given) in plan.ops.iter().zip(reply["results"].as_array().into_iter().flatten()) {
            match (op["id"].as_str(), given.as_object().filter(|it| !it.is_empty())) {
                (Some(id), _) => drop(nodes.insert(id.to_owned(), given["path"].clone())),
                (None, Some(fields)) => result.clone_from(fields),
                (None, None) => {}
            }
        }
        result.extend((!nodes.is_empty()).then(|| ("nodes".to_owned(), nodes.into())));
        result.extend(reply.get("notes").map(|it| ("notes".to_owned(), it.clone())));
        result.insert("_integrity".to_owned(), json!(integrity));
        Ok(result.into())
    }

    /// Runs `steps` while the main thread serves no one else, so that all their mutations are one
    /// undo step. If they give an error, that step is rolled back. Gives their value and its integrity.
    pub(crate) fn atomically<T>(&self, steps: impl FnOnce() -> Outcome<T>) -> Outcome<(T, Value)> {
        struct Release<'a>(&'a crate::Pump, &'a ToolContext);

        impl Drop for Release<'_> {
            fn drop(&mut self) {
                if self.0.is_held_for(self.1) {
                    self.0.release();
                }
            }
        }

        let pump = &self.bridge.pump;
        // The host watches whatever its steps name.
        let job = json!({"holds": true, "mutates": true, "label": self.label()});
        let (number, release) = (pump.post(&self.call, &job, true), Release(pump, &self.call));
        // Jobs are served in order, so once this one is answered the hold has begun.
        let value = self.ask_all([]).and_then(|_| steps());
        // Without this word, as after a cancel, the host rolls back.
        let value = value
            .and_then(|value| pump.ask(&self.call, &json!({"keep": true}), false).map(|_| value));
        drop(release);
        let reply = pump.reply(&self.call, number)?;
        match value {
            Ok(value) => Ok((value, json!(self.judged(&reply)?))),
            Err(failure) => Err(after_rollback(failure, &reply)),
        }
    }

    fn label(&self) -> String {
        let id = self.call.id().to_string();
        format!("{UNDO_MARK}{} ({})", self.tool.replace('_', " "), &id[..8])
    }

    fn judged(&self, reply: &Value) -> Outcome<Integrity> {
        if !reply["error"].is_null() {
            return Err(after_rollback(reported(&reply["error"]), reply));
        }
        let integrity = Integrity::of(&self.call, &self.tool, reply)?;
        if !integrity.anchors_hold {
            let message = format!("the edit was made, but not safely: {}", json!(integrity));
            return Err(ToolFailure::new("IntegrityViolation", message));
        }
        Ok(integrity)
    }
}

/// Adds to a failure whether the scene is as it was, which is measured and not assumed.
fn after_rollback(mut failure: ToolFailure, reply: &Value) -> ToolFailure {
    match reply["rolled_back"].as_bool() {
        None => {}
        Some(true) if reply["before"] == reply["after"] => {
            failure.message += ". The scene is as it was."
        }
        Some(_) => {
            failure.error_type = "IntegrityViolation".to_owned();
            failure.message +=
                ". The rollback was incomplete, so look at the scene before going on.";
        }
    }
    failure
}
