//! What is checked before a plan changes anything.

use std::collections::BTreeMap;

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use crate::{
    Outcome, Plan,
    failure::invalid,
    plan::{NODE_FIELDS, changed_parms, existing_nodes},
};

const MOST_OPS: usize = 5000;
const MOST_NAME_BYTES: usize = 255;

/// Refuses what is wrong in the plan itself, and gives the look-ups that show whether the scene
/// has every node, type and parameter that it names.
pub(crate) fn look_ups(plan: &Plan) -> Outcome<Vec<Value>> {
    if plan.ops.len() > MOST_OPS {
        return Err(invalid(format!("one call makes at most {MOST_OPS} edits")));
    }
    // For each node to be made: the existing network above it, and the types from there down.
    let mut made = BTreeMap::<&str, Option<(&str, Vec<&Value>)>>::new();
    let mut look_ups = Vec::new();
    for op in &plan.ops {
        refuse_hidden_code(op)?;
        let references = NODE_FIELDS.map(|field| op[field].as_str());
        for id in references.into_iter().flatten().filter_map(|it| it.strip_prefix('@')) {
            if !made.contains_key(id.split('/').next().unwrap_or(id)) {
                return Err(crate::failure::missing("id", id, "this build", made.keys().copied()));
            }
        }
        for (field, path) in existing_nodes(op) {
            // A count of instances makes more parameters, so only one of them is sure to be there.
            let parms = Vec::from_iter(changed_parms(op).filter(|_| field == "node"));
            let values = op.get("parms").filter(|_| field == "node" && op["code"] != true);
            look_ups
                .push(json!({"op": "look_up", "node": path, "any_parm": parms, "values": values}));
        }
        let mut line = None;
        if op["op"] == "create" || op["op"] == "rename" {
            refuse_bad_name(&op["name"])?;
        }
        if op["op"] == "create" {
            let parent = op["parent"].as_str().ok_or_else(|| invalid("a node needs a parent"))?;
            line = match parent.strip_prefix('@') {
                Some(id) => made.get(id).cloned().flatten(),
                None => Some((parent, Vec::new())),
            };
            if let Some((network, types)) = &mut line {
                types.push(&op["type"]);
                look_ups.push(json!({"op": "look_up", "node": network, "types": types}));
            }
        }
        if let Some(id) = op["id"].as_str()
            && made.insert(id, line).is_some()
        {
            return Err(invalid(format!("two nodes have the id {id:?}")));
        }
    }
    look_ups.dedup();
    Ok(look_ups)
}

fn refuse_bad_name(name: &Value) -> Outcome<()> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    match name.as_str() {
        Some(name) if name.len() > MOST_NAME_BYTES => {
            Err(invalid(format!("a node's name has at most {MOST_NAME_BYTES} characters")))
        }
        Some(name) if name.trim_matches('.').is_empty() || !name.chars().all(is_allowed) => Err(
            invalid(format!("a node's name has only letters, digits, _, - and ., unlike {name:?}")),
        ),
        _ => Ok(()),
    }
}

/// Text that Houdini would run must come through a tool that asks the person. Only a primitive
/// that we wrote can have `code`, since a caller's values go no higher than `parms`.
/// The host refuses the parameters that hold code, since it alone knows their types and menus.
fn refuse_hidden_code(op: &Value) -> Outcome<()> {
    fn has_an_expression(value: &Value) -> bool {
        match value {
            Value::String(text) => text.contains('`'),
            Value::Array(items) => items.iter().any(has_an_expression),
            Value::Object(fields) => fields.values().any(has_an_expression),
            _ => false,
        }
    }
    let parms = op["parms"].as_object().filter(|_| op["code"] != true);
    for (name, value) in parms.into_iter().flatten() {
        // A prim pattern runs what it has in braces as VEX, though `${HIP}` is only a variable.
        let is_a_pattern =
            ["pattern", "primpath", "geopath", "primitives"].iter().any(|it| name.contains(it));
        let has_vex = is_a_pattern && value.to_string().replace("${", "")[1..].contains('{');
        if has_vex || has_an_expression(value) {
            let advice = "use houdini_execute_python or houdini_execute_vex, which ask the artist";
            return Err(ToolFailure::new(
                "CodeRefused",
                format!("Houdini would run the text of {name}; {advice}"),
            ));
        }
    }
    Ok(())
}
