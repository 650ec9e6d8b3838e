//! What is forgotten is in no file.

use std::{
    fs,
    io::Write,
    sync::{Barrier, Once},
    thread,
};

use cortexel::{Forgetting, Id, ManualClock, NewMemory, PlayOptions, Runtime, Severity, Signals};

use crate::{
    HOUR, MANY, START, assert_no_worse_than,
    child::{Dice, spawn},
    files, fill, holders, note, open, quiet, replayed_hash, vector, vector_bytes,
};

#[test]
fn the_text_and_vector_leave_every_file_while_a_second_process_has_the_store_open() {
    let (store, secret) = (tempfile::tempdir().unwrap(), "the dragon is in shot 40");
    let runtime = open(store.path());
    let id = runtime.deposit(note(secret).floor(0.9)).unwrap();
    runtime.set_gist(id, "a gist of the dragon").unwrap();
    runtime
        .observe("monday", Some(&format!("Remember that {secret}")), Signals::default())
        .unwrap();
    fill(&runtime, MANY);
    runtime.checkpoint().unwrap();
    let (mut child, mut lines) = spawn(&[], "hold", store.path(), 0);
    assert_eq!(lines.next(), Some((MANY + 1).to_string()));

    let found = || {
        let files = files(store.path());
        [holders(&files, b"dragon"), holders(&files, &vector_bytes(secret))].concat()
    };
    let before = format!("{:?}", found());
    assert!(["store.db", "stage", "cache"].iter().all(|part| before.contains(part)), "{before}");
    assert_eq!(runtime.forget(id).unwrap().traces, 1);
    assert_eq!(found(), [""; 0].map(std::path::PathBuf::from));
    assert_ne!(runtime.query(vector(secret).as_slice(), 1).unwrap()[0].id, id);

    // The other process still had the text in its world, and now writes and checkpoints.
    writeln!(child.stdin.take().unwrap()).unwrap();
    let hash = lines.next().unwrap();
    assert!(child.wait().unwrap().success());
    assert!(found().is_empty());
    assert_eq!(
        [runtime.state_hash().unwrap().to_string(), replayed_hash(store.path()).to_string()],
        [hash.as_str(); 2]
    );
    assert_no_worse_than(Severity::Ok, store.path());
}

#[test]
fn no_copy_survives_heavy_churn_and_compaction() {
    let (store, mut dice) = (tempfile::tempdir().unwrap(), Dice::new(3));
    let runtime = open(store.path());
    let (mut living, mut dead) = (Vec::new(), Vec::new());
    for round in 0..12 {
        let memories = (0..1200).map(|number| {
            // Some are long enough to spill onto further pages.
            let repeats = if dice.below(100) == 0 { 1500 } else { 1 + dice.below(12) };
            let (mark, scope) = (format!("<{round}-{number}>"), dice.below(24));
            living.push((scope, mark.clone()));
            let mut memory = NewMemory::new(mark.repeat(repeats)).embedding(vector(&mark));
            memory.record.scope = Some(scope.to_string());
            memory
        });
        runtime.deposit_many(Vec::from_iter(memories)).unwrap();
        for scope in [dice.below(12), 12 + dice.below(12)] {
            runtime.forget(Forgetting::Scope(&scope.to_string())).unwrap();
            dead.extend(living.extract_if(.., |(its, _)| *its == scope).map(|(_, mark)| mark));
        }
        if round % 4 == 1 {
            runtime.compact().unwrap();
        }
    }
    assert!(dead.len() > 4000);
    let needles = dead.iter().flat_map(|mark| [mark.clone().into_bytes(), vector_bytes(mark)]);
    let needles = aho_corasick::AhoCorasick::new(needles).unwrap();
    for (path, bytes) in files(store.path()) {
        assert_eq!(needles.find(&bytes), None, "{path:?}");
    }
    assert_eq!(open(store.path()).memory_count().unwrap(), living.len() as u64);
}

#[test]
fn a_session_goes_with_its_prompts_and_leaves_the_others() {
    let store = tempfile::tempdir().unwrap();
    let runtime = open(store.path());
    for session in ["monday", "tuesday"] {
        let mut memory = note(&format!("noted on {session}"));
        memory.record.session = Some(session.into());
        runtime.deposit(memory).unwrap();
        runtime.observe(session, Some(&format!("typed on {session}")), Signals::default()).unwrap();
    }
    assert!(runtime.forget(Forgetting::Session("friday")).is_err());
    runtime.forget(Forgetting::Session("monday")).unwrap();
    let files = files(store.path());
    assert!(holders(&files, b"monday").is_empty());
    assert!(
        !holders(&files, b"noted on tuesday").is_empty()
            && !holders(&files, b"typed on tuesday").is_empty()
    );
    assert_eq!(replayed_hash(store.path()), runtime.state_hash().unwrap());
}

#[test]
fn what_a_pass_deletes_is_erased_too() {
    let (store, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(START).unwrap());
    let runtime = quiet().preset("moneta").clock(clock.clone()).open(store.path()).unwrap();
    runtime.deposit(note("a passing thought")).unwrap();
    clock.advance(48.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned.len(), 1);
    let hash = runtime.state_hash().unwrap();
    runtime.close().unwrap();
    assert!(holders(&files(store.path()), b"a passing thought").is_empty());
    assert_eq!(replayed_hash(store.path()), hash);
}

#[test]
fn a_twin_that_was_not_asked_for_stays_and_is_named() {
    let runtime = Runtime::in_memory().unwrap();
    let ids = runtime
        .deposit_many(["the dragon is red", "Note: the dragon is red.", "the fog is blue"])
        .unwrap();
    assert_eq!(runtime.forget(ids[0]).unwrap().also_in, [ids[1]]);
    assert_eq!(runtime.memory_count().unwrap(), 2);
    assert!(runtime.forget(ids[0]).is_err());
}

#[test]
fn a_session_that_goes_on_can_be_forgotten_again() {
    let store = tempfile::tempdir().unwrap();
    let runtime = open(store.path());
    for text in ["the first dragon", "the second dragon"] {
        runtime.observe("monday", Some(text), Signals::default()).unwrap();
        runtime.forget(Forgetting::Session("monday")).unwrap();
        assert!(holders(&files(store.path()), b"dragon").is_empty(), "{text}");
    }
    assert_eq!(replayed_hash(store.path()), runtime.state_hash().unwrap());
}

#[test]
fn a_damaged_layer_and_what_a_kill_left_are_erased_too() {
    let store = tempfile::tempdir().unwrap();
    let runtime = open(store.path());
    let id = runtime.deposit(note("the dragon").floor(0.9)).unwrap();
    runtime.sync_stage().unwrap();
    fs::create_dir(store.path().join("cache")).unwrap();
    for name in [
        "stage/cortex_protected.usda",
        "stage/cortex_2026_05_30_001.usda",
        "stage/cortex_protected.usda.cortexel-partial",
        "cache/.tmpAbC123.vectors",
        "store.db-draft-AbC123",
    ] {
        fs::write(store.path().join(name), "the dragon").unwrap();
    }
    fs::write(store.path().join("stage/cortex_notes.usda"), "#usda 1.0").unwrap();
    runtime.forget(id).unwrap();
    assert_eq!(holders(&files(store.path()), b"dragon"), [""; 0].map(std::path::PathBuf::from));
    assert!(store.path().join("stage/cortex_notes.usda").exists());
}

#[test]
fn an_erasure_that_finds_nothing_still_clears_what_a_kill_left() {
    let store = tempfile::tempdir().unwrap();
    let (runtime, never) = (open(store.path()), Id::named("memory", "that never was"));
    runtime.deposit(note("the fog")).unwrap();
    let other = rusqlite::Connection::open(store.path().join("store.db")).unwrap();
    let killed_write = || {
        other.execute_batch("BEGIN; INSERT INTO content VALUES (9, '', 0, 'dragon', '')").unwrap();
        other.cache_flush().unwrap();
        other.execute_batch("ROLLBACK").unwrap();
    };
    let killed_erasure = || {
        fs::write(store.path().join("store.db-draft-AbC123"), "dragon").unwrap();
        other.execute_batch("UPDATE state SET scrub_due = 1").unwrap();
    };
    let erasures: [&dyn Fn() -> cortexel::Result<()>; 4] = [
        &|| runtime.forget(never).map(drop),
        &|| runtime.forget(Forgetting::Session("monday")).map(drop),
        &|| runtime.forget(Forgetting::Scope("harbour")).map(drop),
        &|| runtime.ledger_remove(never),
    ];
    for (number, erase) in erasures.into_iter().enumerate() {
        for kill in [&killed_write as &dyn Fn(), &killed_erasure] {
            kill();
            assert_eq!(holders(&files(store.path()), b"dragon").len(), 1);
            assert!(erase().is_err());
            assert!(holders(&files(store.path()), b"dragon").is_empty(), "erasure {number}");
        }
    }
    assert_eq!(runtime.memory_count().unwrap(), 1);
}

#[test]
fn a_slip_is_named_even_while_a_reader_holds_the_log() {
    let store = tempfile::tempdir().unwrap();
    let runtime = open(store.path());
    let reader = rusqlite::Connection::open(store.path().join("store.db")).unwrap();
    reader.execute_batch("BEGIN; CREATE TEMP TABLE held AS SELECT * FROM state").unwrap();
    runtime.deposit(note("the fog")).unwrap();
    let slip = || runtime.forget(Forgetting::Session("mondy")).unwrap_err().to_string();
    let while_held = slip();
    drop(reader);
    assert!(while_held.starts_with(&slip()) && while_held.contains("is busy"), "{while_held}");
}

#[test]
fn others_write_while_an_erasure_waits_for_a_reader() {
    let store = tempfile::tempdir().unwrap();
    let (forgetter, writer) = (open(store.path()), open(store.path()));
    let id = forgetter.deposit(note("the dragon")).unwrap();
    let (reader, once) = (Barrier::new(2), Once::new());
    thread::scope(|scope| {
        // A replay holds one read transaction, and this one pauses in it.
        scope.spawn(|| {
            let pause = |progress: cortexel::Progress| {
                if progress.stage == "replaying" {
                    once.call_once(|| {
                        reader.wait();
                        reader.wait();
                    });
                }
            };
            let options = PlayOptions { progress: Some(&pause), ..Default::default() };
            quiet().in_memory().unwrap().replay(&[store.path()], &options).unwrap();
        });
        reader.wait();
        let forgetting = scope.spawn(|| forgetter.forget(id));
        while writer.memory_count().unwrap() > 0 {
            thread::yield_now();
        }
        let written = (0..50).try_for_each(|_| writer.deposit(note("meanwhile")).map(drop));
        let was_waiting = !forgetting.is_finished();
        reader.wait();
        assert!(written.is_ok() && was_waiting);
        forgetting.join().unwrap().unwrap();
    });
    assert!(holders(&files(store.path()), b"dragon").is_empty());
}

#[test]
fn replaying_another_store_brings_nothing_back() {
    let folder = tempfile::tempdir().unwrap();
    let [theirs, ours, stage] = ["theirs", "ours", "a.usda"].map(|it| folder.path().join(it));
    let source = open(&theirs);
    source.observe("monday", Some("the dragon"), Signals::default()).unwrap();
    source.export(&stage, true).unwrap();

    // Something new comes first, so the replay does not pass over the rest as known.
    let other = quiet().record(folder.path().join("a.jsonl")).in_memory().unwrap();
    other.deposit(note("news")).unwrap();
    other.replay(&[&theirs], &PlayOptions::default()).unwrap();
    let id = Runtime::session_id("monday");
    let info = cortexel::core::SessionInfo { title: "A dragon".into(), ..Default::default() };
    let describe = cortexel::Envelope::new(other.now(), cortexel::core::Describe { id });
    other.submit(describe.with(info)).unwrap();

    let runtime = open(&ours);
    runtime.load_stage(&stage).unwrap();
    runtime.forget(Forgetting::Session("monday")).unwrap();
    runtime.replay(&[folder.path().join("a.jsonl")], &PlayOptions::default()).unwrap();
    assert_eq!(runtime.memory_count().unwrap(), 1);
    assert!(holders(&files(&ours), b"dragon").is_empty());
}
