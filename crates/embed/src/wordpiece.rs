//! BERT's uncased tokenizer. It reads only as much of a text as the model will see.

use std::{iter, ops::ControlFlow};

use foldhash::HashMap;
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// Where sentence-transformers cuts a text for this model, counting the two marks around it.
pub(crate) const MAX_TOKENS: usize = 256;
/// A word of more characters is unknown.
const MAX_WORD: usize = 100;

const UNKNOWN: u16 = 100;
const START: u16 = 101;
const END: u16 = 102;
/// These stand for themselves wherever a text spells them out.
const MARKS: [(&str, u16); 5] =
    [("[PAD]", 0), ("[UNK]", UNKNOWN), ("[CLS]", START), ("[SEP]", END), ("[MASK]", 103)];

pub(crate) struct WordPiece {
    /// The pieces that begin a word, and those that continue one.
    first: HashMap<Box<str>, u16>,
    later: HashMap<Box<str>, u16>,
}

impl WordPiece {
    /// `pieces` are in the order of their numbers.
    pub(crate) fn new(pieces: &[&str]) -> Self {
        let mut first = HashMap::with_capacity_and_hasher(pieces.len(), Default::default());
        let mut later = HashMap::default();
        for (&piece, number) in pieces.iter().zip(0..) {
            match piece.strip_prefix("##") {
                Some(rest) => later.insert(rest.into(), number),
                None => first.insert(piece.into(), number),
            };
        }
        Self { first, later }
    }

    pub(crate) fn tokens(&self, text: &str) -> Vec<u16> {
        let mut tokens = vec![START];
        let _ = self.add_text(text, &mut tokens);
        tokens.truncate(MAX_TOKENS - 1);
        tokens.push(END);
        tokens
    }

    /// This and the methods below break once there are tokens enough.
    fn add_text(&self, text: &str, tokens: &mut Vec<u16>) -> ControlFlow<()> {
        let mut from = 0;
        for (at, _) in text.match_indices('[') {
            if let Some(&(mark, token)) = MARKS.iter().find(|it| text[at..].starts_with(it.0)) {
                self.add_words(&text[from..at], tokens)?;
                tokens.push(token);
                from = at + mark.len();
            }
        }
        self.add_words(&text[from..], tokens)
    }

    fn add_words(&self, text: &str, tokens: &mut Vec<u16>) -> ControlFlow<()> {
        let is_accent = |it: &char| !it.is_ascii() && it.is_mark_nonspacing();
        let letters = text.chars().filter(|&it| !is_dropped(it)).nfd().filter(|it| !is_accent(it));
        let mut word = String::new();
        for letter in letters.flat_map(char::to_lowercase).chain(iter::once(' ')) {
            if letter.is_whitespace() {
                self.add_word(&mut word, tokens)?;
            } else if stands_alone(letter) {
                self.add_word(&mut word, tokens)?;
                word.push(letter);
                self.add_word(&mut word, tokens)?;
            } else {
                word.push(letter);
            }
        }
        ControlFlow::Continue(())
    }

    /// Adds the longest pieces that spell `word`, and empties it.
    fn add_word(&self, word: &mut String, tokens: &mut Vec<u16>) -> ControlFlow<()> {
        let (before, is_short) = (tokens.len(), word.chars().nth(MAX_WORD).is_none());
        let (mut rest, mut pieces) = (word.as_str(), &self.first);
        while is_short && let Some((token, after)) = longest_piece(pieces, rest) {
            tokens.push(token);
            (rest, pieces) = (after, &self.later);
        }
        if !rest.is_empty() {
            tokens.truncate(before);
            tokens.push(UNKNOWN);
        }
        word.clear();
        if tokens.len() < MAX_TOKENS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

fn longest_piece<'a>(pieces: &HashMap<Box<str>, u16>, word: &'a str) -> Option<(u16, &'a str)> {
    let mut splits = (1..=word.len()).rev().filter_map(|end| word.split_at_checked(end));
    splits.find_map(|(piece, rest)| Some((*pieces.get(piece)?, rest)))
}

fn is_dropped(letter: char) -> bool {
    match letter {
        '\t' | '\n' | '\r' | ' '..='~' => false,
        _ => letter == char::REPLACEMENT_CHARACTER || letter.is_other(),
    }
}

/// Punctuation, and what BERT counts as a Chinese character.
fn stands_alone(letter: char) -> bool {
    match u32::from(letter) {
        ..0x80 => letter.is_ascii_punctuation(),
        0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF => true,
        0x20000..=0x2A6DF | 0x2A700..=0x2B81F | 0x2B920..=0x2CEAF | 0x2F800..=0x2FA1F => true,
        _ => letter.general_category_group() == GeneralCategoryGroup::Punctuation,
    }
}
