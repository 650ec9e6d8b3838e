//! `cortexel replay`, on invented transcripts.

use std::fs;

use serde_json::json;

use crate::{column, cortexel, json, transcript::Transcript};

const RULE: &str = "Always write the beauty renders as ACEScg half floats";

fn working_session() -> Transcript {
    let mut session = Transcript::new("aaaa", "/show/alley");
    session.prompt(RULE).failing_render().failing_render();
    session.tool("Edit", json!({"file_path": "/show/alley/render.py"}), Ok("done"));
    session.reply("The render script now writes half floats, and lowers the tile size.");
    session.prompt("thanks!").reply("You're welcome!");
    session
}

#[test]
fn the_output_says_where_time_and_tokens_went_and_what_was_kept() {
    let folder = tempfile::tempdir().unwrap();
    working_session().save(folder.path().join("a.jsonl"));
    let out = json(folder.path(), &["replay", "a.jsonl"]);
    let counts = ["sessions", "prompts", "tool_calls", "tool_errors"].map(|key| &out[key]);
    assert_eq!(json!(counts), json!([1, 2, 3, 2]));
    assert_eq!(out["time_use"], json!({"tools": 30.0, "model": 25.0, "person": 30.0, "away": 0.0}));
    assert_eq!(out["models"][0]["tokens"]["input"], 500);
    assert_eq!(column(&out["repeated_failures"], "count"), [2]);
    assert_eq!(column(&out["files_changed"], "path"), ["/show/alley/render.py"]);

    assert_eq!(out["kept"]["total"], 2, "the instruction and the final reply, and no pleasantry");
    let rule = &out["kept"]["items"][1];
    let cited = [&rule["payload"], &rule["scope"], &rule["session"], &rule["citation"]];
    assert_eq!(json!(cited), json!([RULE, "/show/alley", "aaaa", {"file": "a.jsonl", "line": 1}]));
}

#[test]
fn a_later_prompt_gives_attention_within_its_project_only() {
    for (project, attended) in [("/show/alley", 1), ("/show/harbour", 0)] {
        let folder = tempfile::tempdir().unwrap();
        working_session().save(folder.path().join("a.jsonl"));
        let mut later = Transcript::new("bbbb", project);
        later.wait(7200.0).prompt("As I said, the beauty renders have to be ACEScg");
        later.save(folder.path().join("b.jsonl"));
        let out = json(folder.path(), &["replay", "."]);
        let rule = column(&out["kept"], "payload").iter().position(|it| *it == RULE).unwrap();
        assert_eq!(out["kept"]["items"][rule]["attended_count"], attended);
    }
}

#[test]
fn sub_agents_sit_under_their_parent() {
    let folder = tempfile::tempdir().unwrap();
    let session = working_session();
    session.save(folder.path().join("a.jsonl"));
    session
        .sub_agent("scout")
        .prompt("Find the slow shader")
        .failing_render()
        .save(folder.path().join("agent-scout.jsonl"));
    let out = json(folder.path(), &["replay", "."]);
    assert_eq!(
        json!([out["sessions"], out["agents"], out["prompts"], out["tool_calls"]]),
        json!([1, 2, 2, 4])
    );
    assert_eq!(column(&out["sub_agents"], "parent"), ["claude-code"]);
    assert_eq!(column(&out["sub_agents"], "tool_calls"), [1]);
}

#[test]
fn threads_repeats_and_a_recording_leave_one_hash() {
    let folder = tempfile::tempdir().unwrap();
    let (here, session) = (folder.path(), working_session());
    session.save(here.join("a.jsonl"));
    let hash = |arguments: &[&str]| json(here, arguments)["state_hash"].clone();
    let once = hash(&["replay", "a.jsonl", "--threads", "1", "--record", "own.rec"]);
    session.save(here.join("resumed.jsonl"));
    assert_eq!(hash(&["replay", "resumed.jsonl", "a.jsonl", "--threads", "2"]), once);
    assert_eq!(hash(&["replay", "own.rec"]), once);
}

#[test]
fn an_angry_session_reaches_red_and_recovers_after_a_break() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Transcript::new("aaaa", "/show/alley");
    session.prompt("Render the alley shot");
    for words in [
        "it failed again, fix it",
        "ugh, seriously? it is STILL broken",
        "why do you keep doing this?! I already told you to lower the tile size",
        "this is ridiculous, you broke it AGAIN",
        "wtf, stop. this is useless!!",
    ] {
        session.failing_render().failing_render().prompt(words);
    }
    session.wait(3600.0);
    for words in [
        "Back now. Let's lower the tile size",
        "Good, now render one frame",
        "Thanks, render the rest",
    ] {
        session.prompt(words).tool("Bash", json!({"command": "husk alley.usd"}), Ok("done"));
    }
    session.save(folder.path().join("a.jsonl"));
    let out = json(folder.path(), &["replay", "a.jsonl", "--check"]);
    let timeline = &out["timelines"]["items"][0];
    assert!(timeline["moments"].to_string().contains(r#""to":"red""#), "{timeline}");
    assert_eq!(timeline["state"]["burnout"], "green");
}

#[test]
fn credentials_and_excluded_projects_reach_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let key = ["ghp", &"a1B2c3".repeat(6)].join("_");
    let mut session = working_session();
    session.prompt(&format!("Push the script with the token {key} from now on"));
    session.tool(
        "Bash",
        json!({"command": format!("gh auth {key}")}),
        Err(&format!("bad token {key}")),
    );
    session.save(folder.path().join("a.jsonl"));
    Transcript::new("bbbb", "/show/unannounced")
        .prompt("Light the unannounced dragon")
        .save(folder.path().join("b.jsonl"));

    let out = json(
        folder.path(),
        &["replay", ".", "--exclude", "unannounced", "--all", "--record", "own.rec"],
    );
    assert!(out["redactions"].as_u64().unwrap() >= 3);
    assert_eq!(out["excluded_sessions"], 1);
    let everything = out.to_string() + &fs::read_to_string(folder.path().join("own.rec")).unwrap();
    assert!(everything.contains("Push the script"));
    assert!(!everything.contains(&key) && !everything.contains("dragon"));
}

#[test]
fn bad_lines_and_files_are_reported_and_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let (here, mut session) = (folder.path(), working_session());
    session.lines.insert(2, r#"{"type":"assistant","mess"#.into());
    session.lines.push(r#"{"type":"something-new"}"#.into());
    session.save(here.join("a.jsonl"));
    fs::write(here.join("notes.json"), "{\"shopping\": []}").unwrap();

    let out = json(here, &["replay", "."]);
    assert_eq!(out["tool_calls"], 3);
    assert_eq!(column(&out["skipped"], "line"), [3, 0]);
    let alone = cortexel(here, &["replay", "notes.json"]);
    assert_eq!(alone.status, 1);
    assert!(
        alone.stderr.contains("Claude Code") && alone.stderr.contains("Codex"),
        "{}",
        alone.stderr
    );
}

#[test]
fn a_torn_recording_gives_all_but_its_last_line() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    working_session().save(here.join("a.jsonl"));
    json(here, &["replay", "a.jsonl", "--record", "own.rec"]);
    let whole = fs::read_to_string(here.join("own.rec")).unwrap();
    fs::write(
        here.join("torn.rec"),
        format!("\u{feff}{}", whole[..whole.len() - 9].replace('\n', "\r\n")),
    )
    .unwrap();
    let out = json(here, &["replay", "torn.rec"]);
    assert_eq!(column(&out["skipped"], "line"), [whole.lines().count()]);
    assert_eq!(out["tool_calls"], 3);
}

#[test]
fn recording_never_destroys_what_it_was_given() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    working_session().save(here.join("a.jsonl"));
    json(here, &["replay", "a.jsonl", "--record", "own.rec"]);
    let contents = || ["a.jsonl", "own.rec"].map(|name| fs::read(here.join(name)).unwrap());
    let before = contents();
    for [source, target] in [["a.jsonl", "a.jsonl"], ["own.rec", "own.rec"], ["missing", "own.rec"]]
    {
        assert_eq!(
            cortexel(here, &["replay", source, "--preset", "moneta", "--record", target]).status,
            1
        );
        assert!(contents() == before, "{source} to {target}");
    }
}

#[test]
fn text_cannot_steer_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Transcript::new("aaaa", "/show/alley");
    session
        .prompt("Rename the \u{1b}]0;owned\u{7} key light \u{1b}[2J to hero_key")
        .save(folder.path().join("a.jsonl"));
    let shown = cortexel(folder.path(), &["replay", "a.jsonl"]).stdout;
    assert!(shown.contains("hero_key") && !shown.contains(['\u{1b}', '\u{7}']), "{shown:?}");
}

#[test]
fn failures_are_grouped_by_their_words_or_else_by_their_command() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Transcript::new("aaaa", "/show/alley");
    session.prompt("Get the checks to pass");
    for (command, error) in [
        ("lint /show/alley/fog.py", "/show/alley/fog.py:12: error: unused name"),
        ("lint fog.py --strict", "fog.py:140: error: unused name"),
        ("lint .", "./fog.py:7: error: unused name"),
        ("make", "TypeError: bad operand"),
        ("make", "ImportError: no module named hou"),
        ("grep fog a", "Exit code 1"),
        ("diff a b", "Exit code 1"),
    ] {
        session.tool("Bash", json!({"command": command}), Err(error));
    }
    session.save(folder.path().join("a.jsonl"));
    let failures = &json(folder.path(), &["replay", "."])["repeated_failures"];
    let counts = ["count", "targets", "errors"].map(|field| column(failures, field));
    assert_eq!(json!(counts), json!([[3, 2], [3, 1], [1, 2]]));
    let shown = cortexel(folder.path(), &["replay", "."]).stdout;
    assert!(shown.contains("3×  Bash  3 targets, first: lint fog.py\n"), "{shown}");
}

#[test]
fn of_many_sessions_the_latest_are_shown_with_their_projects() {
    let folder = tempfile::tempdir().unwrap();
    for day in 0..12 {
        let project = format!("/show/shot{}", day % 2);
        Transcript::new(&format!("s{day}"), &project)
            .wait(f64::from(day) * 86_400.0)
            .prompt(&format!("Light take {day}."))
            .tool("Edit", json!({"file_path": format!("{project}/key.py")}), Ok("done"))
            .save(folder.path().join(format!("{day}.jsonl")));
    }
    let shown = cortexel(folder.path(), &["replay", "."]).stdout;
    let sessions = shown.split("\n\n").nth(1).unwrap();
    assert!(sessions.contains("take 11.") && !sessions.contains("take 3."), "{sessions}");
    for part in ["2026-03-09 09:00 to 2026-03-20", "the latest 8 of 12", "6×  shot1/key.py"] {
        assert!(shown.contains(part), "{part} is not in\n{shown}");
    }
}
