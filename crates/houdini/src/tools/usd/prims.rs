//! Tools that make and change prims.

use serde_json::{Value, json};

use super::{
    Tip,
    arguments::{named_after, prim_path, prim_paths},
    chain::authoring,
    reads::no_attribute,
    refuse_given, with,
};
use crate::{Host, Outcome, Plan, failure::invalid, template};

const SETTINGS: [&str; 4] = ["kind", "purpose", "active", "instanceable"];

pub(super) fn set_attribute(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let name = arguments["attribute_name"].as_str().unwrap_or_default();
    let tip = Tip::find(host, &arguments["node"])?;
    let prim = tip.prim(host, path, json!({"attributes": [name], "with": ["attribute_names"]}))?;
    let kind = match (prim["attributes"][name]["type"].as_str(), arguments["type"].as_str(), name) {
        (Some(real), Some(given), _) if real != given => {
            return Err(invalid(format!(
                "{name} is a {real} already, and cannot become a {given}"
            )));
        }
        (Some(kind), ..) | (_, Some(kind), _) => kind,
        (.., "xformOp:translate") => "double3",
        (.., "xformOp:rotateXYZ" | "xformOp:scale") => "float3",
        _ => {
            let mut failure = no_attribute(&prim, name);
            failure.message += ". To add it, give its type";
            return Err(failure);
        }
    };
    let edit = json!({"do": "attribute", "path": path, "name": name, "type": kind, "value": arguments["value"]});
    let done = tip.append(host, authoring("set_attribute", &json!([edit]))?, json!([]))?;
    Ok(with(done, json!({"prim_path": path, "attribute": name, "type": kind})))
}

pub(super) fn create(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let expect = json!([{"path": path, "type": arguments["prim_type"]}]);
    let plan = template::named("usd_prim", arguments)?;
    let done = Tip::find(host, &arguments["node"])?.append(host, plan, expect)?;
    Ok(with(done, json!({"prim_path": path, "prim_type": arguments["prim_type"]})))
}

/// The LOP that gives a prim whichever `SETTINGS` are given, if any are, and what to expect of it.
fn configuring(path: &str, settings: &Value) -> Outcome<(Plan, Value)> {
    let (mut values, mut expected) = (json!({"prim_path": path}), json!({"path": path}));
    let given = Vec::from_iter(SETTINGS.into_iter().filter(|&it| !settings[it].is_null()));
    for &name in &given {
        values[format!("{name}_given")] = json!(true);
        (values[name], expected[name]) = (settings[name].clone(), settings[name].clone());
    }
    let plan =
        if given.is_empty() { Plan::default() } else { template::named("usd_configure", &values)? };
    Ok((plan, expected))
}

pub(super) fn modify(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let (plan, expected) = configuring(path, arguments)?;
    if plan.ops.is_empty() {
        return Err(invalid(format!("give at least one of {}", SETTINGS.join(", "))));
    }
    let tip = Tip::find(host, &arguments["node"])?;
    tip.require(host, &[path])?;
    Ok(with(tip.append(host, plan, json!([expected]))?, json!({"prim_path": path})))
}

pub(super) fn reference(host: &Host, arguments: &Value) -> Outcome {
    let tip = Tip::find(host, &arguments["parent"])?;
    if arguments["mode"] == "sublayer" {
        let of_a_prim = ["prim_path", "karma_visible", "purpose", "kind"];
        refuse_given(arguments, &of_a_prim, "on a sublayer, whose prims stay as they are")?;
        return tip.append(host, template::named("usd_file", arguments)?, json!([]));
    }
    let mut values = arguments.clone();
    if values["prim_path"].is_null() {
        let name = named_after(arguments["file"].as_str().unwrap_or_default());
        values["prim_path"] = json!(format!("/{name}"));
    }
    match (arguments["karma_visible"].as_bool(), arguments["purpose"].as_str()) {
        (Some(seen), None) => values["purpose"] = json!(if seen { "default" } else { "proxy" }),
        (Some(seen), Some(purpose)) if seen != matches!(purpose, "default" | "render") => {
            let why = "Karma renders only the purposes default and render";
            return Err(invalid(format!("{why}, so karma_visible cannot be {seen} for {purpose}")));
        }
        _ => {}
    }
    let path = prim_path(&values["prim_path"])?;
    let (settings, expected) = configuring(path, &values)?;
    let mut plan = template::named("usd_file", &values)?;
    plan.ops.extend(settings.ops);
    Ok(with(tip.append(host, plan, json!([expected]))?, json!({"prim_path": path})))
}

pub(super) fn set_load_state(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let tip = Tip::find(host, &arguments["node"])?;
    let prim = tip.prim(host, path, json!({}))?;
    let action = arguments["action"].as_str().or(arguments["active"].is_null().then_some("load"));
    let (mut plan, mut expected) = configuring(path, arguments)?;
    if let Some(action) = action {
        let stays_inactive =
            arguments["active"].as_bool().or(prim["active"].as_bool()) != Some(true);
        if action == "load" && stays_inactive {
            return Err(invalid(format!("{path} cannot load while inactive; give active: true")));
        }
        if prim["loaded"].is_null() && prim["active"] == true {
            return Err(invalid(format!("{path} has no payload to {action}")));
        }
        let values = json!({"prim_path": path, "action": action});
        plan.ops.extend(template::named("usd_load", &values)?.ops);
        if !stays_inactive {
            expected["loaded"] = json!(action == "load");
        }
    }
    Ok(with(tip.append(host, plan, json!([expected]))?, expected))
}

pub(super) fn point_instancer(host: &Host, arguments: &Value) -> Outcome {
    let (path, prototypes) =
        (prim_path(&arguments["prim_path"])?, prim_paths(&arguments["prototypes"])?);
    let positions = arguments["positions"].as_array().map_or(&[][..], Vec::as_slice);
    if prototypes.is_empty() && !positions.is_empty() {
        return Err(invalid("positions need prototypes: the paths of the prims to put there"));
    }
    if let Some(it) = prototypes.iter().find(|it| format!("{path}/").starts_with(&format!("{it}/")))
    {
        return Err(invalid(format!("{it} would hold the instancer, so it cannot be a prototype")));
    }
    let tip = Tip::find(host, &arguments["node"])?;
    tip.require(host, &prototypes)?;
    let indices = Vec::from_iter((0..prototypes.len()).cycle().take(positions.len()));
    let edits = json!([
        {"do": "define", "path": path, "type": "PointInstancer"},
        {"do": "relationship", "path": path, "name": "prototypes", "targets": prototypes},
        {"do": "attribute", "path": path, "name": "positions", "value": positions},
        {"do": "attribute", "path": path, "name": "protoIndices", "value": indices},
    ]);
    let done = tip.append(host, authoring("point_instancer", &edits)?, json!([{"path": path}]))?;
    Ok(with(done, json!({"prim_path": path, "instances": positions.len()})))
}
