//! The JSON that Python writes, which may hold `NaN`, `Infinity` and half a surrogate pair.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

const CONSTANTS: [(&[u8], &[u8]); 2] = [(b"NaN", b"null"), (b"Infinity", b"1e308")];
const ESCAPE_BYTES: usize = 6;

/// Reads one value. The error is fit to show beside the line's own number.
pub(crate) fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T, String> {
    serde_json::from_slice(&standard(text)).map_err(|error| {
        let position = format!(" at line {} column {}", error.line(), error.column());
        match error.classify() {
            serde_json::error::Category::Data => error.to_string().replace(&position, ""),
            serde_json::error::Category::Eof => "the record is cut short".to_owned(),
            _ => format!("not JSON: {}", error.to_string().replace(&position, "")),
        }
    })
}

/// Standard JSON on the same lines: NaN becomes null, an infinity a number past any `f32`, and a
/// lone surrogate U+FFFD.
pub(crate) fn standard(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut mended, mut copied, mut at) = (Vec::new(), 0, 0);
    let mut replace = |at: usize, length: usize, with: &[u8]| {
        mended.extend_from_slice(&text[copied..at]);
        mended.extend_from_slice(with);
        copied = at + length;
    };
    let next = |at: usize, in_string: bool| {
        let rest = text.get(at..)?;
        let found = match in_string {
            true => memchr::memchr2(b'"', b'\\', rest),
            false => memchr::memchr3(b'"', b'N', b'I', rest),
        };
        Some(at + found?)
    };
    let mut in_string = false;
    while let Some(found) = next(at, in_string) {
        let rest = &text[found..];
        at = found + 1;
        match (rest[0], surrogate(rest)) {
            (b'"', _) => in_string = !in_string,
            (_, Some(..0xdc00)) if surrogate(&rest[ESCAPE_BYTES..]) >= Some(0xdc00) => {
                at = found + 2 * ESCAPE_BYTES;
            }
            (_, Some(_)) => {
                replace(found, ESCAPE_BYTES, br"\ufffd");
                at = found + ESCAPE_BYTES;
            }
            (b'\\', _) => at += 1,
            _ => {
                if let Some((name, value)) = CONSTANTS.iter().find(|it| rest.starts_with(it.0)) {
                    replace(found, name.len(), value);
                    at = found + name.len();
                }
            }
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    mended.extend_from_slice(&text[copied..]);
    Cow::Owned(mended)
}

/// The surrogate whose escape `text` starts with.
fn surrogate(text: &[u8]) -> Option<u16> {
    let digits = str::from_utf8(text.strip_prefix(br"\u")?.get(..4)?).ok()?;
    u16::from_str_radix(digits, 16).ok().filter(|unit| (0xd800..0xe000).contains(unit))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn constants_change_outside_strings_only() {
        let text = br#"[NaN, -Infinity, "NaN \" Infinity \\", NaN]"#;
        assert_eq!(parse(text), Ok(json!([null, -1e308, "NaN \" Infinity \\", null])));
    }

    #[test]
    fn a_pair_survives_and_half_of_one_is_replaced() {
        let text = br#""\ud83d\udc26 \ud83d \udc26\udc26 \\ud83d""#;
        assert_eq!(parse(text), Ok(json!("🐦 \u{fffd} \u{fffd}\u{fffd} \\ud83d")));
    }

    #[test]
    fn a_cut_anywhere_is_an_error() {
        let text = br#"{"a": "\ud83d\udc26\\", "b": NaN}"#;
        (0..text.len()).for_each(|end| assert!(parse::<Value>(&text[..end]).is_err()));
    }
}
