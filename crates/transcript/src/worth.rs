//! Decides which words are worth a memory, and words the memory.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::{
    KEEP_LIMIT, ToolStart,
    text::{Cleaner, clip, one_line},
};

/// A prompt with more words than this stands on its own, even after a question.
const ANSWER_WORDS: usize = 12;
/// The same for one that does not open with a yes or a no.
const CHOICE_WORDS: usize = 4;
const QUESTION_LIMIT: usize = 400;
const CALL_LIMIT: usize = 120;

fn set(words: &'static str) -> HashSet<&'static str> {
    words.split_ascii_whitespace().collect()
}

/// Words that agree or disagree: nothing alone, but an answer after a question.
static VERDICTS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    set("yes yeah yep yup y sure ok okay k no nope nah n fine correct agreed ahead do go")
});

/// Words of courtesy, praise and nudging. A text of only these says nothing to remember.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    set("a again all alright amazing an and any anything are awesome beautiful brilliant bye can \
         carry cheers continue cool could day did done else evening excellent fantastic finished \
         for glad going good goodbye got great happy have hello help helpful helps here hey hi hm \
         hmm how i i'm if is it it's job just keep know let let's lgtm look looks lot love lovely \
         makes me morning much need next nice night now oh on perfect please pls problem proceed \
         ready really resume retry right see sense so sorry sounds stop super thank thanks that \
         that's the then there this thx to today try ty very wait warmup welcome well what with \
         wonderful work worked works wow you you're your claude codex danke merci gracias")
});

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '\'' | '’'))
        .filter(|word| !word.is_empty())
        .map(|word| word.to_lowercase().replace('’', "'"))
}

pub(crate) fn says_something(text: &str) -> bool {
    words(text).any(|word| !FILLER.contains(&*word) && !VERDICTS.contains(&*word))
}

/// Whether a prompt is worth keeping with nothing around it.
pub(crate) fn is_instruction(prompt: &str) -> bool {
    // One word is a stray key or a choice; scripts without spaces are measured by length.
    !is_slash_command(prompt)
        && says_something(prompt)
        && (words(prompt).nth(1).is_some() || prompt.len() >= 15)
}

fn is_slash_command(prompt: &str) -> bool {
    let first = prompt.split_whitespace().next().unwrap_or_default();
    first.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.']))
}

/// Whether a prompt that follows a question needs that question to make sense.
pub(crate) fn is_short_answer(prompt: &str) -> bool {
    let mut opening = words(prompt).take(2);
    let verdict = opening.any(|word| VERDICTS.contains(&*word));
    let count = words(prompt).take(ANSWER_WORDS + 1).count();
    let nudge = !says_something(prompt)
        && words(prompt).any(|word| matches!(&*word, "continue" | "thanks" | "thank"))
        && !words(prompt).any(|word| matches!(&*word, "yes" | "no"));
    count <= ANSWER_WORDS
        && !nudge
        && !prompt.ends_with('?')
        && !is_slash_command(prompt)
        && (verdict || (count <= CHOICE_WORDS && says_something(prompt)))
}

pub(crate) fn answer(question: &str, answer: &str) -> String {
    clip(&format!("Q: {}\nA: {answer}", clip(question, QUESTION_LIMIT)), KEEP_LIMIT)
}

pub(crate) fn refusal(call: &ToolStart, reason: &str) -> String {
    let text = match &*one_line(&call.target, CALL_LIMIT) {
        "" => format!("Refused {}: {reason}", call.name),
        target => format!("Refused {} `{target}`: {reason}", call.name),
    };
    clip(&text, KEEP_LIMIT)
}

/// Something the agent said, which may turn out to be the last word of its turn.
#[derive(Clone)]
pub(crate) struct Reply {
    pub text: String,
    /// The question that it ends with.
    pub question: Option<String>,
}

impl Reply {
    pub fn new(text: &str, cleaner: &mut Cleaner) -> Option<Self> {
        let text = cleaner.whole(text);
        let text = without_cheer(text.trim());
        (!text.is_empty()).then(|| Self { text: clip(text, KEEP_LIMIT), question: question(text) })
    }
}

/// A reply without an opening such as "Perfect! 🎉".
fn without_cheer(reply: &str) -> &str {
    const LONGEST: usize = 24;
    match reply[..reply.floor_char_boundary(LONGEST)].split_once('!') {
        Some((cheer, _))
            if !cheer.is_empty() && words(cheer).all(|word| FILLER.contains(&*word)) =>
        {
            let decoration = |c: char| c.is_whitespace() || !(c.is_ascii() || c.is_alphanumeric());
            reply[cheer.len() + 1..].trim_start_matches(decoration)
        }
        _ => reply,
    }
}

/// The last question near the end of a reply, with the options listed after it.
fn question(reply: &str) -> Option<String> {
    let near_end = reply.ceil_char_boundary(reply.len().saturating_sub(QUESTION_LIMIT));
    let (at, mark) = reply[near_end..].rmatch_indices(['?', '？']).find(|&(at, mark)| {
        let after = &reply[near_end + at + mark.len()..];
        mark != "?" || after.chars().next().is_none_or(|next| next.is_whitespace() || next == '*')
    })?;
    let end = near_end + at + mark.len();
    let line = reply[..end].rfind('\n').map_or(0, |at| at + 1);
    // The sentences before it on its line say what "that" or "it" is, if there is room for them.
    let start = match reply[line..end].rfind(". ") {
        Some(stop) if end - line > QUESTION_LIMIT / 2 => line + stop + 2,
        _ => line,
    };
    let is_option =
        |line: &str| line.starts_with(|c: char| c.is_ascii_digit() || "-*•".contains(c));
    let mut later = reply[end..].lines().skip(1).map(str::trim).filter(|line| !line.is_empty());
    let end = if later.next().is_some_and(is_option) { reply.len() } else { end };
    Some(one_line(&reply[start..end].replace("**", ""), QUESTION_LIMIT))
}
