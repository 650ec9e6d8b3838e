//! Makes recorded text fit to leave the crate: no escape codes, no credentials, not too long.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

use crate::redact;

/// The most bytes in a prompt's text.
pub const PROMPT_LIMIT: usize = 4000;
/// The most bytes in a text that is worth a memory.
pub const KEEP_LIMIT: usize = 1000;
/// The most bytes in a tool call's target, and in a name or title.
pub const TARGET_LIMIT: usize = 200;
/// The most bytes in an error excerpt.
pub const EXCERPT_LIMIT: usize = 240;
/// The most bytes in a path.
pub(crate) const PATH_LIMIT: usize = 4096;

/// Compiles one of this crate's patterns. They match ASCII, which keeps their automata small.
pub(crate) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a built-in pattern is valid")
}

/// Terminal escape sequences, and control characters other than tab and newline.
static CONTROL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]"));

/// Cleans text, and counts the credentials that it replaces.
#[derive(Default)]
pub(crate) struct Cleaner {
    redactions: u64,
}

impl Cleaner {
    /// The count since the last call.
    pub fn take_count(&mut self) -> u64 {
        std::mem::take(&mut self.redactions)
    }

    /// All of `text`, cleaned.
    pub fn whole<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let is_control =
            |byte: u8| (byte < b' ' && byte != b'\n') | (byte == 0x7f) | (byte == 0xc2);
        // Without an early exit this loop is vectorised, and most texts need no more than it.
        let (text, count) = if text.bytes().fold(false, |found, byte| found | is_control(byte)) {
            let plain = CONTROL.replace_all(text.as_bytes(), b"");
            let plain = String::from_utf8_lossy(&plain);
            let (text, count) = redact(&plain);
            (Cow::Owned(text.into_owned()), count)
        } else {
            redact(text)
        };
        self.redactions += count;
        text
    }

    /// `text` cleaned and clipped.
    pub fn prose(&mut self, text: &str, limit: usize) -> String {
        clip(&self.whole(text), limit)
    }

    /// `text` cleaned, on one line, and clipped.
    pub fn line(&mut self, text: &str, limit: usize) -> String {
        one_line(&self.whole(text), limit)
    }

    pub fn name(&mut self, text: &str) -> String {
        self.line(text, TARGET_LIMIT)
    }
}

pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::with_capacity(text.len().min(limit));
    for word in text.split_ascii_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&word[..word.ceil_char_boundary(limit + 1)]);
        if line.len() > limit {
            return cut(&line, limit, &[" "]);
        }
    }
    line
}

/// At most `limit` bytes of `text`, ending with a paragraph, sentence or word where one is near.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.to_owned();
    }
    cut(text, limit, &["\n\n", ". ", "\n", "。", " "])
}

fn cut(text: &str, limit: usize, boundaries: &[&str]) -> String {
    const MARK: &str = " …";
    let room = &text[..text.floor_char_boundary(limit - MARK.len())];
    let ends = boundaries.iter().filter_map(|mark| Some(room.rfind(mark)? + mark.len()));
    let end = ends.into_iter().find(|&end| end > limit * 2 / 3).unwrap_or(room.len());
    [room[..end].trim_end(), MARK].concat()
}

/// The text between the first `open` and the next `close`, or the end.
pub(crate) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(open)?;
    Some(rest.split_once(close).map_or(rest, |(inside, _)| inside))
}
