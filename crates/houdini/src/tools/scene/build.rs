//! Making one node, or a graph of them.

use std::collections::{BTreeMap, BTreeSet};

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use super::{items, picked, text};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

pub(super) fn create_node(host: &Host, arguments: &Value) -> Outcome {
    let plan = template::named("node", arguments)?;
    let made = host.mutate(plan.clone()).or_else(|failure| {
        let is_no_such_type = failure.error_type == "NotFound" && host.validate(&plan).is_err();
        if is_no_such_type { in_a_new_object(host, arguments, failure) } else { Err(failure) }
    })?;
    let mut result = picked(&made, &["path", "name", "type", "notes", "_integrity"]);
    let (path, container) = (text(&made["path"]), &made["nodes"]["container"]);
    if let Some(object) = container.as_str() {
        result["container"] = container.clone();
        result["next"] =
            format!("It is in the new object {object}; add more geometry there.").into();
    } else if made["category"] == "Object" && made["type"] == "geo" {
        result["next"] = format!("It shows nothing until you create geometry in {path}.").into();
    } else if made["flags"]["display"] == false && made["category"] == "Sop" {
        result["next"] = "It is not displayed: wire it into the node that is.".into();
    }
    Ok(result)
}

/// Geometry that is asked for among the objects gets an object of its own.
fn in_a_new_object(host: &Host, arguments: &Value, failure: ToolFailure) -> Outcome {
    if host.ask(json!({"op": "describe", "node": arguments["parent"]}))?["holds"] != "Object" {
        return Err(failure);
    }
    let plan = template::named("node_in_an_object", arguments)?;
    host.validate(&plan).map_err(|inner| ToolFailure {
        message: format!("{}. Also, {}", failure.message, inner.message),
        ..failure
    })?;
    host.mutate(plan)
}

type Nodes<'a> = BTreeMap<&'a str, &'a Value>;

pub(super) fn build_graph(host: &Host, arguments: &Value) -> Outcome {
    let network = host.ask(json!({"op": "describe", "node": arguments["parent"]}))?;
    let (root, listed) = (text(&network["path"]), items(&arguments["nodes"]));
    let nodes = Nodes::from_iter(listed.iter().map(|it| (text(&it["id"]), it)));
    let mut ordered = Vec::new();
    for node in listed {
        ordered.push((depth(node, &nodes)?, node));
    }
    ordered.sort_by_key(|it| it.0);

    let mut plan = Plan::default();
    for (_, node) in ordered {
        let parent = node["parent"].as_str().map_or_else(|| root.to_owned(), |id| format!("@{id}"));
        let name = node.get("name").unwrap_or(&node["id"]);
        plan.push(json!({
            "op": "create", "id": node["id"], "parent": parent, "type": node["type"], "name": name,
        }));
    }
    // After every node is made, since a value may be the path of any of them.
    for node in listed.iter().filter(|it| it["parms"].is_object()) {
        plan.push(json!({"op": "set", "node": reference(node), "parms": node["parms"]}));
    }
    let wires = items(&arguments["connections"]);
    plan.ops.extend(wiring(wires, &nodes, root)?);
    plan.ops.extend(displaying(listed, wires, network["child_count"] == 0));
    Ok(picked(&host.mutate(plan)?, &["nodes", "notes", "_integrity"]))
}

fn reference(node: &Value) -> String {
    format!("@{}", text(&node["id"]))
}

/// How many of the new nodes are above this one.
fn depth<'a>(mut node: &'a Value, nodes: &Nodes<'a>) -> Outcome<usize> {
    for depth in 0..nodes.len() {
        let Some(id) = node["parent"].as_str() else { return Ok(depth) };
        node = nodes.get(id).ok_or_else(|| missing("id", id, "nodes", nodes.keys().copied()))?;
    }
    Err(invalid(format!("{} is among its own parents", node["id"])))
}

fn wiring(wires: &[Value], nodes: &Nodes, root: &str) -> Outcome<Vec<Value>> {
    // The gate sees `parent` alone, so nothing outside it is touched.
    let inside = format!("{}/", root.trim_end_matches('/'));
    let end = |name: &Value| match text(name) {
        id if nodes.contains_key(id) => Ok(format!("@{id}")),
        path if path.starts_with(&inside) && path.split('/').all(|it| it != "..") => {
            Ok(path.to_owned())
        }
        path if path.contains('/') => Err(invalid(format!("{path} is not inside {root}"))),
        id => Err(missing("id", id, "nodes", nodes.keys().copied())),
    };
    let mut taken = BTreeSet::new();
    for wire in wires {
        if let Some(input) = wire["input"].as_u64()
            && !taken.insert((text(&wire["to"]), input))
        {
            return Err(invalid(format!("two wires go to input {input} of {}", wire["to"])));
        }
    }
    let mut ops = Vec::new();
    for wire in wires {
        let is_free = |at: &u64| taken.insert((text(&wire["to"]), *at));
        let input = wire["input"].as_u64().or_else(|| (0..u64::MAX).find(is_free));
        ops.push(json!({
            "op": "connect", "source": end(&wire["from"])?, "target": end(&wire["to"])?,
            "output": wire["output"].as_u64().unwrap_or(0), "input": input,
        }));
    }
    Ok(ops)
}

/// Houdini displays the first node of a network, which is seldom the one to look at. So a network
/// that was empty displays the last node that feeds no other, unless the caller chose.
fn displaying(nodes: &[Value], wires: &[Value], was_empty: bool) -> Vec<Value> {
    let sources = BTreeSet::from_iter(wires.iter().map(|it| text(&it["from"])));
    let is_an_end = |it: &&Value| !sources.contains(text(&it["id"])) && it["display"].is_null();
    let ends = nodes.iter().filter(is_an_end).filter(|it| was_empty || it["parent"].is_string());
    let last_ends = BTreeMap::from_iter(ends.map(|it| (it["parent"].as_str(), it)));
    let guessed = last_ends
        .into_values()
        .map(|it| json!({"op": "flag", "node": reference(it), "shown": true, "optional": true}));
    let chosen = nodes.iter().filter(|it| it["display"].is_boolean());
    let chosen =
        chosen.map(|it| json!({"op": "flag", "node": reference(it), "shown": it["display"]}));
    guessed.chain(chosen).collect()
}
