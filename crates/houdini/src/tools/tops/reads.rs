//! What a TOP network holds, and why it failed. Nothing here cooks.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    cook::is_cooking,
    joined,
    network::{Item, Network, Node, Stats, each_item},
    text,
};
use crate::{
    Host, Outcome,
    failure::{invalid, missing},
};

const MOST_NODES: usize = 200;
const MOST_MATCHES: usize = 100;
const MOST_ITEMS_OF_A_NETWORK: usize = 100;
const SHOWN_FAILURES: usize = 10;
/// Words of a log, in lower case, and what they mean.
const CAUSES: [(&[&str], &str); 6] = [
    (&["license", "licence"], "No licence was free: lower max_concurrent, or check the server."),
    (&["out of memory", "bad_alloc", "memoryerror"], "Memory ran out: lower max_concurrent."),
    (&["no space left"], "The disk is full."),
    (&["permission denied"], "A file or folder cannot be read or written: check its permissions."),
    (
        &["no such file", "not found", "unable to open", "does not exist"],
        "Something is missing: check the paths, and that the scene is saved.",
    ),
    (&["traceback"], "A script raised an error: the log's last line names it."),
];

/// The items of the named tasks that `keeps` accepts, up to `most`.
fn selection(
    host: &Host,
    arguments: &Value,
    wanted: &Value,
    most: usize,
    mut keeps: impl FnMut(&Item) -> bool,
) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    let (mut items, mut total, mut matched) = (Vec::new(), 0, 0);
    for node in network.named()? {
        each_item(host, node, wanted, |item| {
            total += 1;
            if keeps(&item) {
                matched += 1;
                items.extend(
                    (matched <= most).then(|| joined(json!(item), json!({"node": node.path}))),
                );
            }
        })?;
    }
    Ok(json!({
        "node": arguments["node"], "total_items": total, "matched": matched, "items": items,
        "truncated": matched > most,
    }))
}

pub(super) fn work_items(host: &Host, arguments: &Value) -> Outcome {
    let wanted = json!({"attributes": arguments["include_attributes"], "outputs": true});
    let (state, most) = (text(&arguments["state_filter"]), arguments["limit"].as_u64());
    let most = most.map_or(MOST_MATCHES, |it| it as usize);
    selection(host, arguments, &wanted, most, |it| state == "all" || it.state == state)
}

fn written(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn filter<'a>(operator: &'a str, wanted: &'a Value) -> Outcome<Box<dyn Fn(&Value) -> bool + 'a>> {
    Ok(match (operator, number(wanted)) {
        ("regex", _) => {
            let pattern =
                regex::Regex::new(&written(wanted)).map_err(|it| invalid(it.to_string()))?;
            Box::new(move |it| pattern.is_match(&written(it)))
        }
        ("contains", _) => Box::new(|it| written(it).contains(&written(wanted))),
        ("eq", bound) => Box::new(move |it| {
            written(it) == written(wanted) || (bound.is_some() && it.as_f64() == bound)
        }),
        (_, None) => return Err(invalid(format!("{operator} needs a number, not {wanted}"))),
        (_, Some(bound)) => Box::new(move |it| {
            number(it).is_some_and(|it| match operator {
                "gt" => it > bound,
                "gte" => it >= bound,
                "lt" => it < bound,
                _ => it <= bound,
            })
        }),
    })
}

pub(super) fn query_items(host: &Host, arguments: &Value) -> Outcome {
    let name = text(&arguments["query_attribute"]);
    let accepts = filter(text(&arguments["filter_op"]), &arguments["filter_value"])?;
    let mut known = BTreeSet::new();
    let found = selection(host, arguments, &json!({"attributes": true}), MOST_MATCHES, |item| {
        let mut fields = json!(item);
        let attributes = fields.as_object_mut().and_then(|it| it.remove("attributes"));
        let fields = joined(fields, attributes.unwrap_or_default());
        known.extend(fields.as_object().into_iter().flat_map(|it| it.keys().cloned()));
        match &fields[name] {
            Value::Null => false,
            Value::Array(values) => values.iter().any(&accepts) || accepts(&fields[name]),
            value => accepts(value),
        }
    })?;
    if !known.is_empty() && !known.contains(name) {
        let known = known.iter().map(String::as_str);
        return Err(missing("attribute", name, text(&arguments["node"]), known));
    }
    Ok(found)
}

pub(super) fn dependency_graph(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::at(host, &arguments["topnet_path"])?;
    let mut nodes = match arguments["depth"].as_u64() {
        Some(depth) => network.upstream(&network.ends(), depth as usize),
        None => network.nodes.iter().collect(),
    };
    let count = nodes.len();
    nodes.truncate(MOST_NODES);
    let wires = nodes.iter().flat_map(|to| to.inputs.iter().map(move |from| (from, &to.path)));
    let wires = wires.filter(|(from, _)| nodes.iter().any(|it| it.path == **from));
    let edges = Vec::from_iter(wires.map(|(from, to)| json!({"from": from, "to": to})));
    Ok(json!({
        "topnet": network.path, "node_count": count, "nodes": nodes, "edges": edges,
        "truncated": count > MOST_NODES,
    }))
}

fn standing(node: &Node, stats: &Stats) -> Value {
    let status = if node.errors.is_empty() { stats.status() } else { "failed" };
    joined(json!({"node": node.path, "status": status, "errors": node.errors}), json!(stats))
}

/// The totals of `nodes`, and each one's own with the failed first. `visit` sees every item.
fn survey(host: &Host, nodes: &[&Node], mut visit: impl FnMut(&Node, Item)) -> Outcome {
    let (mut all, mut each) = (Stats::default(), Vec::new());
    for node in nodes {
        let mut own = Stats::default();
        each_item(host, node, &Value::Null, |item| {
            all.add(node, &item);
            own.add(node, &item);
            visit(node, item);
        })?;
        each.push(standing(node, &own));
    }
    each.sort_by_key(|it| it["status"] != "failed");
    each.truncate(MOST_NODES);
    let status = match nodes.iter().any(|it| !it.errors.is_empty()) {
        _ if is_cooking(host, nodes)? => "cooking",
        true => "failed",
        false => all.status(),
    };
    let rest = json!({"status": status, "nodes": each, "truncated": nodes.len() > MOST_NODES});
    Ok(joined(json!(all), rest))
}

pub(super) fn cook_stats(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    Ok(joined(json!({"node": arguments["node"]}), survey(host, &network.named()?, |_, _| {})?))
}

pub(super) fn pipeline_status(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::at(host, &arguments["topnet_path"])?;
    let mut items = Vec::new();
    let mut status = survey(host, &network.named()?, |node, item| {
        if arguments["include_items"] == true && items.len() <= MOST_ITEMS_OF_A_NETWORK {
            items.push(joined(json!(item), json!({"node": node.path})));
        }
    })?;
    if items.len() > MOST_ITEMS_OF_A_NETWORK {
        items.pop();
        status["truncated"] = json!(true);
    }
    if arguments["include_items"] == true {
        status["items"] = json!(items);
    }
    Ok(joined(json!({"topnet": network.path}), status))
}

pub(super) fn diagnose(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    let named = network.named()?;
    let stats = Stats::of(host, named.iter().copied())?;
    let mut failures = stats.failures(host, SHOWN_FAILURES)?;
    let mut errors = Vec::from_iter(named.iter().flat_map(|it| &it.errors).take(MOST_NODES));
    let status = if errors.is_empty() { stats.status() } else { "failed" };
    let mut report = json!({"node": arguments["node"], "status": status, "errors": errors});
    let mut advice = Vec::new();

    if arguments["include_dependencies"] == true {
        let mut upstream = Vec::new();
        let feeding = network.upstream(&named, usize::MAX);
        for node in feeding[named.len()..].iter().rev().take(MOST_NODES) {
            let own = Stats::of(host, [*node])?;
            if own.count("failed") > 0 || !node.errors.is_empty() {
                advice.push(format!("{} feeds it and has failed, so look there first.", node.path));
                failures.extend(own.failures(host, SHOWN_FAILURES.saturating_sub(failures.len()))?);
                errors.extend(&node.errors);
            }
            upstream.push(standing(node, &own));
        }
        report["upstream"] = json!(upstream);
    }
    if arguments["include_scheduler"] == true {
        let schedulers = Vec::from_iter(network.nodes.iter().filter(|it| it.is_scheduler));
        errors.extend(schedulers.iter().flat_map(|it| &it.errors));
        report["schedulers"] = json!(schedulers);
    }

    let logs = failures.iter().map(|it| text(&it["log"]));
    let said = String::from_iter(logs.chain(errors.iter().map(|it| it.as_str()))).to_lowercase();
    let causes = CAUSES.iter().filter(|(words, _)| words.iter().any(|it| said.contains(it)));
    advice.extend(causes.map(|(_, meaning)| (*meaning).to_owned()));
    advice.extend((status == "empty").then(|| "It has no work items: cook or generate it.".into()));
    let truncated = stats.count("failed") > SHOWN_FAILURES as u64;
    let findings = json!({"failures": failures, "truncated": truncated, "suggestions": advice});
    Ok(joined(joined(report, json!(stats)), findings))
}
