//! The keys under which a text is found: its terms, and what makes names and characters findable.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use crate::for_each_term;

/// The hash of each key of `text`, sorted, with repeats.
pub(crate) fn keys(text: &str) -> Vec<u64> {
    let mut keys = Vec::new();
    add_term_keys(text, &mut keys);
    if keys.is_empty() {
        // Text with no term, such as an emoji or "to be", is still found by its own words.
        let text = without_accents(text).to_lowercase();
        keys.extend(text.split_whitespace().map(|word| xxh3_64(word.as_bytes())));
    }
    keys.sort_unstable();
    keys
}

/// Adds the keys that come from terms and names. None spans white space, so a text can be given a
/// word at a time.
pub(crate) fn add_term_keys(text: &str, keys: &mut Vec<u64>) {
    let text = without_accents(text);
    let mut add = |key: &str| keys.push(xxh3_64(key.as_bytes()));
    for_each_term(&text, |term| {
        add(term);
        // One Han character is often a whole word.
        if term.chars().nth(1).is_some() {
            term.matches(|it| matches!(it, '\u{3400}'..='\u{9fff}')).for_each(&mut add);
        }
    });
    for word in
        text.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()))
    {
        let is_compound = |name: &&str| name.contains(['_', '-', '.', ':', '/', '\\']);
        if is_compound(&word) {
            // The whole name, so that `pyro_sim` ranks above a pyro here and a sim there.
            let word = word.to_lowercase();
            add(&word);
            word.split(['/', '\\'])
                .filter(|part| is_compound(part) && *part != word)
                .for_each(&mut add);
        }
    }
}

/// Also turns full-width and other compatibility forms into plain ones.
fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd().filter(|it| !matches!(it, '\u{300}'..='\u{36f}')).nfc().collect::<String>().into()
}
