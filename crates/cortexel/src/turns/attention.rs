//! Tells which of the memories that a model was shown it really used.

use cortexel_core::Id;
use cortexel_llm::{Message, Role};
use cortexel_memory::Memory;
use foldhash::HashSet;

use super::conversation::texts;

/// What the `signal_attention` tool suggests for a memory that helped.
pub(super) const WEIGHT: f64 = 0.3;
/// This many terms in common are no chance, however long the memory.
const ENOUGH_TERMS: usize = 8;
/// A figure as long as 5600 is the memory's own; one such as 10 is anyone's.
const TELLING_DIGITS: usize = 3;

fn terms(text: &str) -> HashSet<String> {
    let mut terms = HashSet::default();
    cortexel_text::for_each_term(text, |term| _ = terms.insert(term.to_owned()));
    terms
}

/// Those from which the model's words or arguments took what the prompt did not hold: a figure,
/// or two in five of the remaining terms.
pub(super) fn used(shown: &[Memory], prompt: &str, messages: &[Message]) -> Vec<Id> {
    let replies = messages.iter().filter(|it| it.role == Role::Assistant);
    let said = Vec::from_iter(replies.flat_map(|it| &it.blocks).flat_map(texts)).join("\n");
    let (said, asked) = (terms(&said), terms(prompt));
    let is_used = |memory: &&Memory| {
        let own = &terms(&memory.payload) - &asked;
        let taken = &own & &said;
        let is_a_figure =
            |it: &String| it.bytes().filter(u8::is_ascii_digit).count() >= TELLING_DIGITS;
        taken.iter().any(is_a_figure)
            || taken.len() >= (2 * own.len()).div_ceil(5).clamp(1, ENOUGH_TERMS)
    };
    shown.iter().filter(is_used).map(|it| it.id).collect()
}
