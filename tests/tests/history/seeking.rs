//! Seeks in any order give the worlds of a plain replay.

use std::{sync::atomic::Ordering::SeqCst, thread};

use cortexel::{Envelope, Id, NewMemory, PlayOptions, Runtime, Scene, core::state_hash};

use crate::{
    farm::{Farm, Frame},
    hourly, last,
    script::{Dice, Script, check_seeks, targets},
};

fn seek_while_it_runs(seed: u64, farm: Farm, may_delete: bool, forgets: bool) {
    let (folder, (builder, clock)) = (tempfile::tempdir().unwrap(), hourly());
    let recording = folder.path().join("run.jsonl");
    let builder = builder.plugins(farm.clone()).record(&recording);
    let runtime = builder.keep_history().in_memory().unwrap();
    let (history, mut script) = (runtime.history().unwrap(), Script::new(seed, &clock));
    for _ in 0..3 {
        (0..400).for_each(|_| script.act(&runtime, may_delete));
        (0..3).filter(|_| forgets).for_each(|_| script.forget(&runtime));
        check_seeks(&history, &recording, &farm, &targets(&mut script.dice, &history, 8));
    }
    assert_eq!(history.read_at(last(&history), state_hash).unwrap(), runtime.state_hash().unwrap());
}

#[test]
fn seeks_bring_back_what_sleep_deleted() {
    (0..2).for_each(|seed| seek_while_it_runs(seed, Farm::default(), true, false));
}

#[test]
fn seeks_leave_out_what_was_forgotten() {
    (3..5).for_each(|seed| seek_while_it_runs(seed, Farm::default(), false, true));
}

#[test]
fn seeks_are_right_when_a_plugin_keeps_state_outside_components() {
    seek_while_it_runs(6, Farm { has_ledger: true, ..Farm::default() }, false, false);
}

#[test]
fn several_worlds_serve_seeks_while_they_are_warmed() {
    let (folder, farm) = (tempfile::tempdir().unwrap(), Farm::default());
    let recording = folder.path().join("run.jsonl");
    let runtime =
        Runtime::builder().wake(false).plugins(farm.clone()).record(&recording).keep_history();
    let runtime = runtime.in_memory().unwrap();
    let scene = r#"Scene(name: "many", start: "2026-03-02T08:00:00Z", seed: 1, script: [
        Memories(count: 4200, over: "3d", dimension: 4, attended: 0.2, protected: 0.01), Sleep])"#;
    runtime.run(&Scene::parse("many.ron", scene).unwrap(), &PlayOptions::default()).unwrap();
    let history = runtime.history().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| history.warm().unwrap());
        check_seeks(&history, &recording, &farm, &targets(&mut Dice::new(7), &history, 4));
    });
}

#[test]
fn an_entity_is_made_by_the_input_whose_system_spawned_it() {
    let runtime = hourly().0.plugins(Farm::default()).keep_history().in_memory().unwrap();
    let (job, history) = (Id::named("job", "alley"), runtime.history().unwrap());
    (0..3).for_each(|_| runtime.submit(Envelope::new(runtime.now(), Frame(job))).unwrap());
    let third = last(&history);
    let memory = runtime.deposit(NewMemory::new("later, in the same tick")).unwrap();
    let made = [job, job.child(0), memory, job.child(1)].map(|id| history.made_by(id).unwrap());
    assert_eq!(made, [Some(third - 2), Some(third), Some(third + 1), None]);
}

#[test]
fn a_panic_spoils_only_the_call_that_met_it() {
    let farm = Farm::default();
    let runtime = hourly().0.plugins(farm.clone()).keep_history().in_memory().unwrap();
    let (history, frame) = (runtime.history().unwrap(), || Frame(Id::named("job", "alley")));
    runtime.submit(Envelope::new(runtime.now(), frame())).unwrap();
    let (at, hash) = (last(&history), runtime.state_hash().unwrap());

    // Once in the index's world, and once in a seek's.
    for _ in 0..2 {
        farm.fuse.0.store(true, SeqCst);
        assert!(history.read_at(at, |_| ()).unwrap_err().to_string().contains("the fuse blew"));
        farm.fuse.0.store(false, SeqCst);
        assert_eq!(history.read_at(at, state_hash).unwrap(), hash);
        history.read_at(0, |_| ()).unwrap();
    }
    let reader = || history.read_at(at, |_| panic!("the reader's own"));
    assert!(thread::scope(|scope| scope.spawn(reader).join()).is_err());

    // The live world stops, and its past stays.
    farm.fuse.0.store(true, SeqCst);
    assert!(runtime.submit(Envelope::new(runtime.now(), frame())).is_err());
    farm.fuse.0.store(false, SeqCst);
    assert_eq!((last(&history), history.read_at(at, state_hash).unwrap()), (at, hash));
}
