//! Tools that read prims.

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use super::{arguments::prim_path, texts, with};
use crate::{Host, Outcome, failure::missing};

pub(super) fn stage_info(host: &Host, arguments: &Value) -> Outcome {
    host.ask(json!({"op": "stage", "node": arguments["node"], "limit": 100}))
}

pub(super) fn query_prims(host: &Host, arguments: &Value) -> Outcome {
    host.ask(json!({
        "op": "stage",
        "node": arguments["node"],
        "root": arguments["root_path"],
        "types": texts(&arguments["prim_type"]),
        "purpose": arguments["purpose"],
        "name": arguments["name_pattern"],
        "max_depth": arguments["max_depth"],
        "limit": arguments["limit"],
    }))
}

pub(super) fn attribute(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let name = arguments["attribute_name"].as_str().unwrap_or_default();
    let read = host.ask(json!({
        "op": "stage",
        "node": arguments["node"],
        "paths": [path],
        "attributes": [name],
        "with": ["attribute_names"],
    }))?;
    match read["prims"][0]["attributes"][name].clone() {
        Value::Null => Err(no_attribute(&read["prims"][0], name)),
        found => {
            Ok(with(found, json!({"node": read["node"], "prim_path": path, "attribute": name})))
        }
    }
}

/// The error for an attribute that is not among a prim's `attribute_names`.
pub(super) fn no_attribute(prim: &Value, name: &str) -> ToolFailure {
    let path = prim["path"].as_str().unwrap_or_default();
    missing("attribute", name, path, texts(&prim["attribute_names"]))
}
