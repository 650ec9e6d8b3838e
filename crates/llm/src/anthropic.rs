//! Anthropic's Messages API.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    Block, Error, Request, Role, StopReason, Usage,
    draft::{Draft, Kind},
    wire::{Decoder, input_object, is_blank, string, text_part, tidy},
};

/// The version that compatible servers implement too.
pub(crate) const VERSION: &str = "2023-06-01";

pub(crate) fn body(model: &str, request: &Request) -> Value {
    let mut body = json!({"model": model, "max_tokens": request.max_tokens, "stream": true});

    let mut tools: Vec<_> = (request.tools.iter())
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
        .collect();
    cache_through(&mut tools);
    let mut system: Vec<_> = text(&request.system.stable).into_iter().collect();
    cache_through(&mut system);
    system.extend(text(&request.system.varying));
    for (name, list) in [("tools", tools), ("system", system)] {
        if !list.is_empty() {
            body[name] = list.into();
        }
    }

    // Thinking from another kind of server has no signature, and would be refused.
    let signed =
        |block: &Block| !matches!(block, Block::Thinking { signature, .. } if signature.is_empty());
    let messages = tidy(&request.messages, signed);
    let count = messages.len();
    let messages = messages.into_iter().enumerate().map(|(at, (role, blocks))| {
        let mut content: Vec<_> = blocks.into_iter().map(block).collect();
        // The end of this request and of the one before, which a long run of parallel calls
        // would put further back than the service looks by itself.
        if role == Role::User && count - at <= 3 {
            cache_through(&mut content);
        }
        json!({"role": role, "content": content})
    });
    body["messages"] = messages.collect();
    body
}

fn cache_through(list: &mut [Value]) {
    if let Some(last) = list.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn text(text: &str) -> Option<Value> {
    (!is_blank(text)).then(|| text_part(text))
}

fn block(block: &Block) -> Value {
    match block {
        Block::Text(text) => text_part(text),
        Block::Thinking { text, signature } => {
            json!({"type": "thinking", "thinking": text, "signature": signature})
        }
        Block::RedactedThinking(data) => json!({"type": "redacted_thinking", "data": data}),
        Block::ToolUse(call) => {
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input_object(&call.input)})
        }
        Block::ToolResult(result) => {
            let said = text(&result.text).or_else(|| result.is_error.then(|| text_part("Error")));
            let image = result.image.as_ref().map(|image| {
                let source =
                    json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
                json!({"type": "image", "source": source})
            });
            let content: Vec<_> = said.into_iter().chain(image).collect();
            json!({"type": "tool_result", "tool_use_id": result.id, "is_error": result.is_error, "content": content})
        }
    }
}

/// Events, blocks and deltas of unknown types are skipped, as the API's versioning asks.
#[derive(Default)]
pub(crate) struct Events {
    /// The place in the draft of each block of a known type, by its index.
    places: HashMap<Option<u64>, usize>,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<bool, Error> {
        let index = event["index"].as_u64();
        match string(&event["type"]) {
            "message_start" => update_usage(&mut draft.usage, &event["message"]["usage"]),
            "content_block_start" => {
                if let Some(at) = start(&event["content_block"], draft)? {
                    self.places.insert(index, at);
                }
            }
            "content_block_delta" => {
                let delta = &event["delta"];
                match (self.places.get(&index), string(&delta["type"])) {
                    (Some(&at), "text_delta") => draft.append(at, string(&delta["text"]))?,
                    (Some(&at), "thinking_delta") => {
                        draft.append(at, string(&delta["thinking"]))?
                    }
                    (Some(&at), "input_json_delta") => {
                        draft.append(at, string(&delta["partial_json"]))?
                    }
                    (Some(&at), "signature_delta") => {
                        draft.label(at, string(&delta["signature"]))?
                    }
                    _ => {}
                }
            }
            "message_delta" => {
                update_usage(&mut draft.usage, &event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    draft.stop = Some(stop_reason(reason));
                }
            }
            "message_stop" => return Ok(true),
            "" => return Err(Error::Protocol("an event has no type".into())),
            _ => {}
        }
        Ok(false)
    }
}

fn start(block: &Value, draft: &mut Draft) -> Result<Option<usize>, Error> {
    // The input is `{}` here and follows in deltas, unless a compatible server sends it whole.
    let input = &block["input"];
    let whole = input.as_object().filter(|input| !input.is_empty()).map(|_| input.to_string());
    let (kind, body, label) = match string(&block["type"]) {
        "text" => (Kind::Text, string(&block["text"]), ""),
        "thinking" => (Kind::Thinking, string(&block["thinking"]), string(&block["signature"])),
        "redacted_thinking" => (Kind::RedactedThinking, string(&block["data"]), ""),
        "tool_use" => (Kind::Call, whole.as_deref().unwrap_or_default(), string(&block["name"])),
        _ => return Ok(None),
    };
    let at = draft.open(kind, string(&block["id"]))?;
    draft.label(at, label)?;
    draft.append(at, body)?;
    Ok(Some(at))
}

/// Counts are running totals, and an event may leave any out.
fn update_usage(usage: &mut Usage, counts: &Value) {
    for (count, name) in [
        (&mut usage.input, "input_tokens"),
        (&mut usage.output, "output_tokens"),
        (&mut usage.cache_read, "cache_read_input_tokens"),
        (&mut usage.cache_write, "cache_creation_input_tokens"),
    ] {
        *count = counts[name].as_u64().unwrap_or(*count);
    }
}

fn stop_reason(reason: &str) -> StopReason {
    match reason {
        "end_turn" => StopReason::EndTurn,
        "tool_use" => StopReason::ToolUse,
        "max_tokens" => StopReason::MaxTokens,
        "stop_sequence" => StopReason::StopSequence,
        "pause_turn" => StopReason::PauseTurn,
        "refusal" => StopReason::Refusal,
        "model_context_window_exceeded" => StopReason::ContextWindowExceeded,
        "schema_enforcement_failed" => StopReason::SchemaEnforcementFailed,
        other => StopReason::Unknown(other.to_owned()),
    }
}
