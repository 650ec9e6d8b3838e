//! What is in the scene.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{clipped, flattened, items, picked, text, was_cut};
use crate::{Host, Outcome, failure::missing};

const MOST_NODES: usize = 300;
const MOST_SELECTED: usize = 50;
const MOST_PARMS: usize = 120;
/// What artists call each category of node, and what Houdini does.
const CONTEXTS: [(&str, &str); 10] = [
    ("obj", "Object"),
    ("sop", "Sop"),
    ("lop", "Lop"),
    ("top", "Top"),
    ("cop", "Cop"),
    ("cop2", "Cop2"),
    ("rop", "Driver"),
    ("dop", "Dop"),
    ("vop", "Vop"),
    ("chop", "Chop"),
];

pub(super) fn parm(host: &Host, arguments: &Value) -> Outcome {
    let name = text(&arguments["parm"]);
    let node = host.ask(json!({"op": "describe", "node": arguments["node"], "parms": [name]}))?;
    let mut result = node["parms"][name].clone();
    (result["node"], result["parm"]) = (node["path"].clone(), name.into());
    Ok(clipped(result))
}

pub(super) fn selected(host: &Host, _: &Value) -> Outcome {
    let found = host.ask(json!({"op": "selection", "limit": MOST_NODES}))?;
    let nodes = items(&found["nodes"]).iter().map(|it| picked(it, &["path", "name", "type"]));
    let nodes = Vec::from_iter(nodes);
    Ok(json!({"count": found["count"], "nodes": nodes, "truncated": found["truncated"]}))
}

pub(super) fn selection(host: &Host, arguments: &Value) -> Outcome {
    let found = host.ask(json!({
        "op": "selection", "limit": MOST_SELECTED, "upstream": arguments["depth"], "parms": "changed",
    }))?;
    let brief = |node: &Value| {
        let mut brief = picked(node, &["path", "type", "category", "inputs", "errors", "warnings"]);
        brief["changed_parms"] = values(node);
        brief
    };
    let [nodes, upstream] = ["nodes", "upstream"].map(|it| items(&found[it]));
    let topology = nodes.iter().chain(upstream).flat_map(|node| {
        let inputs = items(&node["inputs"]).iter().enumerate().filter(|it| it.1.is_string());
        inputs.map(move |(at, source)| json!({"from": source, "to": node["path"], "input": at}))
    });
    Ok(clipped(json!({
        "count": found["count"],
        "nodes": Vec::from_iter(nodes.iter().map(brief)),
        "upstream": Vec::from_iter(upstream.iter().map(brief)),
        "topology": Vec::from_iter(topology),
        "truncated": found["truncated"],
    })))
}

pub(super) fn parms(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["parms"].as_object().into_iter().flatten()
}

/// A parameter as the artist would type it.
pub(super) fn typed(parm: &Value) -> &Value {
    let forms = [&parm["raw"], &parm["token"]];
    forms.into_iter().find(|it| it.is_string()).unwrap_or(&parm["value"])
}

/// The described parameters of a node, by name.
pub(super) fn values(node: &Value) -> Value {
    let first = parms(node).take(MOST_PARMS).map(|(name, it)| (name.clone(), typed(it).clone()));
    let more = parms(node).count().checked_sub(MOST_PARMS).filter(|&it| it > 0);
    first.chain(more.map(|it| ("…".to_owned(), format!("{it} more").into()))).collect()
}

/// The expressions of a node. Keyframes have one too, which only names their curve.
pub(super) fn expressions(node: &Value) -> Vec<Value> {
    let is_written = |it: &Value| {
        it.as_str().is_some_and(|it| !["bezier()", "linear()", "constant()"].contains(&it))
    };
    let written = parms(node).filter(|(_, parm)| {
        is_written(&parm["expression"]) || items(&parm["expression"]).iter().any(is_written)
    });
    let entry =
        |(name, parm): (&String, &Value)| json!({"parm": name, "expression": parm["expression"]});
    written.take(MOST_PARMS).map(entry).collect()
}

pub(super) fn node(host: &Host, arguments: &Value) -> Outcome {
    let (path, geometry) = (&arguments["node"], &arguments["include_geometry"]);
    let described = host.ask_all([
        json!({"op": "describe", "node": path, "parms": "all", "geometry": geometry}),
        json!({"op": "describe", "node": path, "parms": "changed"}),
    ])?;
    let (node, changed) = (&described[0], &described[1]["parms"]);
    let (mut groups, mut code) = (BTreeMap::<&str, Vec<Value>>::new(), Map::new());
    for (name, parm) in parms(node) {
        if parm["is_code"] == true {
            code.extend((typed(parm) != "").then(|| (name.clone(), typed(parm).clone())));
        } else {
            let group = if changed[name].is_null() { "default" } else { "changed" };
            let entry = json!({"name": name, "label": parm["label"], "value": typed(parm)});
            groups.entry(group).or_default().push(entry);
        }
    }
    let left_out: usize = groups.values().map(|it| it.len().saturating_sub(MOST_PARMS)).sum();
    groups.values_mut().for_each(|it| it.truncate(MOST_PARMS));
    let having = |field: &str| {
        let having = parms(node).filter(|it| !it.1[field].is_null());
        Value::from_iter(having.take(MOST_PARMS).map(|it| it.0.as_str()))
    };
    let plain = ["path", "name", "type", "category", "flags", "comment", "child_count", "geometry"];
    let mut result = picked(node, &plain);
    result["connections"] = json!({"inputs": node["inputs"], "outputs": node["outputs"]});
    result["issues"] = json!({"errors": node["errors"], "warnings": node["warnings"]});
    (result["parameters"], result["parameters_left_out"]) = (json!(groups), left_out.into());
    (result["keyframed_parms"], result["spare_parms"]) = (having("keys"), having("is_spare"));
    if *geometry == true && node["geometry"].is_null() {
        result["geometry"] = "There is none: only a SOP that cooks has geometry.".into();
    }
    if arguments["include_expressions"] == true {
        result["expressions"] = expressions(node).into();
    }
    if arguments["include_code"] == true {
        result["code"] = code.into();
    }
    Ok(clipped(result))
}

pub(super) fn scene(host: &Host, arguments: &Value) -> Outcome {
    let category = arguments["context_filter"].as_str().map(category_called).transpose()?;
    let root = host.ask(json!({
        "op": "describe", "node": arguments["root"], "depth": arguments["max_depth"], "limit": MOST_NODES,
    }))?;
    let mut nodes = flattened(&root);
    let truncated = nodes.iter().any(|it| was_cut(it));
    nodes.retain(|node| category.is_none_or(|it| node["category"] == it));
    let mut contexts = BTreeMap::<&str, usize>::new();
    nodes.iter().for_each(|it| *contexts.entry(text(&it["category"])).or_default() += 1);
    let those_with = |fields: &[&str]| {
        let found = nodes.iter().map(|node| (node, picked(node, fields)));
        Vec::from_iter(found.filter(|it| it.1 != json!({})).map(|(node, mut found)| {
            found["path"] = node["path"].clone();
            found
        }))
    };
    Ok(clipped(json!({
        "overview": {"node_count": nodes.len(), "contexts": contexts},
        "network_tree": Vec::from_iter(outline(&root, category)),
        "issues": those_with(&["errors", "warnings"]),
        "artist_notes": those_with(&["comment"]),
        "truncated": truncated,
    })))
}

fn category_called(name: &str) -> Outcome<&'static str> {
    let is_it = |it: &str| it.eq_ignore_ascii_case(name);
    let found = CONTEXTS.into_iter().find(|it| is_it(it.0) || is_it(it.1)).map(|it| it.1);
    found.ok_or_else(|| missing("context", name, "", CONTEXTS.map(|it| it.0)))
}

/// The tree under `node`, less the branches that have nothing of `category`.
fn outline(node: &Value, category: Option<&str>) -> Option<Value> {
    let children = items(&node["children"]).iter().filter_map(|it| outline(it, category));
    let children = Vec::from_iter(children);
    if children.is_empty() && category.is_some_and(|it| node["category"] != it) {
        return None;
    }
    let mut outline = picked(node, &["path", "name", "type", "category"]);
    if node["child_count"] != children.len() {
        outline["child_count"] = node["child_count"].clone();
    }
    if !children.is_empty() {
        outline["children"] = children.into();
    }
    Some(outline)
}
