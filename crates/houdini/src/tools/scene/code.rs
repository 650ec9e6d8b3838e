//! A caller's Python and VEX, and the undo history.

use serde_json::{Value, json};

use super::{clipped, picked, text};
use crate::{
    Host, Outcome,
    failure::{invalid, missing, reported},
    host::UNDO_MARK,
    template,
};

/// The tokens of a wrangle's Run Over menu, each after the plural that its label has.
const RUN_OVER: [(&str, &str); 5] = [
    ("details", "detail"),
    ("primitives", "primitive"),
    ("points", "point"),
    ("vertices", "vertex"),
    ("numbers", "number"),
];

pub(super) fn python(host: &Host, arguments: &Value) -> Outcome {
    let mut op = picked(arguments, &["dry_run", "atomic"]);
    (op["op"], op["source_code"]) = ("python".into(), arguments["code"].clone());
    if arguments["dry_run"] == true {
        return host.ask(op);
    }
    let result = host.mutate([op])?;
    if result["error"].is_null() { Ok(result) } else { Err(reported(&result["error"])) }
}

pub(super) fn vex(host: &Host, arguments: &Value) -> Outcome {
    let mut values = picked(arguments, &["snippet", "name"]);
    if let Some(given) = arguments["run_over"].as_str().map(str::to_lowercase) {
        let found = RUN_OVER.iter().find(|it| it.0 == given || it.1 == given);
        let unknown = || missing("choice", &given, "run_over", RUN_OVER.map(|it| it.1));
        values["run_over"] = found.ok_or_else(unknown)?.1.into();
    }
    if let Some(path) = arguments["input_node"].as_str() {
        let input = host.ask(json!({"op": "describe", "node": path}))?;
        let path = text(&input["path"]);
        match text(&input["category"]) {
            "Lop" if values["run_over"].is_string() => {
                return Err(invalid("a LOP wrangle runs over prims, so leave run_over out"));
            }
            "Sop" | "Lop" => {}
            other => {
                return Err(invalid(format!("input_node must be a SOP or LOP; {path} is {other}")));
            }
        }
        values["parent"] = path.rsplit_once('/').map(|it| it.0).into();
        values["input_node"] = path.into();
    }
    let made = host.mutate(template::named("wrangle", &values)?)?;
    Ok(clipped(picked(&made, &["path", "warnings", "geometry", "_integrity"])))
}

pub(super) fn history(host: &Host, direction: &str) -> Outcome {
    host.ask(json!({"op": "history", "direction": direction, "mark": UNDO_MARK}))
}
