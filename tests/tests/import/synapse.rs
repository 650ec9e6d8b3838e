//! SYNAPSE's records, from either backend.

use std::collections::BTreeMap;

use cortexel::{Memory, MemoryState, Time};
use serde_json::json;

use super::*;

const LINES: &str = "synapse_store/memory.jsonl";

/// A memory written as SYNAPSE would write it.
fn as_record(memory: &Memory) -> Value {
    let details = memory.details.as_deref().unwrap();
    let or_empty = |text: &Option<String>| text.clone().unwrap_or_default();
    let date = |time: Option<Time>| time.unwrap().to_string();
    let links = details.links.iter().map(|link| {
        json!({
            "target_id": link.target, "link_type": link.kind, "reason": link.reason,
            "created_at": date(link.created), "bidirectional": link.bidirectional,
        })
    });
    json!({
        "id": details.original_id, "content": memory.payload, "summary": details.summary,
        "created_at": date(Some(memory.created)), "updated_at": date(details.updated),
        "memory_type": memory.kind, "tier": memory.tier, "tags": memory.tags,
        "keywords": details.keywords, "node_paths": details.node_paths, "links": Vec::from_iter(links),
        "hip_file": or_empty(&details.scene_file), "hip_version": details.scene_version.unwrap_or(0),
        "frame": details.frame, "frame_range": details.frame_range, "source": memory.source,
        "agent_id": or_empty(&memory.author), "confidence": details.confidence,
        "embedding": Some(&details.original_vector).filter(|it| !it.is_empty()),
        "is_consolidated": details.folded, "consolidated_into": details.folded_into,
        "reasoning": details.reasons.concat(), "alternatives": details.alternatives,
        "status": or_empty(&details.status), "ref_uri": or_empty(&details.uri),
    })
}

fn by_id(records: impl IntoIterator<Item = Value>) -> BTreeMap<String, Value> {
    records.into_iter().map(|record| (record["id"].as_str().unwrap().to_owned(), record)).collect()
}

fn records(runtime: &Runtime) -> BTreeMap<String, Value> {
    by_id(runtime.memories().unwrap().iter().map(as_record))
}

/// SYNAPSE's score for a record, or `None` if its search leaves the record out.
fn score(record: &Value, query: &Value) -> Option<f64> {
    let asked = |name: &str| query[name].as_array().map_or(&[][..], Vec::as_slice);
    let shared = |name| asked(name).iter().filter(|it| list(&record[name]).contains(it)).count();
    let passes = ["tags", "keywords"].iter().all(|it| asked(it).is_empty() || shared(it) > 0)
        && ["tier", "source"].iter().all(|it| query[it].is_null() || query[it] == record[it])
        && (asked("memory_types").is_empty()
            || asked("memory_types").contains(&record["memory_type"]))
        && query["since"].as_str() <= record["created_at"].as_str()
        && query["until"].as_str().is_none_or(|until| record["created_at"].as_str() <= Some(until))
        && (record["is_consolidated"] == false || query["include_consolidated"] == true);
    let lower = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
    let [text, content, summary] =
        [&query["text"], &record["content"], &record["summary"]].map(lower);
    let mut score = 0.2 * shared("tags") as f64 + 0.2 * shared("keywords") as f64;
    if !text.is_empty() {
        let found =
            text.split_whitespace().filter(|it| content.contains(it) || summary.contains(it));
        score += 0.5 * f64::from(content.contains(&text));
        score += 0.3 * f64::from(summary.contains(&text));
        score += 0.1 * found.count() as f64;
    } else if score == 0.0 {
        score = 0.5;
    }
    (passes && score > 0.0).then_some(score.min(1.0))
}

#[test]
fn every_field_of_every_record_survives() {
    let runtime = runtime();
    import(&runtime, data("synapse_store"));
    let last_lines = by_id(text(LINES).lines().map(|line| serde_json::from_str(line).unwrap()));
    assert_eq!(records(&runtime), last_lines);
    assert_eq!(
        runtime.query("palette teal ochre", 1).unwrap()[0].payload,
        "Show palette is teal and ochre"
    );
}

#[test]
fn both_backends_protect_and_find_what_synapse_did() {
    let expected = json("synapse_expected.json");
    for store in ["synapse_store", "synapse_moneta_backend"] {
        let runtime = runtime();
        assert_eq!(import(&runtime, data(store)).added, expected["count"]);
        let memories = runtime.memories().unwrap();
        let protected =
            by_id(memories.iter().filter(|it| it.protected_floor == 0.9).map(as_record));
        assert_eq!(json!(Vec::from_iter(protected.keys())), expected["protected_ids"]);

        let records = records(&runtime);
        assert_eq!(list(&expected["searches"]).len(), 28);
        for search in list(&expected["searches"]) {
            let query = &search["query"];
            let scored = records.values().filter_map(|it| Some((score(it, query)?, it)));
            let mut found = Vec::from_iter(scored);
            let created = |record: &Value| record["created_at"].to_string();
            found.sort_by(|a, b| b.0.total_cmp(&a.0).then(created(b.1).cmp(&created(a.1))));
            found.truncate(query["limit"].as_u64().filter(|&it| it > 0).unwrap_or(50) as usize);
            let results = found.iter().map(|(score, it)| json!([it["id"], score]));
            assert_eq!(Value::from_iter(results), search["results"], "{store}: {query}");
        }
    }
}

#[test]
fn lines_beside_a_moneta_backend_are_not_imported_twice() {
    let project = folder(&[(".synapse/memory.jsonl", &text(LINES))]);
    copy(&data("synapse_moneta_backend"), &project.path().join(".synapse/.moneta"), &|it| it);
    for path in ["", ".synapse/.moneta/snapshot.json"] {
        let runtime = runtime();
        assert_eq!(counts(&import(&runtime, project.path().join(path))), [30, 0, 0, 0]);
        let again = runtime.import(data("synapse_store"), &ImportOptions::default()).unwrap();
        assert_eq!(counts(&again), [0, 30, 0, 0]);
    }
}

#[test]
fn the_mirror_alone_holds_every_record() {
    let (whole, mirrored) = (runtime(), runtime());
    import(&whole, data("synapse_store"));
    import(
        &mirrored,
        folder(&[("cortex_root.usda", &text("synapse_moneta_backend/cortex_root.usda"))]),
    );
    assert_eq!(records(&mirrored), records(&whole));
}

#[test]
fn missing_keys_take_synapses_defaults() {
    let line = r#"{"content": "Harbour sequence is set at dusk with low fog", "memory_type": "context",
        "created_at": "2026-05-28T20:26:40Z", "keywords": ["fog", "dusk"], "hip_file": null,
        "tags": ["harbour", "lookdev"], "unknown": 1}"#;
    let runtime = runtime();
    import(&runtime, folder(&[("memory.jsonl", &line.replace('\n', ""))]));
    let full: Value = serde_json::from_str(text(LINES).lines().next().unwrap()).unwrap();
    assert_eq!(records(&runtime), by_id([full]));
}

#[test]
fn a_record_glued_to_a_torn_one_is_saved() {
    let text = text(LINES);
    let lines = Vec::from_iter(text.lines());
    let tricky = r#"{"id": "x", "content": "a \" { \\", "summary": "SYNAPSE_ENC_V1: }"}"#;
    for (end, next) in (1..lines[1].len()).step_by(7).zip([lines[3], tricky].iter().cycle()) {
        let torn = format!("{}{}\n{}{next}\n", lines[0], lines[2], &lines[1][..end]);
        let report = import(&runtime(), folder(&[("memory.jsonl", &torn)]));
        assert_eq!((counts(&report), report.skipped[0].line), ([3, 0, 0, 1], 2), "{end}");
    }
}

#[test]
fn a_bad_line_is_reported_and_does_not_replace_a_good_one() {
    let lines = r#"{"id": "a", "content": "good"}
        {"id": "a", "content": "bad", "tier": "galaxy"}
        ["a"]"#;
    let runtime = runtime();
    let report = import(&runtime, folder(&[("memory.jsonl", lines)]));
    assert_eq!(runtime.memories().unwrap()[0].payload, "good");
    assert_eq!(Vec::from_iter(report.skipped.iter().map(|it| it.line)), [2, 3]);
    assert!(
        report.skipped[0].reason.contains("galaxy")
            && report.skipped[0].file.ends_with("memory.jsonl")
    );
}

#[test]
fn a_grown_store_adds_its_new_part_and_nothing_forgotten() {
    let runtime = runtime();
    let start = Vec::from_iter(text(LINES).lines().take(5).map(str::to_owned)).join("\n");
    import(&runtime, folder(&[("memory.jsonl", &start)]));
    let gone = runtime.memories().unwrap()[0].id;
    runtime.forget(gone).unwrap();
    let report = runtime.import(data("synapse_store"), &ImportOptions::default()).unwrap();
    assert_eq!(counts(&report), [25, 4, 1, 0]);
    assert_eq!(runtime.get(gone).unwrap(), None);
}

#[test]
fn no_sleep_pass_runs_in_an_import_and_what_one_deletes_stays_deleted() {
    let runtime = built(Runtime::builder().set("memory.on_prune", "delete"));
    import(&runtime, data("synapse_store"));
    assert!(runtime.memories().unwrap().iter().all(|it| it.state == MemoryState::Volatile));
    let pruned = runtime.run_sleep_pass().unwrap().pruned.len() as u64;
    assert!(pruned > 0);
    assert_eq!(counts(&import(&runtime, data("synapse_store"))), [0, 30 - pruned, pruned, 0]);
}

#[test]
fn a_full_quota_imports_nothing() {
    let runtime = built(Runtime::builder().set("memory.protected_quota", 4));
    assert!(refusal(&runtime, data("synapse_store"), verifying()).contains("quota of 4"));
}

#[test]
fn a_scope_is_given_and_a_later_import_need_not_repeat_it() {
    let runtime = runtime();
    let scope = Some("harbour".to_owned());
    import_with(
        &runtime,
        data("synapse_store"),
        ImportOptions { scope: scope.clone(), ..verifying() },
    );
    import(&runtime, data("synapse_store"));
    assert!(runtime.memories().unwrap().iter().all(|memory| memory.scope == scope));
}

#[test]
fn verifying_names_the_fields_that_differ() {
    let runtime = runtime();
    let compare = ImportOptions { dry_run: true, ..verifying() };
    assert_eq!(runtime.import(data("synapse_store"), &compare).unwrap().parity.unwrap().ratio, 0.0);
    import(&runtime, data("synapse_store"));
    let edited =
        changed("synapse_store", |it| it.replacen("low fog", "no fog", 1).replace("1002", "7"));
    let parity = runtime.import(&edited, &verifying()).unwrap().parity.unwrap();
    assert_eq!(
        Vec::from_iter(parity.mismatches.iter().map(|it| &it.field)),
        ["payload", "vector", "frame"]
    );
    assert_eq!(
        (&parity.mismatches[2].expected, &parity.mismatches[2].found),
        (&json!(7), &json!(1002))
    );
    assert!(parity.comparisons - parity.matches == 3 && parity.ratio < 1.0);
}
