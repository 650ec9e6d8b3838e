//! What running a scene and replaying recordings have in common.

use std::path::PathBuf;

use cortexel_core::{Clock, Configure, Envelope, Settings, Time};
use cortexel_memory::{Hit, MemorySettings, Sleep};
use serde::Serialize;

use crate::{Result, Runtime};

/// Inputs given to the world under one hold of the lock, so that readers are never kept long.
pub(crate) const CHUNK: usize = 4096;

/// How far some long work has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, such as `"reading"`.
    pub stage: &'static str,
    /// How much of it is done.
    pub done: u64,
    /// How much there is.
    pub total: u64,
}

/// Options for [`Runtime::run`], [`Runtime::replay`] and [`Runtime::follow`].
#[derive(Default)]
pub struct PlayOptions<'a> {
    /// Stops before the first input after this time. If there is none, the world is left to fade
    /// until then.
    pub until: Option<Time>,
    /// Projects to leave out of a replay: paths, globs or folder names.
    pub exclude: Vec<String>,
    /// Told of progress, from any thread.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

impl PlayOptions<'_> {
    pub(crate) fn report(&self, stage: &'static str, done: u64, total: u64) {
        if let Some(progress) = self.progress {
            progress(Progress { stage, done, total });
        }
    }

    pub(crate) fn is_past_the_end(&self, time: Time) -> bool {
        self.until.is_some_and(|until| time > until)
    }
}

/// What a run or replay found, besides what it left in the world.
#[derive(Debug, Default, Serialize)]
pub struct Played {
    /// How many files were read.
    pub files: u64,
    /// The lines and files that were left out.
    pub skipped: Vec<Skipped>,
    /// How many credentials were replaced.
    pub redactions: u64,
    /// How many sessions belonged to an excluded project.
    pub excluded_sessions: u64,
    /// The answers to a scene's `Recall` steps.
    pub recalls: Vec<Recalled>,
    /// The answers to a scene's `Facts` steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<crate::reflecting::composition::Fact>,
    /// The answers to its `CheckIn` steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub check_ins: Vec<crate::reflecting::profile::CheckIn>,
    /// The questions that a scene's `Inquire` steps put.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inquiries: Vec<crate::reflecting::inquiry::Question>,
    /// How long a scene's generators took. It differs from run to run, so it is not serialised.
    #[serde(skip)]
    pub timings: Vec<Timing>,
    /// How many exchanges one update of [`Runtime::follow`] added.
    #[serde(skip)]
    pub new_exchanges: u64,
    /// The same for tool calls.
    #[serde(skip)]
    pub new_tool_calls: u64,
    /// The same for memories.
    #[serde(skip)]
    pub new_memories: u64,
}

/// A line or a file that was left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Skipped {
    /// The file.
    pub file: String,
    /// The line, from 1; 0 stands for the whole file.
    pub line: u64,
    /// Why.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(file: impl Into<PathBuf>, line: u64, reason: impl ToString) -> Self {
        Self { file: file.into().display().to_string(), line, reason: reason.to_string() }
    }
}

/// The answer to one `Recall` step.
#[derive(Clone, Debug, Serialize)]
pub struct Recalled {
    /// When it was asked.
    pub time: Time,
    /// What was asked.
    pub query: String,
    /// What was found.
    pub hits: Vec<Hit>,
}

/// The wall time of one generator, with the world's work on what it made.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// What it made, such as `"memories"`.
    pub what: &'static str,
    /// How many.
    pub count: u64,
    /// How long that took.
    pub seconds: f64,
}

impl Runtime {
    /// A change of settings from a scene or recording, less those chosen on opening.
    pub(crate) fn yielding(&self, mut changes: Settings) -> Configure {
        changes.retain(|key, _| !self.shared.chosen.contains_key(key));
        Configure(changes)
    }

    /// Lets the world sleep at `time`, if that is after its last event.
    pub(crate) fn fade_until(&self, time: Option<Time>) -> Result<()> {
        self.shared.write(|writer| {
            let world = writer.world();
            let time = time.filter(|&time| time > world.resource::<Clock>().latest);
            let time = time.filter(|_| world.resource::<MemorySettings>().auto_sleep);
            writer.apply(Vec::from_iter(time.map(|time| Envelope::new(time, Sleep {}))))
        })
    }
}
