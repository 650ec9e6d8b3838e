//! Works out the values for each effect's graph.

use serde_json::{Value, json};

use super::{COPERNICUS, LEGACY, described, items, network_of, node_of, text};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

/// The arguments that name an image to be wired in, and those that name geometry.
const IMAGES: [&str; 4] = ["input_node", "seed_mask", "stamp_source", "cop_path"];
const GEOMETRY: [&str; 3] = ["sop_path", "low_res", "high_res"];

fn graph(effect: &str, values: &Value) -> Outcome<Plan> {
    template::named(&format!("cops_{effect}"), values)
}

/// Builds an effect in the Copernicus network `parent`.
pub(super) fn build(host: &Host, effect: &str, values: &Value) -> Outcome {
    let parent = described(host, &values["parent"])?;
    let path = text(&parent["path"]);
    if parent["holds"] != COPERNICUS {
        let kind = if parent["holds"] == LEGACY { "a legacy COP2 network" } else { "no copnet" };
        let advice = "this needs Copernicus, so make a network with cops_create_copnet";
        return Err(invalid(format!("{path} is {kind}; {advice}")));
    }
    let given = |name: &&str| !values[*name].is_null();
    for name in IMAGES.into_iter().filter(given) {
        if network_of(&node_of(host, &values[name], &[COPERNICUS], "a Copernicus node")?) != path {
            return Err(invalid(format!("{name} must be in {path}, to be wired in")));
        }
    }
    for name in GEOMETRY.into_iter().filter(given) {
        node_of(host, &values[name], &["Sop"], "a geometry node (a SOP)")?;
    }
    finish(host, graph(effect, values)?, values)
}

/// Names the nodes after the effect, and displays the one whose id is `out`.
fn finish(host: &Host, mut plan: Plan, values: &Value) -> Outcome {
    let name = text(&values["name"]);
    for op in plan.ops.iter_mut().filter(|it| it["op"] == "create") {
        op["name"] = match text(&op["id"]) {
            "out" | "network" => name.into(),
            id => format!("{name}_{id}").into(),
        };
    }
    plan.push(json!({"op": "flag", "node": "@out", "display": true}));
    let mut result = host.mutate(plan)?;
    result["path"] = result["nodes"]["out"].clone();
    Ok(result)
}

pub(super) fn procedural_texture(host: &Host, arguments: &Value) -> Outcome {
    let mut values = arguments.clone();
    values["element_size"] = json!(arguments["frequency"].as_f64().map(f64::recip));
    build(host, "noise", &values)
}

pub(super) fn slap_comp(host: &Host, arguments: &Value) -> Outcome {
    let image = node_of(host, &arguments["cop_path"], &[COPERNICUS], "a Copernicus node")?;
    let mut values = arguments.clone();
    (values["parent"], values["name"]) = (network_of(&image).into(), "slap_comp".into());
    build(host, "slap_comp", &values)
}

pub(super) fn stylize(host: &Host, arguments: &Value) -> Outcome {
    let style = text(&arguments["style_type"]);
    let mut values = arguments.clone();
    for (argument, part, styles) in [
        ("levels", "bands", ["toon", "posterize"]),
        ("edge_width", "edges", ["toon", "edge_detect"]),
    ] {
        if !styles.contains(&style) && !arguments[argument].is_null() {
            return Err(invalid(format!("{argument} is only for {}", styles.join(" and "))));
        }
        values[part] = styles.contains(&style).into();
    }
    build(host, "stylize", &values)
}

pub(super) fn bake_textures(host: &Host, arguments: &Value) -> Outcome {
    if arguments["low_res"].is_null() {
        return Err(invalid("give low_res, the SOP whose UVs the maps are baked into"));
    }
    let mut values = arguments.clone();
    for map in items(&arguments["map_types"]) {
        values[text(map)] = true.into();
    }
    values["has_high"] = arguments["high_res"].is_string().into();
    build(host, "bake", &values)
}

/// The stamps are a jittered grid, so the count is that of the nearest grid that is nearly square.
pub(super) fn stamp_scatter(host: &Host, arguments: &Value) -> Outcome {
    for name in ["scale_range", "rotation_range"] {
        if arguments[name][0].as_f64() > arguments[name][1].as_f64() {
            return Err(invalid(format!("{name} is [least, most]")));
        }
    }
    let count = arguments["count"].as_u64().unwrap_or(1);
    let rows = count.isqrt().max(1);
    let columns = (count + rows / 2) / rows;
    let mut values = arguments.clone();
    (values["columns"], values["rows"]) = (columns.into(), rows.into());
    let mut result = build(host, "scatter", &values)?;
    result["count"] = (columns * rows).into();
    Ok(result)
}

pub(super) fn composite_aovs(host: &Host, arguments: &Value) -> Outcome {
    let file = host.ask(json!({"op": "expand", "text": arguments["exr_path"]}))?[0].clone();
    let header = cortexel_frames::describe(text(&file))
        .map_err(|why| invalid(format!("cannot use {file}: {why}")))?;
    if header.format != cortexel_frames::Format::Exr {
        return Err(invalid(format!("{file} is not an EXR file, so it has no passes")));
    }
    // Houdini calls a file's plain colour channels C.
    let passes = header.layers.iter().filter(|it| !it.name.is_empty() || it.is_colour());
    let passes = Vec::from_iter(
        passes.map(|it| (if it.name.is_empty() { "C" } else { it.name.as_str() }, it)),
    );
    let (mut loaded, mut summed) = (Vec::new(), 0);
    for name in items(&arguments["aov_list"]).iter().map(text) {
        let known = passes.iter().map(|it| it.0);
        let pass = passes.iter().find(|it| it.0 == name);
        let pass = *pass.ok_or_else(|| missing("pass", name, text(&file), known))?;
        // Light is added up. Data, such as depth, is only loaded, and so comes after it.
        loaded.insert(if pass.1.is_colour() { summed } else { loaded.len() }, pass);
        summed += usize::from(pass.1.is_colour());
    }
    if loaded.is_empty() {
        loaded = passes;
        let is_beauty = |name: &str| name == "C" || name.eq_ignore_ascii_case("beauty");
        loaded.sort_by_key(|it| (!is_beauty(it.0), !it.1.is_colour()));
    }
    if loaded.is_empty() {
        return Err(invalid(format!("{file} has neither colour nor a named pass")));
    }

    let parent = described(host, &arguments["parent"])?;
    if parent["holds"] == LEGACY {
        return Err(invalid("this needs Copernicus; give a copnet, or a place for one like /obj"));
    }
    let is_new = parent["holds"] != COPERNICUS;
    let network = if is_new { json!("@network") } else { parent["path"].clone() };
    let mut plan = graph(
        "aov_file",
        &json!({
            "is_new": is_new, "above": parent["path"], "parent": network,
            "file": arguments["exr_path"], "count": loaded.len(),
        }),
    )?;
    for ((name, layer), number) in loaded.iter().zip(1..) {
        let values = json!({"name": name, "channels": layer.channels.len()});
        for mut op in graph("aov_pass", &values)?.ops {
            let parms = op["parms"].as_object().into_iter().flatten();
            let numbered = parms.map(|it| (it.0.replace('#', &format!("{number}")), it.1.clone()));
            op["parms"] = Value::from_iter(numbered);
            plan.push(op);
        }
    }
    let mut last = "@file".to_owned();
    for at in 1..summed {
        let id = format!("sum{at}");
        let values = json!({"parent": network, "id": id, "sum": format!("@{id}"), "last": last, "output": at});
        plan.ops.extend(graph("aov_sum", &values)?.ops);
        last = format!("@{id}");
    }
    plan.ops.extend(graph("aov_out", &json!({"parent": network, "last": last}))?.ops);

    let mut result = finish(host, plan, arguments)?;
    let names = Vec::from_iter(loaded.iter().map(|it| it.0));
    (result["loaded"], result["summed"]) = (json!(names), json!(names[..summed]));
    Ok(result)
}
