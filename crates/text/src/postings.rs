//! The postings of a batch of documents, which one thread can make alone.

use foldhash::HashMap;

use crate::keys::{add_term_keys, keys};

/// A document, and how often a key stands in it.
pub(crate) type Posting = (u32, u32);

/// A word of under 16 bytes and the space after it, as numbers, which compare with no visit to the
/// text that they came from.
type ShortWord = (u64, u64);

/// The numbers of a word's keys.
#[derive(Clone, Copy)]
struct Numbers {
    /// The number itself if there is one, as is usual. Else a place in [`Vocabulary::of_words`].
    first: u32,
    count: u32,
}

pub(crate) struct Batch {
    /// Each key, with its documents in order.
    pub postings: Vec<(u64, Vec<Posting>)>,
    /// The number of keys in each document.
    pub lengths: Vec<u32>,
}

impl Batch {
    /// Numbers `texts` from `first` on.
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>, first: u32) -> Self {
        let (mut vocabulary, mut all) = (Vocabulary::default(), Vec::new());
        let lengths = Vec::from_iter(texts.map(|text| {
            let start = all.len();
            vocabulary.read(text, &mut all);
            (all.len() - start) as u32
        }));

        let mut counts = vec![0; vocabulary.numbers.len()];
        all.iter().for_each(|&number| counts[number as usize] += 1);
        let mut postings = Vec::from_iter(counts.into_iter().map(|it| (0, Vec::with_capacity(it))));
        vocabulary.numbers.into_iter().for_each(|(key, number)| postings[number as usize].0 = key);
        let mut all = all.into_iter();
        for (&length, document) in lengths.iter().zip(first..) {
            for number in all.by_ref().take(length as usize) {
                let postings = &mut postings[number as usize].1;
                match postings.last_mut() {
                    Some((last, repeats)) if *last == document => *repeats += 1,
                    _ => postings.push((document, 1)),
                }
            }
        }
        // Only a key that is much repeated within its documents has room worth giving back.
        postings.iter_mut().for_each(|(_, it)| it.shrink_to(2 * it.len()));
        Self { postings, lengths }
    }
}

/// Numbers keys from 0 as they are met.
#[derive(Default)]
struct Vocabulary {
    numbers: HashMap<u64, u32>,
    /// Most words come again and again, so each is cut and stemmed once.
    words: HashMap<ShortWord, Numbers>,
    of_words: Vec<u32>,
    scratch: Vec<u64>,
}

impl Vocabulary {
    /// Adds the number of each key of `text` to `out`.
    fn read(&mut self, text: &str, out: &mut Vec<u32>) {
        let Self { numbers, words, of_words, scratch } = self;
        let mut number_of = |key| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        let (start, mut rest) = (out.len(), text);
        while !rest.is_empty() {
            let length = if let Some((word, length)) = short_word(rest.as_bytes()) {
                // Unlike `entry`, this is inlined.
                let Numbers { first, count } = words.get(&word).copied().unwrap_or_else(|| {
                    add_term_keys(&rest[..length], scratch);
                    let (start, count) = (of_words.len() as u32, scratch.len() as u32);
                    of_words.extend(scratch.drain(..).map(&mut number_of));
                    let first = of_words.pop_if(|_| count == 1).unwrap_or(start);
                    words.insert(word, Numbers { first, count });
                    Numbers { first, count }
                });
                if count > 1 {
                    out.extend(&of_words[first as usize..][..count as usize]);
                } else {
                    // Whether a word is too common to have a key cannot be predicted.
                    out.push(first);
                    out.truncate(out.len() - 1 + count as usize);
                }
                length
            } else {
                let length = rest.find(' ').unwrap_or(rest.len());
                add_term_keys(&rest[..length], scratch);
                out.extend(scratch.drain(..).map(&mut number_of));
                length
            };
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        if out.len() == start {
            out.extend(keys(text).into_iter().map(number_of));
        }
    }
}

/// What comes before the first space, and its length, if that is short.
#[inline]
fn short_word(text: &[u8]) -> Option<(ShortWord, usize)> {
    const ONES: u128 = u128::MAX / 255;
    let bytes = u128::from_le_bytes(text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [b' '; 16];
        padded[..text.len()].copy_from_slice(text);
        padded
    }));
    // Spaces become zeros, and the first zero is the first byte to borrow from the next.
    let zeroed = bytes ^ (ONES * u128::from(b' '));
    let spaces = zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7);
    let word = bytes & (spaces ^ spaces.wrapping_sub(1));
    (spaces != 0)
        .then_some(((word as u64, (word >> 64) as u64), spaces.trailing_zeros() as usize / 8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_at_a_time_gives_the_keys_of_the_whole_text() {
        let texts = [
            "Cached /obj/geo1/pyro_sim, cached\tCACHING\r\npyro_sim",
            "to be",
            "to be cached",
            "主灯 光\u{3000}太亮 ﾗｲﾄ 🎬 cafe \u{301}é\u{a0}a.b\u{b}c-d ΟΔΟΣ-Α ´x",
            "🎬 🎬",
            " ",
            "fifteen_letters  sixteen__letters !  seventeen_letters fifteen_letters",
        ];
        let batch = Batch::of(texts.into_iter(), 0);
        for (text, document) in texts.into_iter().zip(0..) {
            let mut found = Vec::new();
            for (key, postings) in &batch.postings {
                let here = postings.iter().filter(|it| it.0 == document);
                found.extend(here.flat_map(|it| vec![*key; it.1 as usize]));
            }
            found.sort_unstable();
            assert_eq!(batch.lengths[document as usize] as usize, found.len());
            assert_eq!(found, keys(text), "{text}");
        }
    }
}
