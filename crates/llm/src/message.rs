//! Conversations, in a form that suits both protocols.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Everything that a model is given for one reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The system prompt.
    pub system: System,
    /// The conversation so far, starting with the user. Empty texts and messages are not sent.
    pub messages: Vec<Message>,
    /// The tools on offer. Keep their order stable: they head the cached prefix.
    pub tools: Vec<ToolSpec>,
    /// The most tokens that the reply may take.
    pub max_tokens: u32,
}

/// A system prompt in two parts, either of which may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct System {
    /// The same from turn to turn, and so cached.
    pub stable: String,
    /// Follows the stable part. A change to it loses the cache of the messages only.
    pub varying: String,
}

/// A tool that the model may call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// 1 to 64 ASCII letters, digits, `_` or `-`.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// The JSON Schema of its input, an object.
    pub schema: Value,
}

/// Who speaks. Tool results are the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person, or the program that runs tools.
    User,
    /// The model.
    Assistant,
}

/// One side's part in a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What is said.
    pub blocks: Vec<Block>,
}

impl Message {
    /// Text from the user.
    pub fn user(text: impl Into<String>) -> Self {
        let blocks = vec![Block::Text(text.into())];
        Self { role: Role::User, blocks }
    }

    /// A reply's blocks, to be sent back.
    pub fn assistant(blocks: Vec<Block>) -> Self {
        Self { role: Role::Assistant, blocks }
    }

    /// The answers to every tool use in the message before.
    pub fn results(results: impl IntoIterator<Item = ToolResult>) -> Self {
        let blocks = results.into_iter().map(Block::ToolResult).collect();
        Self { role: Role::User, blocks }
    }
}

/// A part of a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// Plain text.
    Text(String),
    /// A call of a tool.
    ToolUse(ToolUse),
    /// The answer to a call.
    ToolResult(ToolResult),
    /// The model's reasoning. Send it back unchanged.
    Thinking {
        /// The reasoning.
        text: String,
        /// Anthropic's proof that the text is the model's; empty from other servers.
        signature: String,
    },
    /// Encrypted reasoning. Send it back unchanged.
    RedactedThinking(String),
}

/// A call of a tool. Each needs a [`ToolResult`] in the next message, even if it is not run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    /// Unique in the conversation.
    pub id: String,
    /// The name as the model gave it, which need not be that of any tool.
    pub name: String,
    /// The arguments.
    pub input: ToolInput,
}

/// A call's arguments. Only a call with complete ones may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolInput {
    /// A whole JSON object, not yet checked against the tool's schema.
    Complete(Map<String, Value>),
    /// The reply was cut off; this is the text that had arrived.
    Truncated(String),
    /// The model finished, but did not write a JSON object.
    Invalid {
        /// What it wrote.
        raw: String,
        /// What is wrong with it.
        why: String,
    },
}

/// The answer to a [`ToolUse`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the call.
    pub id: String,
    /// The result, or what went wrong.
    pub text: String,
    /// Whether the call failed or was refused.
    pub is_error: bool,
    /// A picture for the model to look at.
    pub image: Option<Image>,
}

/// A picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    /// The file's bytes in standard base64.
    pub base64: String,
}

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// What it said, which may be nothing.
    pub blocks: Vec<Block>,
    /// Why it stopped.
    pub stop: StopReason,
    /// What it cost; zeros if the server does not say.
    pub usage: Usage,
}

impl Reply {
    /// Its text blocks, joined.
    pub fn text(&self) -> String {
        texts(&self.blocks).collect()
    }

    /// Its calls, in order.
    pub fn tool_uses(&self) -> impl Iterator<Item = &ToolUse> {
        tool_uses(&self.blocks)
    }
}

fn texts(blocks: &[Block]) -> impl Iterator<Item = &str> {
    blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Some(text.as_str()),
        _ => None,
    })
}

pub(crate) fn tool_uses(blocks: &[Block]) -> impl Iterator<Item = &ToolUse> {
    blocks.iter().filter_map(|block| match block {
        Block::ToolUse(call) => Some(call),
        _ => None,
    })
}

/// Why a model stopped. OpenAI's names are in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// It had finished (`stop`).
    EndTurn,
    /// It waits for tool results (`tool_calls`, `function_call`, or `stop` with calls).
    ToolUse,
    /// It reached `max_tokens` (`length`).
    MaxTokens,
    /// It wrote a stop sequence.
    StopSequence,
    /// The server paused a long turn: send the reply back as it is to go on.
    PauseTurn,
    /// It declined.
    Refusal,
    /// The server's filter withheld something (`content_filter`).
    ContentFilter,
    /// The conversation filled the model's context window.
    ContextWindowExceeded,
    /// The output broke a schema: discard it. Its calls are marked invalid.
    SchemaEnforcementFailed,
    /// A reason that this version does not know.
    Unknown(String),
}

/// Counts of tokens. No token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Prompt tokens neither read from the cache nor written to it.
    pub input: u64,
    /// Tokens of the reply, reasoning included.
    pub output: u64,
    /// Prompt tokens read from the cache.
    pub cache_read: u64,
    /// Prompt tokens written to the cache.
    pub cache_write: u64,
}

impl Usage {
    /// All four together.
    pub fn total(&self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}

/// Progress, for display. Act only on the [`Reply`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// More text.
    Text(String),
    /// More reasoning.
    Thinking(String),
    /// The model began to write a call.
    ToolUseStarted {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
    },
    /// The reply starts again: drop everything shown of it so far.
    Retrying {
        /// Which retry this is, from 1.
        attempt: u32,
        /// The wait before it.
        wait: std::time::Duration,
        /// What went wrong.
        why: String,
    },
}
