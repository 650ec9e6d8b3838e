//! Houdini's installed help, and the list of what the tools can build.

mod help;
mod markup;

use std::{collections::BTreeSet, sync::OnceLock};

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use self::help::Help;
use super::{
    Handler,
    scene::{items, text},
};
use crate::{ASSETS, Host, Outcome, catalogue};

pub(super) const HANDLERS: &[(&str, Handler)] =
    &[("synapse_knowledge_lookup", look_up), ("synapse_list_recipes", recipes)];

const MOST_PAGES: usize = 5;

fn look_up(host: &Host, arguments: &Value) -> Outcome {
    let no_help = |why: String| ToolFailure::new("NoHelp", format!("Houdini's help {why}"));
    let houdini = host.bridge.options.houdini.as_ref();
    let houdini = houdini.ok_or_else(|| no_help("cannot be found, as $HFS is not set".into()))?;
    let (folder, cell) = (houdini.join("houdini/help"), host.bridge.part::<OnceLock<Help>>());
    let help = cell.get_or_init(|| Help::index(&folder));
    if help.is_empty() {
        return Err(no_help(format!("is not installed: {} has no pages", folder.display())));
    }
    let query = text(&arguments["query"]);
    let found = help.search(query, MOST_PAGES);
    let Some(&(best, confidence)) = found.first() else {
        return Ok(json!({"found": false, "sources": [], "unreadable": help.unreadable}));
    };
    let page = best.read().map_err(|it| no_help(format!("page {}: {it}", best.topic)))?;
    let others = found[1..].iter().map(|it| json!({"topic": it.0.topic, "summary": it.0.summary}));
    Ok(json!({
        "found": true,
        "topic": best.topic,
        "summary": best.summary,
        "answer": markup::Page::parse(&page).passages_for(query),
        "confidence": confidence,
        "reference_file": best.file.display().to_string(),
        "sources": Vec::from_iter(found.iter().map(|it| &it.0.topic)),
        "related": Vec::from_iter(others),
        "unreadable": help.unreadable,
    }))
}

fn recipes(host: &Host, _: &Value) -> Outcome {
    let runtime = host.runtime()?;
    let builders = catalogue::all().iter().filter(|it| {
        it.verb == "build" && !it.contexts.is_empty() && runtime.tool(&it.name).is_ok()
    });
    let recipes = Vec::from_iter(builders.map(|it| {
        let purpose = it.description.split_inclusive(". ").next().map(str::trim);
        json!({"name": it.name, "description": purpose, "contexts": it.contexts})
    }));
    let files = ASSETS.get_dir("templates").into_iter().flat_map(|folder| folder.files());
    let templates = Value::from_iter(files.filter_map(|file| {
        let ops: Value = serde_json::from_slice(file.contents()).ok()?;
        let made = items(&ops).iter().filter(|op| op["op"] == "create");
        let types = made.filter_map(|op| op["type"].as_str().or(op["type"][0].as_str()));
        let types = Some(BTreeSet::from_iter(types)).filter(|it| !it.is_empty())?;
        Some((file.path().file_stem()?.to_str()?, json!(types)))
    }));
    Ok(json!({"count": recipes.len(), "recipes": recipes, "templates": templates}))
}
