//! What an export leaves on disk.

use cortexel::{
    Envelope, Record,
    memory::{Citation, Deposit, Vector},
};

use super::*;

/// The studio day, with one memory as a transcript would leave it.
fn with_a_cited_memory() -> (Runtime, Id) {
    let (runtime, id) = (studio_day(), Id::named("memory", "cited"));
    let deposit = Deposit { id, floor: 0.9, dimension: 384, sourced: true };
    let input = Envelope::new("2026-03-10".parse().unwrap(), deposit)
        .with(Record { payload: "I am worn out by this shot".into(), ..Record::default() })
        .with(Vector::new([0.123_456; 384]).unwrap())
        .with(Citation { file: "monday.jsonl".into(), line: 7 });
    runtime.submit(input).unwrap();
    (runtime, id)
}

#[test]
fn a_default_export_replaces_everything_personal_and_still_loads() {
    let (runtime, cited) = with_a_cited_memory();
    let (folder, root) = exported(&runtime, true);
    let id = cited.to_string();
    let personal = [
        "worn out",
        "0.123456",
        "monday.jsonl",
        &id,
        "Friday's dailies",
        "read_notes",
        "frustration.",
        "log reader",
    ];
    personal.iter().for_each(|text| assert!(is_anywhere(folder.path(), text), "{text}"));
    assert!(texts(folder.path()).contains_key("world.layers/personal_delegate_log-reader.usda"));

    let report = runtime.export(&root, false).unwrap();
    personal.iter().for_each(|text| assert!(!is_anywhere(folder.path(), text), "{text}"));
    assert!(!is_anywhere(folder.path(), "personal"));
    assert_eq!(report.files.len(), texts(folder.path()).len());
    assert_eq!(report.memories, runtime.memory_count().unwrap() - 1);
    assert_eq!(load(&root).unwrap().memory_count().unwrap(), report.memories);
}

#[test]
fn a_users_files_are_neither_removed_nor_replaced() {
    let runtime = studio_day();
    let (folder, root) = exported(&runtime, true);
    let layers = folder.path().join("world.layers");
    fs::copy(layers.join("personal.usda"), layers.join("kept.usda")).unwrap();
    fs::write(layers.join("cortex_2020_01_01.usda"), "#usda 1.0\n").unwrap();
    runtime.export(&root, false).unwrap();
    assert!(layers.join("kept.usda").exists() && layers.join("cortex_2020_01_01.usda").exists());

    let shot = stronger_layer(&folder, "");
    let before = texts(folder.path());
    assert!(runtime.export(&shot, true).unwrap_err().to_string().contains("not exported by"));
    assert!(runtime.export(folder.path().join("world.usdc"), true).is_err());
    assert!(texts(folder.path()) == before);
}

#[test]
fn a_failed_export_leaves_the_earlier_one_whole() {
    let (runtime, _) = runtime();
    runtime.deposit("first").unwrap();
    let (folder, root) = exported(&runtime, true);
    let before = texts(folder.path());
    runtime.deposit("second").unwrap();
    // The root is written last.
    fs::create_dir(folder.path().join("world.usda.cortexel-partial")).unwrap();
    assert!(runtime.export(&root, true).is_err());
    assert!(texts(folder.path()) == before);
}

#[test]
fn a_new_memory_only_adds_lines_to_the_sublayers() {
    let (runtime, clock) = runtime();
    consolidate(&runtime, &clock, "cold");
    runtime.deposit_many(["one", "two", "three"]).unwrap();
    let before = texts(exported(&runtime, false).0.path());
    runtime.deposit("four").unwrap();
    let after = texts(exported(&runtime, false).0.path());
    for (name, text) in before.iter().filter(|(name, _)| name.contains('/')) {
        assert!(after[name].starts_with(text.trim_end_matches(['}', ' ', '\n'])), "{name}");
    }
}

#[test]
fn layers_rotate_and_the_newer_is_stronger() {
    let (runtime, _) = runtime();
    runtime.deposit_many(vec![cortexel::NewMemory::new("note").embedding([1.0]); 50_001]).unwrap();
    let files = texts(exported(&runtime, false).0.path());
    let count = |name: &str| files[name].matches("def CortexelMemory").count();
    assert_eq!(count("world.layers/cortex_working.usda"), 50_000);
    assert_eq!(count("world.layers/cortex_working_001.usda"), 1);
    let place = |name| files["world.usda"].find(name).unwrap();
    assert!(place("cortex_working_001.usda") < place("cortex_working.usda"));
}

#[test]
fn a_stage_may_have_any_name_and_be_moved() {
    let (runtime, folder) = (studio_day(), tempdir().unwrap());
    runtime.export(folder.path().join("new/灯 台@v1.2.usda"), true).unwrap();
    fs::rename(folder.path().join("new"), folder.path().join("moved")).unwrap();
    let loaded = load(&folder.path().join("moved/灯 台@v1.2.usda")).unwrap();
    assert_eq!(loaded.state_hash().unwrap(), runtime.state_hash().unwrap());
}
