//! The postings of a batch of documents, which one thread can make alone.

use std::ops::Range;

use foldhash::HashMap;

use crate::keys::{add_term_keys, keys};

/// A document, and how often a key stands in it.
pub(crate) type Posting = (u32, u32);

#[derive(Default)]
pub(crate) struct Batch {
    /// Each key, with its documents in order.
    pub postings: Vec<(u64, Vec<Posting>)>,
    /// The number of keys in each document.
    pub lengths: Vec<u32>,
    /// Each key's place in `postings`.
    places: HashMap<u64, u32>,
}

impl Batch {
    /// Numbers `texts` from `first` on.
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>, first: u32) -> Self {
        let mut batch = Self::default();
        // Most words come again and again, so each is cut and stemmed once, to a part of `places`.
        let mut known = HashMap::<&str, Range<usize>>::default();
        let (mut places, mut word_keys) = (Vec::new(), Vec::new());
        for (text, document) in texts.zip(first..) {
            let mut length = 0;
            for word in text.split_ascii_whitespace() {
                let part = known.entry(word).or_insert_with(|| {
                    add_term_keys(word, &mut word_keys);
                    let start = places.len();
                    places.extend(word_keys.drain(..).map(|key| batch.place_of(key)));
                    start..places.len()
                });
                length += part.len();
                places[part.clone()].iter().for_each(|&place| batch.count(place, document));
            }
            if length == 0 {
                for key in keys(text) {
                    let place = batch.place_of(key);
                    batch.count(place, document);
                    length += 1;
                }
            }
            batch.lengths.push(length as u32);
        }
        batch
    }

    fn place_of(&mut self, key: u64) -> u32 {
        *self.places.entry(key).or_insert_with(|| {
            self.postings.push((key, Vec::new()));
            self.postings.len() as u32 - 1
        })
    }

    fn count(&mut self, place: u32, document: u32) {
        let postings = &mut self.postings[place as usize].1;
        match postings.last_mut() {
            Some((last, repeats)) if *last == document => *repeats += 1,
            _ => postings.push((document, 1)),
        }
    }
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
