//! Finds the messages of a model call, in each of the ways that conventions have recorded them.

use std::collections::BTreeMap;

use super::{attributes::Attributes, span::SpanEvent};
use crate::json::Json;

/// Where one side of the conversation is recorded.
pub(super) struct Side {
    roles: &'static [&'static str],
    /// Attributes that hold a list of messages as JSON.
    lists: &'static [&'static str],
    /// Prefixes of attributes that hold one field of one message.
    flattened: [&'static str; 2],
    /// The span event that holds one message.
    event: &'static str,
}

pub(super) const USER: Side = Side {
    roles: &["user", "human"],
    lists: &["gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages"],
    flattened: ["gen_ai.prompt.", "llm.input_messages."],
    event: "gen_ai.user.message",
};

pub(super) const ASSISTANT: Side = Side {
    roles: &["assistant", "model", "ai", ""],
    lists: &["gen_ai.output.messages", "gen_ai.completion", "ai.response.text"],
    flattened: ["gen_ai.completion.", "llm.output_messages."],
    event: "gen_ai.choice",
};

impl Side {
    /// This side's texts, from the first place that has any.
    pub fn texts(&self, attributes: &Attributes, events: &[SpanEvent]) -> Vec<String> {
        let mut texts = self.listed(&attributes.text(self.lists));
        for prefix in self.flattened {
            if texts.is_empty() {
                texts = self.flat(attributes, prefix);
            }
        }
        if texts.is_empty() {
            for SpanEvent { name, attributes } in events {
                if name.tag() == self.event {
                    let body = attributes.text(&["content", "message", "gen_ai.event.content"]);
                    texts.push(unwrapped(&body));
                } else {
                    texts.extend(self.listed(&attributes.text(self.lists)));
                }
            }
        }
        texts.retain(|text| !text.trim().is_empty());
        texts
    }

    fn listed(&self, list: &str) -> Vec<String> {
        if !list.trim_start().starts_with('[') {
            return if list.is_empty() { Vec::new() } else { vec![unwrapped(list)] };
        }
        let mut messages = Json::of(list).items();
        if messages.is_empty() {
            // Exporters cut long attributes, and so does this crate. Whole messages still count.
            let starts = list.match_indices("{\"role\"").map(|(at, _)| &list[at..]);
            let first = |rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok();
            messages = starts.filter_map(first).collect::<Vec<Json>>();
        }
        let texts = messages.into_iter().filter_map(|message| {
            let fields = message.fields();
            let field = |name: &str| fields.get(name).copied().unwrap_or_default();
            let ours = self.roles.contains(&field("role").tag());
            ours.then(|| field("parts").or(field("content")).content().into_owned())
        });
        texts.collect()
    }

    fn flat(&self, attributes: &Attributes, prefix: &str) -> Vec<String> {
        let mut texts: BTreeMap<u32, Vec<String>> = attributes
            .indexed(prefix)
            .filter(|(_, field, _)| matches!(*field, "role" | "message.role"))
            .filter(|(_, _, role)| self.roles.contains(&&*role.text()))
            .map(|(index, ..)| (index, Vec::new()))
            .collect();
        for (index, field, value) in attributes.indexed(prefix) {
            let is_text = matches!(field, "content" | "message.content")
                || field.ends_with(".message_content.text");
            if let Some(parts) = texts.get_mut(&index).filter(|_| is_text) {
                parts.push(unwrapped(&value.text()));
            }
        }
        texts.into_values().map(|parts| parts.join("\n")).collect()
    }
}

/// The text of content that may itself be JSON: a list of parts, or a message.
fn unwrapped(content: &str) -> String {
    if content.starts_with("[{") {
        return Json::of(content).content().into_owned();
    }
    let value = if content.starts_with('{') { Json::of(content) } else { Json::default() };
    let message = value.get("message").or(value);
    match message.get("content") {
        inner if inner.exists() || message.get("role").exists() => inner.content().into_owned(),
        _ => content.to_owned(),
    }
}

/// What a person wrote in a user message; agent frameworks also use that role for their own text.
pub(super) fn typed(message: &str) -> Option<&str> {
    const FRAMEWORK: [&str; 4] =
        ["Observation:", "Call id:", "Now proceed and carry", "For context:"];
    const PERSONAS: [&str; 3] = ["You are a ", "You are an ", "You're a "];
    const PERSONA_BYTES: usize = 400;
    let text = message.trim().trim_start_matches("New task:").trim_start();
    let opens = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let generated = opens(&FRAMEWORK) || (opens(&PERSONAS) && text.len() > PERSONA_BYTES);
    (!generated && !text.is_empty()).then_some(text)
}
