//! Wires loose LOPs into a chain.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Tip,
    network::{nodes_in, role, upstream},
    refuse_given, texts, with,
};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

/// Each needs what those before it make. A type with no known role goes with the layout.
const ORDER: [&str; 12] = [
    "merges",
    "geometry",
    "layout",
    "materials",
    "bindings",
    "cameras",
    "lights",
    "light_edits",
    "settings",
    "products",
    "outputs",
    "rops",
];

fn is_loose(node: &Value) -> bool {
    texts(&node["inputs"]).is_empty() && texts(&node["outputs"]).is_empty()
}

fn path(node: &Value) -> String {
    node["path"].as_str().unwrap_or_default().to_owned()
}

pub(super) fn assemble(host: &Host, arguments: &Value) -> Outcome {
    let named = texts(&arguments["nodes"]);
    let mode = match (arguments["mode"].as_str(), arguments["after"].is_null(), named.is_empty()) {
        (Some(mode), ..) => mode,
        (None, false, _) => "after",
        (None, true, false) => "nodes",
        (None, true, true) => "all",
    };
    let unused: &[&str] = match mode {
        "all" => &["nodes", "after"],
        "nodes" => &["after"],
        _ if arguments["after"].is_null() => return Err(invalid("give after: the LOP to follow")),
        _ => &[],
    };
    refuse_given(arguments, unused, &format!("in mode {mode}"))?;
    let beside = arguments["after"].as_str().or(named.first().copied());
    let beside = beside.and_then(|it| it.rsplit_once('/')).map(|it| it.0);
    let network = arguments["parent"].as_str().or(beside).unwrap_or("/stage").trim_end_matches('/');
    let nodes = nodes_in(host, network)?;
    let find = |name: &str| {
        let found = nodes.get(name).or_else(|| nodes.get(&format!("{network}/{name}")));
        found.ok_or_else(|| missing("node", name, network, nodes.keys().map(String::as_str)))
    };

    let anchor = arguments["after"].as_str().map(find).transpose()?.map(path);
    let mut tip = Tip::find(host, &json!(anchor.as_deref().unwrap_or(network)))?;
    let mut chosen = if mode == "all" {
        // A network of another kind, such as a matnet, has no wires to give.
        let is_lop = |it: &Value| {
            it["type"].as_str().is_some_and(|it| it == "subnet" || !it.ends_with("net"))
        };
        Vec::from_iter(nodes.values().filter(|it| is_loose(it) && is_lop(it)))
    } else {
        named.iter().map(|it| find(it)).collect::<Outcome<_>>()?
    };
    let mut seen = BTreeSet::from_iter(anchor);
    if let Some(node) = chosen.iter().find(|it| !is_loose(it) || !seen.insert(path(it))) {
        return Err(invalid(format!("{} is wired already, or is named twice", path(node))));
    }
    if mode == "nodes"
        || tip.node.as_ref().is_some_and(|it| chosen.iter().any(|node| path(node) == *it))
    {
        (tip.node, tip.broken) = (None, json!([]));
    }
    if arguments["sort"] == true {
        let rank = |node: &Value| role(&node["type"]).unwrap_or("layout");
        chosen.sort_by_key(|node| ORDER.iter().position(|it| *it == rank(node)));
    }
    if chosen.is_empty() {
        return Err(invalid(format!("there are no loose LOPs to wire; name some in {network}")));
    }

    // A ROP has no output, so each hangs from the end of the row.
    let (rops, lops): (Vec<&Value>, Vec<&Value>) =
        chosen.iter().partition(|it| role(&it["type"]) == Some("rops"));
    let row = Vec::from_iter(lops.iter().map(|it| path(it)));
    let last =
        row.last().or(tip.node.as_ref()).ok_or_else(|| invalid("a ROP needs a LOP to follow"))?;
    let mut plan = Plan::default();
    if !row.is_empty() {
        tip.wire(&mut plan, &row);
    }
    for rop in &rops {
        plan.connect(last, &path(rop), 0);
    }
    plan.ops.extend(turning_on(&texts(&arguments["aov_passes"]), &lops, &tip, &nodes)?.ops);
    plan.push(tip.proof(Some(last), json!([])));
    let chain = Vec::from_iter(row.iter().cloned().chain(rops.iter().map(|it| path(it))));
    finish(host, plan, arguments, json!({"after": tip.node, "chain": chain}))
}

/// Turns on passes in the last Karma settings of the row, or else the nearest above it.
fn turning_on(
    passes: &[&str],
    row: &[&Value],
    tip: &Tip,
    nodes: &BTreeMap<String, Value>,
) -> Outcome<Plan> {
    if passes.is_empty() {
        return Ok(Plan::default());
    }
    let above = upstream(nodes, tip.node.as_deref().unwrap_or_default(), u64::MAX);
    let settings = row.iter().rev().chain(&above).find(|it| role(&it["type"]) == Some("settings"));
    let settings =
        settings.ok_or_else(|| invalid("aov_passes need Karma settings in the chain"))?;
    let mut values = json!({"node": settings["path"]});
    for &pass in passes {
        values[pass] = json!(true);
    }
    template::named("usd_aovs", &values)
}

/// Runs a plan, or in a dry run only validates it. Either way, the result has `summary`.
pub(super) fn finish(host: &Host, plan: Plan, arguments: &Value, summary: Value) -> Outcome {
    let done = if arguments["dry_run"] == true {
        host.validate(&plan).map(|()| json!({"dry_run": true}))
    } else {
        host.mutate(plan)
    };
    Ok(with(done?, summary))
}
