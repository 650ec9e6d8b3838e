//! The commands that use a store.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{column, cortexel, transcript::Transcript};

#[track_caller]
fn on_store(folder: &Path, arguments: &[&str]) -> Value {
    crate::json(folder, &[arguments, &["--store", "store"]].concat())
}

fn is_in_a_file(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        match fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).contains(text),
            Err(_) => is_in_a_file(&path, text),
        }
    })
}

fn session() -> Transcript {
    let mut session = Transcript::new("aaaa", "/show/alley");
    session.prompt("The client is Wyvernhall, so name every output after them").failing_render();
    session.reply("Outputs now carry the name that you gave, in all render nodes.");
    session.prompt("Lower the tile size of the beauty render to sixteen").failing_render();
    session
}

#[test]
fn a_day_of_everyday_commands() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| on_store(folder.path(), arguments);
    assert_eq!((run(&["list"]), run(&["recall", "x"])), (json!([]), json!([])));
    assert_eq!(run(&["status"])["memories"]["volatile"], 0);
    assert!(!folder.path().join("store").exists(), "looking makes no store");

    let fog =
        run(&["remember", "The fog cache is on the farm", "--tag", "fog,farm", "--scope", "alley"]);
    let link = format!("supports:{}", &fog["id"].as_str().unwrap()[..8]);
    let key = run(&[
        "remember",
        "Key light at 4300 K",
        "--type",
        "Decision",
        "--reason",
        "the plate",
        "--link",
        &link,
    ]);
    assert_eq!(
        (&key["protected_floor"], &key["details"]["links"][0]["target"]),
        (&json!(0.9), &fog["id"])
    );
    assert_eq!(run(&["recall", "where is the fog cached?", "--everywhere"])[0]["id"], fog["id"]);
    assert_eq!(column(&run(&["list"]), "id"), [&fog["id"], &key["id"]]);
    assert_eq!(column(&run(&["list", "--tag", "farm"]), "id"), [&fog["id"]]);
    assert_eq!(run(&["unpin", key["id"].as_str().unwrap()])["protected_floor"], 0.0);

    assert_eq!(run(&["configure", "memory.prune_below=1"])["memory.prune_below"], 1.0);
    assert_eq!(run(&["sleep"])["pruned"], json!([fog["id"], key["id"]]));
    assert_eq!(run(&["configure", "--preset", "default"])["memory.prune_below"], 0.1);
    assert_eq!(run(&["forget", "--scope", "alley"])["memories"], json!([fog["id"]]));

    let hash = run(&["status"])["state_hash"].clone();
    assert!(run(&["compact"])["inputs_dropped"].as_u64() > Some(0));
    assert_eq!(run(&["backup", "copy"])["state_hash"], hash);
    assert_eq!(run(&["replay", "store"])["state_hash"], hash);
    assert_eq!(run(&["doctor", "--strict"])["ok"], true);
}

#[test]
fn a_transcript_adds_only_what_is_new() {
    let folder = tempfile::tempdir().unwrap();
    let (here, mut session) = (folder.path(), session());
    // It is caught between a call and its result.
    let result = session.lines.pop().unwrap();
    session.save(here.join("a.jsonl"));
    on_store(here, &["replay", "a.jsonl"]);
    let once = on_store(here, &["status"]);
    on_store(here, &["replay", "a.jsonl"]);
    let twice = on_store(here, &["status"]);
    assert_eq!(
        (&twice["state_hash"], &twice["store"]["inputs"]),
        (&once["state_hash"], &once["store"]["inputs"])
    );

    session.lines.push(result);
    session.reply("The tile size is now sixteen, and the render still runs out of memory.");
    session
        .prompt("Name every output after the client Wyvernhall, as I said")
        .save(here.join("a.jsonl"));
    let (grown, whole) =
        (on_store(here, &["replay", "a.jsonl"]), crate::json(here, &["replay", "a.jsonl"]));
    for key in ["sessions", "prompts", "tool_calls", "tool_errors", "memories", "models"] {
        assert_eq!(grown[key], whole[key], "{key}");
    }
    assert_eq!(column(&grown["kept"], "attended_count"), column(&whole["kept"], "attended_count"));
}

#[test]
fn what_is_forgotten_of_a_transcript_does_not_come_back_with_it() {
    for what in [&["ID"][..], &["--session", "aaaa"], &["--scope", "/show/alley"]] {
        let folder = tempfile::tempdir().unwrap();
        let (here, store) = (folder.path(), folder.path().join("store"));
        session().save(here.join("a.jsonl"));
        on_store(here, &["replay", "a.jsonl"]);
        assert!(is_in_a_file(&store, "Wyvernhall"));

        let first = on_store(here, &["list"])[0]["id"].clone();
        let arguments =
            what.iter().map(|&it| if it == "ID" { first.as_str().unwrap() } else { it });
        on_store(here, &Vec::from_iter(["forget"].into_iter().chain(arguments)));
        assert!(!is_in_a_file(&store, "Wyvernhall"), "{what:?}");
        let hash = on_store(here, &["replay", "a.jsonl"])["state_hash"].clone();
        assert!(!is_in_a_file(&store, "Wyvernhall"), "{what:?}");
        assert_eq!(is_in_a_file(&store, "tile size"), what == ["ID"]);
        assert_eq!(crate::json(here, &["replay", "store"])["state_hash"], hash);
    }
}

#[test]
fn an_export_holds_nothing_personal_unless_asked() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    session().save(here.join("a.jsonl"));
    on_store(here, &["replay", "a.jsonl"]);
    on_store(here, &["remember", "Deliver in ACEScg", "--tier", "show"]);
    for (file, personal) in
        [("a/out.usda", false), ("b/out.usda", true), ("c/out.md", false), ("d/out.md", true)]
    {
        let target = here.join(&file[..1]);
        on_store(here, &["export", file, "--personal"][..2 + usize::from(personal)]);
        assert!(is_in_a_file(&target, "Deliver in ACEScg"));
        assert_eq!(is_in_a_file(&target, "Wyvernhall"), personal, "{file}");
    }
    assert_eq!(
        crate::json(here, &["run", "b/out.usda"])["state_hash"],
        on_store(here, &["status"])["state_hash"]
    );
}

#[test]
fn mistakes_are_named_and_make_no_store() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&[&str], i32, &str); 9] = [
        (&["remember", "x", "--floor", "2"], 1, "between 0 and 1"),
        (&["remember", "x", "--link", "abcdef12"], 1, "abcdef12"),
        (&["remember", " "], 1, "empty"),
        (&["remember", "x", "--type", "rumour"], 2, "decision"),
        (&["forget"], 2, "--session"),
        (&["forget", "abcdef12"], 1, "no store"),
        (&["configure", "memory.halflife=1"], 1, "memory.half_life_seconds"),
        (&["export", "out.usda"], 1, "no store"),
        (&["doctor"], 1, "no store"),
    ];
    for (arguments, status, word) in cases {
        let finished = cortexel(folder.path(), &[arguments, &["--store", "store"]].concat());
        assert_eq!(finished.status, status, "{arguments:?}");
        assert!(finished.stderr.contains(word), "{}", finished.stderr);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0, "{arguments:?}");
    }
}

#[test]
fn strict_turns_a_warning_into_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    on_store(here, &["remember", "Deliver in ACEScg", "--tier", "show"]);
    fs::remove_file(here.join("store/stage/cortex_protected.usda")).unwrap();
    let doctor =
        |flags: &[&str]| cortexel(here, &[&["doctor", "--store", "store"], flags].concat()).status;
    assert_eq!((doctor(&[]), doctor(&["--strict"])), (0, 1));
    on_store(here, &["sleep"]);
    assert_eq!(doctor(&["--strict"]), 0);
}

#[test]
fn a_quotation_and_a_summary_go_with_the_memory() {
    let folder = tempfile::tempdir().unwrap();
    let (here, mut session) = (folder.path(), Transcript::new("aaaa", "/show/alley"));
    let quoted = "The client for the harbour sequence is Wyvernhall";
    session.prompt(&format!("From now on, name every output of this show as follows.\n{quoted}."));
    session.tool("Bash", json!({"command": format!("git commit -m '{quoted}'")}), Ok(""));
    session.failing_render();
    let title = json!({"type": "ai-title", "sessionId": "aaaa", "aiTitle": "Wyvernhall naming"});
    session.lines.push(title.to_string());
    session.save(here.join("a.jsonl"));
    on_store(here, &["replay", "a.jsonl"]);
    let store = here.join("store");
    assert!(is_in_a_file(&store, "Wyvernhall naming"));
    on_store(here, &["forget", on_store(here, &["list"])[0]["id"].as_str().unwrap()]);
    assert!(!is_in_a_file(&store, "Wyvernhall") && is_in_a_file(&store, "husk alley.usd"));
}

#[test]
fn a_transcript_that_grows_after_it_was_forgotten_can_be_forgotten_again() {
    for what in [["forget", "--session", "aaaa"], ["forget", "--scope", "/show/alley"]] {
        let folder = tempfile::tempdir().unwrap();
        let (here, mut session) = (folder.path(), session());
        for _ in 0..2 {
            session.tool("Bash", json!({"command": "ls Wyvernhall"}), Ok(""));
            session.save(here.join("a.jsonl"));
            on_store(here, &["replay", "a.jsonl"]);
            on_store(here, &what);
            on_store(here, &["replay", "a.jsonl"]);
            for text in ["Wyvernhall", "/show/alley"] {
                assert!(!is_in_a_file(&here.join("store"), text), "{what:?}");
            }
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_protected_store_can_be_read_and_is_left_as_it_is() {
    use std::{
        os::unix::fs::{MetadataExt, PermissionsExt},
        process::Command,
    };

    for (protected, mode) in [("a store?", 0o500), ("a store?/store.db", 0o400)] {
        let folder = tempfile::tempdir().unwrap();
        let here = folder.path();
        let run = |arguments: &[&str]| {
            // Root may write anywhere, unless it gives that up.
            let is_root = here.metadata().unwrap().uid() == 0;
            let mut command = Command::new(if is_root { "setpriv" } else { "env" });
            command.args(is_root.then_some("--bounding-set=-dac_override"));
            command.arg(env!("CARGO_BIN_EXE_cortexel")).args(["--store", "a store?"]);
            let output = command.args(arguments).current_dir(here).output().unwrap();
            (
                output.status.success(),
                String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            )
        };
        run(&["remember", "Deliver in ACEScg", "--tier", "show"]);
        let protect =
            |mode| fs::set_permissions(here.join(protected), fs::Permissions::from_mode(mode));
        protect(mode).unwrap();
        let count = || fs::read_dir(here.join("a store?")).unwrap().count();
        let before = count();
        for (arguments, succeeds, word) in [
            (&["list"][..], true, "ACEScg"),
            (&["replay", "a store?"], true, "ACEScg"),
            (&["doctor", "--strict"], true, "checksum"),
            (&["backup", "copy"], true, "1 memory"),
            (&["remember", "more"], false, "write-protected"),
        ] {
            let (status, text) = run(arguments);
            assert!(status == succeeds && text.contains(word), "{arguments:?}: {text}");
        }
        assert_eq!(count(), before);
        protect(0o700).unwrap();
    }
}

#[test]
fn recall_looks_in_this_project_and_in_global_memories() {
    let folder = tempfile::tempdir().unwrap();
    let (alley, store) = (folder.path().join("alley"), folder.path().join("store"));
    fs::create_dir_all(alley.join("lighting")).unwrap();
    let run = |place: &Path, arguments: &[&str]| {
        crate::json(place, &[arguments, &["--store", store.to_str().unwrap()]].concat())
    };
    let local = run(&alley, &["remember", "The fog is thin", "--scope", "."]);
    run(&alley, &["remember", "Fog caches go on the farm"]);
    run(&alley, &["remember", "The fog is orange", "--scope", "/elsewhere"]);
    run(&alley, &["update", local["id"].as_str().unwrap(), "The fog is thick"]);

    let found = |place: &Path| json!(column(&run(place, &["recall", "fog"]), "payload"));
    assert_eq!(
        found(&alley.join("lighting")),
        json!(["The fog is thick", "Fog caches go on the farm"])
    );
    assert_eq!(found(folder.path()), json!(["Fog caches go on the farm"]));
    assert_eq!(run(&alley, &["list", "--superseded"]).as_array().unwrap().len(), 4);
}

#[test]
fn a_moment_before_memories_were_forgotten_exports_a_stage_that_loads() {
    let (folder, scene) =
        (tempfile::tempdir().unwrap(), crate::repository().join("scenes/studio_day.ron"));
    let here = folder.path();
    session().save(here.join("a.jsonl"));
    on_store(here, &["run", scene.to_str().unwrap()]);
    on_store(here, &["replay", "a.jsonl"]);
    for scope in ["harbour", "/show/alley"] {
        on_store(here, &["forget", "--scope", scope]);
    }
    let until = ["replay", "store", "--until", "2026-03-11T00:00:00Z", "--export", "a.usda"];
    assert_eq!(
        crate::json(here, &until)["prompts"],
        crate::json(here, &["run", "a.usda"])["prompts"]
    );
}

#[test]
fn importing_a_store_says_that_its_stage_is_not_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    on_store(folder.path(), &["remember", "Deliver in ACEScg", "--tier", "show"]);
    let report = crate::json(folder.path(), &["import", "store", "--store", "other"]);
    assert!(report["notes"].to_string().contains("import an export"), "{report}");
}

#[test]
fn a_scene_that_has_already_run_changes_nothing() {
    let (folder, scene) =
        (tempfile::tempdir().unwrap(), crate::repository().join("scenes/studio_day.ron"));
    let (here, run) = (folder.path(), ["run", scene.to_str().unwrap(), "--store", "store"]);
    let hash = crate::json(here, &run)["state_hash"].clone();
    assert!(cortexel(here, &run).stderr.contains("already run"));
    assert_eq!(on_store(here, &["status"])["state_hash"], hash);
}
