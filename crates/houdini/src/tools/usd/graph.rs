//! Builds a graph of LOPs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Tip, arguments::named_after, assemble::finish, identifier, network::role, prim_pattern,
    refuse_given, texts,
};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

/// Nodes as `create` primitives, and connections as the caller gives them.
#[derive(Default)]
struct Graph {
    nodes: Vec<Value>,
    wires: Vec<Value>,
}

fn text<'a>(of: &'a Value, field: &str) -> &'a str {
    of[field].as_str().unwrap_or_default()
}

impl Graph {
    /// Adds a template's nodes in a row after `from`, and gives the last one's id.
    fn add(
        &mut self,
        name: &str,
        values: &Value,
        mut from: Option<String>,
    ) -> Outcome<Option<String>> {
        for node in template::named(name, values)?.ops {
            let to = text(&node, "id").to_owned();
            self.wires.extend(from.map(|from| json!({"from": from, "to": to})));
            self.nodes.push(node);
            from = Some(to);
        }
        Ok(from)
    }

    /// Adds a ready-made graph after `from`, and gives the id of the node that continues the chain.
    fn add_template(
        &mut self,
        name: &str,
        values: &Value,
        from: Option<String>,
    ) -> Outcome<Option<String>> {
        let list = match name {
            "lighting_rig" => None,
            "render_pass_split" => Some("passes"),
            _ => Some("files"),
        };
        let is_used = |it: &str| list.map_or(!["files", "passes"].contains(&it), |list| it == list);
        let given = values.as_object().into_iter().flat_map(|it| it.keys().map(String::as_str));
        refuse_given(
            values,
            &Vec::from_iter(given.filter(|it| !is_used(it))),
            &format!("in {name}"),
        )?;
        let Some(list) = list else { return self.add("usd_lighting_rig", values, from) };
        let items = texts(&values[list]);
        if items.is_empty() {
            return Err(invalid(format!("{name} needs {list} in template_params")));
        }
        match name {
            "sublayer_stack" => items.iter().zip(1..).try_fold(from, |from, (file, at)| {
                let values = json!({"id": format!("layer{at}"), "mode": "sublayer", "file": file});
                self.add("usd_file", &values, from)
            }),
            "render_pass_split" => {
                let split = self.add("usd_split", values, from)?;
                for pass in items {
                    self.add(
                        "usd_pass",
                        &json!({"id": identifier(&json!(pass), "a pass")?}),
                        split.clone(),
                    )?;
                }
                Ok(split)
            }
            _ => {
                let (merge, mut taken) = (self.add("usd_merge", values, from)?, BTreeSet::new());
                for (file, at) in items.iter().zip(1..) {
                    let mut path = format!("/assets/{}", named_after(file));
                    while !taken.insert(path.clone()) {
                        path = format!("{path}_{at}");
                    }
                    let values = json!({"id": format!("asset{at}"), "mode": "reference", "file": file, "prim_path": path});
                    let asset = self.add("usd_file", &values, None)?;
                    self.wires.push(json!({"from": asset, "to": merge}));
                }
                Ok(merge)
            }
        }
    }

    fn add_node(&mut self, node: &Value) -> Outcome<()> {
        let id = text(node, "id");
        if id.is_empty() || id.contains(['/', '@']) {
            return Err(invalid(format!("an id is a word with no / or @, unlike {id:?}")));
        }
        for (name, value) in node["parms"].as_object().into_iter().flatten() {
            let is_pattern = ["pattern", "primpath", "geopath"].iter().any(|it| name.contains(it));
            value
                .as_str()
                .filter(|it| is_pattern && !it.is_empty())
                .map(prim_pattern)
                .transpose()?;
        }
        let name = node["name"].as_str().map_or_else(|| named_after(id), str::to_owned);
        self.nodes.push(json!({"op": "create", "id": id, "type": node["type"], "name": name, "parms": node["parms"]}));
        Ok(())
    }

    fn require<'a>(&self, id: &'a str) -> Outcome<&'a str> {
        let ids = || self.nodes.iter().map(|it| text(it, "id"));
        if ids().any(|it| it == id) { Ok(id) } else { Err(missing("id", id, "this build", ids())) }
    }

    /// The `connect` primitives. A wire with no input takes the first that no other has.
    fn connections(&self) -> Outcome<Vec<Value>> {
        let mut taken = BTreeSet::new();
        for wire in &self.wires {
            if let Some(input) =
                wire["input"].as_u64().filter(|&it| !taken.insert((text(wire, "to"), it)))
            {
                return Err(invalid(format!("two wires go to input {input} of {}", wire["to"])));
            }
        }
        let mut ops = Vec::new();
        for wire in &self.wires {
            let (from, to) = (text(wire, "from"), self.require(text(wire, "to"))?);
            let source = if from.starts_with('/') {
                from.to_owned()
            } else {
                format!("@{}", self.require(from)?)
            };
            let input =
                wire["input"].as_u64().or_else(|| (0..u64::MAX).find(|&it| taken.insert((to, it))));
            ops.push(json!({"op": "connect", "source": source, "target": format!("@{to}"), "input": input, "output": wire["output"]}));
        }
        Ok(ops)
    }

    /// The ids of the LOPs, each after those that feed it.
    fn in_order(&self) -> Outcome<Vec<&str>> {
        let mut waiting = BTreeMap::<&str, usize>::new();
        for wire in self.wires.iter().filter(|it| !text(it, "from").starts_with('/')) {
            *waiting.entry(text(wire, "to")).or_default() += 1;
        }
        let ids = self.nodes.iter().map(|it| text(it, "id"));
        let (mut order, mut at) = (Vec::from_iter(ids.filter(|it| !waiting.contains_key(it))), 0);
        while let Some(&id) = order.get(at) {
            for to in self.wires.iter().filter(|it| it["from"] == id).map(|it| text(it, "to")) {
                waiting.entry(to).and_modify(|it| *it = it.saturating_sub(1));
                if waiting.get(to) == Some(&0) {
                    waiting.remove(to);
                    order.push(to);
                }
            }
            at += 1;
        }
        if !waiting.is_empty() {
            let ids = Vec::from_iter(waiting.into_keys()).join(", ");
            return Err(invalid(format!("the connections make a loop, at or above {ids}")));
        }
        let is_rop = |id: &str| {
            self.nodes.iter().any(|it| it["id"] == id && role(&it["type"]) == Some("rops"))
        };
        order.retain(|it| !is_rop(it));
        Ok(order)
    }
}

pub(super) fn build(host: &Host, arguments: &Value) -> Outcome {
    let (tip, mut graph) = (Tip::find(host, &arguments["parent"])?, Graph::default());
    let tail = if let Some(name) = arguments["template"].as_str() {
        graph.add_template(name, &arguments["template_params"], tip.node.clone())?
    } else {
        refuse_given(arguments, &["template_params"], "without a template")?;
        None
    };
    for node in arguments["nodes"].as_array().into_iter().flatten() {
        graph.add_node(node)?;
    }
    graph.wires.extend(arguments["connections"].as_array().into_iter().flatten().cloned());
    let (connections, order) = (graph.connections()?, graph.in_order()?);
    let last =
        order.last().ok_or_else(|| invalid("give at least one LOP in nodes, or a template"))?;
    let shown = arguments["display_node"].as_str().map(|it| graph.require(it)).transpose()?;
    let has_own_nodes = !arguments["nodes"][0].is_null();
    let shown = shown.or((tail.is_none() || has_own_nodes).then_some(*last));

    let mut plan = Plan::from(
        graph.nodes.iter().map(|it| super::with(it.clone(), json!({"parent": tip.network}))),
    );
    if let Some(tail) = &tail {
        plan.push(tip.handing_over(Some(&format!("@{tail}"))));
    }
    plan.ops.extend(Plan::from(connections).ops);
    if let Some(id) = shown {
        plan.push(json!({"op": "flag", "node": format!("@{id}"), "display": true}));
    }
    // All that is below a node is cooked with it.
    let is_fed = |id: &str| {
        graph.wires.iter().any(|it| it["to"] == id && !text(it, "from").starts_with('/'))
    };
    let result = shown.or(tail.as_deref()).filter(|it| order.contains(it));
    for id in order.iter().copied().filter(|it| !is_fed(it)).chain(result) {
        plan.push(tip.proof(Some(&format!("@{id}")), json!([])));
    }
    finish(host, plan, arguments, json!({"order": order, "connections": graph.wires}))
}
