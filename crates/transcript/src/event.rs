//! What happened in a recording, in terms common to every format.

/// A stable 128-bit identity.
///
/// It is a hash of native ids, so it does not depend on a file's path, on the thread count or on
/// how much the file has grown since it was last read.
pub type Key = u128;

/// One thing that happened.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Unique within a reading, and the same in the next one.
    pub key: Key,
    /// Unix seconds. Never decreases along [`Reading::events`](crate::Reading::events).
    pub time: f64,
    /// Index into [`Reading::sessions`](crate::Reading::sessions).
    pub session: usize,
    /// Index into [`Reading::agents`](crate::Reading::agents); `None` is the session's own agent.
    pub agent: Option<usize>,
    /// Index into [`Reading::files`](crate::Reading::files).
    pub file: usize,
    /// The line on which the record starts, from 1.
    pub line: u64,
    /// What happened.
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// A person's turn. Any [`Keep`](Self::Keep) made from it comes directly after it.
    Prompt {
        /// What was typed, without editor context, up to [`PROMPT_LIMIT`](crate::PROMPT_LIMIT).
        text: String,
    },
    /// The agent called a tool.
    ToolStart(ToolStart),
    /// A tool call ended. Its start always comes earlier, with the same session and agent.
    ToolEnd(ToolEnd),
    /// The person stopped the agent.
    Interrupt,
    /// One reply of a model, however many lines or spans describe it.
    ModelCall(ModelCall),
    /// Something worth a memory.
    Keep {
        /// Why it is kept.
        kind: KeepKind,
        /// The memory's text, up to [`KEEP_LIMIT`](crate::KEEP_LIMIT).
        text: String,
    },
}

/// The start of a tool call.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolStart {
    /// The call's identity, shared with its [`ToolEnd`].
    pub call: Key,
    /// The tool's name as recorded, such as `Bash` or `apply_patch`.
    pub name: String,
    /// Its command, path or query on one line, up to [`TARGET_LIMIT`](crate::TARGET_LIMIT).
    /// May be empty.
    pub target: String,
    /// The files that the call changes if it ends with [`Outcome::Ok`].
    pub changed: Vec<String>,
}

/// The end of a tool call.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolEnd {
    /// The call's identity, shared with its [`ToolStart`].
    pub call: Key,
    /// How it ended.
    pub outcome: Outcome,
    /// Whether the recording counts it as a tool error. Refusals usually are.
    pub is_error: bool,
    /// For [`Outcome::Error`], the telling part of the output, up to
    /// [`EXCERPT_LIMIT`](crate::EXCERPT_LIMIT).
    pub excerpt: Option<String>,
    /// What the person typed into the refusal. A reason given in the next prompt is that prompt.
    pub reason: Option<String>,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// It worked.
    Ok,
    /// It failed, or a sandbox or permission rule blocked it.
    Error,
    /// The person declined it.
    Refused,
    /// The person stopped it while it ran.
    Interrupted,
}

/// One reply of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelCall {
    /// The model's name; empty when it was not recorded.
    pub model: String,
    /// What the call used.
    pub tokens: Tokens,
    /// Seconds from request to reply, where the format records both. The event is the reply.
    pub duration: Option<f64>,
}

/// Token counts. They are disjoint in every format, so their sum is the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Input that was neither read from nor written to the cache.
    pub input: u64,
    /// Output, with reasoning.
    pub output: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Input written to the cache.
    pub cache_write: u64,
}

impl Tokens {
    /// Each line of a reply repeats its usage so far.
    pub(crate) fn largest(self, other: Self) -> Self {
        Self {
            input: self.input.max(other.input),
            output: self.output.max(other.output),
            cache_read: self.cache_read.max(other.cache_read),
            cache_write: self.cache_write.max(other.cache_write),
        }
    }
}

/// Why a text is worth a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeepKind {
    /// What the person asked for or stated.
    Instruction,
    /// The reason for refusing a tool call, with the call.
    Refusal,
    /// A short answer, with the agent's question.
    Answer,
    /// The agent's last reply in a turn.
    Reply,
}
