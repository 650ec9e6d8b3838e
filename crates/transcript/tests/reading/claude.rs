//! Claude Code transcripts.

use cortexel_transcript::{EventKind, Format};
use serde_json::{Value, json};

use crate::support::*;

pub fn sample() -> Vec<Value> {
    vec![
        user(1, "Warm up the key light"),
        says(2, "Let me open the rig."),
        calls(3, "Edit", json!({"file_path": "/shows/moth/rig.usda", "new_string": "3200"})),
        result(4, 3, false, "edited"),
        runs(5, "render \\\n  --frame 12"),
        result(6, 5, true, "Exit code 1\nloading\n\u{1b}[31mKeyError: 'rim'\u{1b}[0m\nbye"),
        says(7, "Perfect! 🎉 The key is now 3200 K."),
    ]
}

#[test]
fn a_turn_gives_its_prompt_calls_and_final_reply() {
    let reading = read_files(&[&sample()]);
    let expected = [
        "> Warm up the key light",
        "Instruction: Warm up the key light",
        "Edit /shows/moth/rig.usda",
        "Ok",
        "Bash render \\ --frame 12",
        "Error KeyError: 'rim'",
        "Reply: The key is now 3200 K.",
    ];
    assert_eq!(story(&reading), expected);
    assert_eq!(changed(&reading), ["/shows/moth/rig.usda"]);
    assert_eq!(reading.files[0].format, Format::ClaudeCode);
    let (session, last) = (&reading.sessions[0], reading.events.last().unwrap());
    assert_eq!(session.project.as_deref(), Some("/shows/moth"));
    assert_eq!(session.model.as_deref(), Some("large"));
    assert_eq!(session.title.as_deref(), Some("Warm up the key light"));
    assert_eq!((last.line, last.time), (7, (START + 7) as f64));
}

#[test]
fn only_typed_text_is_a_prompt() {
    let image = json!({"type": "image", "source": {"data": "AAAA"}});
    let reading = read_files(&[&[
        user(1, "<command-name>/clear</command-name>"),
        user(2, "<bash-input>ls</bash-input>"),
        with(user(3, "An expanded command"), json!({"isMeta": true})),
        with(user(4, "What happened so far"), json!({"isCompactSummary": true})),
        with(user(5, "A job finished"), json!({"origin": {"kind": "task-notification"}})),
        user(6, json!([image])),
        json!({"type": "queue-operation", "sessionId": "lighting", "content": "hello"}),
        user(7, json!([text("<ide_selection>rig</ide_selection>"), image, text("hello")])),
        user(8, "<system-reminder>be brief</system-reminder>thanks"),
        user(9, json!([text("[Request interrupted by user]")])),
        runs(10, "cat notes"),
        result(11, 10, false, "[Request interrupted by user]"),
    ]]);
    assert_eq!(story(&reading), ["> hello", "> thanks", "interrupt", "Bash cat notes", "Ok"]);
}

#[test]
fn words_typed_during_a_turn_are_kept_but_are_no_turn() {
    let queued = |n, mode| {
        let attachment =
            json!({"type": "queued_command", "commandMode": mode, "prompt": "use ACES"});
        with(line(n, "attachment", Value::Null), json!({"attachment": attachment}))
    };
    let reading = read_files(&[&[queued(1, "prompt"), queued(2, "task-notification")]]);
    assert_eq!(story(&reading), ["Instruction: use ACES"]);
}

#[test]
fn a_reply_over_several_lines_is_one_model_call() {
    let part = |n, model, output| {
        let usage = json!({"input_tokens": 3, "output_tokens": output,
            "cache_read_input_tokens": 50, "cache_creation_input_tokens": 7});
        line(n, "assistant", json!({"id": model, "model": model, "usage": usage, "content": []}))
    };
    let reading =
        read_files(&[&[part(1, "large", 1), part(2, "large", 90), part(3, "<synthetic>", 0)]]);
    assert_eq!(tokens(&reading), [[3, 90, 50, 7]]);
}

#[test]
fn a_resumed_session_adds_only_its_new_lines() {
    let original = sample();
    let mut resumed = [sample(), sample(), vec![user(20, "Now dim the fill")]].concat();
    resumed.iter_mut().for_each(|line| line["sessionId"] = "resumed".into());
    let alone = read_files(&[&original]);
    let both = read_files(&[&resumed, &original]);
    assert_eq!(story(&both)[..7], story(&alone));
    assert_eq!(story(&both).len(), 9);
    let owners: Vec<_> =
        both.events.iter().map(|event| &both.sessions[event.session].name).collect();
    assert_eq!(owners.iter().filter(|&&name| name == "resumed").count(), 2);
}

#[test]
fn keys_are_pinned_and_survive_growth() {
    let keys = |lines: &[Value]| -> Vec<_> {
        read_files(&[lines]).events.iter().map(|event| event.key).collect()
    };
    let (early, late) = (keys(&sample()[..4]), keys(&sample()));
    assert_eq!(early, late[..early.len()]);
    assert_eq!(late[0], 0xa9d035f0b44d4c093e39dbb6ea2f4a59);
}

#[test]
fn order_is_kept_when_time_steps_back_or_is_missing() {
    let undated = with(runs(9, "ls"), json!({"timestamp": null}));
    let reading = read_files(&[&[runs(8, "pwd"), result(2, 8, false, ""), undated]]);
    assert_eq!(story(&reading), ["Bash pwd", "Ok", "Bash ls"]);
    assert!(reading.events.iter().all(|event| event.time == (START + 8) as f64));

    let split =
        read_files(&[&[result(2, 8, false, ""), result(3, 99, true, "")], &[runs(8, "pwd")]]);
    assert_eq!(story(&split), ["Bash pwd", "Ok"]);
    assert!(split.events.is_sorted_by(|a, b| a.time <= b.time));
}

fn task(n: i64, kind: &str) -> Value {
    calls(n, "Task", json!({"subagent_type": kind, "prompt": format!("brief for {kind}")}))
}

#[test]
fn sub_agents_in_their_own_files_hang_under_their_callers() {
    let by = |agent: &str, line| with(line, json!({"isSidechain": true, "agentId": agent}));
    let returned = with(result(9, 1, false, ""), json!({"toolUseResult": {"agentId": "a"}}));
    let reading = read_files(&[
        &[
            by("b", user(4, "brief for Probe")),
            by("b", runs(5, "ls")),
            by("b", says(6, "Three rigs")),
        ],
        &[by("a", task(3, "Probe"))],
        &[task(1, "Explore"), returned],
    ]);
    assert_eq!(story(&reading), ["Task", "[Explore] Task", "[Probe] Bash ls", "Ok"]);
    assert_eq!((reading.sessions.len(), reading.agents[1].parent), (1, Some(0)));
    let EventKind::ToolStart(start) = &reading.events[1].kind else { panic!("not a start") };
    assert_eq!(reading.agents[0].spawned_by, Some(start.call));
}

#[test]
fn inline_sidechains_are_told_apart_by_their_parents() {
    let after = |parent: i64, line| {
        with(line, json!({"isSidechain": true, "parentUuid": format!("line-{parent:016}")}))
    };
    let reading = read_files(&[&[
        task(1, "Left"),
        task(2, "Right"),
        after(0, user(3, "brief for Right")),
        after(0, user(4, "brief for Left")),
        after(3, runs(5, "right")),
        after(4, runs(6, "left")),
    ]]);
    assert_eq!(story(&reading)[2..], ["[Right] Bash right", "[Left] Bash left"]);
}

#[test]
fn a_title_comes_from_the_person_or_from_a_summary_in_any_file() {
    let summary = |leaf: i64, title| {
        json!({"type": "summary", "summary": title,
        "leafUuid": format!("line-{leaf:016}")})
    };
    let summaries = [summary(7, "Key light"), summary(99, "Another session")];
    assert_eq!(
        read_files(&[&sample(), &summaries]).sessions[0].title.as_deref(),
        Some("Key light")
    );
    let chosen = [json!({"type": "custom-title", "customTitle": "Mine", "sessionId": "lighting"})];
    let reading = read_files(&[&chosen, &sample(), &summaries]);
    assert_eq!(reading.sessions[0].title.as_deref(), Some("Mine"));
    assert_eq!(read_files(&[&summaries]).sessions, []);
}

#[test]
fn long_strings_are_read_whole_wherever_they_are_used() {
    let long = |word: &str| format!("{word} ").repeat(400);
    let (id, folder) = (long("id"), "/deep".repeat(300));
    let call =
        json!({"type": "tool_use", "id": id, "name": "Write", "input": {"file_path": folder}});
    let details = json!({"questions": [], "answers": {"Why?": long("since")}});
    let reading = read_files(&[&[
        with(runs(1, "ls"), json!({"cwd": folder})),
        with(result(2, 1, false, ""), json!({"toolUseResult": details})),
        runs(3, &long("make")),
        result(4, 3, true, &format!("{0}\nfatal: in the middle\n{0}", long("log"))),
        assistant(5, call),
        user(6, json!([{"type": "tool_result", "tool_use_id": id}])),
        says(7, &long("fog")),
        user(8, long("mist")),
    ]]);
    let story = story(&reading);
    assert!(story.len() == 10 && !story.concat().contains('\u{fffc}'), "{story:?}");
    assert_eq!(story[4], "Error fatal: in the middle");
    assert_eq!(changed(&reading), [&folder]);
    assert_eq!(reading.sessions[0].project, Some(folder));
}
