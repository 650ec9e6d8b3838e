//! What a store keeps, and how.

use std::fs;

use cortexel::{
    Error, ManualClock, MemoryState, NewMemory, PlayOptions, Record, Runtime, Scene, Severity,
    memory::{Details, Link, MemoryKind, Tier},
};

use crate::{
    HOUR, MANY, START, assert_no_worse_than, files, fill, holders, note, open, quiet,
    replayed_hash, vector, vector_bytes,
};

#[test]
fn a_world_is_the_same_in_memory_stored_reopened_replayed_and_compacted() {
    let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/data/pinned.ron")).unwrap();
    let run = |runtime: &Runtime| runtime.run(&scene, &PlayOptions::default()).map(drop);
    let (store, in_memory) = (tempfile::tempdir().unwrap(), quiet().in_memory().unwrap());
    run(&in_memory).unwrap();
    let hash = in_memory.state_hash().unwrap();

    let stored = open(store.path());
    run(&stored).unwrap();
    assert_eq!(stored.state_hash().unwrap(), hash);
    assert_eq!(open(store.path()).state_hash().unwrap(), hash, "from the journal");
    stored.close().unwrap();
    assert_eq!(open(store.path()).state_hash().unwrap(), hash, "from the snapshot");

    let untouched = files(store.path());
    assert_eq!(replayed_hash(store.path()), hash);
    assert_no_worse_than(Severity::Ok, store.path());
    assert!(files(store.path()) == untouched, "replay and doctor change nothing");

    let compacted = open(store.path()).compact().unwrap();
    assert!(compacted.bytes_after < compacted.bytes_before);
    assert_eq!(
        (open(store.path()).state_hash().unwrap(), replayed_hash(store.path())),
        (hash, hash)
    );
    assert!(run(&open(store.path())).is_err());
    assert_eq!(open(store.path()).state_hash().unwrap(), hash, "a second run adds nothing");
}

#[test]
fn recall_is_the_same_from_the_heap_and_from_the_cache() {
    let (store, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(START).unwrap());
    let open = || quiet().clock(clock.clone()).open(store.path()).unwrap();
    let (stored, plain) = (open(), quiet().clock(clock.clone()).in_memory().unwrap());
    for _ in 0..2 {
        // The second round repeats the vectors of the first, so ties cross files.
        fill(&stored, MANY);
        fill(&plain, MANY);
        clock.advance(HOUR).unwrap();
    }
    let answer = |runtime: &Runtime| runtime.query(vector("filler 77").as_slice(), 20).unwrap();
    for runtime in [&stored, &plain] {
        runtime.configure([("recall.utility_weight", 0)]).unwrap();
        runtime.forget(answer(runtime)[2].id).unwrap();
    }
    stored.checkpoint().unwrap();
    assert_eq!(fs::read_dir(store.path().join("cache")).unwrap().count(), 2);
    assert_eq!(answer(&stored), answer(&plain));
    assert_eq!(answer(&open()), answer(&plain));
    assert_eq!(open().state_hash().unwrap(), plain.state_hash().unwrap());
}

#[test]
fn a_large_store_of_memories_in_every_state_reopens_whole() {
    let (store, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(START).unwrap());
    let reopen = || quiet().clock(clock.clone()).open(store.path()).unwrap();
    let runtime = reopen();
    let ids = runtime.deposit_many((0..MANY).map(|it| note(&format!("note {it}")))).unwrap();
    let every = |step| ids.iter().copied().step_by(step);
    (0..3).for_each(|_| runtime.signal_attention(every(7).map(|id| (id, 0.0))).unwrap());
    every(501).for_each(|id| runtime.pin(id, 0.5).unwrap());
    clock.advance(13.0 * HOUR).unwrap();
    runtime.run_sleep_pass().unwrap();
    clock.advance(30.0 * HOUR).unwrap();
    runtime.run_sleep_pass().unwrap();
    runtime.forget(ids[11]).unwrap();
    runtime.compact().unwrap();
    let seen = |runtime: &Runtime| {
        let hits = runtime.query(&vector("note 14")[..], 20).unwrap();
        (runtime.state_hash().unwrap(), runtime.memories().unwrap(), hits)
    };
    let before = seen(&runtime);
    for state in [MemoryState::Volatile, MemoryState::Consolidated, MemoryState::Archived] {
        assert!(before.1.iter().any(|it| it.state == state), "{state:?}");
    }
    drop(runtime);
    assert!(seen(&reopen()) == before);
}

#[test]
fn the_full_record_survives_and_its_vector_is_stored_once() {
    let store = tempfile::tempdir().unwrap();
    let some = |text: &str| Some(text.to_owned());
    let record = Record {
        payload: "quote \" backslash \\ newline \n NUL \0 光 🎬".into(),
        kind: MemoryKind::Decision,
        tier: Tier::Sequence,
        tags: vec!["light".into()],
        scope: some("/show"),
        session: some("monday"),
        source: some("user"),
        author: some("lighting"),
    };
    let details = Details {
        links: vec![Link { target: "other".into(), ..Link::default() }],
        scene_file: some("alley.hip"),
        node_paths: vec!["/stage/key".into()],
        frame: Some(-3),
        reasons: vec!["it matches the plate".into()],
        alternatives: vec!["daylight".into()],
        ..Details::default()
    };
    let runtime = open(store.path());
    let memory = NewMemory {
        record: record.clone(),
        details: Some(details.clone().into()),
        ..note("decision")
    };
    let id = runtime.deposit(memory).unwrap();
    runtime.set_gist(id, "short").unwrap();
    runtime.checkpoint().unwrap();
    drop(runtime);

    let memory = open(store.path()).get(id).unwrap().unwrap();
    assert_eq!(
        (memory.record, memory.details, memory.gist),
        (record, Some(details.into()), some("short"))
    );
    assert_eq!(memory.protected_floor, 0.9, "a decision is protected");
    let copies =
        |bytes: &Vec<u8>| memchr::memmem::find_iter(bytes, &vector_bytes("decision")).count();
    assert_eq!(files(store.path()).values().map(copies).sum::<usize>(), 1);
}

#[test]
fn settings_belong_to_the_store() {
    let store = tempfile::tempdir().unwrap();
    let with =
        |half_life: f64| quiet().set("memory.half_life_seconds", half_life).open(store.path());
    with(60.0).unwrap();
    assert_eq!(open(store.path()).settings().unwrap()["memory.half_life_seconds"], 60.0);
    with(60.0).unwrap();
    let conflict = with(90.0).err().unwrap();
    assert!(
        matches!(conflict, Error::SettingConflict { .. })
            && conflict.to_string().contains("configure")
    );

    let scene = Scene::parse("a.ron", r#"(start: 1e9, preset: "moneta", script: [])"#).unwrap();
    assert!(open(store.path()).run(&scene, &PlayOptions::default()).is_err());
    assert_eq!(open(store.path()).settings().unwrap()["memory.on_prune"], "archive");
    open(store.path()).configure([("memory.half_life_seconds", 90)]).unwrap();
    with(90.0).unwrap();
}

#[test]
fn a_failed_cold_write_stays_in_the_manifest_and_is_retried() {
    let (store, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(START).unwrap());
    let runtime = quiet().clock(clock.clone()).open(store.path()).unwrap();
    let id = runtime.deposit(note("worth consolidating")).unwrap();
    runtime.signal_attention([(id, 0.0); 3]).unwrap();
    clock.advance(24.0 * HOUR).unwrap();

    let stage = store.path().join("stage");
    fs::write(&stage, "a file is in the way").unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().staged, [id]);
    assert_eq!(runtime.consolidation_manifest().unwrap()[0].state, MemoryState::StagedForSync);

    fs::remove_file(&stage).unwrap();
    runtime.run_sleep_pass().unwrap();
    assert_eq!(runtime.consolidation_manifest().unwrap(), []);
    assert_eq!(
        holders(&files(&stage), b"worth consolidating"),
        [stage.join("cortex_2026_05_29.usda")]
    );
}

#[test]
fn a_backup_is_a_store_of_its_own_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (store, copy) = (folder.path().join("store"), folder.path().join("copy"));
    let runtime = open(&store);
    fill(&runtime, 20);
    let hash = runtime.state_hash().unwrap();
    runtime.backup(&copy).unwrap();
    fill(&runtime, 1);
    assert!(runtime.backup(&copy).is_err() && runtime.backup(store.join("inner")).is_err());
    assert_eq!(open(&copy).state_hash().unwrap(), hash);
    assert_no_worse_than(Severity::Ok, &copy);
}

#[test]
fn a_recording_replayed_twice_adds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (store, recording) = (folder.path().join("store"), folder.path().join("a.jsonl"));
    let live = quiet().set("memory.max_entities", 7).record(&recording).in_memory().unwrap();
    live.signal_attention([(live.deposit(note("one")).unwrap(), 0.1)]).unwrap();
    live.run_sleep_pass().unwrap();
    for _ in 0..2 {
        let runtime = open(&store);
        runtime.replay(&[&recording], &PlayOptions::default()).unwrap();
        assert_eq!(runtime.state_hash().unwrap(), live.state_hash().unwrap());
    }
}

#[cfg(unix)]
#[test]
fn nothing_in_a_store_is_open_to_others() {
    use std::os::unix::fs::PermissionsExt;

    let store = tempfile::tempdir().unwrap();
    fs::set_permissions(store.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let runtime = open(store.path());
    runtime.deposit(note("private").floor(0.5)).unwrap();
    fill(&runtime, MANY);
    runtime.checkpoint().unwrap();
    for entry in fs::read_dir(store.path()).unwrap().map(Result::unwrap) {
        let file = entry.metadata().unwrap();
        assert!(file.len() == 0 || file.permissions().mode() & 0o077 == 0, "{entry:?}");
    }
}

#[test]
fn a_history_that_starts_from_a_stage_does_not_overwrite_a_world_in_use() {
    let folder = tempfile::tempdir().unwrap();
    let [store, stage] = ["store", "a.usda"].map(|name| folder.path().join(name));
    let [theirs, ours] = ["theirs", "ours"].map(|text| {
        let runtime = quiet().in_memory().unwrap();
        runtime.deposit(note(text)).unwrap();
        runtime
    });
    theirs.export(&stage, true).unwrap();
    open(&store).load_stage(&stage).unwrap();
    let hash = ours.state_hash().unwrap();
    let error = ours.replay(&[&store], &PlayOptions::default()).unwrap_err();
    assert!(error.to_string().contains("`import`"), "{error}");
    assert_eq!(ours.state_hash().unwrap(), hash);
}

#[test]
fn no_one_elses_file_is_replaced_and_no_copy_is_made_inside_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("stage")).unwrap();
    for name in ["stage/cortex_root.usda", "notes.md"] {
        fs::write(at(name), "# Memories\n").unwrap();
    }
    let before = crate::files(folder.path());
    assert!(quiet().open(folder.path()).is_err());
    assert!(quiet().in_memory().unwrap().export_markdown(at("notes.md"), false).is_err());
    assert!(crate::files(folder.path()) == before);

    let runtime = open(&at("store"));
    assert!(runtime.export(at("stage/../store/a.usda"), true).is_err());
    assert!(runtime.export_markdown(at("store/a.md"), true).is_err());
    for _ in 0..2 {
        runtime.export_markdown(at("store/../a.md"), true).unwrap();
    }
    runtime.deposit(note("protected").floor(0.5)).unwrap();
    runtime.backup(at("store/../copy")).unwrap();
    assert_no_worse_than(Severity::Ok, &at("copy"));
}
