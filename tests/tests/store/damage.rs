//! A damaged cache is rebuilt. A damaged database is reported, and left exactly as it is.

use std::{fs, path::Path};

use cortexel::{Error, Severity, StoreError};

use crate::{MANY, assert_no_worse_than, files, fill, note, open, quiet, vector_bytes};

type Harm = fn(&Path);

fn change(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn flip_within(path: &Path, needle: &[u8]) {
    change(path, |bytes| {
        let at = memchr::memmem::find(bytes, needle).unwrap();
        bytes[at + 1] ^= 1;
    });
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let store = tempfile::tempdir().unwrap();
    fill(&open(store.path()), MANY);
    let (hash, cache) = (open(store.path()).state_hash().unwrap(), store.path().join("cache"));
    let sound = files(&cache);
    let file = sound.keys().next().unwrap();
    let harms: [Harm; 5] = [
        |file| flip_within(file, &vector_bytes("filler 9")),
        |file| change(file, |bytes| bytes[1000] ^= 1),
        |file| change(file, |bytes| bytes.truncate(5000)),
        |file| change(file, Vec::clear),
        |file| fs::remove_dir_all(file.parent().unwrap()).unwrap(),
    ];
    for harm in harms {
        harm(file);
        let expected = if cache.exists() { Severity::Warning } else { Severity::Ok };
        assert_eq!(quiet().doctor(store.path()).unwrap().worst(), expected);
        assert_eq!(open(store.path()).state_hash().unwrap(), hash);
        assert!(files(&cache) == sound);
    }
}

#[test]
fn a_damaged_database_is_reported_and_untouched() {
    let harms: [Harm; 9] = [
        |database| flip_within(database, b"a precious note"),
        |database| flip_within(database, &vector_bytes("a precious note")),
        |database| flip_within(database, b"memory.utility/1\n"),
        |database| flip_within(database, &0.4321f64.to_le_bytes()),
        |database| change(database, |bytes| bytes[..100].fill(7)),
        |database| change(database, |bytes| bytes[8192..].fill(0)),
        |database| change(database, |bytes| bytes.truncate(bytes.len() / 2)),
        |database| change(database, Vec::clear),
        |database| fs::remove_file(database).unwrap(),
    ];
    for (number, harm) in harms.into_iter().enumerate() {
        let store = tempfile::tempdir().unwrap();
        let runtime = open(store.path());
        runtime.deposit(note("a precious note").floor(0.4321)).unwrap();
        fill(&runtime, 300);
        drop(runtime);
        harm(&store.path().join("store.db"));

        let before = files(store.path());
        let error = quiet().open(store.path()).err();
        assert!(
            matches!(error, Some(Error::Store(StoreError::Damaged(_)))),
            "harm {number}: {error:?}"
        );
        assert_eq!(quiet().doctor(store.path()).unwrap().worst(), Severity::Error, "harm {number}");
        assert!(files(store.path()) == before, "harm {number}");
    }
}

#[test]
fn doctor_finds_damage_in_history_that_opening_does_not_read() {
    let store = tempfile::tempdir().unwrap();
    fill(&open(store.path()), 300);
    assert_no_worse_than(Severity::Ok, store.path());
    flip_within(&store.path().join("store.db"), br#""dimension":16"#);
    assert_eq!(open(store.path()).memory_count().unwrap(), 300);
    assert_eq!(quiet().doctor(store.path()).unwrap().worst(), Severity::Error);
}

#[test]
fn a_store_from_a_newer_release_is_refused() {
    let store = tempfile::tempdir().unwrap();
    fill(&open(store.path()), 1);
    // SQLite keeps `user_version` in bytes 60 to 63.
    change(&store.path().join("store.db"), |bytes| bytes[63] = 2);
    let before = files(store.path());
    let error = quiet().open(store.path()).err().unwrap();
    assert!(
        matches!(error, Error::Store(StoreError::Newer(2)))
            && error.to_string().contains("upgrade")
    );
    assert!(files(store.path()) == before);
}

#[test]
fn a_damaged_or_stale_layer_is_found_and_written_again() {
    let store = tempfile::tempdir().unwrap();
    let (runtime, stage) = (open(store.path()), store.path().join("stage"));
    let ids = runtime.deposit_many(["kept", "gone"].map(|it| note(it).floor(0.5))).unwrap();
    runtime.sync_stage().unwrap();
    let layer = stage.join("cortex_protected.usda");
    let stale = fs::read(&layer).unwrap();
    runtime.forget(ids[1]).unwrap();
    let sound = files(&stage);
    let harms: [&dyn Fn(); 3] = [
        &|| flip_within(&layer, b"kept"),
        &|| change(&layer, |bytes| bytes.truncate(bytes.len() - 9)),
        &|| fs::write(&layer, &stale).unwrap(),
    ];
    for harm in harms {
        harm();
        assert_eq!(quiet().doctor(store.path()).unwrap().worst(), Severity::Warning);
        runtime.sync_stage().unwrap();
        assert!(files(&stage) == sound);
    }
}

#[test]
fn a_row_that_has_dropped_out_of_its_page_is_missed() {
    const PAGE: usize = 8192;
    let texts: [&[u8]; 3] = [b"memory.deposit/1{", b"filler 0", &vector_bytes("filler 0")];
    for (table, text) in texts.into_iter().enumerate() {
        let store = tempfile::tempdir().unwrap();
        fill(&open(store.path()), 3);
        // SQLite keeps a page's number of rows in its bytes 3 and 4.
        change(&store.path().join("store.db"), |bytes| {
            let page = memchr::memmem::find(bytes, text).unwrap() / PAGE * PAGE;
            bytes[page + 4] -= 1;
        });
        let error = quiet().open(store.path()).err();
        assert!(matches!(error, Some(Error::Store(StoreError::Damaged(_)))), "{table}: {error:?}");
    }
}
