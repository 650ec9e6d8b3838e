//! The schedule's outline, and what is counted and timed.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    Runtime,
    core::{Input, Phase, Tick},
    profile::Systems,
};
use serde_json::{Value, json};

use crate::{DEPOSIT, RENDER, SLEEP, Submit, builder, row, submit, work};

#[test]
fn a_plugins_system_is_described_and_timed_with_its_commands() {
    let runtime = builder().in_memory().unwrap();
    let profiler = runtime.profiler();
    let expected = json!({
        "name": "render", "sets": ["Act"], "runs": 0, "median": null, "p99": null, "total": 0.0,
        "exclusive": false, "reads": ["Frames"], "writes": ["Cost", "Pending"],
    });
    assert_eq!(json!(row(&profiler.systems().unwrap(), "render")), expected);

    (0..3).for_each(|_| work(&runtime));
    let profile = profiler.systems().unwrap();
    let render = row(&profile, "render");
    assert_eq!((render.runs, row(&profile, Submit::KIND).runs), (3, 3));
    assert!(render.median >= Some(RENDER) && render.p99 >= render.median, "{render:?}");
    assert!(render.total >= 3.0 * RENDER, "{render:?}");
    assert_eq!(row(&profile, "burst").sets, ["Cognition", "Burst"]);
    assert_eq!(row(&profile, DEPOSIT).sets, ["Ingest", "Inputs"]);
    assert!(row(&profile, "ingest").exclusive);
    let Value::Object(fields) = json!(profile) else { panic!("not an object") };
    let fields: BTreeSet<_> = fields.keys().map(String::as_str).collect();
    assert_eq!(fields, ["edges", "queues", "systems", "ticks"].into());
}

#[test]
fn a_schedule_that_a_plugin_built_early_is_still_described() {
    let early = |app: &mut App| {
        app.world_mut().schedule_scope(Tick, |world, it| it.initialize(world).unwrap());
    };
    let runtime = builder().plugins(early).in_memory().unwrap();
    let profiler = runtime.profiler();
    work(&runtime);
    let profile = profiler.systems().unwrap();
    assert_eq!([row(&profile, "render").runs, row(&profile, DEPOSIT).runs], [0, 3]);
}

#[test]
fn the_edges_point_forwards_and_none_follows_from_others() {
    let runtime = builder().in_memory().unwrap();
    let profiler = runtime.profiler();
    work(&runtime);
    let Systems { systems, edges, .. } = profiler.systems().unwrap();
    let named = |&(from, to): &(usize, usize)| (&*systems[from].name, &*systems[to].name);
    let names: BTreeSet<_> = edges.iter().map(named).collect();
    // The last two pass through sets that are empty.
    for edge in [
        ("turns::clear", "ingest"),
        ("turns::clear", DEPOSIT),
        ("ingest", "measure"),
        (DEPOSIT, "measure"),
        ("burst", "energy"),
        ("merge_repeats", "move_faded"),
        ("dispatch", "render"),
    ] {
        assert!(names.contains(&edge), "{edge:?} is not in {names:?}");
    }
    let mut later = vec![BTreeSet::new(); systems.len()];
    for from in (0..systems.len()).rev() {
        let next: Vec<_> = edges.iter().filter(|it| it.0 == from).map(|it| it.1).collect();
        let beyond: BTreeSet<_> = next.iter().flat_map(|&to| later[to].clone()).collect();
        assert!(next.iter().all(|to| *to > from && !beyond.contains(to)), "{:?}", systems[from]);
        later[from] = beyond.into_iter().chain(next).collect();
    }
    assert_eq!(later[0].len(), systems.len() - 1);
}

#[test]
fn counts_are_exact_while_times_are_sampled_and_the_world_is_unchanged() {
    let [watched, plain] = [(); 2].map(|()| builder().in_memory().unwrap());
    let profiler = watched.profiler();
    for runtime in [&watched, &plain] {
        (0..3000).for_each(|_| runtime.signal_attention([]).unwrap());
        runtime.deposit_many((0..2500).map(|it| format!("note {it}"))).unwrap();
        work(runtime);
    }
    assert_eq!(watched.state_hash().unwrap(), plain.state_hash().unwrap());
    let profile = profiler.systems().unwrap();
    let runs = |name| row(&profile, name).runs;
    assert_eq!([runs("memory.attention/1"), runs(DEPOSIT)], [3001, 2503]);
    assert_eq!([runs("ingest"), runs("turns::clear")], [profile.ticks; 2]);
    assert_eq!(
        [runs("burst"), runs(SLEEP), runs("move_faded"), runs("pack_columns")],
        [1, 1, 1, 0]
    );
    assert!(profile.systems.iter().all(|it| it.median.is_some() == (it.runs > 0)), "{profile:#?}");
    let queues: Vec<_> = profile.queues.iter().map(|it| (it.name, it.depth, it.most)).collect();
    let expected = [
        ("inputs waiting", 0, 2500),
        ("inputs per tick", 1, 1024),
        ("turns per tick", 0, 1),
        ("queued attention", 0, 2),
        ("staged memories", 0, 0),
    ];
    assert_eq!(queues, expected);
}

#[test]
fn a_profile_lasts_while_any_profiler_lives() {
    let runtime = builder().in_memory().unwrap();
    work(&runtime);
    let first = runtime.profiler();
    work(&runtime);
    let second = runtime.profiler();
    drop(first);
    work(&runtime);
    assert_eq!(row(&second.systems().unwrap(), DEPOSIT).runs, 6);
    drop(second);
    work(&runtime);
    let third = runtime.profiler();
    assert_eq!(third.systems().unwrap().ticks, 0);
    drop(runtime);
    assert_eq!(third.systems().unwrap_err().to_string(), "the runtime is closed");
    assert!(third.metrics().is_err());
}

#[test]
fn a_store_is_still_counted_after_a_reload_and_its_replicas_never_are() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = builder().open(folder.path()).unwrap();
    let profiler = runtime.profiler();
    work(&runtime);
    // The store builds another world, from the inputs before this one.
    submit(&runtime, true).unwrap_err();
    work(&runtime);
    runtime.checkpoint().unwrap();
    work(&runtime);
    let history = runtime.history().unwrap();
    history.read_at(history.range().unwrap().end() - 1, |_| ()).unwrap();
    let profile = profiler.systems().unwrap();
    assert_eq!([DEPOSIT, SLEEP, "render"].map(|name| row(&profile, name).runs), [9, 3, 4]);
}

#[test]
fn the_profile_is_read_while_a_write_holds_the_world() {
    let ((entered, inside), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Arc::new(Mutex::new(released));
    let plugin = move |app: &mut App| {
        let (entered, released) = (entered.clone(), released.clone());
        let hold = move || {
            entered.send(()).unwrap();
            released.lock().unwrap().recv().unwrap_err();
        };
        app.add_systems(Tick, hold.in_set(Phase::Act));
    };
    let runtime = Runtime::builder().plugins(plugin).in_memory().unwrap();
    let profiler = runtime.profiler();
    thread::scope(|scope| {
        scope.spawn(|| runtime.deposit("note").unwrap());
        inside.recv().unwrap();
        let profile = profiler.systems();
        drop(release);
        let profile = profile.unwrap();
        assert_eq!(profile.ticks, 0);
        assert!(profile.queues[0].depth > 0);
    });
}
