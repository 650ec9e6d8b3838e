//! Moneta's snapshot, log and layers.

use cortexel::MemoryState;
use serde_json::json;

use super::*;

fn id(uuid: &Value) -> Id {
    uuid.as_str().unwrap().replace('-', "").parse().unwrap()
}

fn like_moneta() -> Runtime {
    built(Runtime::builder().preset("moneta"))
}

fn vector(value: &Value) -> Vec<f32> {
    serde_json::from_value(value.clone()).unwrap()
}

pub fn row(number: u128, payload: &str, vector: &[f32]) -> Value {
    json!({
        "entity_id": Id::from_u128(number), "payload": payload, "semantic_vector": vector,
        "utility": 1.0, "attended_count": 0, "protected_floor": 0.0, "last_evaluated": NOW, "state": 0,
    })
}

/// A store of these rows, one to a line from line 2. The text `"NaN"` is written bare.
pub fn store(rows: &[Value]) -> TempDir {
    let rows: Vec<_> = rows.iter().map(|row| row.to_string().replace("\"NaN\"", "NaN")).collect();
    let text = format!("{{\"snapshot_created_at\": {NOW}, \"rows\": [\n{}]}}", rows.join(",\n"));
    folder(&[("snapshot.json", &text)])
}

#[test]
fn the_reference_store_answers_as_moneta_did() {
    let (runtime, expected) = (like_moneta(), json("moneta_store_expected.json"));
    let report = import(&runtime, data("moneta_store"));
    assert_eq!((counts(&report), report.vectors.kept), ([31, 0, 0, 0], 31));
    let snapshot = json("moneta_store/snapshot.json");
    for (row, memory) in list(&snapshot["rows"]).iter().zip(runtime.memories().unwrap()) {
        assert_eq!((id(&row["entity_id"]), &row["payload"]), (memory.id, &json!(memory.payload)));
    }
    for query in list(&expected["queries"]) {
        let hits = runtime.query(vector(&query["vector"]).as_slice(), 5).unwrap();
        assert_eq!(
            Vec::from_iter(hits.iter().map(|hit| hit.id)),
            Vec::from_iter(list(&query["ids"]).iter().map(id))
        );
    }
    for prim in list(&expected["usd_prims"]) {
        let id = prim["path"].as_str().unwrap()["/Memory_".len()..].parse().unwrap();
        let cold_since = runtime.get(id).unwrap().unwrap().cold_since.unwrap();
        assert_eq!(cold_since.unix(), prim["lastEvaluated"]);
    }
}

#[test]
fn waiting_attention_is_applied_once() {
    let (runtime, expected) =
        (like_moneta(), &json("moneta_store_expected.json")["then_sleep_pass"]);
    // The fifth signal is for a memory that Moneta had pruned.
    assert_eq!(import(&runtime, data("moneta_store")).attention_queued, 4);
    import(&runtime, data("moneta_store"));
    assert_eq!(runtime.run_sleep_pass().unwrap().attention_updated, expected["attention_updated"]);
    import(&runtime, data("moneta_store"));
    assert_eq!(runtime.run_sleep_pass().unwrap().attention_updated, 0);
    for row in list(&expected["rows"]) {
        let memory = runtime.get(id(&row[0])).unwrap().unwrap();
        assert!((memory.utility - row[1].as_f64().unwrap()).abs() < 1e-9, "{row}");
        assert_eq!(memory.attended_count, row[2]);
        assert_eq!(memory.state == MemoryState::Consolidated, row[3] == 2);
    }
}

#[test]
fn attention_that_the_snapshot_has_is_not_queued() {
    let store = store(&[row(1, "fog", &[1.0])]);
    let signal = |time| json!({"entity_id": Id::from_u128(1), "weight": 0.1, "timestamp": time});
    let log = format!("{}\n{{\"entity\n{}\n", signal(NOW), signal(NOW + 1.0));
    fs::write(store.path().join("wal.log"), log).unwrap();
    let report = import(&runtime(), &store);
    assert_eq!((report.attention_queued, report.skipped[0].line), (1, 2));
}

#[test]
fn layers_are_read_whether_or_not_the_root_lists_them() {
    let store = changed("moneta_store", |text| text);
    fs::remove_file(store.path().join("snapshot.json")).unwrap();
    fs::write(store.path().join("usd/cortex_root.usda"), "#usda 1.0\n").unwrap();
    let runtime = runtime();
    assert_eq!(import(&runtime, &store).vectors.embedded, 27);
    for prim in list(&json("moneta_store_expected.json")["usd_prims"]) {
        let id = prim["path"].as_str().unwrap()["/Memory_".len()..].parse().unwrap();
        let memory = runtime.get(id).unwrap().unwrap();
        assert_eq!(memory.payload, prim["payload"]);
        assert_eq!(memory.attended_count, prim["attendedCount"]);
        assert_eq!(memory.protected_floor as f32, prim["protectedFloor"].as_f64().unwrap() as f32);
        assert_eq!(memory.state, MemoryState::Consolidated);
    }
}

#[test]
fn the_cold_log_adds_what_the_snapshot_lost() {
    let store = store(&[row(1, "newer", &[1.0, 0.0])]);
    let entries = [row(1, "older", &[1.0, 0.0]), row(2, "lost", &[0.0, 1.0])];
    let batch = json!({"schema_version": 1, "authored_at": NOW, "entries": entries});
    fs::write(store.path().join("cold.jsonl"), batch.to_string()).unwrap();
    let runtime = runtime();
    import(&runtime, &store);
    let hits = runtime.query(&[0.1, 1.0], 5).unwrap();
    let found = Vec::from_iter(hits.iter().map(|hit| (hit.payload.as_str(), hit.state)));
    assert_eq!(found, [("lost", MemoryState::Consolidated), ("newer", MemoryState::Volatile)]);
}

#[test]
fn bad_values_are_mended_and_the_text_is_kept() {
    let with = |number, field: &str, value: Value| {
        let mut row = row(number, "odd", &[0.0, 1.0]);
        row[field] = value;
        row
    };
    let store = store(&[
        with(1, "semantic_vector", json!([1.0, 0.0, 0.0])),
        with(2, "semantic_vector", json!(["NaN", 1.0])),
        with(3, "semantic_vector", json!([0.0, 0.0])),
        with(4, "protected_floor", json!(5.0)),
        with(5, "utility", json!("NaN")),
        with(6, "payload", json!(7)),
        with(7, "last_evaluated", json!(NOW * 2.0)),
    ]);
    let runtime = runtime();
    let report = runtime.import(&store, &ImportOptions::default()).unwrap();
    assert_eq!((counts(&report), report.vectors.missing), ([5, 0, 0, 2], 3));
    assert_eq!(Vec::from_iter(report.mended.iter().map(|it| it.line)), [2, 3, 4, 5, 6]);
    assert_eq!(Vec::from_iter(report.skipped.iter().map(|it| it.line)), [7, 8]);

    let memories = runtime.memories().unwrap();
    assert_eq!(memories[0].details.as_ref().unwrap().original_vector, [1.0, 0.0, 0.0]);
    assert_eq!((memories[3].protected_floor, memories[4].utility), (1.0, 1.0));
    // Even the worst real match is ahead of a memory with no vector.
    let hits = runtime.query(&[0.0, -1.0], 9).unwrap();
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.id.as_u128())), [4, 5]);
}

#[test]
fn a_broken_file_is_named_and_nothing_is_imported() {
    for file in ["snapshot.json", "usd/cortex_2026_05_29.usda"] {
        let (store, whole) =
            (changed("moneta_store", |it| it), text(&format!("moneta_store/{file}")));
        fs::write(store.path().join(file), &whole[..100]).unwrap();
        assert!(refusal(&runtime(), &store, verifying()).contains(file));
    }
}
