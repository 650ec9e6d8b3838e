//! A list of primitives for the host.

use serde_json::{Value, json};

/// Primitives to run in order. Each is an object whose `op` names it.
///
/// One with an `id` can be named by later ones as `"@id"`, or `"@id/child"`, wherever they take a
/// node; in a parameter's value, `{"path_of": "@id", "prefix": "op:"}` gives its path.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The primitives.
    pub ops: Vec<Value>,
}

impl Plan {
    /// Adds a primitive. Its fields that are null are left out.
    pub fn push(&mut self, mut op: Value) -> &mut Self {
        if let Value::Object(fields) = &mut op {
            fields.retain(|_, value| !value.is_null());
        }
        self.ops.push(op);
        self
    }

    /// Wires the first output of `source` to an input of `target`.
    pub fn connect(&mut self, source: &str, target: &str, input: usize) -> &mut Self {
        self.push(json!({"op": "connect", "source": source, "target": target, "input": input}))
    }
}

impl<I: IntoIterator<Item = Value>> From<I> for Plan {
    fn from(ops: I) -> Self {
        let mut plan = Self::default();
        ops.into_iter().for_each(|op| _ = plan.push(op));
        plan
    }
}

/// The fields in which a primitive names a node.
pub(crate) const NODE_FIELDS: [&str; 4] = ["node", "parent", "source", "target"];

/// The paths of the nodes that `op` names and that exist before the plan runs.
pub(crate) fn existing_nodes(op: &Value) -> impl Iterator<Item = (&'static str, &str)> {
    let named = NODE_FIELDS.into_iter().filter_map(|field| Some((field, op[field].as_str()?)));
    named.filter(|(_, path)| !path.starts_with('@'))
}

/// The names of the parameters that `op` changes.
pub(crate) fn changed_parms(op: &Value) -> impl Iterator<Item = &str> {
    let several = op["parms"].as_object().into_iter().flat_map(|parms| parms.keys());
    several.map(String::as_str).chain(op["parm"].as_str())
}
