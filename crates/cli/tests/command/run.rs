//! `cortexel run`.

use crate::{Finished, cortexel, json, repository};

const STUDIO_DAY: &str = "scenes/studio_day.ron";

#[test]
fn a_run_and_the_replay_of_its_recording_agree_also_when_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("day.jsonl");
    let (root, recording) = (repository(), recording.to_str().unwrap());
    let whole = json(&root, &["run", STUDIO_DAY, "--check", "--record", recording]);
    assert_eq!(whole["invariants"]["broken"], 0);
    assert_eq!(json(&root, &["replay", recording])["state_hash"], whole["state_hash"]);

    let first = whole["session_list"]["items"][0]["started"].as_f64().unwrap();
    for until in [first + 3.0 * 3600.0, first + 9.0 * 86_400.0].map(|time| time.to_string()) {
        let run = json(&root, &["run", STUDIO_DAY, "--until", &until]);
        assert_ne!(run["state_hash"], whole["state_hash"]);
        assert_eq!(
            json(&root, &["replay", recording, "--until", &until])["state_hash"],
            run["state_hash"]
        );
    }
}

#[test]
fn a_person_is_shown_the_day() {
    let shown = cortexel(&repository(), &["run", STUDIO_DAY]).stdout;
    for part in
        ["Time", "Repeated failures", "orange → red", "frustration", "Kept", "Faded", "State hash"]
    {
        assert!(shown.contains(part), "{part} is not in\n{shown}");
    }
}

#[test]
fn the_exit_status_tells_failure_from_wrong_usage() {
    let cases: [(&[&str], i32, &str); 6] = [
        (&["run"], 2, "SCENE"),
        (&["run", STUDIO_DAY, "--threads", "0"], 2, "--threads"),
        (&["run", STUDIO_DAY, "--until", "teatime"], 2, "not a time"),
        (&["run", "missing.ron"], 1, "missing.ron"),
        (&["run", "Cargo.toml"], 1, "Cargo.toml:1:"),
        (&["run", STUDIO_DAY, "--set", "memory.halflife=3"], 1, "memory.half_life_seconds"),
    ];
    for (arguments, status, word) in cases {
        let finished = cortexel(&repository(), arguments);
        assert_eq!((finished.status, finished.stdout.as_str()), (status, ""), "{arguments:?}");
        assert!(finished.stderr.contains(word), "{}", finished.stderr);
    }
}

#[test]
fn a_broken_invariant_fails_the_check() {
    let scene = r#"(start: 1e9, script: [Session(name: "a"),
        Prompt(signals: (session_count: 5)), Prompt(signals: (session_count: 2))])"#;
    assert_eq!(run_text(scene, &[]).status, 0);
    let checked = run_text(scene, &["--check"]);
    assert_eq!(checked.status, 1);
    assert!(checked.stdout.contains("invariant 17"), "{}", checked.stdout);
}

fn run_text(scene: &str, arguments: &[&str]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ron"), scene).unwrap();
    cortexel(folder.path(), &[&["run", "a.ron"], arguments].concat())
}

#[test]
fn crowds_are_counted_and_not_sampled() {
    let memories = run_text("(start: 1e9, script: [Memories(count: 500)])", &[]).stdout;
    assert!(
        memories.contains("in working memory  500  100%") && !memories.contains("Kept"),
        "{memories}"
    );
    let people =
        run_text("(start: 1e9, script: [Sessions(count: 9, exchanges: 1, every: 1)])", &[]).stdout;
    assert!(people.contains("burnout   9 green") && !people.contains("State in"), "{people}");
}

#[test]
fn generators_give_one_world_on_any_number_of_threads() {
    let scene = "(start: 1e9, script: [Memories(count: 5000, dimension: 5),
        Sessions(count: 7, exchanges: 3, every: 1, words: true)])";
    let [one, two] =
        ["1", "2"].map(|threads| run_text(scene, &["--json", "--threads", threads]).stdout);
    assert!(one == two && one.contains(r#""prompts":21"#) && one.contains(r#""volatile":5000"#));
}

#[test]
fn a_broken_scene_is_explained_in_a_persons_words() {
    let nested = format!("(start: 0, script: [{}", "[".repeat(1000));
    let reopened = r#"(start: 0, script: [Session(name: "a"), Session(name: "a", person: "Mo")])"#;
    for (scene, words) in [
        (" \n", "the file is empty"),
        ("(start: 0, script: [Sleep\n", "ends before its brackets are closed"),
        ("(start: 0, script: [Wait(1) Wait(2)])", "a.ron:1:29: Expected comma"),
        (&nested, "nested too deeply"),
        (reopened, "a.ron:1:41: the session \"a\" was opened with other details"),
    ] {
        let stderr = run_text(scene, &[]).stderr;
        assert!(stderr.contains(words), "{stderr}");
    }
}
