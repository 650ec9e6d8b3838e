//! The runtime's memory, seen from a scene.

use cortexel::{
    Filter, Memory, NewMemory, Record,
    memory::{Details, MemoryKind, newest},
    operations::{self, Caller},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Handler,
    scene::{clipped, items, text},
    system::scene_if_free,
};
use crate::{Host, Outcome, failure::invalid};

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("synapse_context", |host, _| context(host)),
    ("synapse_search", |host, arguments| built_in(host, "query_past_experience", arguments)),
    ("synapse_recall", recall),
    ("synapse_decide", decide),
    ("synapse_add_memory", add),
    ("synapse_project_setup", set_up),
    ("synapse_memory_write", write),
    ("synapse_memory_query", query),
    ("synapse_memory_status", status),
    ("synapse_evolve_memory", evolve),
    ("synapse_sleep_pass", sleep),
];

/// The tag of an entry that holds for its scene alone.
const SCENE_ONLY: &str = "scope:scene";
/// Starts the tag that keeps a caller's own name for a type of memory.
const OWN_TYPE: &str = "type:";
const MOST_RESULTS: usize = 10;
/// How many matches are looked through for those that are not a scene's alone.
const MOST_CANDIDATES: usize = 500;
const MOST_IDS: usize = 100;

fn caller(host: &Host) -> Caller {
    Caller { project: host.call.requester().project.clone() }
}

fn in_the_project(host: &Host) -> Filter {
    Filter { scopes: caller(host).scopes(), ..Filter::default() }
}

fn built_in(host: &Host, name: &str, arguments: &Value) -> Outcome {
    let result = operations::named(name)?.call(&host.runtime()?, &caller(host), arguments.clone());
    Ok(result?)
}

fn recall(host: &Host, arguments: &Value) -> Outcome {
    let mut result = built_in(host, "recall", arguments)?;
    result["found"] = (result["trace_count"] != 0).into();
    Ok(result)
}

/// An unsaved scene has a path too, but every other unsaved scene has the same.
fn file_of(scene: &Value) -> Option<String> {
    scene["hip_path"].as_str().filter(|_| scene["is_new_file"] == false).map(str::to_owned)
}

fn saved_scene(host: &Host) -> Outcome {
    let scene = host.ask(json!({"op": "scene"}))?;
    let unsaved = || invalid("this scene has no file yet; save it, or use the project's scope");
    file_of(&scene).map(|_| scene).ok_or_else(unsaved)
}

/// One of our types, or else a note with the caller's name for it as a tag.
fn typed(name: &str) -> (MemoryKind, Option<String>) {
    let name = name.trim().to_lowercase();
    match MemoryKind::deserialize(Value::from(name.as_str())) {
        Ok(kind) => (kind, None),
        Err(_) => (MemoryKind::Note, Some(format!("{OWN_TYPE}{name}"))),
    }
}

fn redacted(text: &str) -> String {
    cortexel_transcript::redact(text).0.into_owned()
}

#[derive(Default)]
struct Entry<'a> {
    text: String,
    kind: &'a str,
    tags: Vec<&'a str>,
    reason: Option<&'a str>,
    alternative: Option<&'a str>,
}

fn keep(host: &Host, entry: &Entry, scene: &Value) -> Outcome {
    let ((kind, own_type), project) = (typed(entry.kind), caller(host).project);
    let tags = entry.tags.iter().copied().chain(own_type.as_deref());
    let record = Record {
        payload: redacted(&entry.text),
        kind,
        tags: tags.map(redacted).collect(),
        scope: project.parent().map(|_| project.display().to_string()),
        source: Some("ai".into()),
        ..Record::default()
    };
    let details = Details {
        scene_file: file_of(scene),
        frame: scene["frame"].as_f64().map(|it| it.round() as i64),
        reasons: entry.reason.map(redacted).into_iter().collect(),
        alternatives: entry.alternative.map(redacted).into_iter().collect(),
        ..Details::default()
    };
    let is_protected = record.default_floor() > 0.0;
    let memory = NewMemory { record, details: Some(details.into()), ..NewMemory::default() };
    let id = host.runtime()?.remember([memory])?[0];
    Ok(json!({"id": id, "type": kind, "protected": is_protected, "scene_file": file_of(scene)}))
}

fn decide(host: &Host, arguments: &Value) -> Outcome {
    let given = |name: &str| arguments[name].as_str().map(str::trim).filter(|it| !it.is_empty());
    let (reason, alternative) = (given("reasoning"), given("alternatives"));
    let mut text = given("decision").ok_or_else(|| invalid("the decision is empty"))?.to_owned();
    // Recall searches and shows the text alone, and "why" is what people ask later.
    text.extend(reason.map(|it| format!("\nBecause: {it}")));
    text.extend(alternative.map(|it| format!("\nInstead of: {it}")));
    let entry = Entry { text, kind: "decision", reason, alternative, ..Entry::default() };
    keep(host, &entry, &scene_if_free(host))
}

fn add(host: &Host, arguments: &Value) -> Outcome {
    let entry = Entry {
        text: text(&arguments["content"]).to_owned(),
        kind: text(&arguments["memory_type"]),
        tags: items(&arguments["tags"]).iter().map(text).collect(),
        ..Entry::default()
    };
    keep(host, &entry, &scene_if_free(host))
}

fn write(host: &Host, arguments: &Value) -> Outcome {
    let content = &arguments["content"];
    let lines = content.as_object().into_iter().flatten().map(|(name, value)| {
        format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    let (scene, tags) = match text(&arguments["scope"]) {
        "scene" => (saved_scene(host)?, vec![SCENE_ONLY]),
        "project" => (Value::Null, Vec::new()),
        _ => (scene_if_free(host), Vec::new()),
    };
    let entry = Entry {
        text: Vec::from_iter(lines).join("\n"),
        kind: text(&arguments["entry_type"]),
        tags,
        reason: content["reasoning"].as_str(),
        alternative: content["alternatives"].as_str(),
    };
    keep(host, &entry, &scene)
}

fn shown(memory: &Memory) -> Value {
    let details = memory.details.as_deref();
    clipped(json!({
        "id": memory.id,
        "content": memory.payload,
        "type": memory.kind,
        "tags": memory.tags,
        "date": memory.created.to_string(),
        "scene_file": details.map(|it| &it.scene_file),
        "frame": details.map(|it| it.frame),
    }))
}

fn query(host: &Host, arguments: &Value) -> Outcome {
    let (scope, kind) = (text(&arguments["scope"]), text(&arguments["type_filter"]));
    let mut filter = in_the_project(host);
    if !kind.is_empty() {
        let (kind, own_type) = typed(kind);
        (filter.kind, filter.tags) = (Some(kind), Vec::from_iter(own_type));
    }
    if scope == "scene" {
        filter.scene_file = file_of(&saved_scene(host)?);
    }
    let limit = if scope == "project" { MOST_CANDIDATES } else { MOST_RESULTS + 1 };
    let mut hits = host.runtime()?.query_where(text(&arguments["query"]), limit, &filter)?;
    hits.retain(|hit| scope != "project" || hit.tags.iter().all(|it| it != SCENE_ONLY));
    let results = Vec::from_iter(hits.iter().take(MOST_RESULTS).map(|it| shown(&it.memory)));
    Ok(json!({
        "query": arguments["query"], "scope": scope, "type_filter": kind,
        "count": results.len(), "truncated": hits.len() > results.len(), "results": results,
    }))
}

fn count(host: &Host, filter: &Filter) -> Outcome<usize> {
    Ok(host.runtime()?.read(|world| newest(world, filter, 0, 0).0)?)
}

fn of_the_scene(host: &Host, scene: &Value) -> Option<Filter> {
    file_of(scene).map(|file| Filter { scene_file: Some(file), ..in_the_project(host) })
}

fn context(host: &Host) -> Outcome {
    let (runtime, scene, all) = (host.runtime()?, scene_if_free(host), in_the_project(host));
    let latest = |filter: &Filter| -> Outcome<Vec<Value>> {
        Ok(runtime.list(filter, MOST_RESULTS)?.iter().rev().map(shown).collect())
    };
    let decisions = Filter { kind: Some(MemoryKind::Decision), ..all.clone() };
    let context = json!({
        "project": {"path": caller(host).project.display().to_string()},
        "current_state": {"hip_file": scene["hip_path"], "frame": scene["frame"]},
        "memory_stats": {"memories": count(host, &all)?, "decisions": count(host, &decisions)?},
        "recent_decisions": latest(&decisions)?,
        "recent_activity": latest(&all)?,
        "scene_memory": of_the_scene(host, &scene).map(|it| latest(&it)).transpose()?,
    });
    Ok(json!({"format": "json", "context": context}))
}

fn set_up(host: &Host, arguments: &Value) -> Outcome {
    if arguments["force_refresh"] == true {
        require_a_store(host)?;
        host.runtime()?.sync_stage()?;
    }
    let mut result = context(host)?;
    result["store"] = json!(host.runtime()?.store_status()?);
    Ok(result)
}

fn status(host: &Host, _: &Value) -> Outcome {
    let (runtime, scene) = (host.runtime()?, scene_if_free(host));
    let (status, store) = (runtime.status()?, runtime.store_status()?);
    let of_the_scene = of_the_scene(host, &scene).map(|it| count(host, &it)).transpose()?;
    Ok(json!({
        "project": {
            "memory_count": count(host, &in_the_project(host))?,
            "session_count": status.sessions,
            "size_kb": store.as_ref().map(|it| it.database_bytes as f64 / 1024.0),
        },
        "scene": {"file": file_of(&scene), "memory_count": of_the_scene},
        "stages": status.memories,
        "protected": status.protected,
        "sleep_passes": status.sleep_passes,
        "store": store,
    }))
}

fn require_a_store(host: &Host) -> Outcome<()> {
    let none = || invalid("this session keeps its memory in no store, so it has no USD layers");
    host.runtime()?.store_status()?.map(drop).ok_or_else(none)
}

fn evolve(host: &Host, arguments: &Value) -> Outcome {
    if arguments["scope"] == "scene" {
        return Err(invalid("a project's scenes share one set of USD layers; use scope project"));
    }
    require_a_store(host)?;
    let (runtime, is_dry) = (host.runtime()?, arguments["dry_run"] == true);
    let before = runtime.status()?.memories;
    if !is_dry {
        runtime.sync_stage()?;
        if arguments["target_stage"] == "charizard" {
            runtime.checkpoint()?;
        }
    }
    let (after, store) = (runtime.status()?.memories, runtime.store_status()?);
    Ok(json!({"dry_run": is_dry, "before": before, "after": after, "store": store}))
}

fn sleep(host: &Host, _: &Value) -> Outcome {
    let report = host.runtime()?.run_sleep_pass()?;
    Ok(json!({
        "attention_updated": report.attention_updated,
        "staged": report.staged.len(),
        "revived": report.revived.len(),
        "pruned": report.pruned.len(),
        "pruned_ids": Vec::from_iter(report.pruned.iter().take(MOST_IDS)),
        "truncated": report.pruned.len() > MOST_IDS,
    }))
}
