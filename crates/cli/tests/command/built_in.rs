//! What the program has built in, used far from the checkout.

use std::{fs, path::Path, process::Command};

use crate::{column, cortexel, json, repository};

fn hash(folder: &Path, scene: &str) -> serde_json::Value {
    json(folder, &["run", scene])["state_hash"].clone()
}

#[test]
fn every_scene_of_the_docs_is_a_sample_and_is_written_out_as_it_is() {
    let (folder, scenes) = (tempfile::tempdir().unwrap(), repository().join("scenes"));
    let reflection = fs::read_dir(scenes.join("reflection")).unwrap().map(|it| it.unwrap().path());
    let files = Vec::from_iter(reflection.chain([scenes.join("studio_day.ron")]));
    assert_eq!(column(&json(folder.path(), &["sample"]), "name").len(), files.len());
    for file in files {
        let wrote = json(folder.path(), &["sample", file.file_stem().unwrap().to_str().unwrap()]);
        let copy = folder.path().join(wrote["path"].as_str().unwrap());
        assert_eq!(fs::read(copy).unwrap(), fs::read(file).unwrap());
    }
}

#[test]
fn a_samples_name_serves_as_a_scene_but_a_file_of_that_name_wins() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let expected = hash(&repository(), "scenes/reflection/association.ron");
    assert_eq!(hash(folder, "Association"), expected);
    json(folder, &["sweep", "association", "--set", "memory.half_life_seconds=60,600"]);
    json(folder, &["inspect", "association", "--report", "page.html"]);
    fs::write(folder.join("association"), "(start: 1e9, script: [])").unwrap();
    assert_ne!(hash(folder, "association"), expected);
}

#[test]
fn a_missing_file_in_the_users_own_folder_is_not_taken_for_a_sample() {
    let folder = tempfile::tempdir().unwrap();
    for (path, is_meant) in [
        ("profile.ron", true),
        ("./profile.ron", true),
        ("./scenes/reflection/profile.ron", true),
        ("mine/profile.ron", false),
        ("mine/scenes/profile.ron", false),
        ("../missing/profile", false),
    ] {
        let refusal = cortexel(folder.path(), &["run", path]).stderr;
        assert!(refusal.contains(path), "{refusal}");
        assert_eq!(refusal.contains("built-in"), is_meant, "{refusal}");
    }
}

#[test]
fn slips_are_explained_and_nothing_of_the_users_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["profile.ron", "plugInfo.json"] {
        fs::write(folder.path().join(name), "mine").unwrap();
    }
    for (arguments, status, words) in [
        ("run studio", 1, "scenes are studio_day, association"),
        ("run scenes/studio_day.ron", 1, "give just studio_day"),
        ("sample studio", 2, "studio_day"),
        ("sample profile", 1, "profile.ron is there already"),
        ("sample profile a.txt", 1, "needs a .ron file"),
        ("schema .", 1, "another plugin's plugInfo.json"),
        ("completions tcsh", 2, "bash"),
    ] {
        let finished = cortexel(folder.path(), &Vec::from_iter(arguments.split(' ')));
        assert!(
            finished.status == status && finished.stderr.contains(words),
            "{}",
            finished.stderr
        );
    }
    for file in fs::read_dir(folder.path()).unwrap() {
        assert_eq!(fs::read_to_string(file.unwrap().path()).unwrap(), "mine");
    }
}

#[test]
fn the_schema_is_the_committed_one_and_can_be_written_again() {
    let folder = tempfile::tempdir().unwrap();
    json(folder.path(), &["schema", "usd/cortexel"]);
    let wrote = json(folder.path(), &["schema", "usd/cortexel"]);
    for name in ["plugInfo.json", "generatedSchema.usda"] {
        let [ours, committed] = [wrote["path"].as_str().unwrap(), "schema"]
            .map(|it| fs::read(repository().join(it).join(name)).unwrap());
        assert!(ours == committed, "{name}");
    }
}

#[test]
fn each_shell_gets_a_script_with_nested_options() {
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let script = cortexel(&repository(), &["completions", shell]).stdout;
        assert!(script.contains("houdini") && script.contains("dry-run"), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_options_and_values() {
    let complete = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(cortexel "$@") COMP_CWORD=$#
        _cortexel cortexel "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"
        echo "${COMPREPLY[@]}""#;
    for (typed, offered) in
        [("rem", "remember"), ("houdini install --pr", "--prefs"), ("sample stu", "studio_day")]
    {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete, env!("CARGO_BIN_EXE_cortexel")]).args(typed.split(' '));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap().trim(), offered);
    }
}
