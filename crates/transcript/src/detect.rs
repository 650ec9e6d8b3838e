//! Tells a file's format from its first lines.

use std::{io, path::Path, sync::LazyLock};

use regex::bytes::Regex;
use serde::Deserialize;

use crate::{Format, codex, json::Json, lines::Lines, text::pattern};

/// How many lines, and from how far into the file, may be damaged or unknown before one tells.
const LINES: usize = 200;
const BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Empty,
    Unknown,
    Recording,
    ClaudeCode,
    Codex,
    /// One export on each line.
    TraceLines,
    /// JSON spread over lines.
    TraceDocument,
}

impl Shape {
    /// Of a file that is read.
    pub fn format(self) -> Format {
        match self {
            Self::ClaudeCode => Format::ClaudeCode,
            Self::Codex => Format::Codex,
            _ => Format::OpenTelemetry,
        }
    }
}

pub(crate) const UNKNOWN: &str = "in no known format";

static TRACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#""(?:resource_?[sS]pans|scope_?[sS]pans|instrumentationLibrarySpans)"\s*:"#,
        r#"|"batches"\s*:\s*\[\s*\{\s*"resource""#,
        r#"|(?s)"spans"\s*:\s*\[.*"(?:span_id|spanId)"\s*:"#
    ))
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Marks<'a> {
    r#type: Json<'a>,
    session_id: Json<'a>,
    leaf_uuid: Json<'a>,
    snapshot: Json<'a>,
    uuid: Json<'a>,
    message: Json<'a>,
    payload: Json<'a>,
    #[serde(rename = "record_type")]
    record_type: Json<'a>,
    #[serde(rename = "call_id")]
    call_id: Json<'a>,
    id: Json<'a>,
    timestamp: Json<'a>,
}

pub(crate) fn detect(path: &Path) -> io::Result<Shape> {
    let mut lines = Lines::open(path, 0..BYTES)?;
    let mut start = Vec::new();
    for _ in 0..LINES {
        if !lines.advance()? {
            break;
        }
        let head = lines.head();
        if start.is_empty() && head.starts_with(br#"{"cortexel_recording":"#) {
            return Ok(Shape::Recording);
        }
        let opening = &head[..head.len().min(16 << 10)];
        start.extend_from_slice(opening);
        start.push(b'\n');
        let in_list = start.starts_with(b"[\n");
        let is_json = matches!(opening.first(), Some(b'{' | b'['));
        // Asked last, since the pattern costs more than all else that is done with a small file.
        let is_trace = |opening: &[u8]| !in_list && is_json && TRACE.is_match(opening);
        // Shrinking a whole trace only to look at it would double the time it takes.
        let is_export = opening.starts_with(br#"{"resourceSpans""#);
        if lines.is_long() && (is_export || opening.starts_with(b"[")) && is_trace(opening) {
            return Ok(Shape::TraceLines);
        }
        let opening = &start[start.len() - 1 - opening.len()..];
        let Ok(record) = lines.record()? else { continue };
        let record = String::from_utf8_lossy(record);
        match transcript(&record).filter(|_| !in_list) {
            Some(shape) => return Ok(shape),
            None if is_trace(opening) && is_whole_export(&record) => return Ok(Shape::TraceLines),
            None => {}
        }
    }
    Ok(match start.first() {
        None => Shape::Empty,
        // A transcript whose only line is still being written.
        _ if start.starts_with(br#"{"parentUuid":"#) => Shape::ClaudeCode,
        Some(b'{' | b'[') if TRACE.is_match(&start) => Shape::TraceDocument,
        _ => Shape::Unknown,
    })
}

fn is_whole_export(line: &str) -> bool {
    let value = Json::of(line);
    value.exists() && !value.get("resource").exists()
}

fn transcript(line: &str) -> Option<Shape> {
    let marks: Marks = serde_json::from_str(line).ok().filter(|_| line.starts_with('{'))?;
    let claude = match marks.r#type.tag() {
        "" => false,
        "summary" => marks.leaf_uuid.exists(),
        "file-history-snapshot" => marks.snapshot.exists(),
        "user" | "assistant" => marks.message.exists() && marks.session_id.or(marks.uuid).exists(),
        _ => marks.session_id.exists(),
    };
    let codex = match marks.r#type.tag() {
        "" => {
            let header = marks.id.exists() && marks.timestamp.exists();
            marks.record_type.tag() == "state" || (header && line.contains("\"instructions\""))
        }
        "function_call" => marks.call_id.exists(),
        kind => codex::WRAPPERS.contains(&kind) && marks.payload.exists(),
    };
    claude.then_some(Shape::ClaudeCode).or(codex.then_some(Shape::Codex))
}
