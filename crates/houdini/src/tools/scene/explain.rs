//! A network's flow, in words.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    clipped, flattened,
    inspect::{expressions, parms, typed, values},
    items, picked, text, was_cut,
};
use crate::{ASSETS, Host, Outcome, failure::invalid};

const MOST_NODES: usize = 150;
const MOST_SUGGESTIONS: usize = 20;

pub(super) fn network(host: &Host, arguments: &Value) -> Outcome {
    let root = host.ask(json!({
        "op": "describe", "node": arguments["root_path"], "depth": arguments["depth"],
        "limit": MOST_NODES, "parms": "changed",
    }))?;
    let path = text(&root["path"]);
    if root["holds"].is_null() {
        return Err(invalid(format!("{path} is not a network; use synapse_inspect_node")));
    }
    let all = flattened(&root);
    let nodes = in_order_of_flow(&all[1..]);
    let patterns = patterns(&nodes);
    let failing = nodes.iter().filter(|it| !items(&it["errors"]).is_empty()).count();
    let mut overview = format!("{path} holds {} nodes, {failing} with errors.", nodes.len());
    patterns.iter().for_each(|it| overview += &format!(" {}", text(&it["description"])));
    let told = if arguments["detail_level"] == "summary" { &[][..] } else { &nodes[..] };
    let flow = Vec::from_iter(told.iter().map(|it| step(it, arguments)));
    let suggestions = nodes.iter().flat_map(|node| {
        let plain = parms(node).filter(|it| it.1["is_code"].is_null() && it.1["keys"].is_null());
        plain.map(move |(name, it)| json!({"node": node["path"], "parm": name, "value": typed(it)}))
    });
    let mut result = json!({
        "status": "ok",
        "overview": overview,
        "node_count": nodes.len(),
        "complexity": match nodes.len() { 0..=5 => "simple", 6..=15 => "moderate", _ => "complex" },
        "patterns_detected": patterns,
        "suggested_hda_interface": Vec::from_iter(suggestions.take(MOST_SUGGESTIONS)),
        "truncated": all.iter().any(|it| was_cut(it)),
    });
    let lines = Vec::from_iter(flow.iter().map(sentence));
    match text(&arguments["format"]) {
        "prose" => result["prose"] = [overview].into_iter().chain(lines).collect(),
        "help_card" => {
            let head = [format!("= {} =", text(&root["name"])), format!("\"\"\"{overview}\"\"\"")];
            let steps = lines.iter().map(|it| format!("# {it}"));
            result["help_card"] = head.into_iter().chain(steps).collect();
        }
        _ => result["data_flow"] = flow.into(),
    }
    Ok(clipped(result))
}

/// Each node after those that feed it.
fn in_order_of_flow<'a>(nodes: &[&'a Value]) -> Vec<&'a Value> {
    fn visit<'a>(path: &str, unseen: &mut BTreeMap<&str, &'a Value>, order: &mut Vec<&'a Value>) {
        if let Some(node) = unseen.remove(path) {
            items(&node["inputs"]).iter().for_each(|it| visit(text(it), unseen, order));
            order.push(node);
        }
    }
    let mut unseen = BTreeMap::from_iter(nodes.iter().map(|&it| (text(&it["path"]), it)));
    let mut order = Vec::new();
    nodes.iter().for_each(|it| visit(text(&it["path"]), &mut unseen, &mut order));
    order
}

/// The patterns of `assets/houdini/patterns.json` all of whose types are there, in any version.
fn patterns(nodes: &[&Value]) -> Vec<Value> {
    let kind = |node: &&Value| {
        let name = text(&node["type"]).split("::").next().unwrap_or_default();
        format!("{}/{name}", text(&node["category"]))
    };
    let kinds = BTreeSet::from_iter(nodes.iter().map(kind));
    let file = ASSETS.get_file("patterns.json");
    let known = file.and_then(|it| serde_json::from_slice::<Vec<Value>>(it.contents()).ok());
    let is_there = |it: &Value| items(&it["types"]).iter().all(|it| kinds.contains(text(it)));
    known.into_iter().flatten().filter(is_there).collect()
}

fn step(node: &Value, arguments: &Value) -> Value {
    let fields = ["path", "type", "inputs", "errors", "warnings", "comment", "flags"];
    let is_detailed = arguments["detail_level"] == "detailed";
    let mut step = picked(node, if is_detailed { &fields[..] } else { &fields[..4] });
    if arguments["include_parameters"] == true && parms(node).next().is_some() {
        step["parameters"] = values(node);
    }
    if arguments["include_expressions"] == true {
        step["expressions"] = expressions(node).into();
    }
    step
}

fn sentence(step: &Value) -> String {
    let mut sentence = format!("{} is a {}", text(&step["path"]), text(&step["type"]));
    let sources = Vec::from_iter(items(&step["inputs"]).iter().filter_map(Value::as_str));
    if !sources.is_empty() {
        sentence += &format!(", fed by {}", sources.join(" and "));
    }
    let rest = picked(step, &["parameters", "expressions", "errors", "warnings", "comment"]);
    for (name, value) in rest.as_object().into_iter().flatten() {
        sentence += &format!("; {name}: {value}");
    }
    sentence + "."
}
