//! `cortexel houdini`, run as a user runs it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use cortexel_houdini::install::{Account, System};
use serde_json::Value;
use tempfile::TempDir;

/// A user with no Python, whose home holds everything.
struct Artist(TempDir);

impl Artist {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    /// Stands in for the Python package; the installer only copies it.
    fn package(&self, native: &str) {
        for name in ["__init__.py", "houdini/session.py", "_native.abi3.so", "_native.pyd"] {
            self.write(&format!("site/cortexel/{name}"), native);
        }
    }

    /// The exit status, the JSON and standard error.
    fn run(&self, arguments: &str) -> (i32, Value, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
        command.args(["houdini", "--json"]).args(arguments.split(' ')).current_dir(self.0.path());
        command.env_clear().envs([("HOME", self.at("")), ("PATH", self.at("no-programs"))]);
        let output = command.env("HOUDINI_USER_PREF_DIR", self.at("h__HVER__")).output().unwrap();
        let json = serde_json::from_slice(&output.stdout).unwrap();
        (output.status.code().unwrap(), json, String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        let (status, json, errors) = self.run(arguments);
        assert_eq!(status, 0, "{errors}");
        json
    }

    #[track_caller]
    fn install(&self, arguments: &str) -> PathBuf {
        self.json(&format!("install {arguments}"))["installed"][0]["plugin"]
            .as_str()
            .unwrap()
            .into()
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name());
    let mut names = Vec::from_iter(names.map(|it| it.into_string().unwrap()));
    names.sort();
    names
}

fn folders_for_21(account: &Account) -> Vec<String> {
    let all = account.preference_folders();
    let all = all.iter().map(|it| it.to_string_lossy().replace('\\', "/"));
    all.filter(|it| it.contains("21.0")).collect()
}

#[test]
fn each_system_has_its_preference_folders() {
    let on = |system, home: &str| Account { system, home: home.into(), ..Account::default() };
    assert_eq!(folders_for_21(&on(System::Linux, "/home/mira")), ["/home/mira/houdini21.0"]);
    assert_eq!(
        folders_for_21(&on(System::MacOs, "/Users/mira")),
        ["/Users/mira/Library/Preferences/houdini/21.0"]
    );
    let windows =
        Account { documents: Some("C:/m/Documents".into()), ..on(System::Windows, "C:/m") };
    assert_eq!(
        folders_for_21(&windows),
        ["C:/m/Documents/houdini21.0", "C:/m/OneDrive/Documents/houdini21.0"]
    );
    let (home_variable, one_drive) = (Some("H:/".into()), Some("C:/m/OneDrive - Studio".into()));
    assert_eq!(
        folders_for_21(&Account { home_variable, one_drive, ..windows }),
        [
            "H:/houdini21.0",
            "C:/m/Documents/houdini21.0",
            "C:/m/OneDrive - Studio/Documents/houdini21.0"
        ]
    );
    for system in [System::Linux, System::MacOs, System::Windows] {
        let chosen = Account { chosen: Some("/p/__HVER__/mine".into()), ..on(system, "/home") };
        assert_eq!(folders_for_21(&chosen), ["/p/21.0/mine"]);
    }
    let in_houdinis_shell = Account { chosen: Some("/p/21.0".into()), ..on(System::Linux, "/m") };
    assert_eq!(folders_for_21(&in_houdinis_shell), ["/m/houdini21.0", "/p/21.0"]);
}

#[test]
fn it_installs_for_each_houdini_that_is_there_and_a_dry_run_writes_nothing() {
    let artist = Artist::new();
    let (status, _, errors) = artist.run("install");
    assert!(status == 1 && errors.contains("--prefs"), "{errors}");
    for version in ["19.5", "20.5", "22.0"] {
        fs::create_dir(artist.at(&format!("h{version}"))).unwrap();
    }
    assert_eq!(artist.json("install --dry-run")["installed"].as_array().unwrap().len(), 2);
    assert!(names_in(&artist.at("h20.5")).is_empty());
    artist.json("install");
    artist.json("uninstall --dry-run");
    assert!(artist.at("h20.5/packages/cortexel.json").is_file());
    assert!(artist.at("h22.0/packages/cortexel.json").is_file());
    assert!(names_in(&artist.at("h19.5")).is_empty());
}

#[test]
fn a_build_that_cannot_start_says_what_it_needs_and_installs_nothing() {
    let artist = Artist::new();
    for (build, advice) in [("--build", "with pip"), ("--build cortexel", "--build DIR")] {
        let (status, _, errors) = artist.run(&format!("install --prefs prefs {build}"));
        assert!(status == 1 && errors.contains(advice), "{errors}");
    }
    assert!(!artist.at("prefs").exists());
}

#[test]
fn without_a_native_module_it_writes_the_hooks_and_says_what_is_missing() {
    let artist = Artist::new();
    let (status, json, errors) = artist.run("install --prefs prefs");
    assert!(status == 0 && errors.contains("WARNING") && errors.contains("--wheel"), "{errors}");
    assert!(json["self_contained"] == false && json["missing"].is_string());
    let plugin = Path::new(json["installed"][0]["plugin"].as_str().unwrap());
    for python in ["3.10", "3.11", "3.12", "3.13"] {
        assert!(plugin.join(format!("python{python}libs/uiready.py")).is_file());
    }
    let text = fs::read_to_string(artist.at("prefs/packages/cortexel.json")).unwrap();
    assert!(text.starts_with('{') && !text.contains('\\'), "{text}");
    let package: Value = serde_json::from_str(&text).unwrap();
    let relative = package["hpath"].as_str().unwrap().strip_prefix("$HOUDINI_PACKAGE_PATH/");
    let named = artist.at("prefs/packages").join(relative.unwrap());
    assert_eq!(named.canonicalize().unwrap(), plugin.canonicalize().unwrap());
}

#[test]
fn an_update_leaves_the_build_that_may_be_loaded_and_a_repeat_mends() {
    let artist = Artist::new();
    let builds = ["one", "two", "three"].map(|native| {
        artist.package(native);
        artist.install("--prefs prefs --from site")
    });
    let native = |at: usize| builds[at].join("scripts/python/cortexel/_native.abi3.so");
    assert!(!builds[0].exists());
    fs::write(native(2), "damaged").unwrap();
    assert_eq!(artist.install("--prefs prefs --from site/cortexel"), builds[2]);
    assert_eq!([1, 2].map(|at| fs::read_to_string(native(at)).unwrap()), ["two", "three"]);
}

#[test]
fn uninstalling_removes_only_what_was_written() {
    let artist = Artist::new();
    artist.package("native");
    let plugin = artist.install("--studio studio --from site");
    artist.write("studio/other.json", "{}");
    artist.write("studio/cortexel/policy.json", "{}");
    artist.write(plugin.join("scripts/python/__pycache__/a.pyc").to_str().unwrap(), "");
    fs::write(plugin.join("notes.txt"), "ours").unwrap();
    assert_eq!(artist.json("uninstall --studio studio")["kept"].as_array().unwrap().len(), 2);
    assert_eq!(names_in(&artist.at("studio")), ["cortexel", "other.json"]);
    assert_eq!(names_in(&plugin), ["notes.txt"]);
    assert!(artist.at("studio/cortexel/policy.json").is_file());

    artist.install("--prefs prefs --from site");
    artist.json("uninstall --prefs prefs");
    assert_eq!(names_in(&artist.at("prefs")), ["packages"]);
    assert_eq!(artist.json("uninstall --prefs prefs")["removed"], serde_json::json!([]));
}

#[test]
fn a_bad_source_or_someone_elses_package_file_changes_nothing() {
    let artist = Artist::new();
    artist.write("site/cortexel/__init__.py", "");
    artist.write("theirs/packages/cortexel.json", r#"{"hpath": "/tools"}"#);
    for (arguments, words) in [
        ("--prefs prefs --from site", "native module"),
        ("--prefs prefs --from nowhere", "cannot read"),
        ("--prefs prefs --wheel site/cortexel/__init__.py", "cannot read"),
        ("--prefs prefs --prefs theirs", "not one that we wrote"),
    ] {
        let (status, _, errors) = artist.run(&format!("install {arguments}"));
        assert!(status == 1 && errors.contains(words), "{errors}");
        assert!(!artist.at("prefs").exists());
    }
    artist.json("uninstall --prefs theirs");
    assert!(artist.at("theirs/packages/cortexel.json").is_file());
}

#[test]
fn each_project_has_a_store_outside_it() {
    let artist = Artist::new();
    let store =
        |job: &str| artist.json(&format!("store {job}"))["store"].as_str().map(PathBuf::from);
    assert_eq!(store("shows/harbour"), store("./shows/harbour/"));
    assert_ne!(store("shows/harbour"), store("old/harbour"));
    assert!(!store("shows/harbour").unwrap().starts_with(artist.at("shows")));
    assert!(artist.json("store")["store"].as_str().unwrap().ends_with("store"));
    artist.write("policy.json", &serde_json::json!({"stores": artist.at("local")}).to_string());
    assert!(store("shows/harbour --policy policy.json").unwrap().starts_with(artist.at("local")));
}
