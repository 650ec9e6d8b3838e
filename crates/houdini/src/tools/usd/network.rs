//! Tools that read a network of LOPs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
    time::Instant,
};

use serde_json::{Value, json};

use super::{Tip, texts};
use crate::{Host, Outcome, failure::invalid};

const MOST_NODES: usize = 2000;
const MOST_LISTED: usize = 200;
const MOST_CONFLICTS: usize = 20;
const COOKED_AT_ONCE: usize = 10;

/// What a type of LOP is for, such as "lights", if it is a well-known one.
pub(super) fn role(kind: &Value) -> Option<&'static str> {
    static ROLES: LazyLock<BTreeMap<&str, Vec<&str>>> =
        LazyLock::new(|| serde_json::from_str(super::asset("roles.json")).unwrap_or_default());
    let kind = kind.as_str()?.split("::").next()?;
    ROLES.iter().find(|it| it.1.contains(&kind)).map(|it| *it.0)
}

/// The nodes in a network of LOPs, by path, as `describe` gives them.
pub(super) fn nodes_in(host: &Host, network: &str) -> Outcome<BTreeMap<String, Value>> {
    let top =
        host.ask(json!({"op": "describe", "node": network, "depth": 1, "limit": MOST_NODES}))?;
    if top["holds"] != "Lop" {
        return Err(invalid(format!("{network} is not a network of LOPs, such as /stage")));
    }
    if top["child_count"].as_u64() > Some(MOST_NODES as u64) {
        return Err(invalid(format!("{network} has over {MOST_NODES} nodes, which is too many")));
    }
    let children = top["children"].as_array().into_iter().flatten();
    Ok(children
        .map(|it| (it["path"].as_str().unwrap_or_default().to_owned(), it.clone()))
        .collect())
}

/// A node's `path` and those that feed it within `depth` wires, the nearest first.
pub(super) fn upstream<'a>(
    nodes: &'a BTreeMap<String, Value>,
    path: &str,
    depth: u64,
) -> Vec<&'a Value> {
    let mut seen = BTreeSet::from([path]);
    let mut found = Vec::from_iter(nodes.get(path).map(|it| (it, 0)));
    let mut at = 0;
    while let Some(&(node, far)) = found.get(at).filter(|it| it.1 < depth) {
        let inputs = texts(&node["inputs"]).into_iter().filter(|it| seen.insert(*it));
        found.extend(inputs.filter_map(|it| nodes.get(it)).map(|it| (it, far + 1)));
        at += 1;
    }
    found.into_iter().map(|it| it.0).collect()
}

pub(super) fn inspect(host: &Host, arguments: &Value) -> Outcome {
    let (network, began) = (arguments["target_path"].as_str().unwrap_or_default(), Instant::now());
    let paths = Vec::from_iter(nodes_in(host, network)?.into_keys().take(MOST_LISTED));
    let mut changed = Vec::new();
    for some in paths.chunks(COOKED_AT_ONCE) {
        if Some(began.elapsed().as_secs_f64()) >= arguments["timeout"].as_f64() {
            break;
        }
        let reads = some.iter().map(|it| json!({"op": "stage", "node": it, "modified": true}));
        changed.extend(host.ask_all(reads)?);
    }
    // Errors are those of the last cook, so they are read after it.
    let nodes = nodes_in(host, network)?;
    let has_errors = |path: &&str| nodes.get(*path).is_some_and(|it| it["errors"][0].is_string());
    let entry = |(at, path): (usize, &String)| {
        let node = nodes.get(path)?;
        let inputs = node["inputs"].as_array().into_iter().flatten().enumerate();
        let inputs = inputs.filter(|it| it.1.is_string());
        let (errors, warnings) = (texts(&node["errors"]), texts(&node["warnings"]));
        let (state, messages) = match (errors.is_empty(), warnings.is_empty()) {
            (false, _) => ("error", errors),
            (true, false) => ("warning", warnings),
            (true, true) => ("clean", errors),
        };
        let is_its_own = !messages.is_empty() && !texts(&node["inputs"]).iter().any(has_errors);
        let message = String::from_iter(messages.join("\n").chars().take(500));
        let mut outputs = texts(&node["outputs"]);
        outputs.sort_unstable();
        Some(json!({
            "node_name": node["name"],
            "node_type": node["type"],
            "hou_path": path,
            "display_flag": node["flags"]["display"] == true,
            "bypass_flag": node["flags"]["bypass"] == true,
            "error_state": state,
            "error_message": is_its_own.then_some(message),
            "inputs": Vec::from_iter(inputs.map(|(index, path)| json!({"index": index, "path": path}))),
            "outputs": outputs,
            "usd_prim_paths": changed.get(at).map_or(&json!([]), |it| &it["paths"]),
            "children": [],
            "key_parms": {},
            "provenance": null,
        }))
    };
    let listed = Vec::from_iter(paths.iter().enumerate().filter_map(entry));
    let mut result = json!({"schema_version": "1.0.0", "target_path": network, "nodes": listed});
    if changed.len() < nodes.len() || changed.iter().any(|it| it["truncated"] == true) {
        result["truncated"] = json!(true);
        (result["node_count"], result["nodes_cooked"]) = (json!(nodes.len()), json!(changed.len()));
    }
    Ok(result)
}

pub(super) fn validate_ordering(host: &Host, arguments: &Value) -> Outcome {
    let tip = Tip::find(host, &arguments["node"])?;
    let empty = || invalid(format!("{} has no display node to start from", tip.network));
    let start = tip.node.as_deref().ok_or_else(empty)?;
    let nodes = nodes_in(host, &tip.network)?;
    let above = upstream(&nodes, start, arguments["max_depth"].as_u64().unwrap_or_default());
    let is_merge = |node: &&&Value| {
        role(&node["type"]) == Some("merges")
            && node["flags"]["bypass"] != true
            && texts(&node["inputs"]).len() > 1
    };
    let (mut issues, mut checked, mut is_complete) = (Vec::new(), 0, true);
    for merge in above.iter().filter(is_merge) {
        let inputs = texts(&merge["inputs"]);
        let read =
            |it| host.ask(json!({"op": "stage", "node": it, "limit": 5000, "with": ["opinions"]}));
        let stages = inputs.iter().map(read).collect::<Outcome<Vec<_>>>()?;
        is_complete &= stages.iter().all(|it| it["truncated"] == false);
        checked += 1;
        let conflicts = conflicts(&stages);
        if !conflicts.is_empty() {
            issues.push(json!({
                "node": merge["path"],
                "inputs": inputs,
                "conflict_count": conflicts.len(),
                "conflicts": Vec::from_iter(conflicts.iter().take(MOST_CONFLICTS)),
            }));
        }
    }
    // With prims left unread, finding nothing proves nothing.
    let is_clean = (is_complete || !issues.is_empty()).then_some(issues.is_empty());
    Ok(json!({
        "node": start,
        "merges_checked": checked,
        "issues": issues,
        "clean": is_clean,
        "complete": is_complete,
    }))
}

/// The properties to which two of the stages give different values.
fn conflicts(stages: &[Value]) -> BTreeSet<String> {
    let (mut first, mut found) = (BTreeMap::new(), BTreeSet::new());
    for prim in stages.iter().filter_map(|it| it["prims"].as_array()).flatten() {
        let path = prim["path"].as_str().unwrap_or_default();
        for (name, digest) in prim["opinions"].as_object().into_iter().flatten() {
            if *first.entry((path, name)).or_insert(digest) != digest {
                found.insert(format!("{path}.{name}"));
            }
        }
    }
    found
}
