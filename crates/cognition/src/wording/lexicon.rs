//! The word lists of `data/words.ron`, keyed by hash.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

/// The most words in a phrase.
pub(super) const PHRASE_WORDS: usize = 4;

/// What is known about a word or phrase.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// Positive when it sounds frustrated, negative when it softens.
    pub tone: f64,
    pub opener: f64,
    pub reference: f64,
    pub approval: bool,
    pub intensifier: bool,
    pub stressed: bool,
    pub switch: bool,
    pub function: bool,
    pub common: bool,
    /// Whether a longer phrase starts this way.
    pub continues: bool,
}

#[derive(Deserialize)]
struct Lists {
    tone: Vec<(f64, String)>,
    approval: Vec<(f64, String)>,
    hedges: Vec<(f64, String)>,
    openers: Vec<(f64, String)>,
    references: Vec<(f64, String)>,
    intensifiers: String,
    stressed: String,
    switches: String,
    function_words: String,
    common_words: String,
}

#[derive(Default)]
pub(super) struct Lexicon(HashMap<u64, Entry>);

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let lists: Lists =
        ron::from_str(include_str!("../../data/words.ron")).expect("the built-in word lists parse");
    let mut lexicon = Lexicon::default();
    lexicon.weigh(&lists.tone, |entry, weight| entry.tone += weight);
    lexicon.weigh(&lists.hedges, |entry, weight| entry.tone -= weight);
    lexicon.weigh(&lists.approval, |entry, weight| {
        entry.tone -= weight;
        entry.approval = true;
    });
    lexicon.weigh(&lists.openers, |entry, weight| entry.opener = weight);
    lexicon.weigh(&lists.references, |entry, weight| entry.reference = weight);
    lexicon.mark(&lists.intensifiers, |entry| entry.intensifier = true);
    lexicon.mark(&lists.stressed, |entry| entry.stressed = true);
    lexicon.mark(&lists.switches, |entry| entry.switch = true);
    lexicon.mark(&lists.function_words, |entry| entry.function = true);
    for word in lists.common_words.split(',') {
        lexicon.0.entry(hash(stem(word.trim().as_bytes()))).or_default().common = true;
    }
    lexicon
});

impl Lexicon {
    pub fn get(&self, key: u64) -> Option<&Entry> {
        self.0.get(&key)
    }

    fn weigh(&mut self, groups: &[(f64, String)], set: impl Fn(&mut Entry, f64)) {
        for (weight, list) in groups {
            self.mark(list, |entry| set(entry, *weight));
        }
    }

    fn mark(&mut self, list: &str, set: impl Fn(&mut Entry)) {
        for phrase in list.split(',') {
            debug_assert!(phrase.split_whitespace().count() <= PHRASE_WORDS, "{phrase}");
            let words = phrase.split_whitespace().map(|word| hash(word.as_bytes()));
            let key = words.reduce(|start, word| {
                self.0.entry(start).or_default().continues = true;
                join(start, word)
            });
            if let Some(key) = key {
                set(self.0.entry(key).or_default());
            }
        }
    }
}

const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// FNV-1a: the same on every machine, and quick on short words.
pub(super) fn hash(word: &[u8]) -> u64 {
    word.iter()
        .fold(0xcbf2_9ce4_8422_2325, |h, &byte| (h ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
}

/// The key of a phrase that is one word longer.
pub(super) fn join(start: u64, word: u64) -> u64 {
    start.rotate_left(23).wrapping_mul(FNV_PRIME) ^ word
}

/// Cuts common endings, so that "shadows" meets "shadow" and "warmer" meets "warm".
pub(super) fn stem(mut word: &[u8]) -> &[u8] {
    for ending in ["s", "ing", "ed", "er", "ly", "e"] {
        match word.strip_suffix(ending.as_bytes()) {
            Some(rest) if rest.len() >= 3 => word = rest,
            _ => {}
        }
    }
    match word {
        [.., a, b] if a == b && word.len() > 3 => &word[..word.len() - 1],
        _ => word,
    }
}
