//! Scenes: their steps, their errors, and those that ship.

use cortexel::{
    Error, MemoryState, PlayOptions, Played, Result, Runtime, Scene, cognition, person,
};

use crate::in_repository;

fn run(text: &str) -> Result<(Runtime, Played)> {
    let runtime = Runtime::builder().check_invariants().in_memory()?;
    let played = runtime.run(&Scene::parse("test.ron", text)?, &PlayOptions::default())?;
    Ok((runtime, played))
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

#[test]
fn an_error_gives_its_line_and_column() {
    let cases = [
        (r#"Wiat("5m")"#, 3, "Wait"),
        (r#"Wait("soon")"#, 9, "length of time"),
        (r#"Remember(txet: "a")"#, 12, "txet"),
        (r#"Prompt(text: "hello")"#, 3, "Session"),
        (r#"Attend(key: "nothing", weight: 1)"#, 3, "nothing"),
        (r#"Remember(text: "a", floor: 2)"#, 3, "floor"),
        (r#"Remember(text: "a", vector: [0, 0])"#, 3, "zero"),
        (r#"At("08:00")"#, 3, "before"),
        (r#"Configure({"memory.halflife": 3})"#, 3, "memory.half_life_seconds"),
        (r#"Memories(count: 99999999999)"#, 3, "limit"),
        (r#"Sessions(count: 1000, exchanges: 9999999999999999999, every: 1)"#, 3, "limit"),
    ];
    for (step, column, word) in cases {
        let text = format!("(start: \"2026-03-09 09:00\", script: [\n  Sleep, // é\n  {step},\n])");
        let Some(Error::Scene { position, message }) = run(&text).err() else { panic!("{step}") };
        assert_eq!((position.line, position.column), (3, column), "{step}: {message}");
        assert!(message.contains(word), "{step}: {message}");
    }
    let bad_setting = "(start: 0, script: [],\n settings: {\"recall.utility_weight\": 7})";
    assert!(run(bad_setting).err().unwrap().to_string().starts_with("test.ron:2:38: bad value"));
    assert!(run(&"(start: 0, script: [".repeat(10_000)).is_err());
}

#[test]
fn a_scene_saved_on_windows_is_the_same_scene() {
    let clean = read("tests/data/pinned.ron");
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    assert_eq!(
        run(&windows).unwrap().0.state_hash().unwrap(),
        run(&clean).unwrap().0.state_hash().unwrap()
    );
}

#[test]
fn the_example_in_the_docs_runs() {
    let docs = read("docs/scenes.md");
    let (runtime, played) =
        run(docs.split("```ron").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    assert_eq!(played.recalls[0].hits[0].payload, "The key light is 4300 K");
    let status = runtime.status().unwrap();
    assert_eq!((status.agents, status.sessions, status.prompts, status.tool_calls), (2, 1, 1, 1));
}

#[test]
fn options_win_over_a_scenes_settings() {
    let scene = r#"(start: 1e9, preset: "moneta", settings: {"memory.auto_sleep": true},
        script: [Remember(text: "note"), Wait("2 days"), Sleep])"#;
    assert_eq!(run(scene).unwrap().0.memory_count().unwrap(), 0);
    let runtime = Runtime::builder().set("memory.on_prune", "archive").in_memory().unwrap();
    runtime.run(&Scene::parse("test.ron", scene).unwrap(), &PlayOptions::default()).unwrap();
    assert_eq!(runtime.memories().unwrap()[0].state, MemoryState::Archived);
}

#[test]
fn the_studio_day_has_flow_a_crisis_and_a_recovery() {
    use cognition::{Burnout, Burst, Momentum};

    let (runtime, _) = run(&read("scenes/studio_day.ron")).unwrap();
    let day = runtime.read(|world| cognition::history(world, person())).unwrap();
    let flow =
        day.iter().position(|it| it.momentum >= Momentum::Rolling && it.burst != Burst::None);
    let crisis = day.iter().position(|it| it.burnout == Burnout::Red);
    assert!(flow.unwrap() < crisis.unwrap());
    assert_eq!(day.last().unwrap().burnout, Burnout::Green);
    let report = runtime.report(1).unwrap();
    assert!(report.kept.total > 0 && report.faded.total > 0);
    assert_eq!(report.invariants.unwrap().broken, 0);
}

#[test]
fn the_benchmark_scenes_are_valid() {
    for name in ["memories_100k", "memories_1m", "sessions_10k"] {
        Scene::load(in_repository(&format!("scenes/bench_{name}.ron"))).unwrap();
    }
    assert_eq!(run(&read("scenes/bench_memories_1k.ron")).unwrap().0.memory_count().unwrap(), 1000);
}
