//! Damages a sample. Most changes keep its syntax, so that they reach what lies behind the parser.

use std::ops::Range;

use fastrand::Rng;

/// None is a count that is allowed and merely slow.
const NUMBERS: &str = "0 1 2 3 -1 -0.0 0.5 0.999999 1.0 61 1e-9 5e-324 1e-40 3e38 1e39 1e308 -1e308 \
    1e999 NaN inf -inf 2147483647 -2147483648 4294967295 4294967296 99999999999 221845392000 \
    9007199254740993 9223372036854775807 -9223372036854775808 18446744073709551615 \
    18446744073709551616";
const TEXTS: &str = "| |é|İß ſ|灯🎬|\u{301}|\u{202e}|\u{85}\u{2028}|\\u0000|\\ud800|\\u001b[|\\n\\n|\\r|\\\\|\
    \\\"|'|<|</|&#x0;|%|{|[|*|**|```|`|?|:|-|=|#|@|..|␛|[CLS]|0000-01-01T00:00:00Z|\
    9999-12-31T23:59:59Z|1970-01-01|2026-02-30|23:59:60|P9999999999D|-5s|ffffffffffffffffffffffffffffffff|\
    00000000000000000000000000000000";
const VALUES: &str = "null None true false [] {} () [[]] [null] {\"\":{}} \"\" 0 x";
const WORDS: [u64; 8] = [0, 1, 0x7f, 0xff, 1 << 20, 1 << 31, i64::MAX as u64, u64::MAX];

/// The places of a text's numbers, quoted texts, words and bracketed groups.
#[derive(Default)]
struct Parts {
    numbers: Vec<Range<usize>>,
    texts: Vec<Range<usize>>,
    words: Vec<Range<usize>>,
    groups: Vec<Range<usize>>,
    lines: Vec<Range<usize>>,
}

impl Parts {
    fn of(bytes: &[u8]) -> Self {
        let (mut parts, mut open, mut quote) = (Self::default(), Vec::new(), None);
        let (mut at, mut line) = (0, 0);
        let end = |at: usize, is_in: fn(&u8) -> bool| {
            at + bytes[at..].iter().take_while(|it| is_in(it)).count()
        };
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            match byte {
                b'0'..=b'9' => {
                    at = end(start, |it| it.is_ascii_digit() || *it == b'.');
                    parts.numbers.push(start..at);
                }
                b'a'..=b'z' | b'A'..=b'Z' => {
                    at = end(start, |it| it.is_ascii_alphanumeric() || *it == b'_');
                    parts.words.push(start..at);
                }
                b'\\' => at += 1,
                b'"' => match quote.take() {
                    Some(opening) => parts.texts.push(opening..start),
                    None => quote = Some(at),
                },
                b'\n' => parts.lines.push(std::mem::replace(&mut line, at)..at),
                b'(' | b'[' | b'{' if quote.is_none() => open.push(start),
                b')' | b']' | b'}' if quote.is_none() => {
                    parts.groups.extend(open.pop().map(|it| it..at));
                }
                _ => {}
            }
        }
        // A change to a key only makes it unknown.
        parts.texts.retain(|it| bytes.get(it.end + 1) != Some(&b':'));
        parts
    }
}

/// A place in some text, and what to put there; `None` if the text lacks the chosen kind of part.
fn change_to_text(bytes: &[u8], rng: &mut Rng) -> Option<(Range<usize>, Vec<u8>)> {
    let Parts { numbers, texts, words, groups, lines } = Parts::of(bytes);
    let kind = rng.u8(..20);
    let mut any = |parts: &[Range<usize>]| rng.choice(parts).cloned();
    let like = match kind {
        0..7 => &numbers,
        7..12 => &texts,
        12..14 => &words,
        14..17 => &groups,
        _ => &lines,
    };
    let (place, other) = (any(like)?, &bytes[any(like)?]);
    let own = &bytes[place.clone()];
    let mut one_of = |all: &'static str, gap| rng.choice(Vec::from_iter(all.split(gap)));
    let (number, text, value) = (one_of(NUMBERS, ' ')?, one_of(TEXTS, '|')?, one_of(VALUES, ' ')?);
    Some(match kind {
        0..=5 => (place, number.into()),
        7 | 12 => (place, text.into()),
        8 => {
            let at = rng.usize(place.start..=place.end);
            (at..at, text.into())
        }
        // Long enough to be cut, at any byte of a character.
        9 => (place, [own, &[text, "é"].concat().repeat(rng.usize(..2000)).into_bytes()].concat()),
        10 => (place.start - 1..place.end + 1, value.into()),
        14 => (place, value.into()),
        15 => {
            let depth = 1 << rng.u8(..15);
            (place, [&b"[".repeat(depth), own, &b"]".repeat(depth)].concat())
        }
        17 => (place, Vec::new()),
        18 => (place, [own, &other.repeat(rng.usize(1..4))].concat()),
        _ => (place, other.into()),
    })
}

/// Gives one extreme to many numbers, since it takes two to overflow a sum: to all that follow the
/// same word, or else to some of any kind.
fn with_many_extremes(bytes: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let Parts { numbers, words, .. } = Parts::of(bytes);
    let word_before = |number: &Range<usize>| {
        let before = words[..words.partition_point(|it| it.end <= number.start)].last();
        before.map(|it| &bytes[it.clone()])
    };
    // Not those within an id or a date.
    let stands_alone = |it: &&Range<usize>| {
        let is_a_gap = |at: usize| bytes.get(at).is_none_or(|it| b" \n:,;=()[]{}".contains(it));
        is_a_gap(it.start.wrapping_sub(1)) && is_a_gap(it.end) && bytes.get(it.end) != Some(&b':')
    };
    let numbers = Vec::from_iter(numbers.iter().filter(stands_alone));
    let (word, is_by_word) = (word_before(rng.choice(&numbers)?), rng.u8(..4) > 0);
    let (extreme, mut changed) = (rng.choice(Vec::from_iter(NUMBERS.split(' ')))?, bytes.to_vec());
    for &number in numbers.iter().rev() {
        if if is_by_word { word_before(number) == word } else { rng.u8(..10) == 0 } {
            changed.splice(number.clone(), extreme.bytes());
        }
    }
    Some(changed)
}

/// Mostly keeps the length, since binary formats hold offsets.
fn change_to_bytes(bytes: &[u8], rng: &mut Rng) -> (Range<usize>, Vec<u8>) {
    // Headers are at the start.
    let reach = if rng.u8(..4) == 0 { bytes.len().min(512) } else { bytes.len() };
    let (at, from) = (rng.usize(..=reach), rng.usize(..=bytes.len()));
    let mut new = match rng.u8(..16) {
        0 => return (at..bytes.len(), Vec::new()),
        1 => return (at..at, vec![rng.u8(..)]),
        2..5 => Vec::from_iter(bytes[from..].iter().copied().take(rng.usize(1..24))),
        5..10 => WORDS[rng.usize(..WORDS.len())].to_le_bytes()[..1 << rng.u8(..4)].into(),
        10..12 => vec![rng.u8(..)],
        _ => Vec::from_iter(bytes.get(at).map(|it| it ^ (1 << rng.u8(..8)))),
    };
    new.truncate(bytes.len() - at);
    (at..at + new.len(), new)
}

/// The same samples and seed give the same bytes.
pub fn mutant(samples: &[Vec<u8>], seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut bytes = samples[rng.usize(..samples.len())].clone();
    let is_text = str::from_utf8(&bytes).is_ok() && !bytes.contains(&0);
    let many = (is_text && rng.u8(..3) == 0).then(|| with_many_extremes(&bytes, &mut rng));
    if let Some(changed) = many.flatten() {
        return changed;
    }
    for _ in 0..[1, 1, 1, 2, 2, 3, 6][rng.usize(..7)] {
        let tries = if is_text && rng.u8(..8) > 0 { 4 } else { 0 };
        let change = (0..tries).find_map(|_| change_to_text(&bytes, &mut rng));
        let (place, new) = change.unwrap_or_else(|| change_to_bytes(&bytes, &mut rng));
        bytes.splice(place, new);
    }
    bytes
}
