//! Recall by sparse codes, in a world large enough to use them.

use cortexel::{Filter, Id, NewMemory, Query, Runtime};

use crate::hourly;

const MEMORIES: usize = 21_000;

fn vector(number: usize) -> Vec<f32> {
    (0..32).map(|at| noise(number % 100 * 32 + at) + noise((number + 100) * 32 + at)).collect()
}

fn noise(seed: usize) -> f32 {
    let hash = (seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash ^ hash >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 56) as f32 - 127.5
}

fn memory(number: usize) -> NewMemory {
    let mut memory = NewMemory::new(format!("Note {number}")).embedding(vector(number));
    memory.record.scope = Some((number / 100 % 2).to_string());
    memory
}

fn found(runtime: &Runtime, number: usize, filter: &Filter) -> Vec<Id> {
    let hits = runtime.query_where(Query::Approximate(&vector(number)), 10, filter).unwrap();
    hits.iter().map(|hit| hit.id).collect()
}

#[test]
fn it_follows_deposits_filters_forgetting_and_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = hourly().open(folder.path().join("store")).unwrap();
    let (any, odd) =
        (Filter::default(), Filter { scopes: vec![Some("1".into())], ..Filter::default() });
    assert_eq!(found(&runtime, 0, &any), []);
    let mut ids = runtime.deposit_many((0..MEMORIES).map(memory)).unwrap();

    for filter in [&any, &odd] {
        let mut shared = 0;
        for number in MEMORIES..MEMORIES + 20 {
            let exact = runtime.query_where(&vector(number)[..], 10, filter).unwrap();
            let found = found(&runtime, number, filter);
            shared += exact.iter().filter(|hit| found.contains(&hit.id)).count();
        }
        assert!(shared >= 180, "{shared} of 200");
    }

    ids.push(runtime.deposit(memory(MEMORIES)).unwrap());
    assert_eq!(found(&runtime, MEMORIES, &any)[0], ids[MEMORIES]);
    runtime.set_hidden(ids[1], true).unwrap();
    runtime.forget(ids[2]).unwrap();
    for _ in 0..2 {
        assert!((1..3).all(|gone| !found(&runtime, gone, &any).contains(&ids[gone])));
        for number in (0..=MEMORIES).step_by(700) {
            assert_eq!(found(&runtime, number, &any)[0], ids[number]);
            assert_eq!(found(&runtime, number, &odd).contains(&ids[number]), number / 100 % 2 == 1);
        }
        // This moves the rows into a file, without the forgotten one.
        runtime.checkpoint().unwrap();
    }

    for bad in [&[][..], &[1.0], &[0.0; 32], &[f32::NAN; 32]] {
        let error = |query| runtime.query(query, 1).unwrap_err().to_string();
        assert_eq!(error(Query::Approximate(bad)), error(Query::Vector(bad)));
    }
}
