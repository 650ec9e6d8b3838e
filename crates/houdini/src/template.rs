//! Graph templates: primitives kept as data, with holes for values.
//!
//! `{"$": "name"}` stands for a value. It may add `"at": 0` for an item of a list, `"map": {…}` to
//! translate a token, and `"or": value`. A field whose value is not given is left out. A primitive
//! with `"when": "name"` is kept only if that value is given and not false, with `"unless"` only if
//! not, and with `"when": {"name": value}` only if they are equal. Values never become part of a text.

use serde_json::{Map, Value};

use crate::{ASSETS, Outcome, Plan, failure::invalid};

/// The plan that `assets/houdini/templates/NAME.json` gives with these values.
pub fn named(name: &str, values: &Value) -> Outcome<Plan> {
    let file = ASSETS.get_file(format!("templates/{name}.json"));
    let ops = file.and_then(|file| serde_json::from_slice::<Vec<Value>>(file.contents()).ok());
    Ok(expand(&ops.ok_or_else(|| invalid(format!("there is no template {name:?}")))?, values))
}

/// The plan that `ops` give with these values.
pub fn expand(ops: &[Value], values: &Value) -> Plan {
    let holds = |condition: &Value| match condition {
        Value::String(name) => !matches!(values[name], Value::Null | Value::Bool(false)),
        Value::Object(wanted) => wanted.iter().all(|(name, value)| values[name] == *value),
        _ => false,
    };
    let kept = ops.iter().filter(|op| op.get("when").is_none_or(holds) && !holds(&op["unless"]));
    Plan::from(kept.map(|op| {
        let mut op = filled(op, values);
        (op["when"], op["unless"]) = (Value::Null, Value::Null);
        op
    }))
}

fn filled(template: &Value, values: &Value) -> Value {
    match template {
        Value::Array(items) => items.iter().map(|it| filled(it, values)).collect(),
        Value::Object(fields) => match template["$"].as_str() {
            Some(name) => {
                let value = &values[name];
                let value = template["at"].as_u64().map_or(value, |at| &value[at as usize]);
                let token = || value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                match fields.get("map").map_or(value, |map| &map[token()]) {
                    Value::Null => filled(&template["or"], values),
                    value => value.clone(),
                }
            }
            None => {
                let fields = fields.iter().map(|(key, it)| (key.clone(), filled(it, values)));
                Map::from_iter(fields.filter(|(_, value)| !value.is_null())).into()
            }
        },
        plain => plain.clone(),
    }
}
