//! Starting, waiting for and stopping cooks. The main thread never waits for one.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use super::{
    joined, list,
    network::{Network, Node, Stats},
    text,
};
use crate::{Host, Outcome, failure::invalid, template};

const POLL: Duration = Duration::from_millis(50);
/// A graph that was not seen to cook for this long had nothing to do.
const START_GRACE: Duration = Duration::from_millis(500);
const SHOWN_FAILURES: usize = 3;

fn paths<'a>(nodes: &[&'a Node]) -> Vec<&'a str> {
    nodes.iter().map(|it| it.path.as_str()).collect()
}

fn act(action: &str, nodes: &[&Node]) -> Value {
    json!({"op": "top_act", "action": action, "nodes": paths(nodes)})
}

pub(super) fn is_cooking(host: &Host, nodes: &[&Node]) -> Outcome<bool> {
    Ok(host.ask(act("look", nodes))? == true)
}

/// Refuses to disturb a cook that is under way, which may be the artist's.
pub(super) fn require_idle(host: &Host, nodes: &[&Node]) -> Outcome<()> {
    let advice = "that network is cooking; wait, or stop it with tops_cancel_cook";
    if is_cooking(host, nodes)? { Err(ToolFailure::new("Busy", advice)) } else { Ok(()) }
}

fn wait(host: &Host, targets: &[&Node], mut was_cooking: bool) -> Outcome<()> {
    let began = Instant::now();
    loop {
        match is_cooking(host, targets) {
            Ok(true) => was_cooking = true,
            Ok(false) if was_cooking || began.elapsed() > START_GRACE => return Ok(()),
            Ok(false) => {}
            Err(failure) => {
                if host.call.is_cancelled() {
                    host.bridge.pump.leave(&host.call, &json!({"ops": [act("cancel", targets)]}));
                }
                return Err(failure);
            }
        }
        sleep(POLL);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub waits: bool,
    pub only_generates: bool,
}

impl Manner {
    const WHOLE: Self = Self { waits: true, only_generates: false };

    pub fn of(arguments: &Value) -> Self {
        let (waits, only_generates) = (&arguments["blocking"], &arguments["generate_only"]);
        Self { waits: *waits != false, only_generates: *only_generates == true }
    }
}

/// Cooks `targets`, and says how they and all that feeds them then stand.
pub(super) fn cook(host: &Host, network: &Network, targets: &[&Node], manner: Manner) -> Outcome {
    require_idle(host, targets)?;
    let began = Instant::now();
    let was_cooking =
        host.ask(act(if manner.only_generates { "generate" } else { "cook" }, targets))? == true;
    if !manner.waits {
        return Ok(json!({"cooked_nodes": paths(targets), "status": "started"}));
    }
    wait(host, targets, was_cooking)?;
    let seconds = began.elapsed().as_secs_f64();

    let (own, feeding) = (Stats::of(host, targets.iter().copied())?, {
        let mut feeding = network.upstream(targets, usize::MAX);
        feeding.reverse();
        feeding
    });
    let after = Network::at(host, &json!(network.path))?;
    let is_fed = |it: &&Node| feeding.iter().any(|fed| fed.path == it.path);
    let broken = after.nodes.iter().filter(|it| !it.errors.is_empty()).filter(is_fed);
    let errors = Vec::from_iter(broken.map(|it| json!({"node": it.path, "errors": it.errors})));
    let above = Stats::of(host, feeding[..feeding.len() - targets.len()].iter().copied())?;
    let status = match own.status() {
        _ if !errors.is_empty() || above.count("failed") > 0 => "failed",
        "uncooked" if manner.only_generates => "generated",
        status => status,
    };
    let causes = if above.count("failed") > 0 { &above } else { &own };
    let outcome = json!({
        "cooked_nodes": paths(targets), "status": status, "seconds": seconds, "node_errors": errors,
        "failed_upstream": above.count("failed"), "failures": causes.failures(host, SHOWN_FAILURES)?,
    });
    Ok(joined(outcome, json!(own)))
}

pub(super) fn cook_path(host: &Host, path: &Value, manner: Manner) -> Outcome {
    let network = Network::around(host, path)?;
    Ok(joined(json!({"node": path}), cook(host, &network, &network.targets()?, manner)?))
}

pub(super) fn cook_node(host: &Host, arguments: &Value) -> Outcome {
    if arguments["top_down"] == false {
        return Err(invalid("PDG always cooks what feeds a node first, so top_down cannot be off"));
    }
    cook_path(host, &arguments["node"], Manner::of(arguments))
}

pub(super) fn generate_items(host: &Host, arguments: &Value) -> Outcome {
    cook_path(host, &arguments["node"], Manner { only_generates: true, ..Manner::WHOLE })
}

pub(super) fn batch_cook(host: &Host, arguments: &Value) -> Outcome {
    let (paths, manner) = (list(&arguments["node_paths"]), Manner::of(arguments));
    let networks: Vec<_> =
        paths.iter().map(|it| Network::around(host, it)).collect::<Outcome<_>>()?;
    let targets: Vec<_> = networks.iter().map(Network::targets).collect::<Outcome<_>>()?;
    if !manner.waits {
        let first =
            networks.first().filter(|first| networks.iter().all(|it| it.path == first.path));
        return match first.filter(|_| arguments["stop_on_error"] != true) {
            Some(network) => cook(host, network, &targets.concat(), manner),
            None => Err(invalid("only a blocking batch can span networks or stop on an error")),
        };
    }
    let mut results = Vec::new();
    for (network, targets) in networks.iter().zip(&targets) {
        let result = cook(host, network, targets, manner)?;
        // A cancel stops the whole batch.
        let stops = result["status"] == "cancelled"
            || (result["status"] == "failed" && arguments["stop_on_error"] != false);
        results.push(result);
        if stops {
            break;
        }
    }
    let worst = results.iter().map(|it| text(&it["status"])).find(|it| *it != "cooked");
    let skipped = &paths[results.len()..];
    Ok(json!({"status": worst.unwrap_or("cooked"), "results": results, "skipped": skipped}))
}

pub(super) fn cook_and_validate(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    let targets = network.targets()?;
    let retries = arguments["max_retries"].as_u64().unwrap_or_default();
    if arguments["validate_states"] == false && retries > 0 {
        return Err(invalid("retries go by the items' states, so they need validate_states"));
    }
    let mut attempts = 1;
    let mut result = cook(host, &network, &targets, Manner::WHOLE)?;
    while result["status"] == "failed" && attempts <= retries {
        host.ask(act("dirty_failed", &network.upstream(&targets, usize::MAX)))?;
        result = cook(host, &network, &targets, Manner::WHOLE)?;
        attempts += 1;
    }
    let valid = (arguments["validate_states"] != false).then(|| result["status"] == "cooked");
    Ok(joined(result, json!({"node": arguments["node"], "attempts": attempts, "valid": valid})))
}

pub(super) fn cancel_cook(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    // The gate has seen only the node, and the whole network stops.
    let within = &host.call.requester().within;
    if !within.is_empty()
        && !within.iter().any(|root| super::monitor::is_under(&network.path, root))
    {
        return Err(ToolFailure::new("OutOfScope", "that network is outside this caller's scope"));
    }
    let was_cooking = host.ask(act("cancel", &Vec::from_iter(network.tasks())))? == true;
    let status = if was_cooking { "cancelling" } else { "idle" };
    Ok(json!({"node": arguments["node"], "network": network.path, "status": status}))
}

pub(super) fn dirty_node(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    let depth = if arguments["dirty_upstream"] == true { usize::MAX } else { 0 };
    let nodes = network.upstream(&network.named()?, depth);
    require_idle(host, &nodes)?;
    host.ask(act("dirty", &nodes))?;
    Ok(json!({"node": arguments["node"], "dirtied": paths(&nodes)}))
}

pub(super) fn configure_scheduler(host: &Host, arguments: &Value) -> Outcome {
    if !matches!(text(&arguments["scheduler_type"]), "local" | "localscheduler") {
        return Err(invalid(
            "only the local scheduler is set up here; a farm's needs its site's settings",
        ));
    }
    let network = Network::at(host, &arguments["topnet_path"])?;
    let values =
        json!({"limits": !arguments["max_concurrent"].is_null(), "topnet_path": network.path});
    let mut plan = template::named("tops_scheduler", &joined(arguments.clone(), values))?;
    let kind = plan.ops[0]["type"].clone();
    match network.nodes.iter().find(|it| kind == it.family()) {
        Some(known) => {
            let parms = plan.ops[0]["parms"].take();
            plan.ops[0] = json!({"op": "set", "node": known.path, "parms": parms});
            let own =
                plan.ops[1]["parms"].as_object_mut().into_iter().flat_map(|it| it.values_mut());
            own.for_each(|it| it["path_of"] = json!(known.path));
            Ok(joined(host.mutate(plan)?, json!({"scheduler": known.path})))
        }
        None => {
            let made = host.mutate(plan)?;
            Ok(joined(json!({"scheduler": made["nodes"]["scheduler"]}), made))
        }
    }
}
