//! The material tools. Shader inputs are named as in the MaterialX standard library.

use serde_json::{Value, json};

use super::{
    Handler,
    usd::{Tip, asset, identifier, prim_pattern, refuse_given, texts, with},
};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_create_material", create),
    ("houdini_create_textured_material", create_textured),
    ("houdini_assign_material", assign),
    ("houdini_read_material", read),
    ("synapse_matlib_bind", bind_targets),
];

/// Inputs that do nothing while their weight is zero, as it is by default.
const WEIGHTED: [(&str, &str); 3] = [
    ("emission_color", "emission"),
    ("subsurface_color", "subsurface"),
    ("coat_roughness", "coat"),
];

fn create(host: &Host, arguments: &Value) -> Outcome {
    let presets: Value = serde_json::from_str(asset("presets.json")).unwrap_or_default();
    let preset = arguments["preset"].as_str().map_or(json!({}), |it| presets[it].clone());
    let mut values = with(preset, arguments.clone());
    for (input, weight) in WEIGHTED {
        if !values[input].is_null() && values[weight].is_null() {
            values[weight] = json!(1);
        }
    }
    if let Some(opacity) = values["opacity"].as_f64() {
        values["opacity_color"] = json!([opacity, opacity, opacity]);
    }
    if values["shader_type"] == "mtlxUsdPreviewSurface" {
        let lacking = ["transmission", "subsurface_color", "subsurface", "sheen"];
        refuse_given(&values, &lacking, "on a preview surface, even from a preset")?;
        values["is_preview"] = json!(true);
        if let Some(weight) = values["emission"].as_f64() {
            let part = |at: usize| weight * values["emission_color"][at].as_f64().unwrap_or(1.0);
            values["emitted"] = json!([0, 1, 2].map(part));
        }
    }
    make(host, &Tip::find(host, &arguments["node"])?, values, Plan::default())
}

fn create_textured(host: &Host, arguments: &Value) -> Outcome {
    for (map, value) in [("roughness_map", "roughness"), ("metalness_map", "metalness")] {
        if !arguments[map].is_null() {
            refuse_given(arguments, &[value], &format!("beside {map}, which replaces it"))?;
        }
    }
    if arguments["displacement_map"].is_null() {
        refuse_given(arguments, &["displacement_scale"], "without displacement_map")?;
    }
    make(host, &Tip::find(host, &arguments["node"])?, arguments.clone(), Plan::default())
}

/// The paths of the stage's materials that have this name, or a name like this glob.
fn materials(host: &Host, tip: &Tip, root: &str, name: &str) -> Outcome<Vec<String>> {
    let query = json!({"types": ["Material"], "root": root, "name": name, "limit": 5000});
    let read = tip.read(host, query)?;
    let prims = read["prims"].as_array().into_iter().flatten();
    Ok(prims.filter_map(|it| it["path"].as_str().map(str::to_owned)).collect())
}

/// Makes the material that `values` describe, and the LOPs of `then` after it, as one edit.
pub(super) fn make(host: &Host, tip: &Tip, mut values: Value, then: Plan) -> Outcome {
    let given = |name| values.get(name).filter(|it| !it.is_null()).map(|it| identifier(it, name));
    let category = given("category").transpose()?.map(|it| format!("{it}/")).unwrap_or_default();
    let named = given("name").transpose()?;
    let stem = named.or(values["preset"].as_str()).unwrap_or("material");
    // Two definitions at one path would blend into each other.
    let (mut name, mut number) = (stem.to_owned(), 1);
    let path = loop {
        let path = format!("/materials/{category}{name}");
        match tip.node.as_ref().map(|_| tip.require(host, &[&path])) {
            None => break path,
            Some(Err(failure)) if failure.error_type == "NotFound" => break path,
            Some(Err(failure)) => return Err(failure),
            Some(Ok(())) if named.is_some() => {
                return Err(invalid(format!("{path} is there already; give another name")));
            }
            Some(Ok(())) => number += 1,
        }
        name = format!("{stem}{number}");
    };
    let pattern = values["geo_pattern"].as_str().map(prim_pattern).transpose()?;
    let mut expect = vec![json!({"path": path, "type": "Material"})];
    expect.extend(pattern.map(|it| json!({"pattern": it, "material": path})));
    let node_name = name.replace(|it: char| !it.is_ascii(), "_");
    let placed = json!({"name": node_name, "path": path, "assign": pattern.is_some()});
    values = with(values, placed);
    let mut plan = template::named("material", &values)?;
    plan.ops.extend(then.ops);
    let done = tip.append(host, plan, json!(expect))?;

    // A texture may be yet to come, so one that is not there is reported and not refused.
    let files = json!({"op": "stage", "node": done["node"], "root": path, "with": ["unresolved"]});
    let files = host.ask(files)?;
    let prims = files["prims"].as_array().into_iter().flatten();
    let absent = Vec::from_iter(prims.flat_map(|it| texts(&it["unresolved"])));
    Ok(with(done, json!({"material_path": path, "missing_files": absent})))
}

/// The path of the material with this path or name.
fn material(host: &Host, tip: &Tip, wanted: &str) -> Outcome<String> {
    let found = match wanted.rsplit_once('/') {
        Some((_, name)) => match materials(host, tip, wanted, name) {
            Err(failure) if failure.error_type == "NotFound" => Vec::new(),
            found => Vec::from_iter(found?.into_iter().filter(|it| it == wanted)),
        },
        None => materials(host, tip, "/", wanted)?,
    };
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => {
            let all = materials(host, tip, "/", "*")?;
            Err(missing("material", wanted, "the stage", all.iter().map(String::as_str)))
        }
        [one, other, ..] => Err(invalid(format!("{wanted} may be {one} or {other}; give a path"))),
    }
}

fn bind(host: &Host, tip: &Tip, wanted: &Value, targets: &Value, strength: &Value) -> Outcome {
    let targets = texts(targets).into_iter().map(prim_pattern).collect::<Outcome<Vec<_>>>()?;
    let pattern = targets.join(" ");
    let path = material(host, tip, wanted.as_str().unwrap_or_default())?;
    let values =
        json!({"pattern": prim_pattern(&pattern)?, "material": path, "strength": strength});
    let expect = targets.iter().map(|it| json!({"pattern": it, "material": path})).collect();
    let done = tip.append(host, template::named("material_assign", &values)?, expect)?;
    Ok(with(done, json!({"material_path": path})))
}

fn assign(host: &Host, arguments: &Value) -> Outcome {
    let tip = Tip::find(host, &arguments["node"])?;
    bind(host, &tip, &arguments["material_path"], &arguments["prim_pattern"], &Value::Null)
}

fn bind_targets(host: &Host, arguments: &Value) -> Outcome {
    let tip = Tip::find(host, arguments.get("input_node").unwrap_or(&arguments["stage"]))?;
    let network = arguments["stage"].as_str().filter(|_| !arguments["input_node"].is_null());
    if let Some(network) = network.filter(|it| it.trim_end_matches('/') != tip.network) {
        return Err(invalid(format!("input_node is in {}, not in {network}", tip.network)));
    }
    bind(host, &tip, &arguments["material"], &arguments["targets"], &arguments["strength"])
}

fn read(host: &Host, arguments: &Value) -> Outcome {
    let (node, path) = (&arguments["node"], &arguments["prim_path"]);
    let query =
        json!({"op": "stage", "node": node, "paths": [path], "with": ["material", "shaders"]});
    let read = host.ask(query)?;
    let prim = &read["prims"][0];
    Ok(json!({
        "node": read["node"],
        "prim_path": path,
        "material_path": if prim["type"] == "Material" { path } else { &prim["material"] },
        "shaders": prim["shaders"],
    }))
}
