//! Keeps API keys out of all that a turn or a call shows, stores and hands on.

use cortexel_llm::{Block, Key, Reply};
use serde_json::Value;

use crate::inspection::start_of;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<Key>);

impl Secrets {
    pub fn add(&mut self, key: Option<&Key>) {
        let is_new = |new: &&Key| !self.0.iter().any(|it| it == *new);
        self.0.extend(key.filter(is_new).cloned());
    }

    pub fn hidden(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, key| key.hidden_in(&text))
    }

    /// What may be stored of a text.
    pub fn excerpt(&self, text: &str) -> String {
        let start = start_of(&self.hidden(text.trim()), cortexel_cognition::EXCERPT_BYTES);
        cortexel_transcript::redact(&start).0.into_owned()
    }

    pub fn hidden_in_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.hidden(&text).into(),
            Value::Array(items) => items.into_iter().map(|it| self.hidden_in_json(it)).collect(),
            Value::Object(fields) => (fields.into_iter())
                .map(|(name, it)| (self.hidden(&name), self.hidden_in_json(it)))
                .collect(),
            other => other,
        }
    }

    pub fn hidden_in_reply(&self, mut reply: Reply) -> serde_json::Result<Reply> {
        // Thinking that has been changed would be refused.
        let leaks =
            |it: &Block| matches!(it, Block::Thinking { text, .. } if self.hidden(text) != *text);
        reply.blocks.retain(|block| !leaks(block));
        serde_json::from_value(self.hidden_in_json(serde_json::to_value(reply)?))
    }

    /// Takes from streamed text what can be shown, and leaves an end that may be the start of a key.
    pub fn take_showable(&self, held: &mut String) -> String {
        let mut shown = self.hidden(held);
        let start = self.0.iter().map(|key| key.start_at_the_end_of(&shown)).min();
        *held = shown.split_off(start.unwrap_or(shown.len()));
        shown
    }
}
