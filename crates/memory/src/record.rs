//! What a memory says and where it came from. All of this is content: no rule reads it.

use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    MemoryError,
    catalogue::{note_change, note_removal, note_replacement},
};

/// The longest text that one memory or query may have.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;

/// What sort of thing a memory is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryKind {
    /// Background to the work.
    Context,
    /// A choice that was made.
    Decision,
    /// Something to do.
    Task,
    /// Something that was done.
    Action,
    /// Anything else.
    #[default]
    Note,
    /// A pointer to something outside.
    Reference,
    /// A person's verdict on the work.
    Feedback,
    /// Something that went wrong.
    Error,
    /// An account of other work.
    Summary,
}

/// How widely a memory applies in a production.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// One conversation.
    Conversation,
    /// One shot.
    #[default]
    Shot,
    /// A sequence of shots.
    Sequence,
    /// The whole show.
    Show,
}

/// A memory's text and labels.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[component(on_insert = note_change, on_discard = note_replacement, on_remove = note_removal)]
#[serde(default)]
pub struct Record {
    /// The text.
    pub payload: String,
    /// What sort of thing it is.
    #[serde(rename = "type")]
    pub kind: MemoryKind,
    /// How widely it applies.
    pub tier: Tier,
    /// Free labels.
    pub tags: Vec<String>,
    /// The project that it belongs to; a memory with none is global.
    pub scope: Option<String>,
    /// The name of the session in which it arose.
    pub session: Option<String>,
    /// What made it, such as `user`, `ai` or `gate`.
    pub source: Option<String>,
    /// Who made it.
    pub author: Option<String>,
}

impl Record {
    /// The floor that it gets unless it is given one: decisions, show-tier memories and those of
    /// the gate are protected.
    pub fn default_floor(&self) -> f64 {
        let matters = self.kind == MemoryKind::Decision
            || self.tier == Tier::Show
            || self.source.as_deref() == Some("gate");
        if matters { 0.9 } else { 0.0 }
    }

    /// Refuses text that is empty or past [`MAX_PAYLOAD_BYTES`].
    pub fn check_text(text: &str) -> Result<(), MemoryError> {
        match text.len() {
            bytes if bytes > MAX_PAYLOAD_BYTES => Err(MemoryError::TextTooLong(bytes)),
            _ if text.trim_start().is_empty() => Err(MemoryError::EmptyText),
            _ => Ok(()),
        }
    }
}

/// The place in a recording from which a memory was taken.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Citation {
    /// The file's name, without its folder, so that moving it changes nothing.
    pub file: String,
    /// The line, from 1.
    pub line: u64,
}
