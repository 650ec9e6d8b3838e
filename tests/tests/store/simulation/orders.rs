//! What the simulation tells its processes, and what they answer.

use cortexel::{Id, MemoryState};
use serde::{Deserialize, Serialize};

/// A memory to deposit. The planner numbers each draft's author, which tells repeats apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    pub author: String,
    pub scope: Option<String>,
    pub session: Option<String>,
    pub tags: Vec<String>,
    pub is_decision: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct New {
    pub draft: Draft,
    pub floor: f64,
    /// The name of its own [`vector`](crate::vector); without one, its text is embedded.
    pub vector: Option<String>,
}

/// An order that may change the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Write {
    Deposit(Vec<New>),
    Supersede(Id, New),
    Update(Id, String),
    Attend(Vec<(Id, f64)>),
    Pin(Id, f64),
    Hide(Id),
    Restore(Id),
    Sleep,
    Exchange { session: String, prompt: String },
    Forget(Id),
    ForgetSession(String),
    ForgetScope(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Write(Write),
    Checkpoint,
    Compact,
    Reopen,
    DeleteCache,
    SyncStage,
    /// `doctor` must find no damage, and if strict nothing to warn of.
    Doctor {
        strict: bool,
    },
    /// These answer with a [`View`]: of the world, or of one made from it.
    Look,
    Backup(String),
    Export,
    /// With the latest time that the clock has shown, since a time far past it is refused.
    Replay(f64),
}

impl Job {
    pub fn name(&self) -> String {
        let whole = match self {
            Self::Write(write) => format!("{write:?}"),
            other => format!("{other:?}"),
        };
        whole.chars().take_while(char::is_ascii_alphabetic).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub now: f64,
    pub question: Question,
}

/// What a [`View`] recalls, and through which filter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub vector: String,
    pub word: String,
    pub limit: usize,
    pub scopes: Vec<Option<String>>,
    pub tags: Vec<String>,
    pub session: Option<String>,
    pub state: Option<MemoryState>,
    pub since: Option<f64>,
    pub as_of: Option<f64>,
    pub superseded: bool,
    pub hidden: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// With the ids of any new memories.
    Done(Vec<Id>),
    Saw(View),
    Failed(String),
}

/// All that can be seen of a world.
#[derive(Debug, Serialize, Deserialize)]
pub struct View {
    pub hash: String,
    /// In deposit order, each with its utility.
    pub memories: Vec<(Id, Row, f64)>,
    pub counts: Counts,
    /// How many of the consolidated are in fact still on their way.
    pub staged: u64,
    pub listed: Vec<Id>,
    pub by_vector: Vec<(Id, f64)>,
    pub by_word: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub draft: Draft,
    pub created: f64,
    pub floor: f64,
    pub state: MemoryState,
    pub attended: u64,
    pub signals_waiting: u64,
    pub hidden: bool,
    pub superseded: Option<f64>,
    pub merged_into: Option<Id>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub volatile: u64,
    pub consolidated: u64,
    pub archived: u64,
    pub protected: u64,
    pub passes: u64,
    pub writes_since_pass: u64,
    /// For each of [`SESSIONS`].
    pub exchanges: [u64; SESSIONS.len()],
}

pub const SESSIONS: [&str; 5] = ["monday", "tuesday", "wednesday", "thursday", "friday"];
