//! What no caller's arguments may hold, whatever the tool.

use serde_json::Value;

use crate::{Outcome, catalogue::TARGETS, failure::invalid};

const MOST_NAME_BYTES: usize = 1024;

/// Refuses the forms by which a [plan](crate::Plan) names its own nodes, and names past the limit.
pub(crate) fn refuse_bad(arguments: &Value) -> Outcome<()> {
    let is_an_id = |it: &Value| it.as_str().is_some_and(|it| it.starts_with('@'));
    for name in TARGETS {
        let given = &arguments[name];
        if is_an_id(given) || given.as_array().is_some_and(|it| it.iter().any(is_an_id)) {
            return Err(invalid(format!("{name} takes a node's full path, such as /obj/geo1")));
        }
    }
    refuse_within(arguments, "")
}

fn refuse_within(value: &Value, key: &str) -> Outcome<()> {
    let is_a_name = || {
        let ending = key.rsplit('_').next().unwrap_or(key);
        ["name", "id", "type", "parm", "path"].contains(&ending) || TARGETS.contains(&key)
    };
    match value {
        Value::String(text) if text.len() > MOST_NAME_BYTES && is_a_name() => {
            Err(invalid(format!("{key} may have at most {MOST_NAME_BYTES} bytes")))
        }
        Value::Array(items) => items.iter().try_for_each(|it| refuse_within(it, key)),
        Value::Object(fields) if fields.contains_key("path_of") => {
            Err(invalid("path_of is not a value; give the node's path as text"))
        }
        Value::Object(fields) => fields.iter().try_for_each(|(key, it)| refuse_within(it, key)),
        _ => Ok(()),
    }
}
