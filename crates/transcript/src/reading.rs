//! The result of reading a set of recordings.

use std::{fmt, path::PathBuf};

use crate::{Event, Key};

/// Everything found in a set of recordings. All text in it is redacted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// The files that were read, ordered by path. Empty files are left out.
    pub files: Vec<SourceFile>,
    /// The sessions that have events, in the order of their first one.
    pub sessions: Vec<Session>,
    /// The sub-agents. A parent comes before its children.
    pub agents: Vec<SubAgent>,
    /// All events, merged by time, each once.
    pub events: Vec<Event>,
    /// The lines and files that could not be read, ordered by file and line.
    pub skipped: Vec<Skipped>,
    /// How many credentials were replaced.
    pub redactions: u64,
    /// How many sessions [`Options::exclude`](crate::Options::exclude) left out.
    pub excluded_sessions: u64,
    /// Cortexel's own recordings, ordered by path. They are detected and not read.
    pub recordings: Vec<PathBuf>,
}

impl Reading {
    pub(crate) fn sort_skipped(&mut self) {
        self.skipped
            .sort_by(|a, b| (&a.file, a.line, &a.reason).cmp(&(&b.file, b.line, &b.reason)));
        self.skipped.dedup();
    }
}

/// A file that was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The path as it was given, or as it was found under a given folder.
    pub path: PathBuf,
    /// What its content turned out to be.
    pub format: Format,
}

/// The formats that this crate reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// A Claude Code transcript.
    ClaudeCode,
    /// A Codex rollout.
    Codex,
    /// OpenTelemetry traces: OTLP JSON, or a dump of SDK spans.
    OpenTelemetry,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::OpenTelemetry => "OpenTelemetry",
        })
    }
}

/// One conversation between a person and an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    /// Its stable identity.
    pub key: Key,
    /// Its native id: a session, thread, conversation or trace id.
    pub name: String,
    /// `claude-code`, `codex`, or a trace's service name.
    pub product: String,
    /// The recorded title, or else the start of the first prompt.
    pub title: Option<String>,
    /// The working directory in which it began.
    pub project: Option<String>,
    /// The model that gave most of its own agent's replies.
    pub model: Option<String>,
}

/// An agent that another agent started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubAgent {
    /// Its stable identity.
    pub key: Key,
    /// Index into [`Reading::sessions`].
    pub session: usize,
    /// Its name or type where one is recorded, or else its native id.
    pub name: String,
    /// Index into [`Reading::agents`]; `None` when the session's own agent started it.
    pub parent: Option<usize>,
    /// The tool call that started it, if that call is among the events.
    pub spawned_by: Option<Key>,
}

/// A line or a file that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1; 0 stands for the whole file.
    pub line: u64,
    /// Why, in a few words.
    pub reason: String,
}
