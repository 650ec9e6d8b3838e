//! The workarounds for `openusd` 0.6 in text layers, with those for binary ones in `binary`;
//! `tests/quirks.rs` has a test for each.
//!
//! Text is rewritten before `openusd` sees it, line for line. Any string that it would misread is
//! decoded here and replaced by its number in a table.

use std::{collections::HashMap, fmt::Write, path::Path};

use crate::{UsdError, floats::FloatArrays};

/// The parser recurses at every bracket.
pub(crate) const MAX_DEPTH: usize = 200;
/// Unoptimised, the lexer recurses at every character of a literal that is not ASCII.
const MAX_LITERAL_BYTES: usize = 4096;
/// Starts a string that stands for an entry of the table.
pub(crate) const STAND_IN: char = '\u{1}';
/// Starts a property name that stands for an entry of the table.
pub(crate) const NAME_STAND_IN: &str = "_cortexelName";
pub(crate) const STRAY: &str = "a character that has no place here";

/// What has been taken out of the text.
#[derive(Default)]
pub(crate) struct StandIns {
    pub strings: Vec<String>,
    pub floats: FloatArrays,
    /// The number in `strings` of each property name that stands there.
    names: HashMap<String, usize>,
}

/// Copies `text` in the subset that `openusd` reads rightly, up to any fault. Gives the length of
/// the copy's start that holds the layer's metadata.
pub(crate) fn rewrite(text: &str, out: &mut String, taken: &mut StandIns) -> Result<usize, String> {
    let StandIns { strings, names, floats } = taken;
    let line_end = |rest: &str| rest.find(['\r', '\n']).unwrap_or(rest.len());
    let keep_lines = |out: &mut String, dropped: &str| out.extend(dropped.matches('\n'));
    let is_word = |it: char| it.is_alphanumeric() || matches!(it, '_' | ':');
    let (header, mut rest) = text.split_at(line_end(text));
    // With a space after it, the header is taken for a comment.
    out.push_str(header.trim_end());
    let needs_care: [bool; 256] =
        std::array::from_fn(|byte| byte > 127 || b"\"'#/@<([{}])".contains(&(byte as u8)));
    let (mut depth, mut heading) = (0usize, None);
    loop {
        let Some(plain) = rest.bytes().position(|byte| needs_care[usize::from(byte)]) else {
            out.push_str(rest);
            return Ok(heading.unwrap_or(0));
        };
        if out.ends_with('{') && rest[..plain].contains(": -0,") {
            // A whole time sample is read as an integer, which would lose the sign of zero.
            out.push_str(&rest[..plain].replace(": -0,", ": -0.0,"));
        } else {
            out.push_str(&rest[..plain]);
        }
        rest = &rest[plain..];
        let length = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => line_end(rest),
            [b'/', b'*', ..] => {
                let length = rest[2..].find("*/").ok_or("a comment is not closed")? + 4;
                keep_lines(out, &rest[..length]);
                length
            }
            [b'"' | b'\'', ..] => {
                let (body, length) = string_at(rest).ok_or("a string is not closed")?;
                let is_safe = length == body.len() + 2
                    && length <= MAX_LITERAL_BYTES
                    && !body.bytes().any(|byte| byte == b'\\' || byte < b' ');
                if is_safe {
                    out.push_str(&rest[..length]);
                } else {
                    let _ = write!(out, "\"{STAND_IN}{}\"", strings.len());
                    strings.push(unescape(body));
                    keep_lines(out, body);
                }
                length
            }
            [b'@' | b'<', ..] => {
                let close = ["@@@", "@"].into_iter().find(|it| rest.starts_with(it)).unwrap_or(">");
                let body = rest[close.len()..].find(close).filter(|&it| it <= MAX_LITERAL_BYTES);
                let length = body.ok_or("a path is not closed")? + 2 * close.len();
                out.push_str(&rest[..length]);
                length
            }
            // A property name that is not ASCII does not parse.
            [0x80..=0xff, ..] => {
                let length = rest.find(|it| !is_word(it)).unwrap_or(rest.len());
                if length == 0 {
                    return Err(STRAY.into());
                }
                let name = out.split_off(out.trim_end_matches(is_word).len()) + &rest[..length];
                let number = names.entry(name).or_insert_with_key(|name| {
                    strings.push(name.clone());
                    strings.len() - 1
                });
                let _ = write!(out, "{NAME_STAND_IN}{number}");
                length
            }
            _ => match floats.take(rest, out) {
                Some(length) => length,
                None => copy_bracket(rest, out, &mut depth).map(|()| 1)?,
            },
        };
        if depth == 0 && rest.starts_with([')', '}']) {
            heading.get_or_insert(if rest.starts_with(')') { out.len() } else { 0 });
        }
        rest = &rest[length..];
    }
}

fn copy_bracket(rest: &str, out: &mut String, depth: &mut usize) -> Result<(), String> {
    // Arrays of unsigned integers do not parse.
    let unsigned = [" uint", " uint64", "\tuint", "\tuint64"];
    if let Some(name) = unsigned.iter().find(|&name| rest.starts_with("[]") && out.ends_with(name))
    {
        out.replace_range(out.len() + 1 - name.len().., "int64");
    }
    *depth = if rest.starts_with(['(', '[', '{']) { *depth + 1 } else { depth.saturating_sub(1) };
    if *depth > MAX_DEPTH {
        return Err(format!("it is nested too deeply; the limit is {MAX_DEPTH} levels"));
    }
    if rest.starts_with('/') {
        return Err("a stray `/`".into());
    }
    out.push_str(&rest[..1]);
    Ok(())
}

/// The inside and the whole length of the string that starts `text`, in any of the four quotings.
fn string_at(text: &str) -> Option<(&str, usize)> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    loop {
        at += memchr::memchr3(bytes[0], b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return None,
            _ if text[at..].starts_with(quote) => {
                return Some((&text[quote.len()..at], at + quote.len()));
            }
            _ => at += 1,
        }
    }
}

/// Undoes C's escapes. A raw CR before a line feed comes from the file's line ends, and is dropped.
fn unescape(body: &str) -> String {
    let (mut plain, mut rest) = (Vec::with_capacity(body.len()), body.bytes().peekable());
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            plain.extend((byte != b'\r' || rest.peek() != Some(&b'\n')).then_some(byte));
            continue;
        }
        let escape = rest.next().unwrap_or(b'\\');
        let mut digits = |radix: u8, first: u8| {
            let digit = |byte: &u8| char::from(*byte).to_digit(radix.into());
            let more = (0..2).map_while(|_| digit(&rest.next_if(|byte| digit(byte).is_some())?));
            more.fold(first, |sum, digit| sum.wrapping_mul(radix).wrapping_add(digit as u8))
        };
        plain.push(match escape {
            b'a' => 7,
            b'b' => 8,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 11,
            b'f' => 12,
            b'r' => b'\r',
            b'x' => digits(16, 0),
            b'0'..=b'7' => digits(8, escape - b'0'),
            other => other,
        });
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// A fault on the last line of some rewritten text, in the prim that is open there.
pub(crate) fn at_end_of(text: &str, file: &Path, message: &str) -> UsdError {
    // Each open bracket, with the name of the prim that it opens.
    let mut open: Vec<Option<&str>> = Vec::new();
    let (mut named, mut expects_name, mut rest) = (None, false, text);
    while let Some(at) = rest.find(['"', '\'', '{', '}', '(', ')']) {
        let is_specifier = |word| matches!(word, "def" | "over" | "class");
        expects_name |= rest[..at].split_whitespace().rev().take(2).any(is_specifier);
        rest = &rest[at..];
        let (body, length) = string_at(rest).unwrap_or(("", 1));
        match rest.as_bytes()[0] {
            b'(' => open.push(named.take()),
            b')' => named = open.pop().flatten(),
            b'{' => open.push(named.take()),
            b'}' => drop(open.pop()),
            _ if expects_name => (named, expects_name) = (Some(body), false),
            _ => {}
        }
        rest = &rest[length..];
    }
    let names = open.into_iter().chain([named]).flatten().take(8);
    let prim: String = names.flat_map(|name| ["/", name]).collect();
    let (line, prim) = (text.split('\n').count(), Some(prim).filter(|prim| !prim.is_empty()));
    UsdError { line: Some(line), prim, ..UsdError::new(file, message) }
}
