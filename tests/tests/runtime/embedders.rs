//! The vectors of two models are never compared. Those labelled as MiniLM's here are stand-ins, so
//! that no model is needed; `tests/python/test_embedders.py` uses the real one.

use std::ops::ControlFlow;

use cortexel::{
    Embedder, Envelope, Filter, Id, NewMemory, Runtime, Severity,
    memory::{EmbeddedBy, Reembed, Vector},
};

use crate::in_repository;

fn hashed(text: &str) -> Vec<f32> {
    Embedder::Hash.embed(text).unwrap().values().to_vec()
}

fn found(runtime: &Runtime, vector: &[f32]) -> Vec<Id> {
    runtime.query(vector, usize::MAX).unwrap().iter().map(|hit| hit.id).collect()
}

fn relabel(runtime: &Runtime, id: Id) {
    let vector = Vector::new(vec![1.0; Embedder::DIMENSION]).unwrap();
    let input = Envelope::new(runtime.now(), Reembed { id }).with(vector).with(EmbeddedBy::Minilm);
    runtime.submit(input).unwrap();
}

/// Embedded, own and waiting.
fn census(runtime: &Runtime) -> [usize; 3] {
    let vectors = runtime.status().unwrap().vectors;
    [vectors.embedded, vectors.own, vectors.waiting]
}

#[test]
fn a_vector_query_keeps_to_callers_vectors_once_there_is_one() {
    let runtime = Runtime::in_memory().unwrap();
    let text = runtime.deposit("low fog").unwrap();
    assert_eq!(found(&runtime, &hashed("low fog")), [text]);

    let own = runtime.deposit(NewMemory::new("high fog").embedding([0.5; 384])).unwrap();
    assert_eq!(found(&runtime, &hashed("low fog")), [own]);
    assert_eq!(runtime.query("fog", 5).unwrap().len(), 2);

    let elsewhere = Filter { tags: vec!["fx".into()], ..Filter::default() };
    let mut tagged = NewMemory::new("low fog again").embedding(hashed("low fog again"));
    tagged.record.tags.push("fx".into());
    let tagged = runtime.deposit(tagged).unwrap();
    assert_eq!(runtime.query_where(&hashed("fog")[..], 5, &elsewhere).unwrap()[0].id, tagged);
    runtime.forget(tagged).unwrap();

    runtime.configure([("embedder", "hash")]).unwrap();
    assert_eq!(census(&runtime), [1, 1, 0]);
    runtime.forget(own).unwrap();
    assert_eq!(found(&runtime, &hashed("low fog")), [text]);
}

#[test]
fn words_alone_are_kept_among_vectors_of_another_length() {
    let runtime = Runtime::in_memory().unwrap();
    let own = runtime.deposit(NewMemory::new("high fog").embedding([1.0, 0.0])).unwrap();
    assert!(runtime.deposit("a program that forgot its vector").is_err());
    let note = runtime.remember(["deliver in ACEScg".into()]).unwrap()[0];
    let newer = runtime.update(note, "deliver in ACES 2").unwrap();
    assert_eq!(runtime.query("deliver", 5).unwrap()[0].id, newer);
    let own = runtime.update(own, "higher fog").unwrap();
    assert_eq!(found(&runtime, &[1.0, 1.0]), [own]);

    let (folder, copy) = (tempfile::tempdir().unwrap(), Runtime::in_memory().unwrap());
    runtime.export(folder.path().join("world.usda"), true).unwrap();
    copy.load_stage(folder.path().join("world.usda")).unwrap();
    assert_eq!(copy.state_hash().unwrap(), runtime.state_hash().unwrap());
}

#[test]
fn embedding_anew_resumes_and_outlasts_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Runtime::builder().set("memory.auto_sleep", false).open(folder.path()).unwrap();
    let runtime = open();
    // The first vectors lie in a segment that is sealed only after they have been replaced.
    let ids = runtime.deposit_many((0..3900).map(|it| format!("note n{it}"))).unwrap();
    ids[..300].iter().for_each(|&id| relabel(&runtime, id));
    let hash = runtime.state_hash().unwrap();
    runtime.compact().unwrap();
    assert_eq!(runtime.state_hash().unwrap(), hash);
    assert_eq!(census(&runtime), [3600, 0, 300]);
    assert_eq!(found(&runtime, &hashed("note n7")).len(), 3600);
    assert_eq!(runtime.query("n7", 1).unwrap()[0].id, ids[7]);

    let until_some_are_done = |progress: cortexel::Progress| {
        // The world is not held meanwhile.
        assert_eq!(runtime.memory_count().unwrap(), 3900);
        if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    runtime.configure_with([("embedder", "hash")], until_some_are_done).unwrap();
    let ([_, _, waiting], hash) = (census(&runtime), runtime.state_hash().unwrap());
    assert!((1..300).contains(&waiting));
    runtime.close().unwrap();

    let (runtime, mut asked) = (open(), 0);
    assert_eq!(runtime.state_hash().unwrap(), hash);
    let note_total = |progress: cortexel::Progress| {
        asked = progress.total;
        ControlFlow::Continue(())
    };
    runtime.configure_with([("embedder", "hash")], note_total).unwrap();
    assert_eq!((asked as usize, census(&runtime)), (waiting, [3900, 0, 0]));
    assert_eq!(found(&runtime, &hashed("note n299"))[0], ids[299]);
    runtime.close().unwrap();
    assert!(Runtime::builder().doctor(folder.path()).unwrap().worst() < Severity::Warning);
}

#[test]
fn hashed_vectors_of_format_1_are_known_for_what_they_are() {
    let (fixture, folder) = (in_repository("tests/data/format-1"), tempfile::tempdir().unwrap());
    std::fs::copy(fixture.join("store.db"), folder.path().join("store.db")).unwrap();
    assert!(Runtime::builder().doctor(folder.path()).unwrap().worst() < Severity::Error);
    let [staged, replayed] = [(); 2].map(|()| Runtime::builder().wake(false).in_memory().unwrap());
    staged.load_stage(fixture.join("world.usda")).unwrap();
    replayed.replay(&[folder.path()], &Default::default()).unwrap();

    for runtime in [staged, replayed, Runtime::open(folder.path()).unwrap()] {
        let all = runtime.memory_count().unwrap() as usize;
        assert_eq!(census(&runtime), [all, 0, 0]);
        let own = runtime.deposit(NewMemory::new("high fog").embedding([0.5; 384])).unwrap();
        assert_eq!(found(&runtime, &[0.5; 384]), [own]);
    }
}

#[test]
fn a_text_that_was_edited_in_its_layer_is_embedded_anew() {
    let (runtime, folder) = (Runtime::in_memory().unwrap(), tempfile::tempdir().unwrap());
    let [edited, kept] = ["low fog", "rim light"].map(|text| runtime.deposit(text).unwrap());
    [edited, kept].into_iter().for_each(|id| relabel(&runtime, id));
    runtime.export(folder.path().join("world.usda"), true).unwrap();
    let layer = folder.path().join("world.layers/cortex_working.usda");
    let text = std::fs::read_to_string(&layer).unwrap();
    std::fs::write(&layer, text.replace("low fog", "high sun")).unwrap();

    let copy = Runtime::in_memory().unwrap();
    copy.load_stage(folder.path().join("world.usda")).unwrap();
    assert_eq!((census(&copy), found(&copy, &hashed("sun"))), ([1, 0, 1], vec![edited]));
}
