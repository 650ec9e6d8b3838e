//! The tools for nodes, parameters, code and history.

mod build;
mod code;
mod edit;
mod explain;
mod inspect;

use serde_json::{Value, json};

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_create_node", build::create_node),
    ("houdini_build_graph", build::build_graph),
    ("houdini_set_parm", edit::set_parm),
    ("houdini_edit_node", edit::node),
    ("houdini_set_frame", edit::timeline),
    ("houdini_get_parm", inspect::parm),
    ("houdini_get_selection", inspect::selected),
    ("synapse_inspect_selection", inspect::selection),
    ("synapse_inspect_scene", inspect::scene),
    ("synapse_inspect_node", inspect::node),
    ("houdini_network_explain", explain::network),
    ("houdini_execute_python", code::python),
    ("houdini_execute_vex", code::vex),
    ("houdini_undo", |host, _| code::history(host, "undo")),
    ("houdini_redo", |host, _| code::history(host, "redo")),
];

const MOST_TEXT_BYTES: usize = 4000;

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Those of the fields of `value` that say something.
fn picked(value: &Value, names: &[&str]) -> Value {
    let is_telling = |it: &Value| !it.is_null() && *it != "" && *it != json!([]);
    let fields = names.iter().filter(|&&name| is_telling(&value[name]));
    fields.map(|&name| (name, value[name].clone())).collect()
}

/// `value`, with each long text cut short and marked so.
pub(super) fn clipped(value: Value) -> Value {
    match value {
        Value::String(text) if text.len() > MOST_TEXT_BYTES => {
            let start = &text[..text.floor_char_boundary(MOST_TEXT_BYTES)];
            format!("{start}… (cut from {} bytes)", text.len()).into()
        }
        Value::Array(items) => items.into_iter().map(clipped).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, it)| (name, clipped(it))).collect(),
        other => other,
    }
}

/// A described node and all those within it, each before its children.
fn flattened(node: &Value) -> Vec<&Value> {
    [node].into_iter().chain(items(&node["children"]).iter().flat_map(flattened)).collect()
}

/// Whether a node's children were asked for, and some of them did not fit.
fn was_cut(node: &Value) -> bool {
    node["children"].as_array().is_some_and(|it| node["child_count"] != it.len())
}
