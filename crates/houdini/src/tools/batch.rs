//! Several calls as one.

use cortexel::acting::{Step, ToolFailure};
use serde_json::{Value, json};

use super::Handler;
use crate::{Host, Outcome, catalogue};

pub(super) const NAME: &str = "synapse_batch";
pub(super) const HANDLERS: &[(&str, Handler)] = &[(NAME, batch)];

/// A command is `{"tool", "arguments"}`, or as on the WebSocket, `{"type", "payload"}`.
pub(super) fn steps(arguments: &Value) -> Result<Vec<Step>, String> {
    let step = |command: &Value| {
        let name = command["tool"]
            .as_str()
            .or(command["type"].as_str())
            .ok_or("each command needs a tool")?;
        let given =
            command.get("arguments").or(command.get("payload")).cloned().unwrap_or(json!({}));
        Ok(catalogue::from_the_wire(name, given))
    };
    arguments["commands"].as_array().into_iter().flatten().map(step).collect()
}

fn batch(host: &Host, arguments: &Value) -> Outcome {
    let steps = host.call.steps();
    if arguments["atomic"] == true {
        // Undoing within an open group raises, and a render or a cook would hold the main thread.
        let is_an_edit = |step: &Step| {
            let tool = host.runtime().ok()?.tool(&step.tool).ok()?;
            // Houdini's undo knows nothing of memories, or of the work of a tool that is not ours.
            Some(match catalogue::named(&tool.name) {
                Some(ours) if ours.beyond_undo || ours.only_stops => false,
                Some(ours) if !ours.memory_only => tool.reversible,
                _ => !tool.risk().mutates(),
            })
        };
        if let Some(step) = steps.iter().find(|it| is_an_edit(it) != Some(true)) {
            let why = format!(
                "{} cannot be rolled back, so a batch with it needs atomic: false",
                step.tool
            );
            return Err(crate::failure::invalid(why));
        }
        let run = |at| {
            let failed = |it: cortexel::acting::CallError| ToolFailure {
                message: format!("step {} ({}): {}", at + 1, it.tool, it.failure.message),
                ..it.failure
            };
            host.call.run_step(at).map_err(failed)
        };
        let (results, integrity) =
            host.atomically(|| (0..steps.len()).map(run).collect::<Outcome<Vec<_>>>())?;
        return Ok(json!({"results": results, "failed": 0, "_integrity": integrity}));
    }
    let (mut results, mut failed) = (Vec::new(), 0);
    for at in 0..steps.len() {
        if failed > 0 && arguments["stop_on_error"] == true {
            break;
        }
        results.push(
            host.call.run_step(at).inspect_err(|_| failed += 1).unwrap_or_else(|it| it.to_json()),
        );
    }
    Ok(json!({"not_run": steps.len() - results.len(), "results": results, "failed": failed}))
}
