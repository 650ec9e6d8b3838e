//! What the gate, dispatch and provenance add to a tool call in memory, for 1 to 1,000 agents.
//!
//! It is the CPU time of the whole process, so the hand-over to the tool's thread counts too.

use anyhow::{Result, ensure};
use cortexel::{
    Runtime,
    acting::{Gate, Origin, Requester, Tool},
};
use cpu_time::ProcessTime;
use serde_json::json;

use crate::measure::{judge, median};

const TARGET_MICROSECONDS: f64 = 50.0;

/// Microseconds of CPU for each call, with `at_once` agents calling at a time.
fn cost(gate: Gate, agents: usize, at_once: usize, calls: usize) -> Result<f64> {
    let runtime = Runtime::in_memory()?;
    let schema = json!({"type": "object", "required": ["node", "value"], "properties":
        {"node": {"type": "string"}, "parm": {"type": "string"}, "value": {"type": "number"}}});
    let tool = Tool::new("set_parm", "Set a parameter.", gate, |_, _| Ok(json!({"ok": true})));
    runtime.register_tool(tool.with_schema(schema))?;
    let named = |it| Requester::new(Origin::Host, format!("agent {it}"), format!("shot {it}"), "/");
    let requesters = Vec::from_iter((0..agents).map(named));
    if gate == Gate::Approve {
        requesters.iter().try_for_each(|it| runtime.allow(&it.session, "set_parm"))?;
    }

    let cpu = ProcessTime::now();
    for first in (0..calls).step_by(at_once) {
        let submit = |number: usize| {
            let arguments = json!({"node": "/obj/geo1/box1", "parm": "sizex", "value": number});
            runtime.submit_call("set_parm", arguments, &requesters[number % agents])
        };
        for call in (first..first + at_once).map(submit).collect::<Result<Vec<_>, _>>()? {
            ensure!(call.result().is_ok(), "a call failed");
        }
    }
    Ok(cpu.elapsed().as_secs_f64() * 1e6 / calls as f64)
}

pub fn run(calls: usize, repeats: usize) -> Result<()> {
    let target = format!("under {TARGET_MICROSECONDS} µs");
    for gate in [Gate::Inform, Gate::Approve] {
        for (agents, at_once, who) in [
            (1, 1, "1 agent"),
            (10, 1, "10 agents"),
            (100, 1, "100 agents"),
            (1000, 1, "1,000 agents"),
            (1000, 1000, "1,000 agents at once"),
        ] {
            let cpu = median(repeats, || cost(gate, agents, at_once, calls))?;
            let case = format!("CPU time of a call at `{gate}`, {who}");
            judge(&case, &format!("{cpu:.0} µs"), &target, cpu < TARGET_MICROSECONDS);
        }
    }
    Ok(())
}
