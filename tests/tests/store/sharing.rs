//! Several processes on one store.

use std::io::Write;

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    Envelope, Error, Severity,
    core::{Context, Input, InputApp},
};
use serde::{Deserialize, Serialize};

use crate::{assert_no_worse_than, child::spawn, fill, note, open, quiet, replayed_hash, vector};

#[test]
fn four_writers_lose_nothing_and_agree() {
    let folder = tempfile::tempdir().unwrap();
    // They race to make the store too.
    let store = folder.path().join("store");
    let mut children = Vec::from_iter((0..4).map(|seed| spawn(&[], "write", &store, seed)));
    let said = |(_, lines): &mut (_, _)| {
        Vec::from_iter(Iterator::take_while(lines, |line: &String| line != "done"))
    };
    let kept: Vec<_> = children.iter_mut().flat_map(said).collect();
    assert_eq!(kept.len(), 480);

    let runtime = open(&store);
    assert_eq!(runtime.memory_count().unwrap(), 480);
    for line in kept {
        let [_, id, text] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_eq!(runtime.get(id.parse().unwrap()).unwrap().unwrap().payload, text);
    }
    let hash = runtime.state_hash().unwrap();
    for (mut child, mut lines) in children {
        writeln!(child.stdin.take().unwrap()).unwrap();
        assert_eq!(lines.next(), Some(hash.to_string()));
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(replayed_hash(&store), hash);
    assert_no_worse_than(Severity::Ok, &store);
}

#[test]
fn a_reader_sees_each_write_at_once_even_across_a_compaction() {
    let store = tempfile::tempdir().unwrap();
    let (reader, writer) = (open(store.path()), open(store.path()));
    for round in 0..3 {
        let text = format!("round {round}");
        let id = writer.deposit(note(&text)).unwrap();
        fill(&writer, 5);
        if round == 1 {
            assert!(writer.compact().unwrap().inputs_dropped > 0);
        }
        assert_eq!(reader.query(vector(&text).as_slice(), 1).unwrap()[0].id, id);
        assert_eq!(reader.state_hash().unwrap(), writer.state_hash().unwrap());
    }
}

#[test]
fn an_exclusive_holder_turns_a_second_process_away() {
    let store = tempfile::tempdir().unwrap();
    let intrude = || {
        let (mut child, mut lines) = spawn(&[], "intrude", store.path(), 0);
        child.wait().unwrap();
        lines.next().unwrap()
    };
    let holder = quiet().exclusive().open(store.path()).unwrap();
    let id = holder.deposit(note("alone")).unwrap();
    holder.compact().unwrap();
    assert!(!store.path().join("store.db-shm").exists(), "nothing is shared through memory");
    assert!(intrude().contains("one process at a time"));
    drop(holder);
    assert_eq!(intrude(), "opened");
    assert!(open(store.path()).get(id).unwrap().is_some());
}

#[derive(Serialize, Deserialize)]
struct Tally {
    amount: f64,
}

impl Input for Tally {
    const KIND: &'static str = "test.tally/1";

    fn apply(&self, _: &mut World, _: &Context) {
        assert!(self.amount != 13.0, "unlucky");
    }
}

fn tally(app: &mut App) {
    app.add_input::<Tally>();
}

#[test]
fn a_program_without_one_of_the_plugins_can_only_read() {
    let store = tempfile::tempdir().unwrap();
    let plain = open(store.path());
    plain.deposit(note("before")).unwrap();
    let extended = quiet().plugins(tally).open(store.path()).unwrap();
    extended.submit(Envelope::new(extended.now(), Tally { amount: 1.0 })).unwrap();
    extended.deposit(note("after")).unwrap();
    for runtime in [plain, open(store.path())] {
        assert_eq!(runtime.memory_count().unwrap(), 2);
        let refusal = runtime.deposit(note("more")).unwrap_err();
        assert!(
            matches!(&refusal, Error::ReadOnly(why) if why.contains("test.tally/1")),
            "{refusal}"
        );
        assert!(matches!(runtime.compact(), Err(Error::ReadOnly(_))));
    }
}

#[test]
fn an_input_that_panics_or_cannot_be_read_back_never_reaches_the_journal() {
    let store = tempfile::tempdir().unwrap();
    let runtime = quiet().plugins(tally).open(store.path()).unwrap();
    runtime.deposit(note("before")).unwrap();
    let before = runtime.state_hash().unwrap();
    for amount in [13.0, f64::NAN] {
        runtime.submit(Envelope::new(runtime.now(), Tally { amount })).unwrap_err();
        assert_eq!(runtime.state_hash().unwrap(), before);
    }
    runtime.deposit(note("after")).unwrap();
    assert_eq!(quiet().plugins(tally).open(store.path()).unwrap().memory_count().unwrap(), 2);
}

#[test]
fn forgetting_compacting_sleeping_and_closing_at_once_lose_nothing() {
    let store = tempfile::tempdir().unwrap();
    let (path, shared) = (store.path(), open(store.path()));
    fill(&shared, crate::MANY - 160);
    let work = |runtime: &cortexel::Runtime, worker: usize, round: usize| {
        let texts = ["kept", "gone"].map(|fate| format!("{fate} by {worker} in {round}"));
        let ids = runtime.deposit_many(texts.each_ref().map(|it| note(it).floor(0.5))).unwrap();
        match (worker + round) % 4 {
            0 => drop(runtime.compact().unwrap()),
            1 => drop(runtime.run_sleep_pass().unwrap()),
            2 => runtime.checkpoint().unwrap(),
            _ => runtime.sync_stage().unwrap(),
        }
        runtime.forget(ids[1]).unwrap();
        assert_eq!(runtime.query(vector(&texts[0]).as_slice(), 1).unwrap()[0].id, ids[0]);
    };
    std::thread::scope(|scope| {
        for worker in 0..6 {
            let (work, shared) = (&work, &shared);
            scope.spawn(move || {
                for round in 0..4 {
                    if worker < 3 {
                        work(shared, worker, round);
                    } else {
                        let own = open(path);
                        work(&own, worker, round);
                        own.close().unwrap();
                    }
                }
            });
        }
    });
    assert!(crate::holders(&crate::files(path), b"gone by").is_empty());
    assert_eq!(shared.memory_count().unwrap(), (crate::MANY - 160 + 24) as u64);
    assert_eq!(replayed_hash(path), shared.state_hash().unwrap());
    assert_no_worse_than(Severity::Ok, path);
}
