//! Files as Windows, old editors and spreadsheets save them.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use crate::{column, cortexel, json, repository};

fn sample(name: &str) -> String {
    fs::read_to_string(repository().join("tests/data/fuzz/seeds").join(name)).unwrap()
}

/// As PowerShell's `>` writes it.
fn utf16(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_scene_is_the_same_in_utf16_or_with_carriage_returns_alone() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), sample("scene.ron"));
    let hash = |bytes: Vec<u8>| {
        fs::write(folder.path().join("a.ron"), bytes).unwrap();
        json(folder.path(), &["run", "a.ron"])["state_hash"].take()
    };
    let plain = hash(scene.clone().into());
    assert_eq!(hash(utf16(&scene)), plain);
    assert_eq!(hash(scene.replace('\n', "\r").into()), plain);

    fs::write(folder.path().join("a.ron"), Vec::from_iter(scene.chars().map(|it| it as u8)))
        .unwrap();
    let refusal = cortexel(folder.path(), &["run", "a.ron"]).stderr;
    assert!(refusal.contains("line 3 is in another encoding; save it as UTF-8"), "{refusal}");
}

#[test]
fn facts_are_read_from_utf16() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("facts"), utf16(&sample("facts.jsonl"))).unwrap();
    let loaded = json(folder.path(), &["--store=store", "fact", "load", "facts"]);
    assert!(loaded.to_string().contains("/show/café"), "{loaded}");
}

/// What a command prints to either stream, given `input`.
fn fed(folder: &Path, arguments: &[&str], input: &[u8]) -> String {
    fs::write(folder.join("input"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
    command.stdin(fs::File::open(folder.join("input")).unwrap()).current_dir(folder);
    let output = command.arg("--store=store").args(arguments).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn standard_input_may_be_utf16_and_a_bad_byte_is_refused() {
    let output = r#"{"core_memory": {"facts": ["The café is warm"]}}"#;
    for (command, text) in [(["remember", "-"], "The café is warm\n"), (["claim", "keep"], output)]
    {
        let folder = tempfile::tempdir().unwrap();
        let latin = Vec::from_iter(text.chars().map(|it| it as u8));
        let refusal = fed(folder.path(), &command, &latin);
        assert!(refusal.contains("line 1 is in another encoding; save it as UTF-8"), "{refusal}");
        let printed = fed(folder.path(), &command, &utf16(text));
        let listed = json(folder.path(), &["--store=store", "list"]);
        assert_eq!(column(&listed, "payload"), ["The café is warm"], "{printed}");
    }
}

#[test]
fn a_store_is_imported_from_utf16_under_any_name() {
    for source in ["synapse_store/memory.jsonl", "moneta_store/snapshot.json"] {
        let text =
            fs::read_to_string(repository().join("tests/data/imports").join(source)).unwrap();
        let imported = |bytes: &[u8]| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("copy"), bytes).unwrap();
            let report = json(folder.path(), &["--store=store", "import", "copy"]);
            ["format", "added", "skipped"].map(|it| report[it].clone())
        };
        assert_eq!(imported(&utf16(&text)), imported(text.as_bytes()), "{source}");
    }
}

#[test]
fn a_transcript_or_recording_in_utf16_gives_the_same_world() {
    let folder = tempfile::tempdir().unwrap();
    let replayed = |bytes: &[u8]| {
        fs::write(folder.path().join("a.jsonl"), bytes).unwrap();
        let report = json(folder.path(), &["replay", "a.jsonl", "--record=out.jsonl"]);
        assert!(report["tool_calls"].as_u64().unwrap() > 0);
        let recording = fs::read_to_string(folder.path().join("out.jsonl")).unwrap();
        (report["state_hash"].as_str().unwrap().to_owned(), recording)
    };
    let recording = replayed(sample("claude.jsonl").as_bytes()).1;
    for text in [sample("claude.jsonl"), sample("trace.jsonl"), recording] {
        assert_eq!(replayed(&utf16(&text)), replayed(text.as_bytes()));
    }
}

#[test]
fn a_table_of_samples_may_have_a_title_and_decimal_commas() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        |arguments: &[&str]| cortexel(folder.path(), &[&["--store=store"], arguments].concat());
    run(&["configure", "profile.biometrics=true"]);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let take = |value: &str| {
        let title = "sep=;\r\nMy watch, by type\r\n\r\nType;Value;Unit;Sampled at";
        fs::write(folder.path().join("a.csv"), format!("{title}\r\nheart_rate;{value};bpm;{now}"))
            .unwrap();
        run(&["biometrics", "a.csv", "--json"])
    };
    let taken: Value = serde_json::from_str(&take("87,5").stdout).unwrap();
    assert_eq!(taken["load"], 87.5 / 140.0);
    let refusal = take("87,500").stderr;
    assert!(refusal.contains("a.csv:5: value: a comma before three digits"), "{refusal}");
}

#[test]
fn a_span_has_failed_though_its_code_has_a_decimal_point() {
    let folder = tempfile::tempdir().unwrap();
    let trace = sample("trace.jsonl").replace("\"code\":2", "\"code\":2.0");
    fs::write(folder.path().join("a.json"), trace).unwrap();
    assert_eq!(json(folder.path(), &["replay", "a.json"])["tool_errors"], 1);
}
