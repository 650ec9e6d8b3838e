//! The tools for digital assets.

mod help;
mod library;
mod package;

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use super::{
    Handler,
    scene::{items, text},
};
use crate::{Host, Outcome, failure::invalid};

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_hda_create", create),
    ("houdini_hda_promote_parm", promote_without_code),
    ("houdini_hda_promote_with_callback", promote),
    ("houdini_hda_set_help", set_help),
    ("houdini_hda_package", package::package),
    ("houdini_hda_list", list),
];

/// The user info by which our assets are known.
const AUTHORED: &str = "Authored with Cortexel";
const MOST_LISTED: usize = 200;

/// The primitive that saves `subnet` as a new type, less its numbers of inputs.
fn definition(host: &Host, subnet: &Value, name: &str, save_path: &Value) -> Outcome {
    let is_a_word = |part: &str| {
        !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it))
    };
    if !name.split("::").all(is_a_word) || !name.starts_with(|it: char| it.is_ascii_alphabetic()) {
        let rule = "starts with a letter, and has only letters, digits, _, . and ::";
        return Err(invalid(format!("an asset's name {rule}, unlike {name:?}")));
    }
    Ok(json!({
        "op": "define_asset", "node": subnet, "name": name, "label": name, "version": "1.0",
        "file": library::new_file(host, save_path)?, "user_info": AUTHORED,
    }))
}

fn create(host: &Host, arguments: &Value) -> Outcome {
    let subnet = host.ask(json!({"op": "describe", "node": arguments["subnet_path"]}))?;
    if subnet["category"] != arguments["category"] {
        let (path, category) = (text(&subnet["path"]), text(&subnet["category"]));
        return Err(invalid(format!(
            "the category of {path} is {category}, and so is its asset's"
        )));
    }
    // By default, no wire into the subnet is lost.
    let wired = items(&subnet["inputs"]).len() as u64;
    let least = arguments["min_inputs"].as_u64().unwrap_or(0);
    let most = arguments["max_inputs"].as_u64().unwrap_or(wired.max(least).max(1));
    if most < least.max(wired) {
        let why = format!("max_inputs is under min_inputs ({least}) or the wired inputs ({wired})");
        return Err(invalid(why));
    }
    let name = text(&arguments["operator_name"]);
    let mut op = definition(host, &subnet["path"], name, &arguments["save_path"])?;
    (op["min_inputs"], op["max_inputs"]) = (least.into(), most.into());
    for (field, argument) in [("label", "operator_label"), ("version", "version"), ("icon", "icon")]
    {
        op[field] = arguments[argument].clone();
    }
    host.mutate([op])
}

/// What the host needs to expose `parm` of the inner `node`, as `options` say.
fn promotion(node: &Value, parm: &Value, options: &Value) -> Outcome {
    let mut wish = json!({"node": node, "parm": parm});
    for field in ["label", "folder", "callback"] {
        wish[field] = options[field].clone();
    }
    for (kind, rule) in options["conditions"].as_object().into_iter().flatten() {
        let rule = text(rule).trim();
        let is_plain = !rule.contains(|it: char| it == '`' || it.is_control());
        if !(is_plain && rule.starts_with('{') && rule.ends_with('}')) {
            return Err(invalid(format!("{kind} is a rule in braces, such as {{ enable == 0 }}")));
        }
        wish[kind] = rule.into();
    }
    Ok(wish)
}

fn promote_without_code(host: &Host, arguments: &Value) -> Outcome {
    if !text(&arguments["callback"]).is_empty() {
        let why =
            "a callback is code; use houdini_hda_promote_with_callback, which asks the artist";
        return Err(ToolFailure::new("CodeRefused", why));
    }
    promote(host, arguments)
}

fn promote(host: &Host, arguments: &Value) -> Outcome {
    let wish = promotion(&arguments["internal_node"], &arguments["parm_name"], arguments)?;
    library::editable(host, &arguments["hda_path"])?;
    host.mutate([json!({"op": "edit_asset", "node": arguments["hda_path"], "promote": [wish]})])
}

fn set_help(host: &Host, arguments: &Value) -> Outcome {
    let asset = library::editable(host, &arguments["hda_path"])?;
    let page = help::page(&asset, arguments)?;
    host.mutate([json!({"op": "edit_asset", "node": arguments["hda_path"], "help": page})])
}

fn list(host: &Host, _: &Value) -> Outcome {
    let all = host.ask(json!({"op": "assets", "outside": library::factory_folders(host)?}))?;
    let ours = Vec::from_iter(items(&all).iter().filter(|it| it["user_info"] == AUTHORED));
    let shown = &ours[..ours.len().min(MOST_LISTED)];
    Ok(json!({"count": ours.len(), "hdas": shown, "truncated": shown.len() < ours.len()}))
}
