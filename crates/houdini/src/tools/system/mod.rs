//! The tools about the plugin itself.

mod report;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::OnceLock,
    time::Duration,
};

use cortexel::{agent::Turn, profile::Profiler};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Handler, scene::text};
use crate::{Host, Outcome};

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("synapse_ping", ping),
    ("synapse_health", |host, _| Ok(health(host))),
    ("synapse_write_report", report::write),
    ("synapse_metrics", metrics),
    ("synapse_router_stats", |host, _| routing(host)),
    ("synapse_live_metrics", live_metrics),
];

const PROTOCOL_VERSION: &str = "4.0.0";
/// The main thread counts as stalled once a job has waited for it, or held it, this long.
const STALLED_SECONDS: f64 = 5.0;
/// How long a tool that can do without the scene waits to hear of it.
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_SNAPSHOTS: usize = 60;

#[derive(Default)]
struct Telemetry {
    profiler: OnceLock<Profiler>,
    snapshots: Mutex<VecDeque<Value>>,
}

/// What the `scene` primitive gives, or null if the main thread is busy.
pub(super) fn scene_if_free(host: &Host) -> Value {
    let job = json!({"ops": [{"op": "scene"}]});
    let reply = host.bridge.pump.ask_within(&host.call, &job, PATIENCE);
    reply.map(|it| it["results"][0].clone()).unwrap_or_default()
}

fn ping(host: &Host, _: &Value) -> Outcome {
    let now = host.runtime()?.now().unix();
    Ok(json!({"pong": true, "protocol_version": PROTOCOL_VERSION, "timestamp": now}))
}

fn health(host: &Host) -> Value {
    let load = host.bridge.pump.load();
    let is_stalled = load.longest_wait_seconds.max(load.busy_seconds) >= STALLED_SECONDS;
    json!({
        "healthy": !load.is_closed && !is_stalled,
        "houdini_available": !load.is_closed,
        "protocol_version": PROTOCOL_VERSION,
        "main_thread": load,
    })
}

fn metrics(host: &Host, _: &Value) -> Outcome {
    let (runtime, telemetry) = (host.runtime()?, host.bridge.part::<Telemetry>());
    let mut text = telemetry.profiler.get_or_init(|| runtime.profiler()).metrics()?;
    let (status, load) = (runtime.status()?, host.bridge.pump.load());
    for (name, kind, help, value) in [
        ("tool_calls_total", "counter", "Tool calls.", status.tool_calls as f64),
        ("tool_errors_total", "counter", "Calls that did not succeed.", status.tool_errors as f64),
        ("jobs_total", "counter", "Jobs for the main thread.", load.jobs as f64),
        ("jobs_waiting", "gauge", "Jobs that wait for it.", load.waiting as f64),
        ("job_wait_seconds", "gauge", "The longest present wait.", load.longest_wait_seconds),
    ] {
        let name = format!("cortexel_houdini_{name}");
        text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n");
    }
    Ok(json!({"format": "prometheus", "text": text}))
}

fn routing(host: &Host) -> Outcome {
    let [mut experts, mut delegates] = [BTreeMap::<String, u64>::new(), BTreeMap::new()];
    host.runtime()?.read(|world| {
        let Some(mut turns) = world.try_query::<&Turn>() else { return };
        for turn in turns.iter(world) {
            *experts.entry(text(&json!(turn.expert)).to_owned()).or_default() += 1;
            *delegates.entry(turn.delegate.clone()).or_default() += 1;
        }
    })?;
    let total: u64 = experts.values().sum();
    Ok(json!({"total_requests": total, "by_expert": experts, "by_delegate": delegates}))
}

fn live_metrics(host: &Host, arguments: &Value) -> Outcome {
    let (health, scene, runtime) = (health(host), scene_if_free(host), host.runtime()?);
    let status = runtime.status()?;
    let snapshot = json!({
        "timestamp": runtime.now().unix(),
        "scene": {"hip_file": scene["hip_file"], "current_frame": scene["frame"], "fps": scene["fps"]},
        "session": {"total_commands": status.tool_calls, "failed_commands": status.tool_errors},
        "routing": routing(host)?,
        "resilience": {
            "health_status": if health["healthy"] == true { "healthy" } else { "stalled" },
            "main_thread": health["main_thread"],
        },
        "memories": status.memories,
    });
    let telemetry = host.bridge.part::<Telemetry>();
    let mut snapshots = telemetry.snapshots.lock();
    snapshots.push_front(snapshot.clone());
    snapshots.truncate(MOST_SNAPSHOTS);
    Ok(match arguments["history_count"].as_u64() {
        None | Some(0) => snapshot,
        Some(count) => json!({"snapshots": Vec::from_iter(snapshots.iter().take(count as usize))}),
    })
}
