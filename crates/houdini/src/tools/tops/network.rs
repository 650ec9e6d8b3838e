//! A TOP network and its work items, as the host reads them.

use std::collections::{BTreeMap, BTreeSet};

use cortexel::acting::ToolFailure;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{Host, Outcome, failure::invalid, perception::end_of_log};

/// Items are read a page at a time, so that the main thread draws in between.
const PAGE: usize = 256;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Node {
    pub path: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub inputs: Vec<String>,
    pub is_scheduler: bool,
    #[serde(skip_serializing)]
    pub is_displayed: bool,
    pub errors: Vec<String>,
}

impl Node {
    /// Its type's name, less any version.
    pub fn family(&self) -> &str {
        self.kind.split("::").next().unwrap_or_default()
    }
}

/// The network that a path names, or in which it lies.
#[derive(Deserialize)]
pub(super) struct Network {
    pub path: String,
    /// The task that was named, if it was not the network itself.
    pub task: Option<String>,
    pub holds_tops: bool,
    pub nodes: Vec<Node>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Item {
    pub id: i64,
    pub name: String,
    pub index: i64,
    pub state: String,
    pub frame: Option<f64>,
    pub cook_time: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub attributes: Map<String, Value>,
}

pub(super) fn parsed<T: DeserializeOwned>(reply: Value) -> Outcome<T> {
    serde_json::from_value(reply).map_err(|it| ToolFailure::new("HostError", it.to_string()))
}

impl Network {
    /// Any network's children.
    pub fn read(host: &Host, path: &Value, inside: bool) -> Outcome<Self> {
        parsed(host.ask(json!({"op": "top_nodes", "node": path, "inside": inside}))?)
    }

    /// For a TOP node or a TOP network.
    pub fn around(host: &Host, path: &Value) -> Outcome<Self> {
        Self::read(host, path, false)?.of_tops()
    }

    /// For a TOP network, which may be a subnet.
    pub fn at(host: &Host, path: &Value) -> Outcome<Self> {
        Self::read(host, path, true)?.of_tops()
    }

    fn of_tops(self) -> Outcome<Self> {
        let advice = "name one such as /tasks/topnet1";
        match self.holds_tops {
            true => Ok(self),
            false => Err(invalid(format!("{} is not a TOP network; {advice}", self.path))),
        }
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|it| !it.is_scheduler)
    }

    /// The task that was named, or else all.
    pub fn named(&self) -> Outcome<Vec<&Node>> {
        let is_named = |it: &&Node| self.task.as_ref().is_none_or(|task| *task == it.path);
        let named = Vec::from_iter(self.tasks().filter(is_named));
        match &self.task {
            Some(task) if named.is_empty() => {
                Err(invalid(format!("{task} is a scheduler, and has no work items")))
            }
            _ => Ok(named),
        }
    }

    /// The tasks that feed no other.
    pub fn ends(&self) -> Vec<&Node> {
        let fed = BTreeSet::from_iter(self.nodes.iter().flat_map(|it| &it.inputs));
        self.tasks().filter(|it| !fed.contains(&it.path)).collect()
    }

    /// What a cook of the path means. There is always a task, since cooking none hangs Houdini.
    pub fn targets(&self) -> Outcome<Vec<&Node>> {
        let targets = match (&self.task, self.tasks().find(|it| it.is_displayed)) {
            (Some(_), _) => self.named()?,
            (None, Some(displayed)) => vec![displayed],
            (None, None) => self.ends(),
        };
        match targets.is_empty() {
            true => Err(invalid(format!("{} has no task to cook; add a TOP node", self.path))),
            false => Ok(targets),
        }
    }

    /// `from`, then what feeds them, nearest first and up to `depth` wires away.
    pub fn upstream<'a>(&'a self, from: &[&'a Node], depth: usize) -> Vec<&'a Node> {
        let mut unseen = BTreeMap::from_iter(self.nodes.iter().map(|it| (&it.path, it)));
        let mut found = Vec::from_iter(from.iter().filter_map(|it| unseen.remove(&it.path)));
        let mut level = 0..found.len();
        for _ in 0..depth.min(self.nodes.len()) {
            let inputs = found[level.clone()].iter().flat_map(|it| &it.inputs);
            let next = Vec::from_iter(inputs.filter_map(|it| unseen.remove(it)));
            level = level.end..level.end + next.len();
            found.extend(next);
        }
        found
    }
}

/// Shows `visit` each item of a node. `wanted` may ask for `attributes` and `outputs`.
pub(super) fn each_item(
    host: &Host,
    node: &Node,
    wanted: &Value,
    mut visit: impl FnMut(Item),
) -> Outcome<()> {
    let ids: Vec<i64> = parsed(host.ask(json!({"op": "top_items", "node": node.path}))?)?;
    let mut rest = ids.as_slice();
    while !rest.is_empty() {
        let op = json!({"op": "top_items", "node": node.path, "ids": rest[..rest.len().min(PAGE)]});
        let page: Vec<Option<Item>> = parsed(host.ask(super::joined(op, wanted.clone()))?)?;
        // An empty page means that the node has lost its graph.
        rest = rest.get(page.len()..).filter(|_| !page.is_empty()).unwrap_or_default();
        page.into_iter().flatten().for_each(&mut visit);
    }
    Ok(())
}

/// The totals of some nodes' items.
#[derive(Default, Serialize)]
pub(super) struct Stats {
    pub total_items: u64,
    pub by_state: BTreeMap<String, u64>,
    pub total_cook_time: f64,
    pub longest_cook_time: f64,
    /// The node and id of the first few that failed.
    #[serde(skip)]
    pub first_failed: Vec<(String, i64)>,
}

impl Stats {
    const MOST_FAILED: usize = 20;

    pub fn of<'a>(host: &Host, nodes: impl IntoIterator<Item = &'a Node>) -> Outcome<Self> {
        let mut stats = Self::default();
        for node in nodes {
            each_item(host, node, &Value::Null, |item| stats.add(node, &item))?;
        }
        Ok(stats)
    }

    pub fn add(&mut self, node: &Node, item: &Item) {
        self.total_items += 1;
        *self.by_state.entry(item.state.clone()).or_default() += 1;
        self.total_cook_time += item.cook_time;
        self.longest_cook_time = self.longest_cook_time.max(item.cook_time);
        if item.state == "failed" && self.first_failed.len() < Self::MOST_FAILED {
            self.first_failed.push((node.path.clone(), item.id));
        }
    }

    pub fn count(&self, state: &str) -> u64 {
        self.by_state.get(state).copied().unwrap_or_default()
    }

    /// How the items stand, if their nodes have no errors.
    pub fn status(&self) -> &'static str {
        match self.total_items {
            0 => "empty",
            _ if self.count("failed") > 0 => "failed",
            _ if self.count("cooking") + self.count("scheduled") > 0 => "cooking",
            _ if self.count("cancelled") > 0 => "cancelled",
            all if self.count("cooked") == all => "cooked",
            _ => "uncooked",
        }
    }

    /// The first `most` failed items, each with the end of its log.
    pub fn failures(&self, host: &Host, most: usize) -> Outcome<Vec<Value>> {
        let mut failures = Vec::new();
        for (node, id) in self.first_failed.iter().take(most) {
            let found =
                host.ask(json!({"op": "top_items", "node": node, "ids": [id], "log": true}))?;
            failures.extend(super::list(&found).iter().filter(|it| !it.is_null()).map(|it| {
                let log = end_of_log(super::text(&it["log"]));
                json!({"node": node, "id": id, "name": it["name"], "frame": it["frame"], "log": log})
            }));
        }
        Ok(failures)
    }
}
