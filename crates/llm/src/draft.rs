//! A reply while it arrives.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    Block, Error, Event, MAX_REPLY_BYTES, Reply, Request, StopReason, ToolInput, ToolUse, Usage,
    message::tool_uses,
};

const MAX_BLOCKS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Thinking,
    RedactedThinking,
    Call,
}

/// A block while it arrives.
pub(crate) struct Part {
    pub kind: Kind,
    /// The text, or a call's input.
    pub body: String,
    /// The tool's name, or the signature of the thinking.
    pub label: String,
    id: String,
}

pub(crate) struct Draft<'a> {
    pub parts: Vec<Part>,
    pub stop: Option<StopReason>,
    pub usage: Usage,
    bytes: usize,
    ids: HashSet<String>,
    listener: &'a mut dyn FnMut(Event),
}

impl<'a> Draft<'a> {
    pub fn new(request: &Request, listener: &'a mut dyn FnMut(Event)) -> Self {
        let calls = request.messages.iter().flat_map(|message| tool_uses(&message.blocks));
        let ids = calls.map(|call| call.id.clone()).collect();
        Self { parts: Vec::new(), stop: None, usage: Usage::default(), bytes: 0, ids, listener }
    }

    /// Starts a block, and gives its place in `parts`.
    pub fn open(&mut self, kind: Kind, id: &str) -> Result<usize, Error> {
        if self.parts.len() == MAX_BLOCKS {
            return Err(Error::TooLarge(format!("more than {MAX_BLOCKS} blocks")));
        }
        self.count(id)?;
        let mut id = id.to_owned();
        // Local servers leave ids out or reuse them. Mistral's templates want nine alphanumerics.
        while kind == Kind::Call && (id.is_empty() || !self.ids.insert(id.clone())) {
            id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        self.parts.push(Part { kind, body: String::new(), label: String::new(), id });
        Ok(self.parts.len() - 1)
    }

    pub fn append(&mut self, at: usize, text: &str) -> Result<(), Error> {
        self.count(text)?;
        self.parts[at].body.push_str(text);
        match self.parts[at].kind {
            _ if text.is_empty() => {}
            Kind::Text => (self.listener)(Event::Text(text.to_owned())),
            Kind::Thinking => (self.listener)(Event::Thinking(text.to_owned())),
            Kind::RedactedThinking | Kind::Call => {}
        }
        Ok(())
    }

    /// Names a call, or signs thinking.
    pub fn label(&mut self, at: usize, label: &str) -> Result<(), Error> {
        if label.is_empty() || self.parts[at].label == label {
            return Ok(());
        }
        self.count(label)?;
        let part = &mut self.parts[at];
        label.clone_into(&mut part.label);
        if part.kind == Kind::Call {
            (self.listener)(Event::ToolUseStarted { id: part.id.clone(), name: label.to_owned() });
        }
        Ok(())
    }

    fn count(&mut self, text: &str) -> Result<(), Error> {
        self.bytes += text.len();
        if self.bytes > MAX_REPLY_BYTES { Err(too_many_bytes()) } else { Ok(()) }
    }

    /// A reply is whole only if the server has said why it stopped.
    pub fn finish(self) -> Result<Reply, Error> {
        let stop = self.stop.ok_or_else(|| Error::Interrupted("the stream ended early".into()))?;
        let last_call = self.parts.iter().rposition(|part| part.kind == Kind::Call);
        let stop = match (stop, last_call) {
            (StopReason::EndTurn, Some(_)) => StopReason::ToolUse,
            (StopReason::ToolUse, None) => StopReason::EndTurn,
            (stop, _) => stop,
        };
        let blocks = self.parts.into_iter().enumerate().filter_map(|(at, part)| match part.kind {
            Kind::Text => (!part.body.is_empty()).then_some(Block::Text(part.body)),
            Kind::Thinking => Some(Block::Thinking { text: part.body, signature: part.label }),
            Kind::RedactedThinking => Some(Block::RedactedThinking(part.body)),
            Kind::Call => {
                let input = tool_input(part.body, &stop, Some(at) == last_call);
                Some(Block::ToolUse(ToolUse { id: part.id, name: part.label, input }))
            }
        });
        Ok(Reply { blocks: blocks.collect(), stop, usage: self.usage })
    }
}

pub(crate) fn too_many_bytes() -> Error {
    Error::TooLarge(format!("more than {} MiB", MAX_REPLY_BYTES >> 20))
}

fn tool_input(raw: String, stop: &StopReason, is_last: bool) -> ToolInput {
    use StopReason::*;
    let finished = match stop {
        EndTurn | ToolUse | StopSequence | PauseTurn => true,
        SchemaEnforcementFailed => {
            return ToolInput::Invalid { raw, why: "it does not match the schema".into() };
        }
        // Even if it parses, since a server may have closed the brackets itself.
        MaxTokens | ContextWindowExceeded | Refusal | ContentFilter if is_last => {
            return ToolInput::Truncated(raw);
        }
        _ => false,
    };
    // A call without arguments streams no input.
    if finished && raw.trim().is_empty() {
        return ToolInput::Complete(serde_json::Map::new());
    }
    match serde_json::from_str(&raw) {
        Ok(Value::Object(object)) => ToolInput::Complete(object),
        Ok(_) => ToolInput::Invalid { raw, why: "it is not a JSON object".into() },
        Err(error) if error.is_eof() && !finished => ToolInput::Truncated(raw),
        Err(error) => ToolInput::Invalid { raw, why: error.to_string() },
    }
}
