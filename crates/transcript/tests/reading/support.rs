//! Invented recordings, and a short form of what was read from them.

use std::path::{Path, PathBuf};

use cortexel_transcript::{EventKind, Options, Reading, Tokens, read};
use serde_json::{Value, json};

pub const START: i64 = 1_750_000_000;

pub fn stamp(second: i64) -> String {
    jiff::Timestamp::from_second(START + second).unwrap().to_string()
}

pub fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// `value` with more fields.
pub fn with(mut value: Value, fields: Value) -> Value {
    value.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

/// A line of a Claude Code transcript, written `n` seconds after the start.
pub fn line(n: i64, role: &str, message: Value) -> Value {
    json!({"type": role, "uuid": format!("line-{n:016}"), "sessionId": "lighting",
        "cwd": "/shows/moth", "timestamp": stamp(n), "message": message})
}

pub fn user(n: i64, content: impl Into<Value>) -> Value {
    line(n, "user", json!({"role": "user", "content": content.into()}))
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn assistant(n: i64, block: Value) -> Value {
    let message = json!({"id": format!("reply-{n:016}"), "model": "large", "content": [block]});
    line(n, "assistant", message)
}

pub fn says(n: i64, words: &str) -> Value {
    assistant(n, text(words))
}

pub fn calls(n: i64, name: &str, input: Value) -> Value {
    let id = format!("call-{n:016}");
    assistant(n, json!({"type": "tool_use", "id": id, "name": name, "input": input}))
}

pub fn runs(n: i64, command: &str) -> Value {
    calls(n, "Bash", json!({"command": command}))
}

/// The result of the call on line `call`.
pub fn result(n: i64, call: i64, is_error: bool, output: &str) -> Value {
    let id = format!("call-{call:016}");
    let block = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    user(n, json!([with(block, json!({"is_error": is_error}))]))
}

pub fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}

/// Reads files named `0`, `1`, … with these contents.
pub fn read_with(files: &[impl AsRef<[u8]>], options: &Options) -> Reading {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        files.iter().enumerate().map(|(n, file)| write(folder.path(), &n.to_string(), file));
    read(&paths.collect::<Vec<_>>(), options).unwrap()
}

pub fn read_text(file: impl AsRef<[u8]>) -> Reading {
    read_with(&[file], &Options::default())
}

pub fn read_files(files: &[&[Value]]) -> Reading {
    let reading =
        read_with(&files.iter().map(|file| jsonl(file)).collect::<Vec<_>>(), &<_>::default());
    assert_eq!(reading.skipped, []);
    reading
}

/// Each event but the model calls, in a few words.
pub fn story(reading: &Reading) -> Vec<String> {
    let told = reading.events.iter().filter_map(|event| {
        let words = match &event.kind {
            EventKind::Prompt { text } => format!("> {text}"),
            EventKind::ToolStart(start) => format!("{} {}", start.name, start.target),
            EventKind::ToolEnd(end) => {
                format!("{:?} {}", end.outcome, end.excerpt.as_deref().unwrap_or_default())
            }
            EventKind::Interrupt => "interrupt".to_owned(),
            EventKind::Keep { kind, text } => format!("{kind:?}: {text}"),
            EventKind::ModelCall(_) => return None,
        };
        let agent = event.agent.map(|agent| format!("[{}] ", reading.agents[agent].name));
        Some(agent.unwrap_or_default() + words.trim_end())
    });
    told.collect()
}

/// The input, output, cache read and cache write of each model call.
pub fn tokens(reading: &Reading) -> Vec<[u64; 4]> {
    let calls = reading.events.iter().filter_map(|event| match &event.kind {
        EventKind::ModelCall(call) => Some(call.tokens),
        _ => None,
    });
    calls
        .map(|Tokens { input, output, cache_read, cache_write }| {
            [input, output, cache_read, cache_write]
        })
        .collect()
}

pub fn changed(reading: &Reading) -> Vec<&str> {
    let starts = reading.events.iter().filter_map(|event| match &event.kind {
        EventKind::ToolStart(start) => Some(&start.changed),
        _ => None,
    });
    starts.flatten().map(String::as_str).collect()
}

pub fn skipped(reading: &Reading) -> Vec<(u64, &str)> {
    reading.skipped.iter().map(|skipped| (skipped.line, &*skipped.reason)).collect()
}
