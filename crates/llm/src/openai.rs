//! OpenAI's chat completions, and the liberties that compatible servers take with them.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{
    Block, Error, Request, Role, StopReason, Usage,
    draft::{Draft, Kind},
    wire::{Decoder, input_object, is_blank, string, text_part, tidy},
};

/// The limit's name for Ollama and others, which ignore the new one.
pub(crate) const OLD_LIMIT: &str = "max_tokens";
/// The limit's name for OpenAI, whose reasoning models refuse the old one.
pub(crate) const NEW_LIMIT: &str = "max_completion_tokens";

pub(crate) fn body(model: &str, request: &Request, limit: &str) -> Value {
    let mut messages = Vec::new();
    // One message, since many chat templates allow no second. Caching goes by prefix.
    let system = [request.system.stable.as_str(), &request.system.varying];
    let system: Vec<_> = system.into_iter().filter(|text| !is_blank(text)).collect();
    if !system.is_empty() {
        messages.push(json!({"role": "system", "content": system.join("\n\n")}));
    }
    let spoken =
        |block: &Block| !matches!(block, Block::Thinking { .. } | Block::RedactedThinking(_));
    for (role, blocks) in tidy(&request.messages, spoken) {
        push_message(&mut messages, role, &blocks);
    }
    let mut body = json!({
        "model": model,
        "messages": messages,
        limit: request.max_tokens,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
            json!({"type": "function", "function": function})
        });
        body["tools"] = tools.collect();
    }
    body
}

fn push_message(messages: &mut Vec<Value>, role: Role, blocks: &[&Block]) {
    let (mut texts, mut calls, mut pictures) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text(text) => texts.push(text.as_str()),
            Block::ToolUse(call) => {
                let function =
                    json!({"name": call.name, "arguments": input_object(&call.input).to_string()});
                calls.push(json!({"id": call.id, "type": "function", "function": function}));
            }
            // A tool message has no error flag and holds only text, so pictures follow as the user's.
            Block::ToolResult(result) => {
                let content =
                    format!("{}{}", if result.is_error { "Error: " } else { "" }, result.text);
                messages
                    .push(json!({"role": "tool", "tool_call_id": result.id, "content": content}));
                if let Some(image) = &result.image {
                    let url = format!("data:{};base64,{}", image.media_type, image.base64);
                    pictures.push(text_part(&format!("The image from tool call {}:", result.id)));
                    pictures.push(json!({"type": "image_url", "image_url": {"url": url}}));
                }
            }
            Block::Thinking { .. } | Block::RedactedThinking(_) => {}
        }
    }
    if !pictures.is_empty() {
        pictures.extend(texts.into_iter().map(text_part));
        messages.push(json!({"role": role, "content": pictures}));
    } else if !calls.is_empty() {
        messages.push(json!({"role": role, "content": texts.join("\n\n"), "tool_calls": calls}));
    } else if !texts.is_empty() {
        messages.push(json!({"role": role, "content": texts.join("\n\n")}));
    }
}

/// A call, as the server identified it.
struct Call {
    index: Option<u64>,
    id: String,
    at: usize,
}

#[derive(Default)]
pub(crate) struct Chunks {
    calls: Vec<Call>,
    refused: bool,
}

impl Decoder for Chunks {
    fn event(&mut self, chunk: &Value, draft: &mut Draft) -> Result<bool, Error> {
        if chunk["usage"].is_object() {
            draft.usage = usage(&chunk["usage"]);
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        // Servers differ in the name, and some send both.
        let reasoning = delta["reasoning_content"].as_str().filter(|text| !text.is_empty());
        write(draft, Kind::Thinking, reasoning.unwrap_or(string(&delta["reasoning"])))?;
        write(draft, Kind::Text, string(&delta["content"]))?;
        write(draft, Kind::Text, string(&delta["refusal"]))?;
        self.refused |= !string(&delta["refusal"]).is_empty();
        for call in delta["tool_calls"].as_array().into_iter().flatten() {
            self.call(call, draft)?;
        }
        draft.stop = Some(match string(&choice["finish_reason"]) {
            "" => return Ok(false),
            "stop" if self.refused => StopReason::Refusal,
            "stop" => StopReason::EndTurn,
            "tool_calls" | "function_call" => StopReason::ToolUse,
            "length" => StopReason::MaxTokens,
            "content_filter" => StopReason::ContentFilter,
            other => StopReason::Unknown(other.to_owned()),
        });
        // The usage is still to come.
        Ok(false)
    }
}

impl Chunks {
    fn call(&mut self, delta: &Value, draft: &mut Draft) -> Result<(), Error> {
        let (index, id) = (delta["index"].as_u64(), string(&delta["id"]));
        let name = string(&delta["function"]["name"]);
        let arguments = match &delta["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            whole => whole.to_string(),
        };
        let latest = self.calls.iter().rev().find(|call| match index {
            Some(_) => call.index == index,
            None => id.is_empty() || call.id == id,
        });
        // Some servers give every call index 0, or none, and some repeat the name in each delta.
        let continued = latest.filter(|call| {
            let part = &draft.parts[call.at];
            let other_id = !id.is_empty() && id != call.id;
            let other_input = || {
                arguments.trim_start().starts_with('{')
                    && part.body.trim_end().ends_with('}')
                    && serde_json::from_str::<IgnoredAny>(&part.body).is_ok()
            };
            name.is_empty()
                || part.label.is_empty()
                || !(other_id || name != part.label || other_input())
        });
        let at = match continued {
            Some(call) => call.at,
            None => {
                let at = draft.open(Kind::Call, id)?;
                self.calls.push(Call { index, id: id.to_owned(), at });
                at
            }
        };
        draft.label(at, name)?;
        draft.append(at, &arguments)
    }
}

/// A completion has one text and one reasoning, however their deltas interleave.
fn write(draft: &mut Draft, kind: Kind, text: &str) -> Result<(), Error> {
    if text.is_empty() {
        return Ok(());
    }
    let at = match draft.parts.iter().position(|part| part.kind == kind) {
        Some(at) => at,
        None => draft.open(kind, "")?,
    };
    draft.append(at, text)
}

fn usage(counts: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cache = &counts["prompt_tokens_details"];
    let (cache_read, cache_write) =
        (count(&cache["cached_tokens"]), count(&cache["cache_write_tokens"]));
    let input =
        count(&counts["prompt_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, output: count(&counts["completion_tokens"]), cache_read, cache_write }
}
