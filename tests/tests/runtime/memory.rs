//! Memory under the default rules, where they depart from Moneta's.

use std::{thread, time::Duration};

use cortexel::{Error, MemoryState, NewMemory, Runtime, memory::MemoryError};

use crate::{HOUR, START, hourly, on_manual_clock};

fn at(vector: [f32; 2]) -> NewMemory {
    NewMemory::new("note").embedding(vector)
}

fn passes(runtime: &Runtime) -> u64 {
    runtime.status().unwrap().sleep_passes
}

#[test]
fn a_faded_memory_is_archived_found_and_revived_by_attention() {
    let (runtime, clock) = on_manual_clock(hourly());
    let id = runtime.deposit("The fog cache is on the farm").unwrap();
    clock.advance(4.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, [id]);

    let hit = &runtime.query("where is the fog cached?", 1).unwrap()[0];
    assert_eq!((hit.id, hit.state), (id, MemoryState::Archived));
    assert!((hit.score / hit.relevance - (0.9 + 0.1 / 16.0)).abs() < 1e-12);
    assert_eq!(runtime.run_sleep_pass().unwrap().revived, [], "recall alone promotes nothing");

    runtime.signal_attention([(id, 0.5)]).unwrap();
    let report = runtime.run_sleep_pass().unwrap();
    assert_eq!((report.revived, report.pruned, report.attention_updated), (vec![id], vec![], 1));
    let memory = runtime.get(id).unwrap().unwrap();
    assert_eq!(memory.state, MemoryState::Volatile);
    assert!((memory.utility - (0.0625 + 0.5)).abs() < 1e-12, "decay comes before attention");
}

#[test]
fn a_pass_moves_what_is_already_faded_after_the_clock_steps_back() {
    let (runtime, clock) = on_manual_clock(hourly());
    let [unwanted, valued, fresh] = [0; 3].map(|_| runtime.deposit(at([1.0, 0.0])).unwrap());
    runtime
        .signal_attention([(unwanted, -0.95), (valued, -0.8), (valued, 0.0), (valued, 0.0)])
        .unwrap();
    clock.set(START - 5.0 * HOUR).unwrap();
    let report = runtime.run_sleep_pass().unwrap();
    assert_eq!((report.pruned, report.staged), (vec![unwanted], vec![valued]));
    assert_eq!(runtime.get(fresh).unwrap().unwrap().state, MemoryState::Volatile);
}

#[test]
fn a_pass_deletes_nothing_that_was_attended_after_its_date() {
    let (runtime, clock) = on_manual_clock(hourly().preset("moneta"));
    let unwanted = runtime.deposit(at([1.0, 0.0])).unwrap();
    runtime.signal_attention([(unwanted, -0.95)]).unwrap();
    clock.set(START - 5.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, []);
    clock.set(START).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, [unwanted]);
}

#[test]
fn a_floor_below_the_threshold_still_protects() {
    let (runtime, clock) = on_manual_clock(hourly().preset("moneta"));
    let id = runtime.deposit(at([1.0, 0.0]).floor(0.01)).unwrap();
    clock.advance(100.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, []);
    assert_eq!(runtime.get(id).unwrap().unwrap().utility, 0.01);
}

#[test]
fn unpinning_frees_the_quota_and_fades_from_the_floor() {
    let (runtime, clock) = on_manual_clock(hourly().set("memory.protected_quota", 1));
    let first = runtime.deposit(at([1.0, 0.0]).floor(0.8)).unwrap();
    let second = runtime.deposit(at([0.0, 1.0])).unwrap();
    clock.advance(10.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned, [second]);
    let full = runtime.pin(second, 0.5).unwrap_err();
    assert!(matches!(full, Error::Memory(MemoryError::ProtectedQuotaExceeded { quota: 1 })));
    runtime.pin(first, 0.6).unwrap();

    runtime.unpin(first).unwrap();
    runtime.pin(second, 0.5).unwrap();
    clock.advance(HOUR).unwrap();
    let [first, second] = [first, second].map(|id| runtime.get(id).unwrap().unwrap());
    assert!((first.utility - 0.4).abs() < 1e-12);
    assert_eq!((second.utility, second.state), (0.5, MemoryState::Volatile));
}

#[test]
fn fading_never_raises_a_negative_score() {
    let (runtime, clock) = on_manual_clock(hourly().set("recall.utility_weight", 1));
    let opposite = runtime.deposit(at([-1.0, 0.0])).unwrap();
    clock.advance(10.0 * HOUR).unwrap();
    let oblique = runtime.deposit(at([-1.0, 1.0])).unwrap();
    let hits = runtime.query(&[1.0, 0.0], 2).unwrap();
    assert_eq!((hits[0].id, hits[1].id, hits[1].score), (oblique, opposite, -1.0));
}

#[test]
fn a_clock_that_steps_back_charges_no_interval_twice() {
    let (runtime, clock) = on_manual_clock(hourly());
    let id = runtime.deposit(at([1.0, 0.0])).unwrap();
    for time in [START + HOUR, START, START + HOUR] {
        clock.set(time).unwrap();
        runtime.signal_attention([(id, 0.0)]).unwrap();
        runtime.run_sleep_pass().unwrap();
    }
    assert!((runtime.get(id).unwrap().unwrap().utility - 0.5).abs() < 1e-12);
}

#[test]
fn a_bad_call_is_a_typed_error_and_changes_nothing() {
    let (runtime, clock) = on_manual_clock(Runtime::builder().set("memory.protected_quota", 1));
    let id = runtime.deposit(at([1.0, 0.0])).unwrap();
    // A pass is now overdue, and a refused write must not set it off.
    clock.advance(HOUR).unwrap();
    let before = runtime.state_hash().unwrap();
    let errors = [
        runtime.deposit(at([0.0, 0.0])).err(),
        runtime.deposit(at([f32::NAN, 1.0])).err(),
        runtime.deposit(NewMemory::new("note").embedding([1.0; 3])).err(),
        runtime.deposit(NewMemory::new("note").embedding([])).err(),
        runtime.deposit(at([1.0, 0.0]).floor(5.0)).err(),
        runtime.deposit(at([1.0, 0.0]).floor(f64::NAN)).err(),
        runtime.deposit(NewMemory::new(" \n").embedding([1.0, 0.0])).err(),
        runtime.deposit(NewMemory::new("x".repeat(2 << 20)).embedding([1.0, 0.0])).err(),
        runtime.deposit_many([at([1.0, 0.0]), NewMemory::new("text of 384 dimensions")]).err(),
        runtime.deposit_many([at([1.0, 0.0]).floor(0.5), at([0.0, 1.0]).floor(0.5)]).err(),
        runtime.signal_attention([(id, 0.1), (id, f64::INFINITY)]).err(),
        runtime.pin(id, -0.1).err(),
        runtime.query(&[0.0, 0.0], 1).err(),
        runtime.query(&[1.0; 4], 1).err(),
        runtime.query_many(&[1.0; 3], 2, 1).err(),
    ];
    for (number, error) in errors.into_iter().enumerate() {
        assert!(matches!(error, Some(Error::Memory(_))), "call {number}: {error:?}");
    }
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn an_overdue_pass_runs_once_before_the_next_write() {
    let (runtime, clock) = on_manual_clock(Runtime::builder());
    let old = runtime.deposit("old").unwrap();
    clock.advance(48.0 * HOUR).unwrap();
    runtime.deposit_many(["new", "newer"]).unwrap();
    assert_eq!(runtime.get(old).unwrap().unwrap().state, MemoryState::Archived);
    assert_eq!(passes(&runtime), 1);
}

#[test]
fn a_full_world_does_not_sleep_on_every_input() {
    let (runtime, _) = on_manual_clock(Runtime::builder().set("memory.max_entities", 100));
    runtime.deposit_many(vec![at([1.0, 0.0]); 100]).unwrap();
    assert_eq!(passes(&runtime), 0);
    runtime.deposit(at([1.0, 0.0])).unwrap();
    assert_eq!(passes(&runtime), 1);
    runtime.deposit_many(vec![at([1.0, 0.0]); 2000]).unwrap();
    assert!((2..12).contains(&passes(&runtime)), "{}", passes(&runtime));
}

#[test]
fn a_live_runtime_sleeps_by_itself_once() {
    let runtime = Runtime::builder().set("memory.idle_seconds", 0.01).in_memory().unwrap();
    for expected in 1..=2 {
        runtime.deposit("note").unwrap();
        let slept = (0..3000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            passes(&runtime) >= expected
        });
        assert!(slept);
        thread::sleep(Duration::from_millis(50));
        assert_eq!(passes(&runtime), expected);
    }
}

#[test]
fn recall_equals_a_plain_scan_after_deletions_and_attention() {
    let (runtime, clock) = on_manual_clock(hourly().preset("moneta"));
    let vector = |n: usize| [(n as f32 * 0.7).sin(), (n as f32 * 1.3).cos(), (n as f32).sin()];
    let mut ids = Vec::new();
    for n in 0..1500 {
        let floor = if n % 97 == 0 { 0.4 } else { 0.0 };
        ids.push(
            runtime.deposit(NewMemory::new("note").embedding(vector(n)).floor(floor)).unwrap(),
        );
        runtime.signal_attention([(ids[n - n % 50], 0.05)]).unwrap();
        clock.advance(40.0).unwrap();
        if n % 100 != 99 {
            continue;
        }
        runtime.run_sleep_pass().unwrap();
        let query = vector(n * 31);
        let dot = |a: [f32; 3], b: [f32; 3]| {
            a.iter().zip(b).map(|(&a, b)| f64::from(a) * f64::from(b)).sum::<f64>()
        };
        let score = |memory: &cortexel::Memory| {
            let row = vector(ids.iter().position(|&id| id == memory.id).unwrap());
            (
                dot(row, query) / (dot(row, row) * dot(query, query)).sqrt() * memory.utility,
                memory.id,
            )
        };
        let mut scan: Vec<_> = runtime.memories().unwrap().iter().map(score).collect();
        scan.sort_by(|a, b| b.0.total_cmp(&a.0));
        let hits = runtime.query(&query, 10).unwrap();
        assert_eq!(
            Vec::from_iter(hits.iter().map(|it| it.id)),
            Vec::from_iter(scan[..10].iter().map(|it| it.1))
        );
        assert_eq!(runtime.query_many(&query, 3, 10).unwrap(), [hits]);
    }
    assert!(runtime.memory_count().unwrap() < 500);
}

#[test]
fn threads_share_one_runtime() {
    let runtime = Runtime::in_memory().unwrap();
    thread::scope(|scope| {
        for writer in 0..4 {
            let runtime = &runtime;
            scope.spawn(move || {
                for n in 0..50 {
                    let text = format!("writer{writer} note{n}");
                    let id = runtime.deposit(text.as_str()).unwrap();
                    assert_eq!(runtime.query(text.as_str(), 1).unwrap()[0].id, id);
                }
            });
        }
    });
    assert_eq!(runtime.memory_count().unwrap(), 200);
}
