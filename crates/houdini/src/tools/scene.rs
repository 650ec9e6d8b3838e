//! The tools for nodes and parameters.

use serde_json::{Value, json};

use super::Handler;
use crate::{Host, Outcome};

pub(super) const HANDLERS: &[(&str, Handler)] = &[("houdini_set_parm", set_parm)];

fn set_parm(host: &Host, arguments: &Value) -> Outcome {
    let name = arguments["parm"].as_str().unwrap_or_default();
    host.mutate([
        json!({"op": "set", "node": arguments["node"], "parms": {name: arguments["value"]}}),
    ])
}
