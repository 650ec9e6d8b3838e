//! Codex rollouts.

use serde_json::{Value, json};

use crate::support::*;

fn wrap(n: i64, kind: &str, payload: Value) -> Value {
    json!({"timestamp": stamp(n), "type": kind, "payload": payload})
}

fn meta(n: i64, id: &str, more: Value) -> Value {
    wrap(n, "session_meta", with(json!({"id": id, "cwd": "/shows/moth"}), more))
}

fn prompt(n: i64, text: &str) -> Value {
    wrap(n, "event_msg", json!({"type": "user_message", "message": text}))
}

fn call(n: i64, name: &str, arguments: Value) -> Value {
    let id = format!("call_{n}");
    let call = json!({"type": "function_call", "call_id": id, "name": name,
        "arguments": arguments.to_string()});
    wrap(n, "response_item", call)
}

fn output(call: i64, output: impl Into<Value>) -> Value {
    let id = format!("call_{call}");
    wrap(
        call,
        "response_item",
        json!({"type": "function_call_output", "call_id": id, "output": output.into()}),
    )
}

fn usage(n: i64, replies: u64) -> Value {
    let of =
        |n| json!({"input_tokens": 100 * n, "cached_input_tokens": 60 * n, "output_tokens": 5 * n});
    let info = json!({"total_token_usage": of(replies), "last_token_usage": of(1)});
    wrap(n, "event_msg", json!({"type": "token_count", "info": info}))
}

fn item(n: i64, item: Value) -> Value {
    wrap(n, "event_msg", json!({"type": "item_completed", "item": item}))
}

pub fn sample() -> Vec<Value> {
    let message =
        |role, text| json!({"type": "message", "role": role, "content": [{"text": text}]});
    let patch = "*** Begin Patch\n*** Update File: rig.usda\n+x\n*** Add File: fog.usda\n";
    vec![
        meta(0, "first", json!({})),
        wrap(1, "response_item", message("user", "Add some fog")),
        prompt(1, "# Context\nrig.usda\n\n## My request for Codex:\nAdd some fog\n"),
        wrap(1, "turn_context", json!({"model": "coder"})),
        call(2, "shell", json!({"command": ["apply_patch", patch]})),
        usage(2, 1),
        output(2, "Exit code: 0\nOutput:\nExit code: 1"),
        usage(2, 1),
        wrap(3, "event_msg", json!({"type": "agent_message", "message": "Fog added."})),
        usage(3, 2),
        wrap(3, "response_item", message("assistant", "Fog added.")),
    ]
}

const STORY: [&str; 5] = [
    "> Add some fog",
    "Instruction: Add some fog",
    "shell rig.usda, fog.usda",
    "Ok",
    "Reply: Fog added.",
];

#[test]
fn what_is_logged_twice_counts_once() {
    let reading = read_files(&[&sample()]);
    assert_eq!(story(&reading), STORY);
    assert_eq!(changed(&reading), ["rig.usda", "fog.usda"]);
    assert_eq!(tokens(&reading), [[40, 5, 60, 0]; 2]);
    assert_eq!(reading.sessions[0].model.as_deref(), Some("coder"));
    let twice = read_files(&[&[meta(0, "a", json!({})), prompt(1, "go on"), prompt(2, "go on")]]);
    assert_eq!(story(&twice), ["> go on"; 2]);
}

#[test]
fn the_outcome_is_read_from_the_output() {
    let wrapped = |text: &str, code| {
        format!(r#"{{"output":{},"metadata":{{"exit_code":{code}}}}}"#, json!(text))
    };
    let cases: [(Value, &str); 9] = [
        (wrapped("no such rig", 2).into(), "Error no such rig"),
        (wrapped(r#"{"exit_code":1}"#, 0).into(), "Ok"),
        (
            wrapped(&format!("error: early\n{}", "frame\n".repeat(400_000)), 1).into(),
            "Error error: early",
        ),
        (
            "Chunk ID: 1\nWall time: 1 s\nProcess exited with code 3\nOutput:\n".into(),
            "Error exit code 3",
        ),
        (json!([{"type": "input_text", "text": "Exit code: 1\nOutput:\nbad"}]), "Error bad"),
        ("failed in sandbox: denied".into(), "Error failed in sandbox: denied"),
        ("exec command rejected by user".into(), "Refused"),
        ("aborted".into(), "Interrupted"),
        ("Plan noted".into(), "Ok"),
    ];
    for (given, expected) in cases {
        let start = call(1, "shell", json!({"command": ["bash", "-lc", "make all"]}));
        let reading = read_files(&[&[meta(0, "a", json!({})), start, output(1, given)]]);
        assert_eq!(story(&reading), ["shell make all", expected]);
    }
}

#[test]
fn a_fork_adds_only_what_is_new() {
    let mut fork =
        [vec![meta(50, "second", json!({"forked_from_id": "first"}))], sample()].concat();
    fork.iter_mut().for_each(|line| line["timestamp"] = stamp(50).into());
    fork.extend([prompt(60, "thanks"), usage(61, 3)]);
    let reading = read_files(&[&fork, &sample()]);
    assert_eq!(story(&reading), [&STORY[..], &["> thanks"]].concat());
    assert_eq!(tokens(&reading).len(), 3);
    assert_eq!(reading.sessions[reading.events.last().unwrap().session].name, "second");
}

#[test]
fn short_call_ids_do_not_collide_between_sessions() {
    let rollout = |id| [meta(0, id, json!({})), call(1, "shell", json!({"cmd": "ls"}))];
    assert_eq!(story(&read_files(&[&rollout("a"), &rollout("b")])), ["shell ls"; 2]);
}

#[test]
fn spawned_threads_are_sub_agents() {
    let child = |n, id: &str, parent| {
        let spawn = json!({"parent_thread_id": parent, "agent_nickname": id});
        let header = meta(n, id, json!({"source": {"subagent": {"thread_spawn": spawn}}}));
        [header, prompt(n, "From the parent"), call(n, "shell", json!({"cmd": "ls"}))]
    };
    let root = [
        meta(0, "root", json!({})),
        call(1, "spawn_agent", json!({})),
        output(1, r#"{"agent_id":"Ada"}"#),
    ];
    let reading = read_files(&[&child(3, "Bo", "Ada"), &child(2, "Ada", "root"), &root]);
    assert_eq!(story(&reading), ["spawn_agent", "Ok", "[Ada] shell ls", "[Bo] shell ls"]);
    assert_eq!((reading.sessions.len(), reading.agents[1].parent), (1, Some(0)));
    assert!(reading.agents[0].spawned_by.is_some());
    // Each other's parents: nonsense, but it has to end.
    assert_eq!(story(&read_files(&[&child(1, "a", "b"), &child(2, "b", "a")])).len(), 2);
}

#[test]
fn completed_items_stand_in_for_the_older_events() {
    let reading = read_files(&[&[
        meta(0, "a", json!({})),
        item(1, json!({"type": "UserMessage", "content": [text("hello")]})),
        prompt(1, "hello"),
        call(
            2,
            "request_user_input",
            json!({"questions": [{"id": "q", "question": "Which shot?"}]}),
        ),
        output(2, r#"{"answers":{"q":{"answers":["The last"]}}}"#),
        call(3, "exec", json!({})),
        item(
            4,
            json!({"type": "CommandExecution", "id": "x", "command": ["make"], "exit_code": 2,
                "aggregated_output": "no rule"}),
        ),
        item(
            5,
            json!({"type": "FileChange", "id": "y", "status": "declined",
                "changes": {"a.usda": {}}}),
        ),
        item(
            6,
            json!({"type": "AgentMessage", "phase": "final_answer",
                "content": [{"type": "Text", "text": "Build broke."}]}),
        ),
        wrap(7, "event_msg", json!({"type": "task_complete"})),
        wrap(8, "event_msg", json!({"type": "turn_aborted", "reason": "interrupted"})),
        wrap(9, "event_msg", json!({"type": "thread_name_updated", "thread_name": "Fog"})),
    ]]);
    let expected = [
        "> hello",
        "request_user_input",
        "Ok",
        "Answer: Q: Which shot?\nA: The last",
        "exec",
        "exec_command make",
        "Error no rule",
        "apply_patch a.usda",
        "Refused",
        "Reply: Build broke.",
        "interrupt",
    ];
    assert_eq!(story(&reading), expected);
    assert_eq!(reading.sessions[0].title.as_deref(), Some("Fog"));
}

#[test]
fn the_oldest_rollouts_have_bare_items() {
    let said = |text| json!({"type": "message", "role": "user", "content": [{"text": text}]});
    let reading = read_files(&[&[
        json!({"id": "old", "timestamp": stamp(0), "instructions": null}),
        json!({"record_type": "state"}),
        said("<environment_context><cwd>/shows/moth</cwd></environment_context>"),
        said("hello"),
        call(1, "shell", json!({"command": ["ls", "-l"]}))["payload"].clone(),
    ]]);
    assert_eq!(story(&reading), ["> hello", "shell ls -l"]);
    assert_eq!(reading.sessions[0].project.as_deref(), Some("/shows/moth"));
}
