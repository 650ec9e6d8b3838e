//! What the panel's palette needs to know of the Houdini tools.

use pyo3::prelude::*;

/// The `name`, `description`, `gate`, `verb`, `contexts` and `required` arguments of each, as JSON.
#[pyfunction]
pub fn palette_tools() -> String {
    let described = cortexel_houdini::catalogue::all().iter().map(|tool| {
        let required = Vec::from_iter(tool.arguments.keys().filter_map(|it| it.strip_suffix('*')));
        serde_json::json!({
            "name": tool.name,
            "description": tool.description,
            "gate": tool.gate,
            "verb": tool.verb,
            "contexts": tool.contexts,
            "required": required,
        })
    });
    serde_json::Value::from_iter(described).to_string()
}
