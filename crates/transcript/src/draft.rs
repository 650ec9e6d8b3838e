//! What every format is translated into, before turns are found and files are merged.

use std::collections::BTreeMap;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::{Key, ModelCall, ToolEnd, ToolStart, worth::Reply};

/// The key of `id` within `scope`. Stores hold these keys, so the formula must never change.
pub(crate) fn key(scope: Key, id: impl AsRef<[u8]>) -> Key {
    let id = xxh3_128_with_seed(id.as_ref(), scope as u64);
    xxh3_128([scope.to_le_bytes(), id.to_le_bytes()].as_flattened())
}

/// The key of a native id that is unique among those of its `kind`.
pub(crate) fn native(kind: &str, id: &str) -> Key {
    key(xxh3_128(kind.as_bytes()), id)
}

/// Whether an id is long enough to be unique beyond its session. Local models count from `call_0`.
pub(crate) fn is_unique(id: &str) -> bool {
    id.len() >= 16
}

/// One transcript, or all the traces.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub threads: Vec<Thread>,
    pub steps: Vec<Step>,
    pub titles: Vec<Title>,
    /// Records that a title may refer to, each with its session.
    pub anchors: Vec<(Key, Key)>,
    pub spawns: Vec<Spawn>,
    /// The thread of each call from an earlier reading that is running or started a sub-agent.
    pub earlier_calls: HashMap<Key, usize>,
}

/// One agent's part of a session.
#[derive(Clone, Default)]
pub(crate) struct Thread {
    pub session: Key,
    /// These two and the folders are not yet cleaned.
    pub session_name: String,
    pub product: String,
    /// Its working directories, in order.
    pub folders: Vec<String>,
    pub agent: Option<Agent>,
    /// The title that a prompt of an earlier reading gave it.
    pub earlier_title: Option<String>,
    /// How many replies each model gave in earlier readings.
    pub earlier_replies: BTreeMap<String, u64>,
}

impl Thread {
    pub fn visit(&mut self, folder: &str) {
        if !folder.is_empty() && !self.folders.iter().any(|known| known == folder) {
            self.folders.push(folder.to_owned());
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Agent {
    pub key: Key,
    /// Not yet cleaned.
    pub name: String,
    pub parent: Option<Key>,
    /// The key of its opening prompt, by which a [`Spawn`] may know it.
    pub brief: Option<Key>,
}

/// Evidence that a tool call started a sub-agent.
#[derive(Clone)]
pub(crate) struct Spawn {
    pub call: Key,
    /// The agent's key, or the key of its opening prompt.
    pub child: Key,
    pub name: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Title {
    /// A session's key, or an anchor's.
    pub of: Key,
    /// A title that the person chose beats a generated one.
    pub chosen: bool,
    pub text: String,
    pub redactions: u64,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub key: Key,
    pub thread: usize,
    pub file: usize,
    pub line: u64,
    pub time: Option<f64>,
    pub redactions: u64,
    pub act: Act,
}

/// All text in an act is cleaned.
#[derive(Clone)]
pub(crate) enum Act {
    Prompt(String),
    /// Typed while the agent works, and given to it without a turn of its own.
    Aside(String),
    /// A choice made in a dialog of the agent's.
    Answer {
        question: String,
        answer: String,
    },
    Say(Reply),
    Start(ToolStart),
    End(ToolEnd),
    Interrupt,
    Model(ModelCall),
    /// A turn ended or began without a prompt.
    Boundary,
}
