//! Finds the LOP on which a tool acts, and puts new ones after it.

use serde_json::{Value, json};

use crate::{Host, Outcome, Plan};

/// A place in a chain of LOPs.
pub(crate) struct Tip {
    /// The LOP, unless its network is empty.
    pub node: Option<String>,
    /// Its network.
    pub network: String,
    /// The nodes from there down that did not cook before the edit, which is not to blame for them.
    broken: Value,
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
        let mut row = Vec::from_iter(self.node.clone());
        for op in plan.ops.iter_mut().filter(|op| op["op"] == "create") {
            if op["parent"].is_null() || op["parent"] == self.network {
                op["parent"] = json!(self.network);
                row.push(format!("@{}", op["id"].as_str().unwrap_or_default()));
            }
        }
        for pair in row.windows(2) {
            plan.connect(&pair[0], &pair[1], 0);
        }
        let last = row.last();
        plan.push(match &self.node {
            Some(node) => json!({"op": "splice", "source": node, "node": last}),
            None => json!({"op": "flag", "node": last, "display": true}),
        });
        plan.push(json!({"op": "composes", "node": last, "broken": self.broken, "expect": expect}));
        host.mutate(plan)
    }
}
