//! `cortexel forecast`, run as a user runs it.

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;

/// A folder with the store in it.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        // Each session turns RED at its ninth exchange, which the built-in model cannot know.
        let session = |number| {
            let turn = |at| format!("Prompt(signals: (exogenous_red: {})), Wait(30),", at == 8);
            let turns: String = (0..14).map(turn).collect();
            format!("Session(name: \"{number}\", person: \"{number}\"), {turns}\n")
        };
        let script: String = (0..50).map(session).collect();
        let scene = format!("(start: \"2026-03-09 09:00\", script: [{script}])");
        fs::write(desk.path("habit.ron"), scene).unwrap();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit status, standard output and standard error.
    fn run(&self, line: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
        command.env_remove("CORTEXEL_STORE").args(line.split(' ')).current_dir(self.0.path());
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    #[track_caller]
    fn forecast(&self, line: &str) -> Value {
        let (status, out, err) = self.run(&format!("forecast {line} --store store --json"));
        assert_eq!((status, err.as_str()), (0, ""));
        serde_json::from_str(&out).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, words: &str) {
        let (status, _, err) = self.run(&format!("forecast {line} --store store"));
        assert!(status == 1 && err.contains(words), "{status}: {err}");
    }

    fn exported(&self) -> String {
        self.forecast("export now");
        fs::read_to_string(self.path("now/red_risk_5.json")).unwrap()
    }
}

#[test]
fn a_model_is_trained_exported_reset_and_installed() {
    let desk = Desk::new();
    let built_in = desk.exported();
    assert_eq!(desk.forecast("train habit.ron --out model")["installed"], true);
    let trained = desk.exported();
    assert_ne!(trained, built_in);
    let (_, text, _) = desk.run("forecast train habit.ron --store store");
    assert!(text.contains("Kept the installed model") && text.contains("synthetic sessions"));

    let evaluation = desk.forecast("eval habit.ron");
    let set = &evaluation["sets"][0];
    assert_eq!((&evaluation["built_in"], &set["origin"]), (&false.into(), &"synthetic".into()));
    assert_eq!(set["warnings"]["onsets_caught"]["count"], set["sessions"]);
    assert!(set["left_out"].as_u64() > Some(30));

    desk.forecast("reset");
    assert_eq!(desk.exported(), built_in);
    desk.forecast("install model");
    assert_eq!(desk.exported(), trained);

    let file = desk.path("model/burst_1.json");
    let other = fs::read_to_string(&file).unwrap().replacen("\"momentum\"", "\"mood\"", 1);
    fs::write(file, other).unwrap();
    desk.refuses("install model", "other features");
    desk.refuses("train", "too little data");
    assert_eq!(desk.exported(), trained);
}

#[test]
fn with_nothing_lived_eval_uses_generated_sessions_and_makes_no_store() {
    let desk = Desk::new();
    let (status, text, _) = desk.run("forecast eval --store store --plot plot.svg");
    assert_eq!(status, 0);
    for words in ["Synthetic sessions", "same as now", "not clinical", "False alarms", "Brier"] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(fs::read_to_string(desk.path("plot.svg")).unwrap().contains("same as now"));
    desk.refuses("eval --generated 0", "nothing to score");
    desk.refuses("eval --persistence 2", "between 0 and 1");
    desk.refuses("eval --plot plot.png", ".svg");
    desk.refuses("eval nowhere.jsonl", "nowhere.jsonl");
    desk.refuses("install nowhere", "nowhere");
    desk.refuses("train", "too little data");
    assert!(!desk.path("store").exists());
}

#[test]
fn a_missing_model_turns_forecasts_off_with_one_warning() {
    let desk = Desk::new();
    let (status, out, err) = desk.run("run habit.ron --forecast-model nowhere --json");
    assert_eq!((status, err.lines().count(), out.contains("red_risk")), (0, 1, false));
    assert!(err.starts_with("warning: forecasts are off") && err.contains("nowhere"), "{err}");
    desk.forecast("export model");
    let (status, out, err) = desk.run("run habit.ron --forecast-model model --json");
    assert_eq!((status, err.as_str(), out.contains("red_risk")), (0, "", true));
}
