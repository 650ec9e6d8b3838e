//! Renders through PDG. A wedge carries each shot's settings to its jobs, so the ROP is not changed.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};

use super::{
    cook::{Manner, cook, require_idle},
    joined, list,
    network::{Network, Node, each_item},
    text,
    wedge::{Attribute, channels, numeric_channels, wedge},
};
use crate::{Host, Outcome, Plan, failure::invalid, template};

const ROP_NETWORKS: [&str; 2] = ["/stage", "/out"];
const MOST_FRAMES: i64 = 100_000;
const MOST_SHOWN_FILES: usize = 20;

struct Shot {
    name: String,
    /// Start, end and step.
    range: [i64; 3],
    /// Fields of the template `tops_rop_settings`.
    settings: Value,
    overrides: Value,
    movie: Option<String>,
}

/// What to set on a ROP for one of a shot's settings, which is empty if it has no such setting.
fn parms_for(rop: &Node, setting: &str, value: &Value) -> Outcome {
    let (family, has) = (rop.family(), format!("has_{setting}"));
    let values = json!({"family": family, "rop": rop.path, setting: value, has: !value.is_null()});
    let plan = template::named("tops_rop_settings", &values)?;
    let parms = plan.ops.iter().map(|it| &it["parms"]);
    Ok(parms.fold(json!({}), |all, it| joined(all, it.clone())))
}

fn find_rop(host: &Host, given: &Value) -> Outcome<Node> {
    if let Some(path) = given.as_str() {
        host.ask(json!({"op": "look_up", "node": path}))?;
        let (parent, _) = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        let siblings = Network::read(host, &json!(format!("{parent}/")), true)?.nodes;
        let found = siblings.into_iter().find(|it| it.path == path.trim_end_matches('/'));
        let found = found.ok_or_else(|| invalid(format!("{path} is not a ROP's plain path")))?;
        return match parms_for(&found, "picture", &json!(""))? == json!({}) {
            true => {
                Err(invalid(format!("{path} is a {}, not a Karma or USD Render ROP", found.kind)))
            }
            false => Ok(found),
        };
    }
    let mut rops = Vec::new();
    for network in ROP_NETWORKS {
        for node in Network::read(host, &json!(network), true)?.nodes {
            rops.extend((parms_for(&node, "picture", &json!(""))? != json!({})).then_some(node));
        }
    }
    let names = Vec::from_iter(rops.iter().map(|it| it.path.as_str())).join(", ");
    match <[Node; 1]>::try_from(rops) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(invalid("/stage and /out have no ROP; give rop_node")),
        Err(_) => Err(invalid(format!("give rop_node, as one of {names}"))),
    }
}

fn pushed(host: &Host, rop: &Node, shot: &Shot) -> Outcome<Vec<Option<Attribute>>> {
    let mut pairs = Vec::new();
    let mut push = |paths: Vec<String>, value: &Value| {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if paths.len() != values.len() {
            return Err(invalid(format!("{} takes {} value(s)", paths.join(", "), paths.len())));
        }
        pairs.extend(paths.into_iter().zip(values.iter().cloned()));
        Ok(())
    };
    for (setting, value) in shot.settings.as_object().into_iter().flatten() {
        let parms = parms_for(rop, setting, value)?;
        if !value.is_null() && parms == json!({}) {
            let advice = "set it on the render settings, and save the scene";
            return Err(invalid(format!("a {} has no {setting} of its own; {advice}", rop.kind)));
        }
        for (parm, value) in parms.as_object().into_iter().flatten() {
            push(channels(host, &rop.path, parm, value)?, value)?;
        }
    }
    for (path, value) in shot.overrides.as_object().into_iter().flatten() {
        let path = if path.contains('/') { path.clone() } else { format!("{}/{path}", rop.path) };
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        push(numeric_channels(host, &path, values)?, value)?;
    }
    let name = Attribute { name: "shot".into(), values: vec![json!(shot.name)], target: None };
    let attributes = pairs.into_iter().enumerate().map(|(at, (path, value))| {
        // The frame must be put in by each job, and not once by the wedge.
        let value = value.as_str().map_or(value.clone(), |it| json!(it.replace("$F", "\\$F")));
        Attribute { name: format!("setting{at}"), values: vec![value], target: Some(path) }
    });
    Ok([name].into_iter().chain(attributes).map(Some).collect())
}

fn render(host: &Host, arguments: &Value, scene: &Value, shots: &[Shot]) -> Outcome {
    if scene["is_new_file"] == true {
        return Err(invalid("each job loads the scene from its file, so save the scene first"));
    }
    let rop = find_rop(host, &arguments["rop_node"])?;
    let (mut plan, parent) = match &arguments["topnet_path"] {
        Value::Null => (template::named("tops_network", &Value::Null)?, "@topnet".to_owned()),
        given => {
            let network = Network::at(host, given)?;
            require_idle(host, &Vec::from_iter(network.tasks()))?;
            (Plan::default(), network.path)
        }
    };
    let mut names = BTreeSet::new();
    for shot in shots {
        let (name, [start, end, step]) = (&shot.name, shot.range);
        if !names.insert(name) {
            return Err(invalid(format!("two shots are called {name}")));
        } else if end < start || end.saturating_sub(start) / step >= MOST_FRAMES {
            let rule = format!("must end no sooner than it starts, within {MOST_FRAMES} frames");
            return Err(invalid(format!("the range {start} to {end} of {name} {rule}")));
        }
        let mut values =
            json!({"parent": parent, "rop": rop.path, "range": shot.range, "movie": shot.movie});
        for role in ["wedge", "render", "frames", "encode"] {
            values[role] = json!(format!("{name}_{role}"));
            values[format!("@{role}")] = json!(format!("@{name}_{role}"));
        }
        let mut settings = wedge(&parent, text(&values["wedge"]), &pushed(host, &rop, shot)?)?;
        settings["id"] = values["wedge"].clone();
        plan.push(settings).ops.extend(template::named("tops_shot", &values)?.ops);
    }
    let made = host.mutate(plan)?;

    let path_of = |shot: &Shot, role| made["nodes"][format!("{}_{role}", shot.name)].clone();
    let network = Network::around(host, &path_of(&shots[0], "render"))?;
    let of_role = |role| {
        let is_ours = move |it: &&Node| shots.iter().any(|shot| path_of(shot, role) == it.path);
        Vec::from_iter(network.tasks().filter(is_ours))
    };
    let (renders, movies, manner) = (of_role("render"), of_role("encode"), Manner::of(arguments));
    let mut result =
        cook(host, &network, if movies.is_empty() { &renders } else { &movies }, manner)?;
    if result["status"] == "cooked" {
        result = joined(result, files_written(host, &[renders, movies].concat())?);
    }
    let frames: i64 = shots.iter().map(|it| (it.range[1] - it.range[0]) / it.range[2] + 1).sum();
    let note = "Jobs render the scene as it was last saved.";
    let about = json!({"topnet": network.path, "rop": rop.path, "frames": frames, "note": note});
    Ok(joined(joined(made.clone(), about), result))
}

/// A renderer may report no error and write nothing, so a render is judged by its files.
fn files_written(host: &Host, nodes: &[&Node]) -> Outcome {
    let (mut files, mut without) = (Vec::new(), 0);
    for node in nodes {
        each_item(host, node, &json!({"outputs": true}), |item| {
            let is_there = |it: &String| fs::metadata(it).is_ok_and(|it| it.len() > 0);
            match !item.outputs.is_empty() && item.outputs.iter().all(is_there) {
                true => files.extend(item.outputs),
                false => without += 1,
            }
        })?;
    }
    let (count, status) = (files.len(), if without == 0 { "cooked" } else { "missing_output" });
    files.truncate(MOST_SHOWN_FILES);
    Ok(json!({
        "status": status, "items_without_output": without, "file_count": count, "files": files,
        "truncated": count > MOST_SHOWN_FILES,
    }))
}

fn folder(arguments: &Value) -> String {
    let given = arguments["output_dir"].as_str().unwrap_or("$HIP/render");
    given.replace('\\', "/").trim_end_matches('/').to_owned()
}

fn integer(value: &Value) -> Option<i64> {
    value.as_f64().map(|it| it as i64)
}

pub(super) fn render_sequence(host: &Host, arguments: &Value) -> Outcome {
    let prefix = arguments["output_prefix"].as_str();
    let has_its_own_files = prefix.is_some() || !arguments["output_dir"].is_null();
    let picture = format!("{}/{}.$F4.exr", folder(arguments), prefix.unwrap_or("render"));
    let settings = json!({
        "picture": has_its_own_files.then_some(picture), "camera": arguments["camera"],
        "pixel_samples": arguments["pixel_samples"], "resolution": arguments["resolution"],
    });
    let range = ["start_frame", "end_frame", "step"].map(|it| integer(&arguments[it]).unwrap_or(1));
    let shot =
        Shot { name: "sequence".into(), range, settings, overrides: Value::Null, movie: None };
    render(host, arguments, &host.ask(json!({"op": "scene"}))?, &[shot])
}

pub(super) fn multi_shot(host: &Host, arguments: &Value) -> Outcome {
    let (scene, folder) = (host.ask(json!({"op": "scene"}))?, folder(arguments));
    let shot = |given: &Value| {
        let name = text(&given["name"]);
        let by_pattern = arguments["camera_pattern"].as_str().map(|it| it.replace("{name}", name));
        let frame = |field: &str, at: usize| {
            integer(&given[field]).or(integer(&scene["frame_range"][at])).unwrap_or(1)
        };
        Shot {
            name: name.to_owned(),
            range: [frame("frame_start", 0), frame("frame_end", 1), 1],
            settings: json!({
                "picture": format!("{folder}/{name}/{name}.$F4.exr"), "renderer": arguments["renderer"],
                "camera": given["camera"].as_str().or(by_pattern.as_deref()),
            }),
            overrides: given["overrides"].clone(),
            movie: (arguments["encode_movie"] == true).then(|| format!("{folder}/{name}.mp4")),
        }
    };
    render(host, arguments, &scene, &Vec::from_iter(list(&arguments["shots"]).iter().map(shot)))
}
