//! Moneta's recorded behaviour, reproduced under the preset `moneta`.

use cortexel::{Error, Id, ManualClock, MemoryState, NewMemory, Runtime, memory::MemoryError};
use serde_json::{Value, json};

use crate::{in_repository, on_manual_clock};

fn floats(value: &Value) -> Vec<f32> {
    serde_json::from_value(value.clone()).unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: &Value, tolerance: f64) {
    let expected = expected.as_f64().unwrap();
    assert!(
        (found - expected).abs() <= tolerance * expected.abs() + 1e-300,
        "{found} is not {expected}"
    );
}

struct Scenario {
    runtime: Runtime,
    clock: ManualClock,
    ids: Vec<Id>,
    max_entities: u64,
}

impl Scenario {
    fn numbers(&self, ids: impl IntoIterator<Item = Id>) -> Value {
        ids.into_iter().map(|id| self.ids.iter().position(|&it| it == id).unwrap()).collect()
    }

    fn check_rows(&self, rows: &Value) {
        let (memories, rows) = (self.runtime.memories().unwrap(), rows.as_array().unwrap());
        assert_eq!(memories.len(), rows.len());
        for (memory, row) in memories.iter().zip(rows) {
            assert_eq!(self.numbers([memory.id])[0], row[0]);
            // Moneta's row holds the utility as of its last query or pass.
            self.clock.set(row[4].as_f64().unwrap()).unwrap();
            assert_close(self.runtime.get(memory.id).unwrap().unwrap().utility, &row[1], 1e-9);
            assert_eq!(
                (json!(memory.attended_count), json!(memory.state)),
                (row[2].clone(), row[3].clone())
            );
        }
    }

    fn perform(&mut self, op: &Value) {
        let (runtime, expect) = (&self.runtime, &op["expect"]);
        match op["op"].as_str().unwrap() {
            "deposit" => {
                let memory = NewMemory::new("note").embedding(floats(&op["vector"]));
                match runtime.deposit(memory.floor(op["protected_floor"].as_f64().unwrap())) {
                    Ok(id) => {
                        assert_eq!(expect["id"], self.ids.len());
                        self.ids.push(id);
                    }
                    Err(Error::Memory(MemoryError::ProtectedQuotaExceeded { .. })) => {
                        assert_eq!(expect["error"], "protected_quota_exceeded");
                    }
                    Err(error) => panic!("{error}"),
                }
            }
            "query" => {
                let limit = op["limit"].as_u64().unwrap() as usize;
                let hits = runtime.query(floats(&op["vector"]).as_slice(), limit).unwrap();
                assert_eq!(self.numbers(hits.iter().map(|hit| hit.id)), expect["ids"]);
                for (rank, hit) in hits.iter().enumerate() {
                    assert_close(hit.score, &expect["scores"][rank], 1e-5);
                    assert_close(hit.utility, &expect["utilities"][rank], 1e-9);
                    assert_eq!(expect["attended"][rank], hit.attended_count);
                }
            }
            "signal_attention" => {
                let weights = op["weights"].as_array().unwrap().iter().map(|pair| {
                    let known = pair[0].as_u64().and_then(|number| self.ids.get(number as usize));
                    (known.copied().unwrap_or(Id::from_u128(7)), pair[1].as_f64().unwrap())
                });
                runtime.signal_attention(weights).unwrap();
            }
            "sleep_pass" => {
                let report = runtime.run_sleep_pass().unwrap();
                let layer =
                    |&id| format!("{}.usda", runtime.get(id).unwrap().unwrap().layer().unwrap());
                assert_eq!(
                    report.staged.iter().map(layer).collect::<Value>(),
                    expect["staged_layers"]
                );
                assert_eq!(expect["attention_updated"], report.attention_updated);
                assert_eq!(self.numbers(report.pruned), expect["pruned"]);
                assert_eq!(self.numbers(report.staged), expect["staged"]);
                let manifest = runtime.consolidation_manifest().unwrap();
                assert_eq!(self.numbers(manifest.iter().map(|it| it.id)), expect["manifest"]);
                self.check_rows(&expect["rows"]);
            }
            "sleep_due" => {
                // Moneta counts every state towards `max_entities`, and Cortexel only volatile.
                let all = runtime.memories().unwrap();
                let volatile = all.iter().filter(|it| it.state == MemoryState::Volatile).count();
                if !(volatile as u64 + 1..=all.len() as u64).contains(&self.max_entities) {
                    assert_eq!(expect["due"], runtime.sleep_due().unwrap());
                }
            }
            other => panic!("unknown op {other}"),
        }
    }
}

#[test]
fn every_scenario_of_moneta_passes() {
    let text = std::fs::read_to_string(in_repository("tests/data/memory_traces.jsonl")).unwrap();
    assert_eq!(text.lines().count(), 28);
    for line in text.lines() {
        let trace: Value = serde_json::from_str(line).unwrap();
        let settings = trace["config"].as_object().unwrap().iter();
        let builder = settings
            .fold(Runtime::builder().preset("moneta"), |builder, (key, value)| {
                builder.set(format!("memory.{key}"), value.clone())
            });
        let (runtime, clock) = on_manual_clock(builder);
        let max_entities = trace["config"]["max_entities"].as_u64().unwrap();
        let mut scenario =
            Scenario { runtime, clock: clock.clone(), ids: Vec::new(), max_entities };
        for (number, op) in trace["ops"].as_array().unwrap().iter().enumerate() {
            println!("{} op {number}", trace["name"]);
            clock.set(op["t"].as_f64().unwrap()).unwrap();
            scenario.perform(op);
        }
        scenario.check_rows(&trace["final_rows"]);
    }
}
