//! A stage holds the whole world.

use cortexel::{
    Correction, NewMemory, Record, Signals,
    cognition::Energy,
    memory::{Details, Link, LinkKind},
};
use proptest::prelude::*;

use super::*;

fn assert_round_trip(runtime: &Runtime) {
    let (folder, root) = exported(runtime, true);
    let loaded = load(&root).unwrap();
    assert_eq!(loaded.state_hash().unwrap(), runtime.state_hash().unwrap());
    assert!(texts(exported(&loaded, true).0.path()) == texts(folder.path()), "the files differ");
}

fn with_text_everywhere(text: &str) -> NewMemory {
    let (some, many) = (Some(text.to_owned()), vec![text.to_owned(), String::new()]);
    let link = Link { target: text.into(), kind: LinkKind::CausedBy, ..Link::default() };
    let dated = Link { created: "2026-01-02".parse().ok(), ..Link::default() };
    let details = Details {
        links: vec![link, dated],
        scene_file: some.clone(),
        reasons: many.clone(),
        frame: Some(-12),
        frame_range: Some([-5, 1001]),
        confidence: Some(1.0 / 3.0),
        ..Details::default()
    };
    let payload = format!("note {text}");
    let record = Record { payload, tags: many, author: some, ..Record::default() };
    NewMemory { record, details: Some(details.into()), ..NewMemory::default() }
}

#[test]
fn an_empty_world_and_a_studio_day_come_back() {
    assert_round_trip(&runtime().0);
    assert_round_trip(&studio_day());
}

#[test]
fn memories_in_every_state_come_back_with_any_text() {
    let (runtime, clock) = runtime();
    runtime.deposit(format!("archived {HARD_TEXT}")).unwrap();
    let cold = consolidate(&runtime, &clock, &HARD_TEXT.repeat(9));
    runtime.set_gist(cold, HARD_TEXT).unwrap();
    consolidate(&runtime, &clock, &HARD_TEXT.repeat(8));
    let pinned = runtime.deposit(with_text_everywhere(HARD_TEXT).floor(0.1 + 0.2)).unwrap();
    runtime.signal_attention([(pinned, -1e-300)]).unwrap();
    runtime.forget(runtime.deposit("gone").unwrap()).unwrap();
    runtime.observe(HARD_TEXT, Some(HARD_TEXT), Signals::default()).unwrap();
    let correction = Correction { energy: Some(Energy::Low), ..Correction::default() };
    runtime.correct(Runtime::session_id(HARD_TEXT), correction).unwrap();
    runtime.observe(HARD_TEXT, None, Signals::default()).unwrap();
    assert_round_trip(&runtime);
}

#[test]
fn a_loaded_world_carries_on_as_the_first_does() {
    let (first, clock) = runtime();
    first.deposit("The rim light stays at 5600 K").unwrap();
    first.observe("shot 40", Some("Soften the fill"), Signals::default()).unwrap();
    let second = Runtime::builder().clock(clock.clone()).in_memory().unwrap();
    let (_folder, root) = exported(&first, true);
    second.load_stage(root).unwrap();
    clock.advance(60.0).unwrap();
    for runtime in [&first, &second] {
        runtime.deposit("The key light stays at 3200 K").unwrap();
        runtime.observe("shot 40", Some("Soften the fill more"), Signals::default()).unwrap();
    }
    assert_eq!(second.state_hash().unwrap(), first.state_hash().unwrap());
    assert_eq!(second.query("rim light", 2).unwrap(), first.query("rim light", 2).unwrap());
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_load_the_same() {
    let runtime = studio_day();
    let (folder, root) = exported(&runtime, true);
    for (name, text) in texts(folder.path()) {
        fs::write(folder.path().join(name), format!("\u{feff}{}", text.replace('\n', "\r\n")))
            .unwrap();
    }
    assert_eq!(load(&root).unwrap().state_hash().unwrap(), runtime.state_hash().unwrap());
}

#[test]
fn settings_chosen_on_opening_win() {
    let (_folder, root) = exported(&studio_day(), true);
    let runtime = builder().0.set("memory.half_life_seconds", 60.0).in_memory().unwrap();
    runtime.load_stage(&root).unwrap();
    assert_eq!(runtime.settings().unwrap()["memory.half_life_seconds"], 60.0);
    assert_eq!(load(&root).unwrap().settings().unwrap()["memory.half_life_seconds"], 10_800.0);
}

#[test]
fn a_stage_that_is_loaded_into_a_store_stays_there() {
    let (runtime, store) = (studio_day(), tempdir().unwrap());
    let open = || Runtime::builder().wake(false).open(store.path()).unwrap();
    let (_folder, root) = exported(&runtime, true);
    open().load_stage(root).unwrap();
    assert_eq!(open().state_hash().unwrap(), runtime.state_hash().unwrap());
}

#[test]
fn the_committed_schema_is_current() {
    let schema = runtime().0.usd_schema().unwrap();
    let files =
        [("plugInfo.json", schema.plug_info), ("generatedSchema.usda", schema.generated_schema)];
    for (name, text) in files {
        let path = in_repository("schema").join(name);
        if std::env::var_os("CORTEXEL_UPDATE_SCHEMA").is_some() {
            fs::write(&path, &text).unwrap();
        }
        let committed = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        assert!(committed == text, "{name} is stale: run this with CORTEXEL_UPDATE_SCHEMA=1");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn any_text_and_numbers_come_back(
        text in prop::collection::vec(any::<char>(), 0..40),
        floor in 0.0..=1.0f64,
        bits in prop::collection::vec(any::<u32>(), 64),
    ) {
        let floats = bits.into_iter().map(f32::from_bits).filter(|it| it.abs() < 1e15);
        let vector: Vec<_> = floats.chain([1.0, -0.0]).collect();
        let memory = with_text_everywhere(&String::from_iter(text)).floor(floor).embedding(vector);
        let (runtime, _) = runtime();
        runtime.deposit(memory).unwrap();
        assert_round_trip(&runtime);
    }
}
