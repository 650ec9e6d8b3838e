//! What the two protocols share: tidying a conversation, and reading a stream of events.

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use sse_core::{SseDecoder, SseEvent};

use crate::{
    Block, Error, MAX_REPLY_BYTES, Message, Reply, Role, ToolInput,
    draft::{Draft, too_many_bytes},
    failure::Failure,
};

/// One protocol's reading of events.
pub(crate) trait Decoder {
    /// Adds an event to the draft, and says whether it ends the stream.
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<bool, Error>;
}

/// Reads a reply from the chunks that `next` gives, up to its last event or `None`.
pub(crate) fn read_reply(
    decoder: &mut dyn Decoder,
    mut draft: Draft,
    mut next: impl FnMut() -> Result<Option<Vec<u8>>, Failure>,
) -> Result<Reply, Failure> {
    let mut events = SseDecoder::with_limit(const { NonZeroUsize::new(MAX_REPLY_BYTES).unwrap() });
    'stream: while let Some(chunk) = next()? {
        let mut rest = chunk.as_slice();
        while let Some(event) = events.next(&mut rest) {
            let SseEvent::Message(message) = event.map_err(|_| too_many_bytes())? else { continue };
            let data = match message.data.trim() {
                "" => continue,
                "[DONE]" => break 'stream,
                data => data,
            };
            let event = serde_json::from_str::<Value>(data);
            if message.event == "error"
                || event.as_ref().is_ok_and(|event| !event["error"].is_null())
            {
                return Err(Failure::in_stream(data));
            }
            let event =
                event.map_err(|_| Error::Protocol(format!("an event is not JSON: {data}")))?;
            if decoder.event(&event, &mut draft)? {
                break 'stream;
            }
        }
    }
    Ok(draft.finish()?)
}

/// The conversation as the services demand it: nothing blank, roles that alternate, and tool
/// results ahead of the rest of their message. Blocks that fail `keep` are left out.
pub(crate) fn tidy(messages: &[Message], keep: fn(&Block) -> bool) -> Vec<(Role, Vec<&Block>)> {
    let mut tidied: Vec<(Role, Vec<&Block>)> = Vec::new();
    for message in messages {
        for block in &message.blocks {
            if !keep(block) || matches!(block, Block::Text(text) if is_blank(text)) {
                continue;
            }
            match tidied.last_mut() {
                Some((role, blocks)) if *role == message.role => blocks.push(block),
                _ => tidied.push((message.role, vec![block])),
            }
        }
    }
    for (_, blocks) in &mut tidied {
        blocks.sort_by_key(|block| !matches!(block, Block::ToolResult(_)));
    }
    tidied
}

/// A call's input for the history, where it must be an object even if the model wrote none.
pub(crate) fn input_object(input: &ToolInput) -> Value {
    match input {
        ToolInput::Complete(object) => Value::Object(object.clone()),
        ToolInput::Truncated(raw) | ToolInput::Invalid { raw, .. } => json!({"INVALID_JSON": raw}),
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

pub(crate) fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// Servers variously omit an empty field, or send null or "".
pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
