//! What the gate, dispatch and provenance add to a tool call in memory, for 1 to 1,000 agents.
//!
//! It is the CPU time of the whole process, so the hand-over to the tool's thread counts too.

use std::{env, time::Instant};

use anyhow::{Result, ensure};
use cortexel::{
    Runtime,
    acting::{Gate, Origin, Requester, Tool},
};
use cpu_time::ProcessTime;
use serde_json::json;

const TARGET_MICROSECONDS: f64 = 50.0;
const ROUNDS: usize = 5;

/// CPU and elapsed microseconds for each call, with `at_once` agents calling at a time.
fn cost(gate: Gate, agents: usize, at_once: usize, calls: usize) -> Result<(f64, f64)> {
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

    let (cpu, start) = (ProcessTime::now(), Instant::now());
    for first in (0..calls).step_by(at_once) {
        let submit = |number: usize| {
            let arguments = json!({"node": "/obj/geo1/box1", "parm": "sizex", "value": number});
            runtime.submit_call("set_parm", arguments, &requesters[number % agents])
        };
        for call in (first..first + at_once).map(submit).collect::<Result<Vec<_>, _>>()? {
            ensure!(call.result().is_ok(), "a call failed");
        }
    }
    let each = |time: std::time::Duration| time.as_secs_f64() * 1e6 / calls as f64;
    Ok((each(cpu.elapsed()), each(start.elapsed())))
}

fn main() -> Result<()> {
    let calls = env::args().skip(1).find_map(|it| it.parse().ok()).unwrap_or(20_000);
    println!("{calls} calls, median of {ROUNDS}; target: under {TARGET_MICROSECONDS} µs of CPU");
    println!("{:8} {:>6} {:>8} {:>8} {:>11}", "level", "agents", "at once", "CPU µs", "elapsed µs");
    for gate in [Gate::Inform, Gate::Approve] {
        for (agents, at_once) in [(1, 1), (10, 1), (100, 1), (1000, 1), (1000, 1000)] {
            let rounds = (0..ROUNDS).map(|_| cost(gate, agents, at_once, calls));
            let mut rounds = rounds.collect::<Result<Vec<_>>>()?;
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (cpu, elapsed) = rounds[ROUNDS / 2];
            let verdict = if cpu < TARGET_MICROSECONDS { "" } else { "  missed" };
            let level = gate.to_string();
            println!("{level:8} {agents:6} {at_once:8} {cpu:8.1} {elapsed:11.1}{verdict}");
        }
    }
    Ok(())
}
