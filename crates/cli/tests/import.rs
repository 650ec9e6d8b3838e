//! `cortexel import`, run as a user runs it.

use std::{fs, path::Path, process::Command};

use serde_json::Value;
use tempfile::TempDir;

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const OTHER_KEY: &str = "BAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// A user whose home holds their store.
struct User(TempDir);

fn reference(name: &str) -> String {
    format!("{}/../../tests/data/imports/{name}", env!("CARGO_MANIFEST_DIR"))
}

impl User {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn home(&self) -> &Path {
        self.0.path()
    }

    /// The exit status, and all that was printed.
    fn run(&self, key: &str, arguments: &[&str]) -> (i32, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_cortexel"))
            .args(arguments)
            .current_dir(self.home())
            .envs([("HOME", self.home()), ("USERPROFILE", self.home())])
            .envs([("CORTEXEL_STORE", "store"), ("SYNAPSE_ENCRYPTION_KEY", key)])
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }

    #[track_caller]
    fn json(&self, key: &str, arguments: &[&str]) -> Value {
        let (status, printed) = self.run(key, &[arguments, &["--json"]].concat());
        assert_eq!(status, 0, "{printed}");
        serde_json::from_str(&printed).unwrap()
    }

    fn has_store(&self) -> bool {
        self.home().join("store").exists()
    }
}

#[test]
fn every_kind_goes_into_one_store_once() {
    let user = User::new();
    for (name, count) in [("synapse_store", 30), ("moneta_store", 31), ("harlo_stage", 45)] {
        let arguments = ["import", &reference(name), "--verify"];
        let [first, second] = [(); 2].map(|()| user.json("", &arguments));
        assert_eq!([&first["added"], &second["already_present"]], [count; 2]);
        assert_eq!(first["state_hash"], second["state_hash"]);
        assert_eq!(first["state_hash"], user.json("", &["status"])["state_hash"]);
    }
    assert!(user.run("", &["recall", "teal palette"]).1.contains("teal and ochre"));
}

#[test]
fn a_dry_run_makes_no_store_and_changes_none() {
    let (user, source) = (User::new(), reference("synapse_store"));
    assert!(user.run("", &["import", &source, "--dry-run"]).1.contains("30 memories to add"));
    assert!(!user.has_store());
    user.json("", &["remember", "Our own note"]);
    let database = || fs::read(user.home().join("store/store.db")).unwrap();
    let before = database();
    assert_eq!(user.json("", &["import", &source, "--dry-run"])["added"], 30);
    assert!(database() == before);
}

#[test]
fn a_mismatch_fails_the_command() {
    let user = User::new();
    for (text, status) in [("low fog", 0), ("no fog", 1)] {
        let line = format!(r#"{{"id": "a", "content": "{text}"}}"#);
        fs::write(user.home().join("memory.jsonl"), line).unwrap();
        let (found, printed) = user.run("", &["import", ".", "--verify"]);
        assert_eq!(found, status);
        assert_eq!(printed.contains(r#"payload: source "no fog", store "low fog""#), status == 1);
    }
}

#[test]
fn a_missing_or_wrong_key_says_so_and_makes_no_store() {
    let user = User::new();
    for (key, message) in [("", "no key was found"), (OTHER_KEY, "wrong key")] {
        let (status, printed) = user.run(key, &["import", &reference("synapse_store_encrypted")]);
        assert!(
            status == 1 && printed.contains(message) && !printed.contains(OTHER_KEY),
            "{printed}"
        );
        assert!(!user.has_store());
    }
}

#[test]
fn the_key_comes_from_the_option_the_environment_or_home_and_is_not_kept() {
    let (user, source) = (User::new(), reference("synapse_store_encrypted"));
    let usual = user.home().join(".synapse/encryption.key");
    fs::create_dir(usual.parent().unwrap()).unwrap();
    fs::write(&usual, KEY).unwrap();
    assert_eq!(user.json("", &["import", &source])["added"], 30);
    user.json(OTHER_KEY, &["import", &source, "--key-file", ".synapse/encryption.key"]);
    fs::write(&usual, OTHER_KEY).unwrap();
    user.json(KEY, &["import", &source]);
    let database = fs::read(user.home().join("store/store.db")).unwrap();
    let database = String::from_utf8_lossy(&database);
    assert!(database.contains("teal and ochre") && !database.contains(KEY));
}
