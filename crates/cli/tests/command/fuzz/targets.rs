//! The table of everything that is fuzzed.

use std::{fs, path::PathBuf};

use super::{Case, Verdict, files, protocols, tools};
use crate::repository;

pub const SEEDS: &str = "fuzz/seeds";

pub struct Target {
    pub name: &'static str,
    /// How many mutants a plain run tries.
    pub inputs: u64,
    /// Where the input is put, within the case's folder.
    pub file: &'static str,
    /// Sound inputs, of which the first must be accepted.
    pub samples: fn() -> Vec<Vec<u8>>,
    pub run: fn(&Case) -> Verdict,
}

pub fn data(path: &str) -> PathBuf {
    repository().join("tests/data").join(path)
}

fn read(folder: &str, names: &str) -> Vec<Vec<u8>> {
    names.split(' ').map(|name| fs::read(data(folder).join(name)).expect(name)).collect()
}

fn seeds(names: &str) -> Vec<Vec<u8>> {
    read(SEEDS, names)
}

/// The samples in one file, between lines of `---`.
fn several(name: &str) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(data(SEEDS).join(name)).unwrap();
    text.split("---\n").map(Vec::from).collect()
}

/// The first lines of a file of a recorded store.
fn imported(name: &str, lines: usize) -> Vec<Vec<u8>> {
    let bytes = &read("imports", name)[0];
    vec![bytes.split_inclusive(|&it| it == b'\n').take(lines).flatten().copied().collect()]
}

fn traces() -> Vec<Vec<u8>> {
    let line = seeds("trace.jsonl").remove(0);
    let document = serde_json::from_slice::<serde_json::Value>(&line).unwrap();
    vec![line, format!("{document:#}").into()]
}

const fn target(
    name: &'static str,
    inputs: u64,
    file: &'static str,
    samples: fn() -> Vec<Vec<u8>>,
    run: fn(&Case) -> Verdict,
) -> Target {
    Target { name, inputs, file, samples, run }
}

const ALL: usize = usize::MAX;

#[rustfmt::skip]
pub const TARGETS: &[Target] = &[
    target("claude", 4, "a.jsonl", || seeds("claude.jsonl"), files::replay),
    target("codex", 4, "a.jsonl", || seeds("codex.jsonl"), files::replay),
    target("trace", 4, "a.json", traces, files::replay),
    target("growing", 40, "a.jsonl", || seeds("claude.jsonl codex.jsonl trace.jsonl"), files::growing_transcript),
    target("recording", 6, "a.jsonl", files::recordings, files::replay),
    target("scene", 8, "a.ron", || seeds("scene.ron"), files::scene),
    target("generators", 4, "a.ron", || seeds("generators.ron"), files::scene),
    target("preset", 6, "a.ron", files::presets, files::preset),
    target("grid", 40, "a", || several("grids.txt"), files::grid),
    target("time", 100, "a", || several("times.txt"), files::time),
    target("words", 40, "a", || several("words.txt"), files::words),
    target("usda", 30, "a.usda", || seeds("layer.usda"), files::layer),
    target("usdc", 100, "a.usdc", || seeds("layer.usdc"), files::layer),
    target("stage", 6, "a.usda", || seeds("stage.usda"), files::stage),
    target("colleague", 3, "a.usda", || seeds("stage.usda"), files::import_a_file),
    target("moneta", 3, "snapshot.json", || imported("moneta_store/snapshot.json", ALL), files::import),
    target("moneta_log", 2, "wal.log", || imported("moneta_store/wal.log", ALL), |it| files::import_with(it, "moneta_store")),
    target("moneta_layer", 3, "cortex_2026_05_30.usda", || imported("moneta_store/usd/cortex_2026_05_30.usda", ALL), files::import),
    target("synapse", 3, "memory.jsonl", || imported("synapse_store/memory.jsonl", 4), files::import),
    target("encrypted", 2, "memory.jsonl", || imported("synapse_store_encrypted/memory.jsonl", 2), files::import),
    target("ledger", 3, ".synapse/ledger/a.json", || several("ledger.txt"), files::import),
    target("provenance", 3, ".synapse/provenance/a.json", || several("provenance.txt"), files::import),
    target("health", 3, ".synapse/agent_health_history.jsonl", || several("health.txt"), files::import),
    target("harlo", 2, "harlo.usda", || imported("harlo_stage/harlo.usda", ALL), |it| files::import_with(it, "harlo_stage")),
    target("samples", 100, "a", || seeds("samples.csv samples.jsonl samples.xml samples.zip"), files::samples),
    target("answers", 4, "a", || seeds("answers.txt answers.json"), files::answers),
    target("facts", 4, "a", || seeds("facts.jsonl"), files::facts),
    target("proof", 40, "a", files::proofs, files::proof),
    target("model_output", 3, "a", || several("outputs.txt"), files::model_output),
    target("forecast", 3, "a", || read("../../assets/forecast", "energy_1.json"), files::forecast_model),
    target("policy", 40, "a", || read("../../assets/houdini", "policy.sample.json"), files::policy),
    target("frame", 40, "a", || seeds("frame_zip.exr frame_piz.exr frame_dwaa.exr frame.png"), files::frame),
    target("database", 2, "store.db", || read("format-1", "second_rules.db"), files::database),
    target("stored_value", 200, "a", files::stored_values, files::stored_value),
    target("cache", 2, "a", files::cache_files, files::cache_file),
    target("operation", 8, "a", tools::operation_calls, tools::operation),
    target("houdini_tool", 15, "a", tools::houdini_calls, tools::houdini_tool),
    target("houdini_help", 3, "houdini/help/box.txt", || seeds("help.txt"), tools::houdini_help),
    target("command_line", 6, "a", || several("commands.txt"), tools::command_line),
    target("hook", 3, "a", || several("hooks.txt"), tools::hook),
    target("inspector", 10, "a", || several("inspector.txt"), protocols::inspector),
    target("mcp_http", 3, "a", || seeds("mcp_http.txt"), protocols::mcp_over_http),
    target("mcp", 3, "a", || seeds("mcp.txt"), protocols::mcp_messages),
    target("websocket", 3, "a", || seeds("websocket.txt"), protocols::websocket),
    target("anthropic", 4, "a", || several("anthropic.txt"), |it| protocols::model_reply(it, "anthropic")),
    target("openai", 4, "a", || several("openai.txt"), |it| protocols::model_reply(it, "openai")),
];
