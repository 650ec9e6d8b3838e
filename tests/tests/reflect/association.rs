//! Links, what recall makes of them, and the merging of repeats.

use std::{fs, path::Path};

use cortexel::{
    Builder, Envelope, Filter, Hit, Id, ManualClock, MemoryState, NewMemory, PlayOptions, Record,
    Runtime, Scene,
    memory::{Association, Citation, Deposit, Merge},
    reflect::association::{Associates, MOST_ASSOCIATES, coach_lines},
};

const DAY: f64 = 86_400.0;
const CRASH: &str = "The pyro sim crashes near frame 240";
const FIX: &str = "Raise substeps to 4 and clamp velocity";

fn manual() -> (Builder, ManualClock) {
    let clock = ManualClock::new(1_780_000_000.0).unwrap();
    (Runtime::builder().clock(clock.clone()), clock)
}

fn fresh() -> (Runtime, ManualClock) {
    let (builder, clock) = manual();
    (builder.in_memory().unwrap(), clock)
}

fn together(runtime: &Runtime, ids: &[Id]) {
    runtime.signal_attention(ids.iter().map(|&id| (id, 0.3))).unwrap();
}

fn linked(runtime: &Runtime, memories: [NewMemory; 2]) -> [Id; 2] {
    let ids = runtime.deposit_many(memories).unwrap();
    together(runtime, &ids);
    [ids[0], ids[1]]
}

fn labelled(text: &str, label: impl FnOnce(&mut Record)) -> NewMemory {
    let mut memory = NewMemory::new(text);
    label(&mut memory.record);
    memory
}

fn found(runtime: &Runtime, query: &str, limit: usize) -> Vec<Id> {
    runtime.query(query, limit).unwrap().iter().map(|hit| hit.id).collect()
}

fn link_of(hit: &Hit) -> Association {
    hit.explanation.unwrap().association.unwrap()
}

fn links(runtime: &Runtime, id: Id) -> usize {
    runtime.read(|world| id.get::<Associates>(world).map_or(0, |it| it.links.len())).unwrap()
}

/// As a transcript's memory is.
fn personal(runtime: &Runtime, text: &str) -> Id {
    let id = Id::named("personal", text);
    let deposit =
        Envelope::new(runtime.now(), Deposit { id, floor: 0.0, dimension: 384, sourced: true });
    let cited = deposit.with(Citation { file: "a.jsonl".into(), line: 1 });
    runtime.submit(cited.with(NewMemory::new(text).record)).unwrap();
    id
}

fn any_file_holds(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).any(|path| match path.is_dir() {
        true => any_file_holds(&path, text),
        false => memchr::memmem::find(&fs::read(path).unwrap(), text.as_bytes()).is_some(),
    })
}

#[test]
fn the_scene_loses_the_fix_without_association() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/reflection/association.ron");
    let recalled = |enabled: bool| {
        let runtime =
            Runtime::builder().set("association.enabled", enabled).wake(false).in_memory().unwrap();
        let played = runtime.run(&Scene::load(path).unwrap(), &PlayOptions::default()).unwrap();
        Vec::from_iter(played.recalls[0].hits.iter().map(|hit| hit.payload.clone()))
    };
    assert_eq!(recalled(true)[1], FIX);
    assert_eq!(recalled(false).iter().filter(|it| it.contains("crashes")).count(), 2);
}

#[test]
fn a_faded_associate_comes_back_until_the_link_fades() {
    let (runtime, clock) = fresh();
    let [crash, fix] = linked(&runtime, [CRASH.into(), FIX.into()]);
    assert_eq!(found(&runtime, "pyro", 5), [crash]);
    clock.advance(DAY).unwrap();
    let (hash, hits) = (runtime.state_hash().unwrap(), runtime.query("pyro", 5).unwrap());
    assert_eq!((hits[1].id, link_of(&hits[1]).via), (fix, crash));
    assert!(hits[1].score < hits[0].score);
    assert_eq!(runtime.state_hash().unwrap(), hash);
    let advice = || runtime.read(|world| coach_lines(world, runtime.now()).len()).unwrap();
    assert_eq!(advice(), 1);
    clock.advance(150.0 * DAY).unwrap();
    assert_eq!((found(&runtime, "pyro", 5), advice()), (vec![crash], 0));
}

#[test]
fn links_pass_no_filter_and_no_better_match() {
    let (runtime, clock) = fresh();
    let elsewhere = labelled(FIX, |it| it.scope = Some("other".into()));
    let [crash, fix] = linked(&runtime, [CRASH.into(), elsewhere]);
    let direct = runtime.deposit("Pyro caches go on the fast disk").unwrap();
    clock.advance(DAY).unwrap();
    assert_eq!(found(&runtime, "pyro", 5).last(), Some(&fix));
    let best = found(&runtime, "pyro", 2);
    assert!(best.contains(&crash) && best.contains(&direct));
    let global = Filter { scopes: vec![None], ..Filter::default() };
    assert_eq!(runtime.query_where("pyro", 5, &global).unwrap().len(), 2);
    runtime.set_hidden(fix, true).unwrap();
    assert_eq!(found(&runtime, "pyro", 5).len(), 2);
    runtime.restore(fix).unwrap();
    runtime.update(fix, "Lower the timestep").unwrap();
    assert_eq!(found(&runtime, "pyro", 5).len(), 2);
}

#[test]
fn masks_move_recall_and_leave_vectors_alone() {
    let (runtime, clock) = fresh();
    let [crash, fix] = linked(&runtime, [CRASH.into(), FIX.into()]);
    let rival = runtime.deposit("Raise substeps to 9 and clamp velocity").unwrap();
    let likeness = || {
        clock.advance(DAY).unwrap();
        let hits = runtime.query("pyro", 5).unwrap();
        assert_eq!(hits.len(), 2);
        link_of(&hits[1]).likeness
    };
    let vector = runtime.embed(&[CRASH]).unwrap().remove(0);
    let cosines =
        || Vec::from_iter(runtime.query(vector.values(), 3).unwrap().iter().map(|it| it.relevance));
    let (before, once) = (cosines(), likeness());
    (0..4).for_each(|_| together(&runtime, &[crash, fix]));
    let often = likeness();
    assert!(often > once + 0.3, "{once} then {often}");
    runtime.signal_attention([(crash, 0.3), (rival, -0.3)]).unwrap();
    assert!(likeness() < often);
    assert_eq!(cosines(), before);
}

#[test]
fn links_are_bounded_and_kept_at_both_ends() {
    let (runtime, _) = fresh();
    let ids = runtime.deposit_many((0..10_000).map(|it| format!("note {it}"))).unwrap();
    together(&runtime, &ids);
    assert_eq!(runtime.associations().unwrap().links, 0);
    ids[1..40].iter().for_each(|&other| together(&runtime, &[ids[0], other]));
    assert_eq!(links(&runtime, ids[0]), MOST_ASSOCIATES);
    assert_eq!(ids[1..40].iter().map(|&id| links(&runtime, id)).sum::<usize>(), MOST_ASSOCIATES);
}

#[test]
fn a_surprising_query_goes_two_links_deep() {
    let (runtime, _) = fresh();
    let [crash, fix] = linked(&runtime, [CRASH.into(), FIX.into()]);
    let cost = runtime.deposit("That doubles our cooking time").unwrap();
    together(&runtime, &[fix, cost]);
    let odd = "pyro zebra quartz marmalade";
    let plain = runtime.query(odd, 5).unwrap();
    (0..20).for_each(|_| assert_eq!(found(&runtime, "pyro sim", 5), [crash]));
    let deep = runtime.query(odd, 5).unwrap();
    assert_eq!(deep[..1], plain);
    let steps =
        Vec::from_iter(deep[1..].iter().map(|it| (it.id, link_of(it).via, link_of(it).deep)));
    assert_eq!(steps, [(fix, crash, true), (cost, fix, true)]);
}

#[test]
fn a_merge_loses_nothing_and_can_be_undone() {
    let (runtime, clock) = fresh();
    let first = labelled("The rim light stays at 5600 K", |it| it.tags = vec!["sh40".into()]);
    let first = runtime.deposit(first).unwrap();
    clock.advance(2.0 * DAY).unwrap();
    let again = labelled("rim light  stays at 5600 K.", |it| {
        (it.tags, it.session) = (vec!["sh40".into()], Some("later".into()));
    });
    let again = runtime.deposit(again.floor(0.5)).unwrap();
    runtime.signal_attention([(again, 0.1)]).unwrap();
    assert_eq!(found(&runtime, "rim", 5).len(), 2);
    let report = runtime.run_sleep_pass().unwrap();
    assert_eq!(
        (report.merged, report.revived),
        (vec![Merge { id: again, into: first }], vec![first])
    );
    let [kept, repeat] = &runtime.merged_with(again).unwrap()[..] else { panic!() };
    assert_eq!((kept.state, kept.attended_count, kept.repeats), (MemoryState::Volatile, 1, 1));
    assert_eq!((repeat.merged_into, repeat.protected_floor), (Some(first), 0.5));
    assert_eq!((found(&runtime, "rim", 5).len(), runtime.memory_count().unwrap()), (1, 2));
    let later = Filter { session: Some("later".into()), ..Filter::default() };
    assert_eq!(runtime.query_where("rim", 5, &later).unwrap()[0].id, again);

    runtime.set_hidden(first, true).unwrap();
    assert_eq!(found(&runtime, "rim", 5), []);
    [first, again].into_iter().for_each(|id| runtime.restore(id).unwrap());
    assert_eq!(runtime.run_sleep_pass().unwrap().merged, []);
    assert_eq!(found(&runtime, "rim", 5).len(), 2);
}

#[test]
fn a_repeat_is_found_however_few_deposits_its_process_makes() {
    for deposits_before in [0, 7, 8, 30] {
        let (store, (builder, _)) = (tempfile::tempdir().unwrap(), manual());
        let first = builder.open(store.path()).unwrap().deposit("Overexposed rim.").unwrap();
        let runtime = manual().0.open(store.path()).unwrap();
        (0..deposits_before).for_each(|it| drop(runtime.deposit(format!("overexposed {it}"))));
        let again = runtime.deposit("the overexposed rim").unwrap();
        assert_eq!(runtime.run_sleep_pass().unwrap().merged, [Merge { id: again, into: first }]);
    }
}

#[test]
fn what_differs_never_merges() {
    let (runtime, _) = fresh();
    let texts = [
        "rim light at 5600 K",
        "rim light at 6500 K",
        "rim light at 5.600 K",
        "rim light at -5600 K",
        "rim light not at 5600 K",
        "ask Mark",
        "ask mark",
        "ask Mary",
        "use /obj/Geo",
        "use /obj/geo",
        "don't stop",
        "don't, stop",
        "A beats B",
        "B beats A",
        "cd ..",
        "cd .",
        "done",
        "done?",
        "if a:\n  b\nc",
        "if a:\n  b\n  c",
        "the",
        "please",
    ];
    runtime.deposit_many(texts).unwrap();
    runtime.deposit(labelled(texts[0], |it| it.scope = Some("show".into()))).unwrap();
    runtime.deposit(NewMemory::new(texts[0]).embedding([1.0; 384])).unwrap();
    personal(&runtime, texts[0]);
    assert_eq!(runtime.run_sleep_pass().unwrap().merged, []);
}

#[test]
fn it_is_saved_replayed_and_exported() {
    let (folder, (builder, clock)) = (tempfile::tempdir().unwrap(), manual());
    let [store, recording, stage] =
        ["store", "run.jsonl", "out/world.usda"].map(|it| folder.path().join(it));
    let runtime = builder.record(&recording).open(&store).unwrap();
    let [crash, _] = linked(&runtime, [CRASH.into(), FIX.into()]);
    let private = personal(&runtime, "Something said in a session");
    together(&runtime, &[crash, private]);
    runtime.deposit(CRASH).unwrap();
    clock.advance(60.0).unwrap();
    // An automatic pass merges the first repeat, and this one waits.
    runtime.deposit(FIX).unwrap();
    let (hash, summary) = (runtime.state_hash().unwrap(), runtime.associations().unwrap());
    assert_eq!((summary.links, summary.merged), (2, 1));
    runtime.export(&stage, false).unwrap();
    assert!(!any_file_holds(stage.parent().unwrap(), &private.to_string()));
    runtime.export(&stage, true).unwrap();
    runtime.close().unwrap();

    let (replayed, loaded) = (fresh().0, fresh().0);
    replayed.replay(&[recording], &PlayOptions::default()).unwrap();
    loaded.load_stage(&stage).unwrap();
    for runtime in [replayed, loaded, manual().0.open(&store).unwrap()] {
        assert_eq!(runtime.state_hash().unwrap(), hash);
        runtime.deposit(CRASH).unwrap();
        assert_eq!(runtime.run_sleep_pass().unwrap().merged.len(), 2);
    }
}

#[test]
fn forgetting_takes_a_memory_from_its_partners() {
    let (folder, (builder, clock)) = (tempfile::tempdir().unwrap(), manual());
    let runtime = builder.open(folder.path()).unwrap();
    let [crash, fix] = linked(&runtime, [CRASH.into(), FIX.into()]);
    clock.advance(DAY).unwrap();
    assert_eq!(found(&runtime, "pyro", 5), [crash, fix]);
    assert!(any_file_holds(folder.path(), "substeps"));
    runtime.forget(fix).unwrap();
    assert_eq!((found(&runtime, "pyro", 5), links(&runtime, crash)), (vec![crash], 0));
    assert!(!any_file_holds(folder.path(), "substeps"));
    runtime.deposit(FIX).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().merged, []);
}
