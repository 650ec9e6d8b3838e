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
    assert_eq!(run(&["recall", "where is the fog cached?"])[0]["id"], fog["id"]);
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
        fs::create_dir(&target).unwrap();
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
    let cases: [(&[&str], i32, &str); 7] = [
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
