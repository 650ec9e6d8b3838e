//! Fits a conversation into a model's context.

use std::sync::Arc;

use cortexel_llm::{Block, Message, Request};

use super::conversation::Said;

/// Fewer than prose has, since JSON and code are denser and an overrun fails the request.
const BYTES_PER_TOKEN: usize = 3;
const IMAGE_TOKENS: usize = 1600;
const LEFT_OUT: &str = "[This result was left out, to make room.]";

fn tokens_in_json(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |it| it.len()).div_ceil(BYTES_PER_TOKEN)
}

fn tokens_in(messages: &[Message]) -> usize {
    let tokens = |block: &Block| match block {
        Block::ToolResult(it) => {
            tokens_in_json(&(&it.id, &it.text)) + it.image.as_ref().map_or(0, |_| IMAGE_TOKENS)
        }
        _ => tokens_in_json(block),
    };
    messages.iter().flat_map(|it| &it.blocks).map(tokens).sum()
}

/// `text`, or its start and a notice.
pub(super) fn cut(mut text: String, tokens: usize) -> String {
    let (whole, most) = (text.len(), tokens.saturating_mul(BYTES_PER_TOKEN));
    if whole > most {
        text.truncate(text.floor_char_boundary(most));
        text += &format!("\n[Cut: this is the first {most} of {whole} bytes. Ask for less.]");
    }
    text
}

/// Fills in the messages of `request` and lowers its `max_tokens` to fit `context`. It gives how
/// many of the oldest turns had to go, or `None` if the present one cannot fit even alone.
pub(super) fn fit(
    request: &mut Request,
    past: &[Arc<Said>],
    present: &mut [Message],
    context: usize,
) -> Option<usize> {
    let fixed = tokens_in_json(&(&request.system, &request.tools));
    let for_the_reply = (request.max_tokens as usize).min(context / 4);
    let room = context.checked_sub(fixed + for_the_reply)?;

    let mut size = tokens_in(present);
    // The latest results are the ones that the model has not yet read.
    let read = present.iter().rposition(|it| it.role == cortexel_llm::Role::Assistant);
    for message in &mut present[..read.unwrap_or(0)] {
        if size > room {
            size -= tokens_in(std::slice::from_ref(message));
            for block in &mut message.blocks {
                if let Block::ToolResult(result) = block {
                    (result.text, result.image) = (LEFT_OUT.into(), None);
                }
            }
            size += tokens_in(std::slice::from_ref(message));
        }
    }
    if size > room {
        return None;
    }

    let sizes = Vec::from_iter(past.iter().map(|it| tokens_in(&it.messages)));
    size += sizes.iter().sum::<usize>();
    // Dropping loses the cache, so it makes room for several turns at once.
    let (goal, mut dropped) = (if size > room { room / 4 * 3 } else { room }, 0);
    while size > goal && dropped < sizes.len() {
        size -= sizes[dropped];
        dropped += 1;
    }
    let kept = past[dropped..].iter().flat_map(|it| &it.messages);
    request.messages = kept.chain(&*present).cloned().collect();
    let left = u32::try_from(context - fixed - size).unwrap_or(u32::MAX);
    request.max_tokens = request.max_tokens.min(left);
    Some(dropped)
}
