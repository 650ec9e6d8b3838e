//! Another Cortexel's stage.

use cortexel::{
    Envelope, NewMemory, Signals,
    cognition::streams,
    memory::{Citation, Deposit, Record, Vector},
};

use super::*;

fn export(runtime: &Runtime, folder: &TempDir) -> PathBuf {
    let root = folder.path().join("mira.usda");
    runtime.export(&root, true).unwrap();
    root
}

#[test]
fn memories_come_with_their_history_and_an_author() {
    let (theirs, ours, folder) = (runtime(), runtime(), folder(&[]));
    import(&theirs, data("synapse_store"));
    import(&theirs, data("moneta_store"));
    for blank in theirs.memories().unwrap().iter().filter(|it| it.payload.is_empty()) {
        theirs.forget(blank.id).unwrap();
    }
    theirs.run_sleep_pass().unwrap();
    let id = theirs.deposit("Nul \0, \"quotes\" and 灯台").unwrap();
    theirs.set_gist(id, "Odd characters").unwrap();
    theirs.signal_attention([(id, 0.25)]).unwrap();
    ours.deposit("Our own note").unwrap();

    let report = import(&ours, export(&theirs, &folder));
    assert_eq!((counts(&report), report.attention_queued), ([60, 0, 0, 0], 1));
    let mut expected = theirs.memories().unwrap();
    assert!(expected.iter().any(|memory| memory.author.as_deref() == Some("lighting")));
    for memory in &mut expected {
        memory.record.author.get_or_insert("mira".to_owned());
    }
    assert_eq!(ours.memories().unwrap()[1..], expected);
    assert_eq!(ours.query("odd nul quotes", 1).unwrap()[0].id, id);
}

#[test]
fn settings_and_what_is_personal_stay_behind() {
    let (theirs, ours) = (built(Runtime::builder().preset("moneta")), runtime());
    theirs.deposit(NewMemory::new("Deliver in ACEScg").embedding([1.0, 2.0])).unwrap();
    theirs.observe("shot 40", Some("I am worn out"), Signals::default()).unwrap();
    let deposit = Deposit { id: Id::from_u128(1), floor: 0.0, dimension: 2, sourced: true };
    let cited = Envelope::new(theirs.now(), deposit)
        .with(Record { payload: "Said in a transcript".to_owned(), ..Record::default() })
        .with(Vector::new([2.0, 1.0]).unwrap())
        .with(Citation { file: "session.jsonl".to_owned(), line: 3 });
    theirs.submit(cited).unwrap();

    let (folder, author) = (folder(&[]), Some("Mira K".to_owned()));
    let options = ImportOptions { author: author.clone(), ..verifying() };
    assert_eq!(import_with(&ours, export(&theirs, &folder), options).vectors.kept, 1);
    let hits = ours.query(&[1.0, 2.0], 5).unwrap();
    assert_eq!(
        Vec::from_iter(hits.iter().map(|it| (&*it.payload, &it.author))),
        [("Deliver in ACEScg", &author)]
    );
    assert_eq!(ours.settings().unwrap(), runtime().settings().unwrap());
    assert_eq!(ours.read(streams).unwrap(), []);
}

#[test]
fn a_changed_stage_adds_only_what_is_new() {
    let (theirs, ours, folder) = (runtime(), runtime(), folder(&[]));
    let ids = theirs.deposit_many(["Fog is a pass", "Rope is cached"]).unwrap();
    import(&ours, export(&theirs, &folder));
    ours.forget(ids[0]).unwrap();
    theirs.pin(ids[1], 0.5).unwrap();
    theirs.deposit("The beam turns in 12 s").unwrap();
    assert_eq!(counts(&import(&ours, export(&theirs, &folder))), [1, 1, 1, 0]);
    assert_eq!(ours.get(ids[1]).unwrap().unwrap().protected_floor, 0.0);

    let hash = ours.state_hash().unwrap();
    for part in ["", "mira.layers", "mira.layers/cortex_protected.usda"] {
        assert_eq!(counts(&import(&ours, folder.path().join(part))), [0, 2, 1, 0], "{part}");
    }
    assert_eq!(ours.state_hash().unwrap(), hash);
}

#[test]
fn a_fact_that_they_replace_is_hidden_here_too() {
    let folder = tempfile::tempdir().unwrap();
    let stage = folder.path().join("theirs.usda");
    let [theirs, early, late] = [(); 3].map(|()| cortexel::Runtime::in_memory().unwrap());
    let old = theirs.deposit("The key is 4300 K").unwrap();
    theirs.export(&stage, false).unwrap();
    early.import(&stage, &Default::default()).unwrap();
    let new = theirs.update(old, "The key is 5600 K").unwrap();
    theirs.export(&stage, false).unwrap();
    for ours in [early, late] {
        ours.import(&stage, &Default::default()).unwrap();
        assert_eq!(Vec::from_iter(ours.query("key", 5).unwrap().iter().map(|it| it.id)), [new]);
    }
}
