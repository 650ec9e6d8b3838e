//! Variant sets, collections, and the collections that link lights.

use serde_json::{Value, json};

use super::{
    Tip,
    arguments::{prim_path, prim_paths},
    chain::authoring,
    identifier, refuse_given, texts, with,
};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

/// The one of a prim's variant sets or collections that has this name.
fn one_of<'a>(all: &'a Value, kind: &str, name: &str, path: &str) -> Outcome<&'a Value> {
    let names = all.as_object().into_iter().flat_map(|it| it.keys().map(String::as_str));
    all.get(name).ok_or_else(|| missing(kind, name, path, names))
}

/// `all`, or only the one that `name` asks for.
fn listed(all: &Value, kind: &str, name: &Value, path: &str) -> Outcome {
    let only = |name: &str| Ok(json!({name: one_of(all, kind, name, path)?}));
    name.as_str().map_or_else(|| Ok(all.clone()), only)
}

pub(super) fn variant_set(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let tip = Tip::find(host, &arguments["node"])?;
    let sets = tip.prim(host, path, json!({"with": ["variants"]}))?["variants"].take();
    if arguments["action"] == "list" {
        refuse_given(arguments, &["variants", "variant"], "when the action is list")?;
        let sets = listed(&sets, "variant set", &arguments["variant_set"], path)?;
        return Ok(json!({"node": tip.node, "prim_path": path, "variant_sets": sets}));
    }
    let name = identifier(&arguments["variant_set"], "variant_set")?;
    let (added, chosen) = (texts(&arguments["variants"]), arguments["variant"].as_str());
    let mut plan = if arguments["action"] == "create" {
        let is_name = |it: &&str| {
            !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
        };
        if added.is_empty() || !added.iter().all(is_name) {
            return Err(invalid("give variants: names made of letters, digits, _ and -"));
        }
        let edit = json!({"do": "variants", "path": path, "name": name, "variants": added});
        authoring("add_variants", &json!([edit]))?
    } else {
        refuse_given(arguments, &["variants"], "when the action is select")?;
        one_of(&sets, "variant set", name, path)?;
        chosen.ok_or_else(|| invalid("give the variant to select"))?;
        Plan::default()
    };
    let known = [texts(&sets[name]["variants"]), added].concat();
    if let Some(chosen) = chosen.filter(|it| !known.contains(it)) {
        return Err(missing("variant", chosen, name, known));
    }
    plan.ops.extend(template::named("usd_variant", arguments)?.ops);
    let expected = chosen.map(|it| json!({"path": path, "variants": {name: {"selected": it}}}));
    let done = tip.append(host, plan, json!(expected.as_slice()))?;
    Ok(with(done, json!({"prim_path": path, "variant_set": name, "selected": chosen})))
}

pub(super) fn collection(host: &Host, arguments: &Value) -> Outcome {
    let path = prim_path(&arguments["prim_path"])?;
    let tip = Tip::find(host, &arguments["node"])?;
    let all = tip.prim(host, path, json!({"with": ["collections"]}))?["collections"].take();
    let action = arguments["action"].as_str().unwrap_or_default();
    if action == "list" {
        let edits = ["paths", "exclude_paths", "expansion_rule"];
        refuse_given(arguments, &edits, "when the action is list")?;
        let all = listed(&all, "collection", &arguments["collection_name"], path)?;
        return Ok(json!({"node": tip.node, "prim_path": path, "collections": all}));
    }
    let name = identifier(&arguments["collection_name"], "collection_name")?;
    let (included, excluded) =
        (prim_paths(&arguments["paths"])?, prim_paths(&arguments["exclude_paths"])?);
    let rule = &arguments["expansion_rule"];
    if action != "create" {
        one_of(&all, "collection", name, path)?;
        if included.is_empty() && excluded.is_empty() && rule.is_null() {
            return Err(invalid(format!("give the paths or exclude_paths to {action}")));
        }
    } else if all.get(name).is_some() {
        return Err(invalid(format!("{path} has a collection {name} already; use add or remove")));
    }
    let change = if action == "remove" {
        for (paths, list) in [(&included, "includes"), (&excluded, "excludes")] {
            let known = texts(&all[name][list]);
            let absent = paths.iter().find(|it| !known.contains(it));
            if let Some(absent) = absent.filter(|_| all[name]["truncated"] != true) {
                return Err(missing("path", absent, &format!("the {list} of {name}"), known));
            }
        }
        json!({"uninclude": included, "unexclude": excluded})
    } else {
        tip.require(host, &[&included[..], &excluded[..]].concat())?;
        joining(&included, &excluded)
    };
    let edit = with(change, json!({"do": "collection", "path": path, "name": name, "rule": rule}));
    let done = tip.append(host, authoring("collection", &json!([edit]))?, json!([]))?;
    Ok(with(done, json!({"prim_path": path, "collection": name})))
}

/// A path that joins one of a collection's lists leaves the other, where it would still count.
fn joining(included: &[&str], excluded: &[&str]) -> Value {
    json!({"include": included, "unexclude": included, "exclude": excluded, "uninclude": excluded})
}

pub(super) fn light_linking(host: &Host, arguments: &Value) -> Outcome {
    let (light, paths) =
        (prim_path(&arguments["light_path"])?, prim_paths(&arguments["geo_paths"])?);
    let tip = Tip::find(host, &arguments["node"])?;
    if tip.prim(host, light, json!({"types": ["LightAPI"]}))?.is_null() {
        return Err(invalid(format!("{light} is not a light")));
    }
    let action = arguments["action"].as_str().unwrap_or_default();
    let edit =
        |name: &str, change| with(change, json!({"do": "collection", "path": light, "name": name}));
    let edits = if action == "reset" {
        refuse_given(arguments, &["geo_paths"], "in a reset, which clears every link")?;
        let cleared = |name| edit(name, json!({"clear": true, "include_root": true}));
        json!(["lightLink", "shadowLink"].map(cleared))
    } else {
        if paths.is_empty() {
            return Err(invalid("give geo_paths: the prims to include or exclude"));
        }
        tip.require(host, &paths)?;
        let name = if action.starts_with("shadow") { "shadowLink" } else { "lightLink" };
        // A light takes in the whole stage until it is told not to.
        let change = if action.ends_with("include") {
            with(joining(&paths, &[]), json!({"include_root": false}))
        } else {
            joining(&[], &paths)
        };
        json!([edit(name, change)])
    };
    let done = tip.append(host, authoring("light_linking", &edits)?, json!([]))?;
    Ok(with(done, json!({"light_path": light, "action": action})))
}
