//! `cortexel sweep` and `cortexel diff`, run as a user runs them.

#[allow(dead_code)]
#[path = "command/transcript.rs"]
mod transcript;

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use transcript::Transcript;

const HALF_LIFE: &str = "memory.half_life_seconds";

/// It sets the half-life itself, twice.
const SCENE: &str = r#"Scene(
    start: "2026-03-09T09:00:00Z",
    settings: {"memory.half_life_seconds": 50},
    script: [
        Session(name: "morning"),
        Remember(text: "The fog cache is on the farm"),
        Prompt(signals: (frustration: 0.95)),
        Prompt(text: "still broken", signals: (frustration: 0.72)),
        Configure({"memory.half_life_seconds": 60}),
        Wait("5h"), Sleep,
        Wait("5 days"), Sleep,
    ],
)"#;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let this = Self(TempDir::new().unwrap());
        this.write("day.ron", SCENE);
        let mut session = Transcript::new("monday", "/show/alley");
        for round in 0..6 {
            session.prompt("Always keep the alley fog cache on the render farm").failing_render();
            session.prompt("ugh, this is STILL broken!!").wait(2400.0);
            session.prompt(&format!("Never deliver plate {round} in sRGB, use linear{round}"));
        }
        session.save(this.0.path().join("monday.jsonl"));
        this
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The exit status, and all that was printed.
    fn run(&self, line: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
        command.env_remove("CORTEXEL_STORE").current_dir(&self.0).args(line.split_whitespace());
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }

    #[track_caller]
    fn json(&self, status: i32, line: &str) -> Value {
        let (found, printed) = self.run(&format!("{line} --json"));
        assert_eq!(found, status, "{line}: {printed}");
        serde_json::from_str(&printed).unwrap()
    }

    /// Sweeps, and compares each row with a plain run of its point.
    #[track_caller]
    fn checked_sweep(&self, command: &str, source: &str, grid: &str) -> Value {
        let table = self.json(0, &format!("sweep {source} {grid}"));
        for row in table["rows"].as_array().unwrap() {
            let point = row["settings"].as_object().unwrap().iter();
            let set = String::from_iter(point.map(|(key, value)| format!(" --set {key}={value}")));
            let plain = self.json(0, &format!("{command} {source}{set}"));
            assert_eq!(row["state_hash"], plain["state_hash"], "{source}{set}");
            assert_eq!(row["archived"], plain["memories"]["archived"]);
            assert_eq!(row["sleep_passes"], plain["sleep_passes"]);
            assert_eq!(row["skipped"], plain["skipped"].as_array().unwrap().len());
        }
        table
    }
}

fn column(table: &Value, name: &str) -> Value {
    table["rows"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_grid_wins_over_the_scenes_own_settings_for_any_thread_count() {
    let folder = Folder::new();
    let grid = format!(
        "--set {HALF_LIFE}=3600,432000 --grid cognition.frustration_burnout_threshold=0.7,0.8"
    );
    let table = folder.checked_sweep("run", "day.ron", &grid);
    assert_eq!(column(&table, "archived"), json!([1, 1, 0, 0]));
    assert_eq!(column(&table, "orange"), json!([1, 0, 1, 0]));
    let utility = table["rows"][2]["mean_utility"].as_f64().unwrap();
    assert!((utility - 0.5f64.powf(125.0 / 120.0)).abs() < 1e-12);
    for threads in [1, 3] {
        assert_eq!(folder.json(0, &format!("sweep day.ron {grid} --threads {threads}")), table);
    }
}

/// Transcripts are read once for many points, which is sound only while no setting is missing from
/// the list of those that shape their inputs.
#[test]
fn transcripts_give_the_rows_of_plain_replays_whichever_setting_moves() {
    let folder = Folder::new();
    for (key, value) in cortexel::Runtime::in_memory().unwrap().settings().unwrap() {
        let other = match &value {
            // These have no part in a replay, and there are many.
            _ if ["model.", "turns.", "gate."].iter().any(|it| key.starts_with(it)) => continue,
            _ if key == "patterns.min_days" => json!(5),
            Value::Bool(flag) => json!(!flag),
            Value::Number(number) if number.is_u64() => json!(1),
            Value::Number(number) => json!(number.as_f64().unwrap() * 0.95),
            _ if key == "memory.on_prune" => json!("delete"),
            _ => continue,
        };
        let source = if key == HALF_LIFE { "" } else { "--set memory.half_life_seconds=900" };
        let table =
            folder.json(0, &format!("sweep monday.jsonl {source} --set {key}={value},{other}"));
        let plain = folder.json(0, &format!("replay monday.jsonl {source} --set {key}={other}"));
        assert_eq!(table["rows"][1]["state_hash"], plain["state_hash"], "{key}");
    }
    let grid = format!("--set {HALF_LIFE}=600,86400 --set memory.auto_sleep=true,false");
    for limits in ["--until 2026-03-09T11:00", "--until 2026-03-10 --exclude harbour"] {
        let table = folder.checked_sweep("replay", &format!("monday.jsonl {limits}"), &grid);
        assert_ne!(table["rows"][0]["mean_utility"], table["rows"][2]["mean_utility"]);
        assert_eq!(table["notes"], json!([]));
    }
}

#[test]
fn recordings_and_stores_keep_their_own_passes_and_are_left_unchanged() {
    let folder = Folder::new();
    let before = folder.json(0, "replay monday.jsonl --record day.jsonl --store store");
    let database = || fs::read(folder.0.path().join("store/store.db")).unwrap();
    let bytes = database();
    for source in ["day.jsonl", "store"] {
        let grid = format!("--set {HALF_LIFE}=600,86400 --set memory.idle_seconds=5,1e6");
        let table = folder.checked_sweep("replay", source, &grid);
        assert_eq!(column(&table, "sleep_passes"), json!(vec![&before["sleep_passes"]; 4]));
        assert_ne!(table["rows"][0]["archived"], table["rows"][2]["archived"]);
        assert!(table["notes"][0].as_str().unwrap().contains("memory.idle_seconds"));
        assert_eq!(folder.json(0, &format!("diff monday.jsonl {source}"))["same"], true);
    }
    assert!(database() == bytes);
}

#[test]
fn the_table_and_plot_show_what_varies_and_the_csv_has_it_all() {
    let folder = Folder::new();
    let (status, table) = folder
        .run(&format!("sweep day.ron --set {HALF_LIFE}=3600..4e5:x10 --csv a.csv --plot a.svg"));
    assert_eq!((status, table.lines().count()), (0, 4), "{table}");
    for shown in [table, folder.read("a.svg")] {
        assert!(shown.contains("archived") && !shown.contains("yellow"), "{shown}");
    }
    let csv = folder.read("a.csv");
    assert!(csv.starts_with("memory.half_life_seconds,volatile,") && csv.contains("yellow"));
    assert!(csv.lines().nth(3).unwrap().starts_with("360000,1,0,0,0.42"), "{csv}");
}

#[test]
fn bad_requests_are_refused_with_the_reason() {
    let folder = Folder::new();
    for (line, status, reason) in [
        ("sweep day.ron", 2, "--set"),
        ("sweep day.ron --set memory.prune_below=", 1, "grid is empty"),
        ("sweep day.ron --set half_life=1,2", 1, HALF_LIFE),
        ("sweep day.ron --set memory.prune_below=0.1,7", 1, "between 0 and 1"),
        ("sweep day.ron --set a=1..5000 --set b=1..5000", 1, "25000000 points"),
        ("sweep day.ron --set a=1 --set a=2", 1, "twice"),
        ("sweep day.ron monday.jsonl --set embedder=hash", 1, "alone"),
        ("sweep day.ron --set embedder=hash --csv ./day.ron", 1, "both replayed and written"),
        ("sweep day.ron --set embedder=hash --csv no/a.csv", 1, "folder does not exist"),
        ("diff day.ron", 1, "only one run"),
        ("diff day.ron missing.jsonl", 1, "missing.jsonl"),
        ("diff day.ron --set memory.prune_below=0.1,0.2,0.3", 1, "one for each run"),
    ] {
        let (found, printed) = folder.run(line);
        assert!(found == status && printed.contains(reason), "{line}: {found} {printed}");
    }
    assert_eq!(folder.read("day.ron"), SCENE);
}

#[test]
fn a_diff_finds_runs_that_part_and_meet_again() {
    let diff = Folder::new().json(1, &format!("diff --check day.ron --set {HALF_LIFE}=3600,7200"));
    let (input, state) =
        (&diff["parting"]["input"][0], &diff["parting"]["differences"]["memory.state"]);
    assert_eq!(
        (&input["kind"], &input["time"]),
        (&json!("memory.sleep/1"), &json!(1_773_064_800.0))
    );
    assert_eq!(state["items"][0]["label"], "The fog cache is on the farm");
    assert_eq!(
        state["items"][0]["fields"],
        json!([{"field": "", "a": "archived", "b": "volatile"}])
    );
    assert_eq!(diff["settings"], json!([{"field": HALF_LIFE, "a": 3600.0, "b": 7200.0}]));
    assert_eq!(diff["ends"].get("memory.state"), None);
}

#[test]
fn a_threshold_parts_runs_only_where_it_changes_a_state() {
    let (folder, key) = (Folder::new(), "cognition.frustration_burnout_threshold");
    assert_eq!(folder.json(0, &format!("diff day.ron --set-b {key}=0.71"))["parting"], Value::Null);
    let diff = folder.json(1, &format!("diff --check day.ron --set-b {key}=0.8"));
    assert_eq!(diff["parting"]["input"][1]["label"], "still broken");
    assert_eq!(diff["ends"]["stream.burnout"]["total"], 1);
}

#[test]
fn a_diff_names_the_first_input_that_differs_or_is_missing() {
    let folder = Folder::new();
    folder.json(0, "run day.ron --record a.jsonl");
    let recording = folder.read("a.jsonl");
    folder.write("b.jsonl", &recording.replace("still broken", "still dark"));
    let at = recording.lines().position(|line| line.contains("still broken")).unwrap();
    let parting = &folder.json(1, "diff --check a.jsonl b.jsonl")["parting"];
    assert_eq!(
        (&parting["same_input"], &parting["input"][1]["number"]),
        (&json!(false), &json!(at))
    );
    assert_eq!(
        parting["differences"]["observation.prompt"]["items"][0]["fields"][0]["b"],
        "still dark"
    );

    folder.write("b.jsonl", &Vec::from_iter(recording.lines().take(at)).join("\n"));
    let input = &folder.json(0, "diff day.ron b.jsonl")["parting"]["input"];
    assert_eq!((&input[0]["number"], &input[1]), (&json!(at), &Value::Null));
}

#[test]
fn a_parting_deep_in_a_long_run_is_exact() {
    let folder = Folder::new();
    let crowd = r#"Sessions(count: 60, exchanges: 20, every: "20s")"#;
    let odd =
        r#"Session(name: "odd", person: "odd"), Prompt(text: "here", signals: (token_ratio: 0.7))"#;
    folder.write(
        "long.ron",
        &format!(r#"Scene(start: "2026-03-09", script: [{crowd}, {odd}, {crowd}])"#),
    );
    let diff =
        folder.json(1, "diff --check long.ron --set cognition.context_demote_threshold=0.5,0.9");
    assert_eq!(diff["parting"]["input"][0]["label"], "here");
}
