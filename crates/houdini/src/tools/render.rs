//! The render tools.

mod frame;
mod intent;
mod job;
mod ready;
mod rounds;
mod setup;

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use cortexel::acting::ToolFailure;
use cortexel_frames::{Check, Checker, Thresholds};
use serde_json::{Map, Value, json};

use self::{
    frame::{Order, Overrides},
    setup::Setup,
};
use super::{Handler, usd::Tip};
use crate::{
    Host, Outcome, catalogue,
    failure::{invalid, missing},
    template,
};

const PASSES: &str = "synapse_configure_render_passes";

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_capture_viewport", capture_viewport),
    ("houdini_render", render),
    ("houdini_render_settings", render_settings),
    ("synapse_assess_render_ready", assess),
    ("synapse_safe_render", safe_render),
    ("synapse_validate_frame", validate_frame),
    (PASSES, configure_passes),
    ("synapse_render_sequence", job::sequence),
    ("synapse_autonomous_render", job::autonomous),
    ("synapse_render_progressively", job::progressive),
    ("synapse_render_farm_status", job::status),
    ("synapse_render_cancel", job::cancel),
    (super::RENDER_JOB, job::run),
];

fn image(format: &str, bytes: &[u8]) -> Value {
    json!({"media_type": format!("image/{format}"), "base64": BASE64_STANDARD.encode(bytes)})
}

fn scratch_folder() -> Outcome<tempfile::TempDir> {
    let made = tempfile::Builder::new().prefix("cortexel-").tempdir();
    made.map_err(|error| ToolFailure::new("OSError", format!("no temporary folder: {error}")))
}

fn capture_viewport(host: &Host, arguments: &Value) -> Outcome {
    let is_png = arguments["format"] == "png";
    let (format, name, magic): (_, _, &[u8]) =
        if is_png { ("png", "view.png", b"\x89PNG") } else { ("jpeg", "view.jpg", b"\xff\xd8") };
    let folder = scratch_folder()?;
    let file = folder.path().join(name);
    let size = [&arguments["width"], &arguments["height"]];
    let mut result =
        host.ask(json!({"op": "viewport", "file": setup::slashed(&file), "size": size}))?;
    let bytes = fs::read(&file).ok().filter(|it| it.starts_with(magic));
    let bytes = bytes.ok_or_else(|| ToolFailure::new("NoImage", "the viewport wrote no image"))?;
    (result["format"], result["image"]) = (json!(format), image(format, &bytes));
    Ok(result)
}

fn validate_frame(host: &Host, arguments: &Value) -> Outcome {
    let mut checker = Checker::default();
    if let Some(names) = arguments["checks"].as_array() {
        let check = |name: &str| {
            let found = name.parse().ok().filter(|it| Check::OF_A_FRAME.contains(it));
            found.ok_or_else(|| {
                missing("check", name, "", ["black", "nan", "fireflies", "clipping"])
            })
        };
        checker.checks =
            names.iter().filter_map(Value::as_str).map(check).collect::<Outcome<_>>()?;
    }
    if let Some(given) = arguments.get("thresholds") {
        let read = serde_json::from_value::<Thresholds>(given.clone());
        checker.thresholds = read.map_err(|error| invalid(format!("thresholds: {error}")))?;
        checker.thresholds.validate().map_err(invalid)?;
    }
    checker.layer = arguments["layer"].as_str().map(str::to_owned);
    let mut text = arguments["image_path"].clone();
    if text.as_str().is_some_and(|it| it.contains('$')) {
        text = host.ask(json!({"op": "expand", "text": text}))?[0].clone();
    }
    let path = host.bridge.options.project.join(text.as_str().unwrap_or_default());
    let unreadable =
        |why| ToolFailure::new("UnreadableImage", format!("{}: {why}", path.display()));
    let report = checker.file(&path).map_err(unreadable)?;
    let mut result = json!(report);
    result["valid"] = json!(report.passed);
    result["image_path"] = json!(setup::slashed(&path));
    Ok(result)
}

fn assess(host: &Host, arguments: &Value) -> Outcome {
    let lop = match &arguments["stage"] {
        Value::Null => None,
        named => {
            let empty = || invalid(format!("{named} has no display node, so there is no stage"));
            Some(Tip::find(host, named)?.node.ok_or_else(empty)?)
        }
    };
    let setup = Setup::survey(host, json!({"lop": lop}))?;
    let engine = arguments["engine"].as_str().map(|it| it.trim_start_matches("karma_"));
    Ok(ready::assess(host, &setup, engine)?.to_json())
}

fn render(host: &Host, arguments: &Value) -> Outcome {
    let frames = arguments["frame"].as_f64().map(|it| [it]);
    let setup = Setup::of_rop(host, &arguments["node"], json!(frames))?;
    let size = setup.size([&arguments["width"], &arguments["height"]].map(Value::as_u64))?;
    one_frame(host, &setup, Overrides { size, ..Overrides::default() }, arguments)
}

fn safe_render(host: &Host, arguments: &Value) -> Outcome {
    let setup = Setup::of_rop(host, &arguments["rop_path"], Value::Null)?;
    let readiness = ready::assess(host, &setup, None)?.required()?;
    let waits = arguments["soho_foreground"].as_u64().map(|it| it == 1);
    let mut result =
        one_frame(host, &setup, Overrides { waits, ..Overrides::default() }, arguments)?;
    result["warnings"] = readiness.warnings();
    Ok(result)
}

fn one_frame(host: &Host, setup: &Setup, overrides: Overrides, arguments: &Value) -> Outcome {
    let (frame, file) = (setup.frames[0], setup.files()?.swap_remove(0));
    let order =
        Order { frame, file: &file, overrides: &overrides, patience: frame::patience(arguments) };
    let picture = frame::render(host, setup, &order)?;
    let mut result = json!(Checker::default().frame(&picture));
    (result["rop"], result["frame"]) = (json!(setup.rop_path()), json!(frame));
    result["image_path"] = json!(setup::slashed(&file));
    if let Some(preview) = picture.preview(frame::PREVIEW).filter(|_| arguments["preview"] == true)
    {
        result["image"] = image("png", &preview);
    }
    Ok(result)
}

fn render_settings(host: &Host, arguments: &Value) -> Outcome {
    let node = &arguments["node"];
    let given = arguments["settings"].as_object().filter(|it| !it.is_empty());
    let mut result = match given {
        Some(parms) => host.mutate([json!({"op": "set", "node": node, "parms": parms})])?,
        None => json!({"node": node}),
    };
    let mut names = setup::parms_of_note()?;
    names.extend(given.into_iter().flat_map(Map::keys).map(|it| json!(it)));
    let describe =
        |parms| json!({"op": "describe", "node": node, "parms": parms, "optional": true});
    let mut read = host.ask_all([describe(json!(names)), describe(json!("changed"))])?;
    result["settings"] = read[0]["parms"].take();
    result["changed_from_default"] = read[1]["parms"].take();
    Ok(result)
}

fn configure_passes(host: &Host, arguments: &Value) -> Outcome {
    let tool = catalogue::named(PASSES);
    let presets = tool.and_then(|it| it.arguments["passes*"]["items"]["enum"].as_array());
    let (mut values, asked) = (json!({}), arguments["passes"].as_array());
    for preset in presets.into_iter().flatten() {
        let is_wanted = asked.is_some_and(|it| it.contains(preset));
        if is_wanted || (arguments["clear_existing"] == true && preset != "beauty") {
            values[preset.as_str().unwrap_or_default()] = json!(is_wanted);
        }
    }
    let tip = Tip::find(host, &arguments["node"])?;
    let setup =
        tip.node.as_ref().map(|lop| Setup::survey(host, json!({"lop": lop}))).transpose()?;
    let mut result = if let Some(settings) = setup.as_ref().and_then(Setup::settings) {
        values["node"] = json!(settings.path);
        host.mutate(template::named("render_passes", &values)?)?
    } else {
        (values["node"], values["create"]) = (json!("@settings"), json!(true));
        tip.append(host, template::named("render_passes", &values)?, json!([]))?
    };
    result["passes"] = arguments["passes"].clone();
    Ok(result)
}
