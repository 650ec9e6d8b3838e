//! Tells whether a text quotes any of some others.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, Result};

/// Excerpts are cut short, so a text is looked for by this many characters of its start.
const START_CHARS: usize = 48;
/// A shorter text, such as "no", stands in much that has nothing to do with it.
const SHORTEST_START: usize = 8;
/// A passage has at least this many words, so that a shared path or stock phrase is not one.
const PASSAGE_WORDS: usize = 6;
const PASSAGE_BYTES: usize = 32;

/// The starts and passages of some texts. Letter case and spacing do not count.
pub(super) struct Words {
    starts: AhoCorasick,
    /// The texts that are too short to look for within another.
    short: HashSet<String>,
    passages: HashSet<u64>,
}

impl Words {
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (mut starts, mut short, mut all) = (Vec::new(), HashSet::default(), HashSet::default());
        for text in texts.map(plain).filter(|text| !text.is_empty()) {
            all.extend(passages(&text));
            if text.len() < SHORTEST_START {
                short.insert(text);
            } else {
                starts.push(text.chars().take(START_CHARS).collect::<String>());
            }
        }
        let starts = AhoCorasick::new(starts).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { starts, short, passages: all })
    }

    pub fn are_in(&self, text: &str) -> bool {
        let text = plain(text);
        self.starts.is_match(&text)
            || self.short.contains(&text)
            || !self.passages.is_empty() && passages(&text).any(|it| self.passages.contains(&it))
    }
}

/// `text` in lower case and on one line.
pub(super) fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Without the punctuation around them. In a script with no spaces, each character is one.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_inclusive(|it| it == ' ' || it >= '\u{2e80}');
    words.map(|it| it.trim_matches(|it: char| !it.is_alphanumeric())).filter(|it| !it.is_empty())
}

/// A digest of the shortest passage that starts at each word.
fn passages(text: &str) -> impl Iterator<Item = u64> {
    let words: Vec<_> = words(text).collect();
    (0..words.len()).map_while(move |first| {
        let (mut digest, mut bytes) = (0, 0);
        words[first..].iter().zip(1..).find_map(|(word, count)| {
            (digest, bytes) = (xxh3_64_with_seed(word.as_bytes(), digest), bytes + word.len());
            (count >= PASSAGE_WORDS && bytes >= PASSAGE_BYTES).then_some(digest)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn a_quotation_is_found_and_a_coincidence_is_not() {
        let texts = [
            "I looked at /show/alley/shots/0040/lighting/scenes/beauty.hip, and you can go on.\n\
             The client signs the harbour contract on the ninth of May.",
            "まず最初に今日の打ち合わせの内容を簡単にまとめておきます。灯台の契約は来週の金曜日に結ばれる予定です",
            "4471",
        ];
        let words = Words::of(texts.into_iter()).unwrap();
        for (text, expected) in [
            ("git commit -m 'the CLIENT signs  the harbour contract on'", true),
            ("echo 灯台の契約は来週の金曜日に", true),
            ("4471", true),
            ("render frame 4471", false),
            ("/show/alley/shots/0040/lighting/scenes/beauty.hip", false),
            ("Save it, and you can go on. The end.", false),
        ] {
            assert_eq!(words.are_in(text), expected, "{text}");
        }
    }
}
