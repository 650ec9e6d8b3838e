//! One pass over a prompt, gathering its cues and its terms.

use super::lexicon::{Entry, LEXICON, Lexicon, PHRASE_WORDS, hash, join, stem};
use super::prose;
use super::topic::Terms;

/// Cues up to this weight are everyday words, which mean something only in numbers.
const WEAK_CUE: f64 = 0.3;
/// The most that everyday words add to the tone, however long the text.
const WEAK_LIMIT: f64 = 0.75;
/// The most that milder complaints add, for the same reason.
const MILD_LIMIT: f64 = 2.2;
/// In a text longer than this, a few mild and everyday cues are to be expected and count less.
const SHORT_WORDS: f64 = 40.0;
/// What an intensifier multiplies the next word's weight by.
const INTENSITY: f64 = 1.6;
/// What is left of a cue that describes a thing, or that is sworn in delight.
const DISCOUNT: f64 = 0.25;
/// Longer words are compared by their start.
const WORD_BYTES: usize = 24;
const CLAUSE_ENDS: [char; 6] = ['.', ',', '?', '!', ':', ';'];

/// What was found in a prompt.
#[derive(Default)]
pub(super) struct Scan {
    pub terms: Terms,
    /// Words of the person's own.
    pub words: u32,
    /// The strongest sign that the prompt leans on the one before, in 0..=1.
    pub follows: f64,
    pub switch: bool,
    pub approval: bool,
    pub question: bool,
    strong: f64,
    mild: f64,
    weak: f64,
    soothing: f64,
    /// Whether a cue that is more than an everyday word was something other than an expletive.
    complained: bool,
    /// Cues in capitals.
    shouted: u32,
    /// Words in capitals, of any kind.
    capitals: u32,
    /// Whether the last word was an intensifier.
    intensified: bool,
    /// Whether the last word of this clause was "the" or a term.
    describing: bool,
    exclaimed: bool,
    /// "!!", "??" or "?!".
    hammered: bool,
    counted: Vec<u64>,
    /// Keys of the phrases that the next word could extend, by length.
    open: [Option<u64>; PHRASE_WORDS - 1],
}

pub(super) fn scan(text: &str) -> Scan {
    let (mut scan, lexicon) = (Scan::default(), &*LEXICON);
    prose::for_each_line(text, |line, own| scan.line(line, own, lexicon));
    scan
}

impl Scan {
    /// How frustrated the person's own words sound, in 0..1.
    pub fn frustration(&self) -> f64 {
        let level = |sum: f64, limit: f64| limit * libm::tanh(sum / limit);
        let density = (SHORT_WORDS / f64::from(self.words.max(1))).min(1.0).sqrt();
        let words = self.strong
            + level(self.mild * density, MILD_LIMIT)
            + level(self.weak * density, WEAK_LIMIT);
        let all_capitals = self.words >= 3 && self.capitals * 4 >= self.words * 3;
        let emphasis = 0.4 * f64::from(self.shouted.min(3))
            + 0.7 * f64::from(all_capitals)
            + 0.5 * f64::from(self.hammered)
            + 0.15 * f64::from(self.exclaimed);
        // Emphasis or swearing on praise is delight.
        let sum =
            if self.approval && !self.complained { words * DISCOUNT } else { words + emphasis };
        // Courtesy softens a complaint but does not cancel it.
        let sum = sum / (1.0 + self.soothing.min(1.0));
        sum * sum / (1.0 + sum * sum)
    }

    fn line(&mut self, line: &str, own: bool, lexicon: &Lexicon) {
        let (mut quoted, mut single_quoted) = (false, false);
        self.describing = false;
        for token in line.split_whitespace() {
            let marks = token.chars().filter(|c| matches!(c, '`' | '"' | '“' | '”')).count();
            single_quoted |= token.starts_with(['\'', '‘']);
            let spoken = own && !quoted && !single_quoted && marks == 0 && !is_identifier(token);
            if single_quoted {
                single_quoted = !token.trim_end_matches(CLAUSE_ENDS).ends_with(['\'', '’']);
            }
            quoted ^= marks % 2 == 1;
            if !spoken && self.terms.is_full() {
                continue;
            }
            let words = lexicon.unmasked(token).unwrap_or(token);
            for word in words.split(|c: char| !c.is_alphanumeric() && c != '\'' && c != '’') {
                self.word(word, spoken, lexicon);
            }
            if !spoken || token.ends_with(CLAUSE_ENDS) {
                (self.open, self.describing) = Default::default();
            }
            if spoken {
                self.punctuation(token);
            }
        }
    }

    fn punctuation(&mut self, token: &str) {
        let marks = &token[token.trim_end_matches(['?', '!']).len()..];
        self.question |= marks.contains('?');
        self.exclaimed |= marks.contains('!');
        self.hammered |= marks.len() > 1;
    }

    fn word(&mut self, word: &str, spoken: bool, lexicon: &Lexicon) {
        if !word.is_ascii() && word.chars().any(is_unspaced) {
            self.unspaced(word);
            self.words += u32::from(spoken);
            return;
        }
        let mut buffer = [0; WORD_BYTES];
        let lower = lower_case(word, &mut buffer);
        if lower.is_empty() {
            return;
        }
        let key = hash(lower);
        let found = lexicon.get(key).map(|entry| (key, entry)).or_else(|| lexicon.drawn_out(lower));
        let (key, entry) = found.map_or((key, None), |(key, entry)| (key, Some(entry)));
        let is_term = !entry.is_some_and(|entry| entry.function);
        if is_term {
            let term = hash(stem(lower));
            let common = lower.len() < 3
                || lower[0].is_ascii_digit()
                || lexicon.get(term).is_some_and(|entry| entry.common);
            self.terms.insert(term, common);
        }
        if !spoken {
            return;
        }
        if lower.len() >= 2 && word.is_ascii() && is_capitals(word) {
            self.capitals += 1;
            self.shouted += u32::from(entry.is_some_and(|it| it.tone > 0.0 && !it.stressed));
        }
        self.words += 1;
        let starts = std::mem::take(&mut self.open);
        self.cue(key, 1, entry);
        for (length, start) in (2..).zip(starts) {
            if let Some(start) = start {
                let key = join(start, key);
                self.cue(key, length, lexicon.get(key));
            }
        }
        self.intensified = entry.is_some_and(|entry| entry.intensifier);
        let is_cue = entry.is_some_and(|entry| entry.tone > WEAK_CUE);
        self.describing = (is_term || lower == b"the") && !self.intensified && !is_cue;
    }

    /// Scripts without spaces are compared by pairs of characters.
    fn unspaced(&mut self, run: &str) {
        for (first, second) in run.chars().zip(run.chars().skip(1)) {
            self.terms.insert(join(first.into(), second.into()), false);
        }
    }

    /// Takes in a word, or the phrase of `length` words that ends with it.
    fn cue(&mut self, key: u64, length: u32, entry: Option<&Entry>) {
        let Some(entry) = entry else { return };
        if let Some(open) = self.open.get_mut(length as usize - 1) {
            *open = entry.continues.then_some(key);
        }
        if self.words == length {
            self.follows = self.follows.max(entry.opener);
        }
        self.follows = self.follows.max(entry.reference);
        self.switch |= entry.switch;
        self.approval |= entry.approval;
        if entry.tone != 0.0 && !self.counted.contains(&key) {
            self.counted.push(key);
            let force = if self.intensified && length == 1 { INTENSITY } else { 1.0 };
            let tone =
                entry.tone * if entry.descriptive && self.describing { DISCOUNT } else { 1.0 };
            self.complained |= tone > WEAK_CUE && !entry.expletive;
            match tone {
                tone if tone < 0.0 => self.soothing -= tone,
                tone if tone <= WEAK_CUE => self.weak += tone,
                tone if tone < 1.0 => self.mild += tone * force,
                tone => self.strong += tone * force,
            }
        }
    }
}

/// Paths, addresses and names from code carry a topic but no tone.
fn is_identifier(token: &str) -> bool {
    token.bytes().any(|byte| matches!(byte, b'/' | b'_' | b'=' | b'@' | b'<'))
}

fn is_capitals(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'\'')
}

/// Thai, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The start of `word` in lower case, without apostrophes.
fn lower_case<'a>(word: &str, buffer: &'a mut [u8; WORD_BYTES]) -> &'a [u8] {
    let mut length = 0;
    if word.is_ascii() {
        for (slot, byte) in buffer.iter_mut().zip(word.bytes().filter(|&byte| byte != b'\'')) {
            *slot = byte.to_ascii_lowercase();
            length += 1;
        }
    } else {
        for c in word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase) {
            let Some(slot) = buffer.get_mut(length..length + c.len_utf8()) else { break };
            length += c.encode_utf8(slot).len();
        }
    }
    &buffer[..length]
}
