//! Makes streamed JSON small enough to parse.
//!
//! A parser holds each string whole, and one tool result can be hundreds of megabytes. This filter
//! keeps the two ends of a long string and the start of a long list. In a trace it also lifts each
//! span out of its envelope, so a document of any size is parsed a few spans at a time. It does
//! not validate: what it lets through goes to the parser.

use crate::json::Flaw;

/// Bytes kept from each end of a long string.
const STRING_END: usize = 64 << 10;
/// A list or object loses its further members once it has both this many and this many bytes.
const MEMBERS: usize = 64;
const MEMBER_BYTES: usize = 1 << 20;
/// The most that a record may hold after shrinking.
const RECORD_BYTES: usize = 64 << 20;
const DEPTH: usize = 4096;

/// A span's JSON. The envelope holds its ordinal in its place.
pub(crate) struct Lifted {
    /// Newlines before its start.
    pub line: u64,
    pub json: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Keep,
    Cap,
    Lift,
}

struct Container {
    start: usize,
    line: u64,
    members: usize,
    policy: Policy,
}

#[derive(Default)]
pub(crate) struct Shrinker {
    trace: bool,
    out: Vec<u8>,
    open: Vec<Container>,
    /// Where the open string's text starts in `out`.
    string: Option<usize>,
    /// Whether the open string ends, so far, in an odd number of backslashes.
    escaped: bool,
    /// Whether the open string has lost bytes from its middle.
    cut: bool,
    /// The depth of the container whose remaining members are being dropped.
    dropping: Option<usize>,
    /// The depth of the open list of spans.
    lifting: Option<usize>,
    overflowed: bool,
    ordinal: usize,
    newlines: u64,
    pub lifted: Vec<Lifted>,
}

impl Shrinker {
    pub fn for_record() -> Self {
        Self::default()
    }

    pub fn for_trace() -> Self {
        Self { trace: true, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !self.overflowed {
            if let Some(start) = self.string {
                bytes = self.feed_string(start, bytes);
            }
            let Some((&byte, rest)) = bytes.split_first() else { break };
            bytes = rest;
            match byte {
                b' ' | b'\t' | b'\r' => {}
                b'\n' => self.newlines += 1,
                b'"' => {
                    self.push(byte);
                    self.string = Some(self.out.len());
                }
                b'{' | b'[' => self.enter(byte),
                b'}' | b']' => self.leave(byte),
                b',' => self.separate(),
                _ => self.push(byte),
            }
        }
        let record_start = self.lifting.and_then(|depth| self.open.get(depth));
        let held = self.out.len() - record_start.map_or(0, |span| span.start);
        // An envelope grows with its number of spans, so there only a span is limited.
        self.overflowed |= held > RECORD_BYTES && (!self.trace || record_start.is_some());
    }

    /// What is left of the input.
    pub fn finish(self) -> Result<Vec<u8>, Flaw> {
        if self.overflowed { Err("too large or too deeply nested") } else { Ok(self.out) }
    }

    fn push(&mut self, byte: u8) {
        if self.dropping.is_none() {
            self.out.push(byte);
        }
    }

    fn enter(&mut self, bracket: u8) {
        let policy = if !self.trace || self.out.ends_with(b"\"values\":") {
            Policy::Cap
        } else if bracket == b'[' && self.lifting.is_none() && self.out.ends_with(b"\"spans\":") {
            self.lifting = Some(self.open.len() + 1);
            Policy::Lift
        } else {
            Policy::Keep
        };
        self.open.push(Container {
            start: self.out.len(),
            line: self.newlines,
            members: 1,
            policy,
        });
        self.overflowed |= self.open.len() > DEPTH;
        self.push(bracket);
    }

    fn leave(&mut self, bracket: u8) {
        self.dropping.take_if(|depth| *depth == self.open.len());
        self.push(bracket);
        let Some(closed) = self.open.pop() else { return };
        if closed.policy == Policy::Lift {
            self.lifting = None;
        } else if self.lifting == Some(self.open.len()) {
            self.lifted.push(Lifted { line: closed.line, json: self.out[closed.start..].to_vec() });
            self.out.truncate(closed.start);
            self.out.extend_from_slice(self.ordinal.to_string().as_bytes());
            self.ordinal += 1;
        }
    }

    fn separate(&mut self) {
        if let (None, Some(container)) = (self.dropping, self.open.last_mut()) {
            container.members += 1;
            if container.policy == Policy::Cap
                && container.members > MEMBERS
                && self.out.len() - container.start > MEMBER_BYTES
            {
                self.dropping = Some(self.open.len());
            }
        }
        self.push(b',');
    }

    /// Takes the open string's bytes, and returns those after its end.
    fn feed_string<'a>(&mut self, start: usize, bytes: &'a [u8]) -> &'a [u8] {
        // A newline ends it too, so that a lost quote spoils one span and not all that follow.
        let end = memchr::memchr2_iter(b'"', b'\n', bytes)
            .find(|&at| bytes[at] == b'\n' || !self.ends_escaped(&bytes[..at]));
        let text = &bytes[..end.unwrap_or(bytes.len())];
        self.escaped = end.is_none() && self.ends_escaped(text);
        if self.dropping.is_none() {
            self.out.extend_from_slice(text);
            let slack = if end.is_some() { 2 } else { 8 };
            if self.out.len() - start > slack * STRING_END {
                self.out.drain(start + STRING_END..self.out.len() - STRING_END);
                self.cut = true;
            }
        }
        let Some(end) = end else { return &[] };
        if std::mem::take(&mut self.cut) {
            self.mend(start);
        }
        self.string = None;
        self.newlines += u64::from(bytes[end] == b'\n');
        self.push(bytes[end]);
        &bytes[end + 1..]
    }

    fn ends_escaped(&self, text: &[u8]) -> bool {
        let run = text.iter().rev().take_while(|&&byte| byte == b'\\').count();
        (run % 2 == 1) ^ (run == text.len() && self.escaped)
    }

    /// Widens a string's cut until it splits no escape and no character.
    fn mend(&mut self, start: usize) {
        let (head, tail) = self.out[start..].split_at(STRING_END);
        let from = (0..head.len()).rev().find(|&at| is_boundary(head, at)).unwrap_or(0);
        let to = (0..tail.len()).find(|&at| is_boundary(tail, at)).unwrap_or(tail.len());
        self.out.splice(start + from..start + STRING_END + to, " … ".bytes());
    }
}

/// Whether an escape or a character surely starts at `at`, whatever came before `text`.
pub(crate) fn is_boundary(text: &[u8], at: usize) -> bool {
    const LONGEST_ESCAPE: usize = 6;
    match text[at] {
        _ if at < LONGEST_ESCAPE => false,
        b'\\' => text[at - 1] != b'\\',
        0x80..0xC0 => false,
        _ => !text[at - LONGEST_ESCAPE..at].contains(&b'\\'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrink(json: &str, piece: usize) -> Vec<u8> {
        let mut shrinker = Shrinker::for_record();
        json.as_bytes().chunks(piece).for_each(|piece| shrinker.feed(piece));
        shrinker.finish().unwrap()
    }

    #[test]
    fn a_cut_string_stays_valid_and_does_not_depend_on_the_pieces() {
        for unit in ["a", "\\\\", "\\\"", "\\u00e9", "é日", "x\\n\\\\\\\""] {
            for pad in ["", "p", "pp"] {
                let json = format!(
                    r#"["start of it{pad}{}{pad} and so the end",7]"#,
                    unit.repeat(150_000)
                );
                let small = shrink(&json, 4099);
                assert!(small.len() < 2 * STRING_END + 16);
                assert_eq!(small, shrink(&json, json.len()));
                let (text, after): (String, u8) = serde_json::from_slice(&small).unwrap();
                assert!(
                    text.starts_with("start") && text.ends_with("the end") && after == 7,
                    "{unit}"
                );
            }
        }
    }

    #[test]
    fn a_long_list_is_capped_and_what_follows_it_survives() {
        let json = format!(r#"{{"a":[{}0],"b":true}}"#, r#"{"x":["]\""]},"#.repeat(200_000));
        let small = shrink(&json, 1000);
        assert!(small.len() < MEMBER_BYTES + 100);
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&small).unwrap()["b"], true);
    }
}
