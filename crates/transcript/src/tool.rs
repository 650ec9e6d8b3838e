//! Sums up a tool call: its target, the files it changes and why it failed.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::Regex;
use serde::Deserialize;

use crate::{
    EXCERPT_LIMIT, Key, Outcome, TARGET_LIMIT, ToolEnd, ToolStart,
    json::Json,
    text::{Cleaner, PATH_LIMIT, one_line, pattern},
};

/// Tools that change the file they are given, in lower case and without `_`.
const WRITERS: [&str; 8] = [
    "edit",
    "multiedit",
    "write",
    "notebookedit",
    "writefile",
    "editfile",
    "createfile",
    "deletefile",
];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    command: Json<'a>,
    cmd: Json<'a>,
    pattern: Json<'a>,
    file_path: Json<'a>,
    notebook_path: Json<'a>,
    path: Json<'a>,
    url: Json<'a>,
    query: Json<'a>,
    subject: Json<'a>,
    description: Json<'a>,
    skill: Json<'a>,
    plan: Json<'a>,
    input: Json<'a>,
}

/// Describes a call from its arguments: a JSON object, or free text such as a patch.
pub(crate) fn start(call: Key, name: &str, arguments: &str, cleaner: &mut Cleaner) -> ToolStart {
    let object = arguments.trim_start().starts_with('{');
    let args: Arguments = serde_json::from_str(arguments).unwrap_or_default();
    let path = args.file_path.or(args.notebook_path).or(args.path);
    let others = [args.pattern, path, args.url, args.query, args.subject, args.description];
    let others = others.into_iter().chain([args.skill, args.plan, args.input]).map(Json::text);
    let target = std::iter::once(command(args.command.or(args.cmd)))
        .chain(others)
        .find(|text| !text.is_empty())
        .unwrap_or(Cow::Borrowed(if object { "" } else { arguments }));

    let patched = patched_files(name, &target);
    let tool = name.rsplit("__").next().unwrap_or(name).replace('_', "");
    let writes = WRITERS.iter().any(|writer| writer.eq_ignore_ascii_case(&tool));
    let mut changed: Vec<_> = patched.iter().map(|path| cleaner.prose(path, PATH_LIMIT)).collect();
    if writes && !path.text().is_empty() {
        changed.push(cleaner.prose(&path.text(), PATH_LIMIT));
    }
    let target = if changed.is_empty() {
        cleaner.line(&target, TARGET_LIMIT)
    } else {
        one_line(&changed.join(", "), TARGET_LIMIT)
    };
    ToolStart { call, name: cleaner.name(name), target, changed }
}

/// A command given as a string or as an argument vector, without a `bash -lc` around it.
fn command(value: Json<'_>) -> Cow<'_, str> {
    if !value.raw().starts_with('[') {
        return value.text();
    }
    let words: Vec<_> = value.items().into_iter().map(Json::text).collect();
    match &words[..] {
        [_, flag, script] if matches!(&**flag, "-c" | "-lc" | "-Command") => script.clone(),
        _ => Cow::Owned(words.join(" ")),
    }
}

/// The files named by a patch in Codex's format, which may also arrive through the shell.
fn patched_files<'a>(tool: &str, text: &'a str) -> Vec<&'a str> {
    const HEADERS: [&str; 4] = ["Add File: ", "Update File: ", "Delete File: ", "Move to: "];
    if tool != "apply_patch" && !text.contains("apply_patch") {
        return Vec::new();
    }
    let headers = text.lines().filter_map(|line| line.strip_prefix("*** "));
    headers.filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header))).collect()
}

/// The end of a call that left no text to keep.
pub(crate) fn end(call: Key, outcome: Outcome, is_error: bool) -> ToolEnd {
    ToolEnd { call, outcome, is_error, excerpt: None, reason: None }
}

/// The end of a call that failed with `output`.
pub(crate) fn failure(call: Key, output: &str, cleaner: &mut Cleaner) -> ToolEnd {
    // Cleaning the chosen line is enough, unless a key spans lines or colours hide the wording.
    let has_key = memchr::memmem::find(output.as_bytes(), b"PRIVATE KEY").is_some();
    let coloured = memchr::memchr(0x1b, output.as_bytes()).is_some();
    let output = if has_key || coloured { cleaner.whole(output) } else { Cow::Borrowed(output) };
    let excerpt = Some(excerpt(&output, cleaner)).filter(|text| !text.is_empty());
    ToolEnd { excerpt, ..end(call, Outcome::Error, true) }
}

/// Lines that state an error, most telling first.
static DIAGNOSES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        pattern(
            r"(?:Error|Exception|error|ERROR|fatal)(?:: |\[[\w-]+\]: | TS\d)|panicked at|(?m:^E {3})",
        ),
        pattern(r"FAIL(?:ED|\b)|not found|No such file|[Pp]ermission denied|timed out"),
    ]
});

/// The line that best says what went wrong, or else the start of the output.
fn excerpt(output: &str, cleaner: &mut Cleaner) -> String {
    let output = output.trim().trim_start_matches("<tool_use_error>");
    let output = output.trim_end_matches("</tool_use_error>");
    let output = match output.split_once('\n') {
        Some((first, rest)) if first.starts_with("Exit code") => rest,
        _ => output,
    };
    let diagnosis = |text: &str| {
        DIAGNOSES.iter().find_map(|diagnosis| Some(diagnosis.find(text.as_bytes())?.start()))
    };
    let line_end = |from: usize| {
        let rest = output.as_bytes().get(from..).unwrap_or_default();
        memchr::memchr(b'\n', rest).map_or(output.len(), |at| from + at)
    };
    let Some(hit) = diagnosis(output) else {
        // A test runner opens with a banner and closes with its verdict.
        let last = output.lines().next_back().filter(|_| output.starts_with("===="));
        let telling = last.unwrap_or(&output[..line_end(2 * EXCERPT_LIMIT)]);
        return cleaner.line(telling.trim_matches('='), EXCERPT_LIMIT);
    };
    let start = output[..hit].rfind('\n').map_or(0, |at| at + 1);
    let line = cleaner.whole(&output[start..line_end(hit)]);
    let lead = diagnosis(&line).unwrap_or(0).saturating_sub(EXCERPT_LIMIT / 2);
    one_line(&line[line.ceil_char_boundary(lead)..], EXCERPT_LIMIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_assertion_says_more_than_the_progress_line() {
        let output = "fog.py::test_cache FAILED [ 50%]\n>   assert size == 3\nE   assert 2 == 3\n";
        assert_eq!(excerpt(output, &mut Cleaner::default()), "E assert 2 == 3");
    }
}
