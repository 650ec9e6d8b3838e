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
    pub descriptive: bool,
    pub expletive: bool,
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
    descriptive: String,
    expletives: String,
    stressed: String,
    switches: String,
    function_words: String,
    common_words: String,
}

#[derive(Default)]
pub(super) struct Lexicon {
    entries: HashMap<u64, Entry>,
    expletives: Vec<String>,
}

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
    lexicon.mark(&lists.descriptive, |entry| entry.descriptive = true);
    lexicon.mark(&lists.expletives, |entry| entry.expletive = true);
    lexicon.expletives = lists.expletives.split(',').map(|word| word.trim().to_owned()).collect();
    lexicon.mark(&lists.stressed, |entry| entry.stressed = true);
    lexicon.mark(&lists.switches, |entry| entry.switch = true);
    lexicon.mark(&lists.function_words, |entry| entry.function = true);
    for word in lists.common_words.split(',') {
        lexicon.entries.entry(hash(stem(word.trim().as_bytes()))).or_default().common = true;
    }
    lexicon
});

impl Lexicon {
    pub fn get(&self, key: u64) -> Option<&Entry> {
        self.entries.get(&key)
    }

    /// The entry of a word that is drawn out, such as "ughhh", with its key.
    pub fn drawn_out(&self, word: &[u8]) -> Option<(u64, &Entry)> {
        word.windows(3).find(|it| it[0] == it[1] && it[1] == it[2])?;
        let runs = word.chunk_by(PartialEq::eq);
        let short: Vec<u8> =
            runs.flat_map(|run| if run.len() > 2 { &run[..1] } else { run }).copied().collect();
        Some((hash(&short), self.get(hash(&short))?))
    }

    /// The expletive that a token such as "f***ing" hides.
    pub fn unmasked(&self, token: &str) -> Option<&str> {
        let masked = token.trim_end_matches(['.', ',', '!', '?']);
        let fits = |word: &&String| {
            word.len() == masked.len()
                && word
                    .bytes()
                    .zip(masked.bytes())
                    .all(|(a, b)| b == b'*' || a == b.to_ascii_lowercase())
        };
        let is_masked = masked.as_bytes().contains(&b'*') && !masked.starts_with('*');
        is_masked.then(|| self.expletives.iter().find(fits)).flatten().map(String::as_str)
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
                self.entries.entry(start).or_default().continues = true;
                join(start, word)
            });
            if let Some(key) = key {
                set(self.entries.entry(key).or_default());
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
