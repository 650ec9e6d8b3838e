//! The ledger, and the import of SYNAPSE's ledger, provenance and history of health. The files
//! here are written from a description of their format: no real one was to be had.

use std::{fs, path::Path};

use cortexel::{
    ImportOptions, Runtime,
    agent::object_text,
    audit::{AuditQuery, LedgerEntry, Provenance},
};
use serde_json::{Value, json};

pub fn verdict(title: &str) -> LedgerEntry {
    LedgerEntry { title: title.into(), verified_by: "hython".into(), ..LedgerEntry::default() }
}

fn is_sound(runtime: &Runtime) -> bool {
    runtime.audit(&AuditQuery { check_store: true, ..AuditQuery::default() }).unwrap().sound
}

fn holds(path: &Path, words: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut files) => files.any(|file| holds(&file.unwrap().path(), words)),
        Err(_) => memchr::memmem::find(&fs::read(path).unwrap(), words.as_bytes()).is_some(),
    }
}

#[test]
fn an_entry_is_verified_single_and_erasable() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = Runtime::open(folder.path()).unwrap();
    assert!(runtime.ledger_add(LedgerEntry { verified_by: " ".into(), ..verdict("x") }).is_err());
    let id = runtime.ledger_add(verdict("Quokka pass")).unwrap();
    assert_eq!(runtime.ledger_add(verdict("Quokka pass")).unwrap(), id);
    assert_eq!(runtime.ledger().unwrap().len(), 1);
    runtime.close().unwrap();
    assert!(holds(folder.path(), "Quokka"));

    let runtime = Runtime::open(folder.path()).unwrap();
    runtime.ledger_remove(id).unwrap();
    assert!(runtime.ledger().unwrap().is_empty() && is_sound(&runtime));
    assert!(!holds(folder.path(), "Quokka"));
    assert_eq!(runtime.ledger_add(verdict("Quokka pass")).unwrap(), id);
    runtime.close().unwrap();
    let runtime = Runtime::open(folder.path()).unwrap();
    assert!(runtime.ledger().unwrap().len() == 1 && is_sound(&runtime));
}

#[test]
fn a_colleagues_ledger_is_merged_without_what_was_removed() {
    let [ours, theirs] = [(); 2].map(|()| Runtime::in_memory().unwrap());
    let ids = ["shared", "dropped", "new"].map(|it| theirs.ledger_add(verdict(it)).unwrap());
    ours.ledger_add(verdict("shared")).unwrap();
    ours.ledger_remove(ours.ledger_add(verdict("dropped")).unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    theirs.export(folder.path().join("mira.usda"), false).unwrap();
    let report = ours.import(folder.path().join("mira.usda"), &ImportOptions::default()).unwrap();
    assert_eq!((report.ledger_entries, report.already_present, report.forgotten), (1, 1, 1));
    assert_eq!(Vec::from_iter(ours.ledger().unwrap().iter().map(|it| it.id)), [ids[0], ids[2]]);
    assert!(is_sound(&ours));
}

fn entries() -> [Value; 2] {
    let mut full =
        Value::from_iter(LedgerEntry::FIELDS.iter().map(|&it| (it, format!("\"{it}\"\n é"))));
    (full["artifact_path"], full["probe"]) = (json!(["C:\\a.exr", ""]), json!([]));
    (full["session_meta"], full["extra"]) = (json!({}), json!({"a b": [1, {"c": null}], "": "x"}));
    let odd = json!({
        "verified_by": "V1", "notes": "", "holds": true, "title": null, "probe": [1, "two"],
        "measured_delta": -0.25, "extra": "text", "other": {"deep": [[1.0]]}, "blank": 7,
    });
    [full, odd]
}

fn records() -> [Value; 2] {
    let usual = json!({
        "op_id": "op-20260605T101500123456Z-000001", "op": "create_node", "session": null,
        "ts": "2026-06-05T10:15:00.123456+00:00", "payload_digest": "ab", "result_digest": "",
        "outcome": "ok", "origin": "handler", "parent": null,
    });
    let odd = json!({
        "op_id": "op-2", "op": 5, "ts": 1_780_000_000.5, "session": "s", "outcome": "error",
        "error_type": "KeyError", "parent": "op-1", "hash": {"new": [true]},
    });
    [usual, odd]
}

fn line(second: u32) -> Value {
    let advice = json!({
        "kind": "router_promote", "target": "fp", "rationale": "Often", "confidence": 0.8,
        "severity": "info", "evidence": {"hits": [1, 2]}, "new": 1,
    });
    json!({"timestamp": 1_780_000_000 + second, "recommendation": advice})
}

fn project(lines: u32) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join(".synapse");
    for (name, values) in [("ledger", entries()), ("provenance", records())] {
        fs::create_dir_all(root.join(name)).unwrap();
        for (number, value) in values.iter().enumerate() {
            let text = format!("\u{feff}{value:#}").replace('\n', "\r\n");
            fs::write(root.join(name).join(format!("{number}.json")), text).unwrap();
        }
        fs::write(root.join(name).join("torn.json"), "{\"kind\": ").unwrap();
    }
    fs::write(root.join("ledger/unverified.json"), "{\"kind\": \"DeadEnd\"}").unwrap();
    let history = Vec::from_iter((0..lines).map(|second| line(second).to_string())).join("\n");
    fs::write(root.join("agent_health_history.jsonl"), history + "\n\nnonsense").unwrap();
    folder
}

fn rebuilt(it: &Provenance) -> Value {
    let mut value: Value = serde_json::from_str(&object_text(&it.extra)).unwrap();
    let texts = [
        ("op_id", &it.call),
        ("op", &it.tool),
        ("session", &it.session),
        ("parent", &it.parent),
        ("origin", &it.origin),
        ("payload_digest", &it.payload_digest),
        ("result_digest", &it.result_digest),
        ("error_type", &it.error_type),
    ];
    texts.iter().filter(|it| !it.1.is_empty()).for_each(|(name, text)| value[name] = json!(text));
    value
}

#[test]
fn synapses_files_lose_no_field_even_through_a_stage() {
    let (folder, runtime) = (project(5), Runtime::in_memory().unwrap());
    let import = |dry_run| {
        let options = ImportOptions { dry_run, verify: !dry_run, ..ImportOptions::default() };
        let it = runtime.import(folder.path(), &options).unwrap();
        assert!(it.parity.is_none_or(|parity| parity.holds()));
        (it.ledger_entries, it.provenance_records, it.recommendations, it.skipped.len())
    };
    assert_eq!([import(true), import(false)], [(2, 2, 5, 4); 2]);
    let hash = runtime.state_hash().unwrap();
    assert_eq!((import(false), runtime.state_hash().unwrap()), ((0, 0, 0, 4), hash));

    let loaded = Runtime::in_memory().unwrap();
    runtime.export(folder.path().join("all.usda"), true).unwrap();
    loaded.load_stage(folder.path().join("all.usda")).unwrap();
    for world in [&runtime, &loaded] {
        let (audit, health) =
            (world.audit(&AuditQuery::default()).unwrap(), world.health().unwrap());
        assert!(audit.sound, "{:?}", audit.faults);
        assert_eq!(
            Vec::from_iter(audit.ledger.iter().rev().map(|it| it.entry.to_json())),
            entries()
        );
        assert_eq!(
            Vec::from_iter(audit.records.iter().rev().map(|it| rebuilt(&it.record))),
            records()
        );
        assert_eq!(audit.records[1].record.time.unix().floor(), 1_780_654_500.0);
        assert_eq!(serde_json::from_str::<Value>(&health.history[4].original).unwrap(), line(4));
        assert_eq!(health.recommendations[0].target, "router_promote:fp");
    }
}

#[test]
fn each_part_imports_alone_or_with_memories_and_the_history_is_bounded() {
    let folder = project(520);
    let root = folder.path().join(".synapse");
    let memory = json!({"id": "mem_1", "content": "Rim at 5600 K", "memory_type": "note"});
    fs::write(root.join("memory.jsonl"), memory.to_string()).unwrap();
    let import = |runtime: &Runtime, part| {
        let it = runtime.import(root.join(part), &ImportOptions::default()).unwrap();
        (it.added, it.ledger_entries, it.provenance_records, it.recommendations)
    };
    let runtime = Runtime::in_memory().unwrap();
    assert_eq!(import(&runtime, "ledger/1.json"), (0, 1, 0, 0));
    assert_eq!(import(&runtime, "ledger"), (0, 1, 0, 0));
    assert_eq!(import(&runtime, "provenance"), (0, 0, 2, 0));
    assert_eq!(import(&runtime, "agent_health_history.jsonl"), (0, 0, 0, 500));
    assert_eq!(import(&runtime, ""), (1, 0, 0, 0));
    assert_eq!(import(&Runtime::in_memory().unwrap(), ""), (1, 2, 2, 500));
}
