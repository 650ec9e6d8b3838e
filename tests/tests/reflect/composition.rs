//! Facts from several sources. `tests/pixar/test_facts.py` checks their order against USD's.

use std::{fs, path::Path};

use cortexel::{
    Forgetting, ImportOptions, PlayOptions, Runtime, Scene,
    audit::{Audit, AuditQuery},
    operations::Caller,
    reflecting::composition::{Fact, FactQuery, Statement},
};
use serde_json::{Value, json};
use tempfile::tempdir;

fn statement(mut fields: Value) -> cortexel::Result<Statement> {
    for (field, default) in [("subject", "sh040"), ("key", "fps"), ("source", "me")] {
        fields.as_object_mut().unwrap().entry(field).or_insert(default.into());
    }
    Statement::from_json(&fields)
}

fn say(runtime: &Runtime, fields: Value) {
    runtime.state_facts(&[statement(fields).unwrap()]).unwrap();
}

fn values(facts: &[Fact]) -> Value {
    facts.iter().map(|it| (it.winner().opinion.key.clone(), it.value().to_json())).collect()
}

fn all(runtime: &Runtime) -> Vec<Fact> {
    runtime.facts(&FactQuery::default()).unwrap()
}

fn play(runtime: &Runtime) -> Vec<Fact> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes/reflection/composition.ron");
    runtime.run(&Scene::load(path).unwrap(), &PlayOptions::default()).unwrap().facts
}

fn is_sound(runtime: &Runtime) -> bool {
    runtime.audit(&AuditQuery { check_store: true, ..AuditQuery::default() }).unwrap().sound
}

fn holds(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).any(|it| match it.is_dir() {
        true => holds(&it, text),
        false => {
            fs::read(it).is_ok_and(|it| it.windows(text.len()).any(|it| it == text.as_bytes()))
        }
    })
}

#[test]
fn without_composition_the_nightly_scripts_overrule_the_supervisor() {
    let with = |enabled: bool| {
        values(&play(&Runtime::builder().set("composition.enabled", enabled).in_memory().unwrap()))
    };
    let aovs = ["beauty", "depth"];
    assert_eq!(
        with(true),
        json!({"aovs": aovs, "denoiser": null, "fps": 25, "frames": [1001, 1120]})
    );
    assert_eq!(
        with(false),
        json!({"aovs": aovs, "denoiser": "oidn", "fps": 24, "frames": [1001, 1096]})
    );
}

#[test]
fn facts_are_saved_replayed_and_rebuilt_from_a_default_export() {
    let folder = tempdir().unwrap();
    let (store, stage) = (folder.path().join("store"), folder.path().join("world.usda"));
    let runtime = Runtime::builder().wake(false).open(&store).unwrap();
    play(&runtime);
    let batch = [json!({"value": []}), json!({"value": true}), json!({"key": "x", "value": []})];
    runtime.state_facts(&batch.map(|it| statement(it).unwrap())).unwrap();
    let (hash, proof) =
        (runtime.state_hash().unwrap(), runtime.fact_proof(&None, "sh040", "fps").unwrap());
    runtime.export(&stage, false).unwrap();
    runtime.close().unwrap();

    let [replayed, loaded] = [(); 2].map(|()| Runtime::builder().wake(false).in_memory().unwrap());
    replayed.replay(&[&store], &PlayOptions::default()).unwrap();
    loaded.load_stage(&stage).unwrap();
    for runtime in [replayed, loaded, Runtime::builder().wake(false).open(&store).unwrap()] {
        assert_eq!(runtime.state_hash().unwrap(), hash);
        assert_eq!(runtime.fact_proof(&None, "sh040", "fps").unwrap(), proof);
        say(&runtime, json!({"value": 50}));
        assert!(is_sound(&runtime));
    }
    assert!(proof.leads_to(&proof.root));
}

#[test]
fn a_subject_with_the_most_opinions_is_rebuilt_from_its_stage() {
    let arcs = ["references", "payloads", "inherits", "specializes", "variants"];
    let opinion = |(number, arc)| {
        statement(json!({"value": number, "source": format!("desk{number}"), "arc": arc})).unwrap()
    };
    let [runtime, loaded] = [(); 2].map(|()| Runtime::builder().wake(false).in_memory().unwrap());
    runtime.state_facts(&Vec::from_iter((0..1000).zip(arcs.iter().cycle()).map(opinion))).unwrap();
    let folder = tempdir().unwrap();
    runtime.export(folder.path().join("world.usda"), false).unwrap();
    loaded.load_stage(folder.path().join("world.usda")).unwrap();
    assert_eq!(loaded.state_hash().unwrap(), runtime.state_hash().unwrap());
}

#[test]
fn an_audit_finds_each_edit_of_a_stage() {
    let (folder, runtime) = (tempdir().unwrap(), Runtime::in_memory().unwrap());
    let fact = &play(&runtime)[2];
    let stage = folder.path().join("world.usda");
    runtime.export(&stage, false).unwrap();
    let layer = folder.path().join("world.layers/cortex_working.usda");
    let (text, digest) = (fs::read_to_string(&layer).unwrap(), &fact.winner().assertion.digest);
    let prim = format!("\"Fact_{}\"", fact.winner().id);
    for (from, to, reason) in [
        ("number = 25", "number = 30", "it was edited"),
        ("\"specializes\"", "\"local\"", "it was edited"),
        ("\"show bible\"", "\"director\"", "it was edited"),
        (digest, &"ab".repeat(32), "does not follow"),
        (&prim, &format!("{prim} (active = false)"), "it counts"),
        ("fact:place = 0", "fact:place = 999999999999", "it counts"),
    ] {
        assert!(text.contains(from), "{from}");
        fs::write(&layer, text.replace(from, to)).unwrap();
        let faults = Audit::of_path(&stage, &AuditQuery::default()).unwrap().faults;
        assert!(faults.iter().any(|it| it.reason.contains(reason)), "{from}: {faults:?}");
    }
}

#[test]
fn colleagues_who_import_each_other_agree() {
    let folder = tempdir().unwrap();
    let [ours, theirs] = [(); 2].map(|()| Runtime::in_memory().unwrap());
    let send = |from: &Runtime, to: &Runtime| {
        from.export(folder.path().join("world.usda"), false).unwrap();
        let options = ImportOptions { verify: true, ..ImportOptions::default() };
        let report = to.import(folder.path().join("world.usda"), &options).unwrap();
        assert!(report.parity.unwrap().holds() && is_sound(to));
        report.facts
    };
    say(&ours, json!({"value": 24, "source": "farm", "arc": "payloads", "time": 2000}));
    say(&theirs, json!({"value": 12, "source": "farm", "arc": "payloads", "time": 1000}));
    say(&theirs, json!({"value": 25, "time": 500}));
    assert_eq!([send(&theirs, &ours), send(&theirs, &ours), send(&ours, &theirs)], [1, 0, 1]);
    assert_eq!(json!(all(&ours)), json!(all(&theirs)));
    assert_eq!(values(&all(&ours)), json!({"fps": 25}));
    say(&theirs, json!({"retract": true}));
    send(&theirs, &ours);
    assert_eq!(values(&all(&ours)), json!({"fps": 24}));
}

#[test]
fn forgetting_and_retracting_leave_no_words_and_a_sound_root() {
    let folder = tempdir().unwrap();
    let runtime = Runtime::open(folder.path()).unwrap();
    let words =
        ["the client is Pellucid Marine", "zanzibar-project", "withdrawn-wording", "first-draft"];
    say(&runtime, json!({"key": "client", "value": words[0]}));
    say(&runtime, json!({"key": words[1], "value": 1, "scope": "/show"}));
    say(&runtime, json!({"key": "note", "value": words[3]}));
    say(&runtime, json!({"key": "note", "value": words[2]}));
    say(&runtime, json!({"value": 24}));
    assert!(words[..3].iter().all(|it| holds(folder.path(), it)));
    say(&runtime, json!({"key": "note", "retract": true}));
    assert!(!words[2..].iter().any(|it| holds(folder.path(), it)));
    assert_eq!(runtime.forget(runtime.deposit(words[0]).unwrap()).unwrap().also_in.len(), 1);
    assert_eq!(values(&all(&runtime))["client"], words[0]);
    say(&runtime, json!({"key": "client", "retract": true}));
    runtime.forget(Forgetting::Scope("/show")).unwrap();
    assert!(!words.iter().any(|it| holds(folder.path(), it)));
    assert_eq!(values(&all(&runtime)), json!({"fps": 24}));
    assert!(is_sound(&runtime));
}

#[test]
fn a_bad_statement_names_its_field_and_undoes_its_batch() {
    let runtime = Runtime::in_memory().unwrap();
    let before = runtime.state_hash().unwrap();
    for (fields, field) in [
        (json!({}), "value"),
        (json!({"value": 1, "block": true}), "block"),
        (json!({"value": [1, "a"]}), "value"),
        (json!({"value": "a\0b"}), "value"),
        (json!({"value": u64::MAX}), "value"),
        (json!({"value": "x".repeat(20_000)}), "value"),
        (json!({"value": 1, "subject": " "}), "subject"),
        (json!({"value": 1, "subject": 40}), "subject"),
        (json!({"value": 1, "key": "a\nb"}), "key"),
        (json!({"value": 1, "arc": "strong"}), "arc"),
        (json!({"value": 1, "source_type": "oracle"}), "source_type"),
        (json!({"value": 1, "time": 9e9}), "time"),
        (json!({"value": 1, "colour": 1}), "colour"),
        (json!({"retract": true, "source": "nobody"}), "source"),
    ] {
        let good = statement(json!({"value": 1})).unwrap();
        let error =
            statement(fields).and_then(|bad| runtime.state_facts(&[good, bad])).unwrap_err();
        assert!(error.to_string().contains(field), "{error}");
    }
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn a_prompt_has_room_for_the_subject_that_it_names() {
    let runtime = Runtime::in_memory().unwrap();
    let many = (0..300).map(|it| statement(json!({"subject": format!("sh{it:03}"), "value": it})));
    runtime.state_facts(&many.collect::<Result<Vec<_>, _>>().unwrap()).unwrap();
    let lines = runtime.facts_for("Render SH217", &Caller { project: "/show".into() }).unwrap();
    assert_eq!(lines[0], r#"Fact: "sh217" "fps" is 217 ("me", local)."#);
    assert!(lines.concat().len() < 2500 && lines.concat().ends_with("not shown."));
}
