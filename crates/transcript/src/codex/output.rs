//! Finds how a Codex tool call ended. There is no error flag, only the output's wording.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::{
    Key, Outcome, ToolEnd,
    json::Json,
    text::{Cleaner, pattern},
    tool,
};

/// Enough of either end of an output to hold its header or its metadata.
pub(super) const EDGE: usize = 256;

/// These three match undecoded JSON strings, so that an output which is fine is never decoded.
static METADATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[{,](?:\s|\\n)*\\"exit_code\\":\s*(-?\d+)"#));
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?:Chunk ID|Wall time|Command|Total output lines):.*?\\n)*?",
        r"(?:Exit code:|Process exited with code) (-?\d+)"
    ))
});
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)^(?:
          ((?:[\w\ ]{0,24}|exec_command\ failed.*)rejected\ by\ user
            | user\ (?:rejected|cancelled)\ MCP)
        | (aborted(?:$|\ by\ user) | Wall\ time:[^\\]*\\naborted\ by\ user)
        | failed\ (?:in\ sandbox|to\ parse) | (?:patch|exec\ command)\ rejected | execution\ error
        | (?:apply_patch(?:\ verification)?|exec_command|write_stdin)\ failed | sandbox\ error
        | unsupported\ (?:custom\ tool\ )?call | command\ timed\ out | Script\ failed
        | tool\ call\ (?:error|failed) | err:
        )"#,
    )
});

pub(super) fn ended(call: Key, output: Json, cleaner: &mut Cleaner) -> ToolEnd {
    let output = match output.raw().as_bytes().first() {
        Some(b'[') => {
            let mut texts = output.items().into_iter().map(|item| item.get("text"));
            texts.find(|text| text.exists()).unwrap_or_default()
        }
        Some(b'{') if output.get("success").raw() == "false" => {
            return tool::failure(call, &output.get("content").content(), cleaner);
        }
        Some(b'{') => output.get("content"),
        _ => output,
    };
    let raw = output.tag().as_bytes();
    let head = &raw[..raw.len().min(EDGE)];
    let tail = &raw[raw.len().saturating_sub(EDGE)..];
    let wrapped = raw.starts_with(b"{");
    let code = if wrapped {
        METADATA.captures(tail).or_else(|| METADATA.captures(head))
    } else {
        HEADER.captures(head)
    };
    match (code, SENTENCE.captures(head)) {
        (Some(code), _) if &code[1] != b"0" => {
            let text = output.text();
            let inner = Json::of(&text).get("output").text();
            let body = match text.split_once("\nOutput:") {
                _ if wrapped => &inner,
                Some((_, body)) => body,
                None => &*text,
            };
            let status = format!("exit code {}", String::from_utf8_lossy(&code[1]));
            tool::failure(call, if body.trim().is_empty() { &status } else { body }, cleaner)
        }
        (None, Some(said)) if said.get(1).is_some() => tool::end(call, Outcome::Refused, true),
        (None, Some(said)) if said.get(2).is_some() => tool::end(call, Outcome::Interrupted, false),
        (None, Some(_)) => tool::failure(call, &output.text(), cleaner),
        _ => tool::end(call, Outcome::Ok, false),
    }
}
