//! A store's `stage/` folder.

use std::time::SystemTime;

use cortexel::{MemoryState, NewMemory};

use super::*;

#[test]
fn only_changed_layers_are_written_and_forgotten_text_is_in_none() {
    let ((builder, clock), store) = (builder(), tempdir().unwrap());
    let (runtime, stage) = (builder.open(store.path()).unwrap(), store.path().join("stage"));
    let older = consolidate(&runtime, &clock, "The harbour is misty");
    runtime.deposit(NewMemory::new("Deliver in ACEScg").floor(0.9)).unwrap();
    runtime.deposit("Lunch is at one").unwrap();
    runtime.sync_stage().unwrap();
    assert!(!is_anywhere(&stage, "Lunch") && !is_anywhere(&stage, "vector"));

    let untouched = fs::File::options().write(true).open(stage.join("cortex_2026_05_31.usda"));
    untouched.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let newer = consolidate(&runtime, &clock, "The lighthouse turns");
    runtime.sync_stage().unwrap();
    let modified = fs::metadata(stage.join("cortex_2026_05_31.usda")).unwrap().modified();
    assert_eq!(modified.unwrap(), SystemTime::UNIX_EPOCH);
    let root = &texts(&stage)["cortex_root.usda"];
    let places = ["protected", "2026_06_03", "2026_05_31"].map(|name| root.find(name).unwrap());
    assert!(places.is_sorted());

    fs::write(stage.join("cortex_2026_05_31.usda.cortexel-partial"), "harbour").unwrap();
    runtime.forget(older).unwrap();
    assert!(!is_anywhere(&stage, "harbour") && !is_anywhere(&stage, "2026_05_31"));

    let loaded = load(&stage.join("cortex_root.usda")).unwrap();
    let hit = loaded.query("lighthouse", 1).unwrap().remove(0);
    assert_eq!((hit.id, hit.state), (newer, MemoryState::Consolidated));
    assert_eq!(loaded.memory_count().unwrap(), 2);
}
