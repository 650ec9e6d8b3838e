//! Tools that set up a whole shot.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use cortexel::acting::{Step, ToolFailure};
use serde_json::{Value, json};

use super::{Tip, chain::authoring, refuse_given, with};
use crate::{Host, Outcome, Plan, failure::invalid, template, tools::material};

pub(crate) const RENDER_READY: &str = "houdini_shot_render_ready";
/// The weakest first, as a sublayer LOP takes them.
const DEPARTMENTS: [&str; 5] = ["layout", "animation", "fx", "lighting", "render"];
const CAMERA: &str = "/cameras/shot_camera";
const SETTINGS: &str = "/Render/rendersettings";

/// Karma's LOP works out the height from the camera, so an exact size is authored after it.
fn resizing<'a>(prims: impl IntoIterator<Item = &'a str>, size: &Value) -> Outcome<Plan> {
    let edit = |it| json!({"do": "attribute", "path": it, "name": "resolution", "value": size});
    authoring("resolution", &prims.into_iter().map(edit).collect())
}

pub(super) fn set_up(host: &Host, arguments: &Value) -> Outcome {
    let shot = arguments["shot"].as_str().unwrap_or_default();
    if shot.is_empty() || !shot.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)) {
        return Err(invalid(format!(
            "a shot's name has letters, digits, _ and -, unlike {shot:?}"
        )));
    }
    let folder = arguments["layer_dir"]
        .as_str()
        .map_or_else(|| format!("$HIP/usd/{shot}"), |it| it.replace('\\', "/"));
    let expanded = host.ask(json!({"op": "expand", "text": folder}))?;
    let on_disk = Path::new(expanded[0].as_str().unwrap_or_default());
    if !on_disk.is_absolute() {
        return Err(invalid(
            "layer_dir must be a full path, or start with a variable such as $HIP",
        ));
    }
    let tip = Tip::find(host, &arguments["stage"])?;
    let names = DEPARTMENTS.map(|it| format!("{shot}_{it}.usda"));
    let files = names.each_ref().map(|it| format!("{}/{it}", folder.trim_end_matches('/')));
    let picture = format!("$HIP/render/{shot}/{shot}.$F4.exr");
    let places =
        json!({"files": files, "camera": CAMERA, "settings": SETTINGS, "picture": picture});
    let mut plan = template::named("usd_shot", &with(arguments.clone(), places.clone()))?;
    plan.ops.extend(resizing([SETTINGS], &arguments["resolution"])?.ops);

    let mut written = Vec::new();
    let expect =
        json!([{"path": CAMERA, "type": "Camera"}, {"path": SETTINGS, "type": "RenderSettings"}]);
    let done = write_layers(on_disk, &names, &mut written)
        .map_err(|it| {
            ToolFailure::new("OSError", format!("cannot write in {}: {it}", on_disk.display()))
        })
        .and_then(|()| tip.append(host, plan, expect));
    if done.is_err() {
        // They are empty, and the failure to report is the first one.
        written.iter().for_each(|it| _ = fs::remove_file(it));
    }
    Ok(with(with(done?, places), json!({"files_written": written})))
}

/// Makes the layers that are not there. A department's work is never written over.
fn write_layers(folder: &Path, names: &[String], written: &mut Vec<PathBuf>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for path in names.iter().map(|it| folder.join(it)) {
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => {
                let mut file = made?;
                written.push(path);
                file.write_all(b"#usda 1.0\n")?;
            }
        }
    }
    Ok(())
}

/// The render is declared, so that the artist's one answer covers it.
pub(crate) fn render_steps(arguments: &Value) -> Vec<Step> {
    let given = arguments.get("rop_path").map_or(json!({}), |it| json!({"rop_path": it}));
    let render = Step { tool: "synapse_safe_render".to_owned(), arguments: given };
    Vec::from_iter((arguments["skip_render"] != true).then_some(render))
}

pub(super) fn render_ready(host: &Host, arguments: &Value) -> Outcome {
    if arguments["skip_render"] == true {
        refuse_given(arguments, &["rop_path"], "with skip_render")?;
    } else if let Some(rop) = arguments.get("rop_path") {
        host.ask(json!({"op": "look_up", "node": rop}))?;
    }
    let tip = Tip::find(host, &arguments["parent"])?;
    let size = json!([arguments["width"], arguments["height"]]);
    let resize = match (size[0].is_null(), size[1].is_null()) {
        (true, true) => Plan::default(),
        (false, false) => {
            let read = tip.read(host, json!({"types": ["RenderSettingsBase"]}))?;
            let prims = read["prims"].as_array().filter(|it| !it.is_empty()).ok_or_else(|| {
                invalid("the stage has no render settings to take a size; add Karma settings first")
            })?;
            resizing(prims.iter().filter_map(|it| it["path"].as_str()), &size)?
        }
        _ => return Err(invalid("give both width and height, or neither")),
    };
    let values = with(arguments.clone(), json!({"name": arguments["material_name"]}));
    let mut done = material::make(host, &tip, values, resize)?;
    if !host.call.steps().is_empty() {
        done["render"] = host.call.run_step(0).map_err(|it| ToolFailure {
            message: format!(
                "{} was made and bound, but not rendered: {}",
                done["material_path"], it.failure.message
            ),
            ..it.failure
        })?;
    }
    Ok(done)
}
