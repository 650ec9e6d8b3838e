//! Finds the LOP on which a tool acts, and puts new ones after it.

use serde_json::{Value, json};

use crate::{Host, Outcome, Plan, template};

/// A place in a chain of LOPs.
pub(crate) struct Tip {
    /// The LOP, unless its network is empty.
    pub node: Option<String>,
    /// Its network.
    pub network: String,
    /// The nodes from there to the display node that did not cook even before the edit.
    pub broken: Value,
}

impl Tip {
    /// The LOP that `node` names; for a network its display node, and for null that of /stage.
    pub fn find(host: &Host, node: &Value) -> Outcome<Self> {
        let mut found = host.ask(json!({"op": "stage", "node": node, "locate": true}))?;
        Ok(Self {
            node: found["node"].as_str().map(str::to_owned),
            network: found["network"].as_str().unwrap_or_default().to_owned(),
            broken: found["broken"].take(),
        })
    }

    /// What the `stage` primitive gives here for `query`.
    pub fn read(&self, host: &Host, mut query: Value) -> Outcome {
        query["op"] = json!("stage");
        query["node"] = json!(self.node.as_ref().unwrap_or(&self.network));
        host.ask(query)
    }

    /// Runs `plan`, with the nodes that it makes in this network wired in a row after this LOP.
    ///
    /// Each of those needs an `id`, and may leave out its `parent`. What this LOP fed then takes the
    /// last of them, as does the display flag. All is rolled back unless the chain cooks and has
    /// what `expect` lists (see the `composes` primitive). The result's `node` is the last one.
    pub fn append(&self, host: &Host, mut plan: Plan, expect: Value) -> Outcome {
        let mut row = Vec::new();
        for op in plan.ops.iter_mut().filter(|op| op["op"] == "create") {
            if op["parent"].is_null() || op["parent"] == self.network {
                op["parent"] = json!(self.network);
                row.push(format!("@{}", op["id"].as_str().unwrap_or_default()));
            }
        }
        self.wire(&mut plan, &row);
        plan.push(self.proof(row.last().map(String::as_str), expect));
        host.mutate(plan)
    }

    /// Adds to `plan` the wires that put `row` between this LOP and what it feeds.
    pub fn wire(&self, plan: &mut Plan, row: &[String]) {
        plan.push(self.handing_over(row.last().map(String::as_str)));
        let row = Vec::from_iter(self.node.iter().chain(row));
        for pair in row.windows(2) {
            plan.connect(pair[0], pair[1], 0);
        }
    }

    /// The primitive by which `node` takes this LOP's place. It comes before any new wire from here.
    pub fn handing_over(&self, node: Option<&str>) -> Value {
        match &self.node {
            Some(source) => json!({"op": "splice", "source": source, "node": node}),
            None => json!({"op": "flag", "node": node, "display": true}),
        }
    }

    /// The primitive that fails unless the chain cooks from `node` to the display node.
    pub fn proof(&self, node: Option<&str>, expect: Value) -> Value {
        json!({"op": "composes", "node": node, "broken": self.broken, "expect": expect})
    }

    /// One prim, with the details that `query` asks for.
    pub fn prim(&self, host: &Host, path: &str, mut query: Value) -> Outcome {
        query["paths"] = json!([path]);
        Ok(self.read(host, query)?["prims"][0].clone())
    }

    /// Fails, with the nearest real ones, unless these prims are all there.
    pub fn require(&self, host: &Host, paths: &[&str]) -> Outcome<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.read(host, json!({"paths": paths, "limit": 0})).map(drop)
    }
}

/// A Python LOP that authors `edits`, for what no native LOP is known to do. Its script is always
/// the same, and the edits are user data, which Houdini neither runs nor expands.
pub(super) fn authoring(name: &str, edits: &Value) -> Outcome<Plan> {
    let values =
        json!({"name": name, "script": super::asset("edit.py"), "edits": edits.to_string()});
    template::named("usd_edit", &values)
}
