//! What holds for every kind of source.

use super::*;

const STORES: [(&str, u64); 4] = [
    ("moneta_store", 31),
    ("synapse_store", 30),
    ("synapse_moneta_backend", 30),
    ("harlo_stage", 45),
];

fn hash_of(path: impl AsRef<Path>) -> cortexel::StateHash {
    let runtime = runtime();
    import(&runtime, path);
    runtime.state_hash().unwrap()
}

#[test]
fn a_dry_run_and_a_second_import_change_nothing() {
    for (name, count) in STORES {
        let runtime = runtime();
        let empty = runtime.state_hash().unwrap();
        let dry_run = ImportOptions { dry_run: true, ..ImportOptions::default() };
        assert_eq!(counts(&runtime.import(data(name), &dry_run).unwrap()), [count, 0, 0, 0]);
        assert_eq!(runtime.state_hash().unwrap(), empty, "{name}");

        assert_eq!(counts(&import(&runtime, data(name))), [count, 0, 0, 0]);
        let imported = runtime.state_hash().unwrap();
        assert_eq!(counts(&import(&runtime, data(name))), [0, count, 0, 0]);
        assert_eq!(runtime.state_hash().unwrap(), imported, "{name}");
    }
}

#[test]
fn an_import_replays_from_a_recording() {
    for (name, _) in STORES {
        let folder = folder(&[]);
        let recording = folder.path().join("recording.jsonl");
        let (live, replayed) = (built(Runtime::builder().record(&recording)), runtime());
        import(&live, data(name));
        replayed.replay(&[recording], &Default::default()).unwrap();
        assert_eq!(replayed.state_hash().unwrap(), live.state_hash().unwrap(), "{name}");
    }
}

#[test]
fn a_part_of_a_store_stands_for_all_of_it() {
    for part in [
        "moneta_store/snapshot.json",
        "moneta_store/wal.log",
        "moneta_store/usd",
        "moneta_store/usd/cortex_root.usda",
        "synapse_store/memory.jsonl",
        "synapse_store/index.json",
        "synapse_moneta_backend/cortex_root.usda",
        "harlo_stage/harlo.usda",
        "harlo_stage/delegates/claude.usda",
    ] {
        assert_eq!(hash_of(data(part)), hash_of(data(part.split('/').next().unwrap())), "{part}");
    }
}

#[test]
fn a_project_folder_and_a_backup_are_found() {
    let (lines, whole) = (text("synapse_store/memory.jsonl"), hash_of(data("synapse_store")));
    for name in [".synapse/memory.jsonl", ".nexus/memory.jsonl", ".engram/memory.jsonl"] {
        assert_eq!(hash_of(folder(&[(name, &lines)])), whole, "{name}");
    }
    let store = folder(&[("memory.jsonl", ""), ("memory.jsonl.bak.1", &lines)]);
    assert_eq!(hash_of(store.path().join("memory.jsonl.bak.1")), whole);
    assert_eq!(counts(&import(&runtime(), &store)), [0; 4]);
}

#[test]
fn files_saved_on_windows_give_the_same_world() {
    for (name, _) in STORES {
        let windows = |text: String| match text.starts_with("#usda") {
            true => format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
            false => format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n \r\n")),
        };
        assert_eq!(hash_of(changed(name, windows)), hash_of(data(name)), "{name}");
    }
}

#[test]
fn an_unknown_format_lists_the_known_ones() {
    let other = r#"{"type": "entity", "name": "Ada"}"#;
    let files =
        folder(&[("a/notes.txt", "fog"), ("b/memory.jsonl", other), ("c.usda", "#usda 1.0\n")]);
    for path in ["a", "a/notes.txt", "b", "c.usda"] {
        let message = refusal(&runtime(), files.path().join(path), verifying());
        let names = ["Moneta", "SYNAPSE", "Harlo", "Cortexel"];
        assert!(names.iter().all(|name| message.contains(name)), "{message}");
    }
}

#[test]
fn a_store_cut_anywhere_is_imported_or_refused_whole() {
    for ((name, count), part) in STORES.into_iter().flat_map(|it| (1..20).map(move |n| (it, n))) {
        let cut =
            changed(name, |text| text[..text.floor_char_boundary(text.len() * part / 20)].into());
        let runtime = runtime();
        let empty = runtime.state_hash().unwrap();
        match runtime.import(&cut, &verifying()) {
            Ok(report) => assert!(report.added <= count && report.parity.unwrap().holds()),
            Err(_) => assert_eq!(runtime.state_hash().unwrap(), empty),
        }
    }
}

#[test]
fn an_imported_world_survives_its_store_and_its_stage() {
    let orders = [["synapse_store", "moneta_store"], ["moneta_store", "synapse_store"]];
    for names in orders {
        let folder = folder(&[]);
        let open = || Runtime::builder().wake(false).open(folder.path().join("store")).unwrap();
        let (live, root) = (open(), folder.path().join("world.usda"));
        for name in names.into_iter().chain(["harlo_stage"]) {
            import(&live, data(name));
        }
        let hash = live.state_hash().unwrap();
        live.export(&root, true).unwrap();
        drop(live);
        assert_eq!(open().state_hash().unwrap(), hash);
        let loaded = Runtime::builder().wake(false).in_memory().unwrap();
        loaded.load_stage(&root).unwrap();
        assert_eq!(loaded.state_hash().unwrap(), hash);
    }
}
