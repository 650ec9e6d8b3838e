//! An inverted index, scored by BM25, in which the turns of a conversation lend each other words.

use std::cell::RefCell;

use foldhash::HashMap;
use rayon::{ThreadPool, prelude::*};

use crate::{
    keys::keys,
    postings::{Batch, Posting},
};

/// The values usual for short passages.
const K1: f32 = 0.9;
const B: f32 = 0.4;

/// What a word counts for when it stands one and two turns away. An answer rarely repeats the
/// words of its question.
const LENT: [f32; 2] = [0.6, 0.5];

/// Documents that make it worth waking a thread.
const LEAST_BATCH: usize = 2048;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Document {
    length: u32,
    /// The turn before and the turn after.
    beside: [u32; 2],
    conversation: Option<u64>,
}

/// Documents, numbered from 0 as they are added. Scores depend only on those searched, so neither
/// a removed document nor one that a filter leaves out has any effect.
#[derive(Default)]
pub struct Lexicon {
    documents: Vec<Document>,
    /// Each key's documents, with how often it stands in them.
    postings: HashMap<u64, Vec<Posting>>,
    last_turns: HashMap<u64, u32>,
}

/// A document that shares words with a query, itself or through its neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// Its number.
    pub document: u32,
    /// Its BM25 score as a share of the most that the query could give.
    pub own: f32,
    /// That and what its neighbours lend, in 0..1.
    pub total: f32,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    own: f32,
    total: f32,
    /// The key being scored, from 1, and the most that it has given so far.
    key: u32,
    best: f32,
}

thread_local! {
    /// One for each document, and all zero between searches.
    static TALLIES: RefCell<Vec<Tally>> = RefCell::default();
}

impl Lexicon {
    /// Adds texts, each as the next turn of its conversation, if it is in one.
    pub fn extend(&mut self, texts: &[(&str, Option<u64>)], pool: Option<&ThreadPool>) {
        let threads = pool.map_or(1, ThreadPool::current_num_threads);
        let (first, size) = (self.documents.len(), texts.len().div_ceil(threads).max(LEAST_BATCH));
        let batch = |(number, texts): (usize, &[(&str, _)])| {
            Batch::of(texts.iter().map(|it| it.0), (first + number * size) as u32)
        };
        let batches: Vec<_> = match pool.filter(|_| texts.len() > size) {
            Some(pool) => pool.install(|| texts.par_chunks(size).enumerate().map(batch).collect()),
            None => texts.chunks(size).enumerate().map(batch).collect(),
        };
        for (batch, texts) in batches.into_iter().zip(texts.chunks(size)) {
            for (key, more) in batch.postings {
                match self.postings.entry(key).or_default() {
                    postings if postings.is_empty() => *postings = more,
                    postings => postings.extend(more),
                }
            }
            for (length, &(_, conversation)) in batch.lengths.into_iter().zip(texts) {
                let number = self.documents.len() as u32;
                let before =
                    conversation.and_then(|it| self.last_turns.insert(it, number)).unwrap_or(NONE);
                self.link(before, 1, number);
                self.documents.push(Document { length, beside: [before, NONE], conversation });
            }
        }
    }

    /// Closes a document's gap in its conversation. The caller leaves it out of later searches.
    pub fn remove(&mut self, document: u32) {
        let Some(&Document { beside: [before, after], conversation, .. }) =
            self.documents.get(document as usize)
        else {
            return;
        };
        self.link(before, 1, after);
        self.link(after, 0, before);
        if let (Some(conversation), NONE) = (conversation, after) {
            self.last_turns.insert(conversation, before);
        }
    }

    fn link(&mut self, from: u32, side: usize, to: u32) {
        if let Some(document) = self.documents.get_mut(from as usize) {
            document.beside[side] = to;
        }
    }

    /// The length of a document, in keys.
    pub fn length(&self, document: u32) -> u64 {
        self.documents.get(document as usize).map_or(0, |it| it.length.into())
    }

    /// Every match among the documents that `is_searched` accepts, in no particular order. There
    /// are `count` such documents, and their [lengths](Self::length) add up to `length`.
    pub fn search(
        &self,
        query: &str,
        is_searched: impl Fn(u32) -> bool,
        count: usize,
        length: u64,
    ) -> Vec<Match> {
        let mut keys = keys(query);
        keys.dedup();
        let per_length = K1 * B * count as f32 / length.max(1) as f32;
        TALLIES.with_borrow_mut(|tallies| {
            tallies.resize(tallies.len().max(self.documents.len()), Tally::default());
            let (mut touched, mut holders, mut most) = (Vec::new(), Vec::new(), 0.0);
            for (key, number) in keys.iter().zip(1..) {
                holders.clear();
                holders.extend(
                    self.postings.get(key).into_iter().flatten().filter(|it| is_searched(it.0)),
                );
                let rarity = libm::log1pf(
                    (count.saturating_sub(holders.len()) as f32 + 0.5)
                        / (holders.len() as f32 + 0.5),
                );
                most += rarity;
                let mut offer = |document: u32, score: f32, own: f32| {
                    let tally = &mut tallies[document as usize];
                    touched.extend((tally.key == 0).then_some(document));
                    let best = if tally.key == number { tally.best } else { 0.0 };
                    let total = tally.total + (score - best).max(0.0);
                    *tally =
                        Tally { own: tally.own + own, total, key: number, best: best.max(score) };
                };
                for &(document, repeats) in &holders {
                    let Document { length, beside, .. } = self.documents[document as usize];
                    let repeats = repeats as f32;
                    let score =
                        rarity * repeats / (repeats + K1 * (1.0 - B) + per_length * length as f32);
                    offer(document, score, score);
                    for (side, mut near) in beside.into_iter().enumerate() {
                        for share in LENT {
                            let Some(next) = self.documents.get(near as usize) else { break };
                            if is_searched(near) {
                                offer(near, share * score, 0.0);
                            }
                            near = next.beside[side];
                        }
                    }
                }
            }
            let take = |document: u32| {
                let Tally { own, total, .. } = std::mem::take(&mut tallies[document as usize]);
                Match { document, own: own / most, total: total / most }
            };
            touched.into_iter().map(take).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranked(lexicon: &Lexicon, query: &str, searched: &[u32]) -> Vec<Match> {
        let length = searched.iter().map(|&it| lexicon.length(it)).sum();
        let mut matches =
            lexicon.search(query, |it| searched.contains(&it), searched.len(), length);
        matches.sort_by(|a, b| b.total.total_cmp(&a.total).then(a.document.cmp(&b.document)));
        matches
    }

    fn of(texts: &[&str], conversation: Option<u64>) -> Lexicon {
        let mut lexicon = Lexicon::default();
        texts.iter().for_each(|&text| lexicon.extend(&[(text, conversation)], None));
        lexicon
    }

    #[test]
    fn each_kind_of_text_is_found() {
        let texts = [
            "The sim of the pyro is in an obj called geo1",
            "Cached /obj/geo1/pyro_sim overnight",
            "Le café est fermé",
            "主灯光太亮了",
            "조명이 너무 밝아요",
            "ライトを暖かくする",
            "🎬",
            "Set the frame-range from the shot",
        ];
        let lexicon = of(&texts, None);
        let queries = [
            ("pyro_sim", 1),
            ("/obj/geo1/pyro_sim?", 1),
            ("caching", 1),
            ("CAFE", 2),
            ("cafe\u{301}", 2),
            ("灯光", 3),
            ("亮", 3),
            ("조명", 4),
            ("ﾗｲﾄ", 5),
            ("🎬", 6),
            ("\"frame-range\" AND (NOT* ^", 7),
        ];
        for (query, expected) in queries {
            assert_eq!(
                ranked(&lexicon, query, &[0, 1, 2, 3, 4, 5, 6, 7])[0].document,
                expected,
                "{query}"
            );
        }
    }

    #[test]
    fn threads_and_batches_change_nothing() {
        let texts =
            Vec::from_iter((0..3 * LEAST_BATCH).map(|it| format!("fog{} rim{}", it % 50, it % 7)));
        let texts = Vec::from_iter(texts.iter().map(String::as_str));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let mut shared = of(&texts[..5], Some(1));
        shared.extend(&Vec::from_iter(texts[5..].iter().map(|&it| (it, Some(1)))), Some(&pool));
        let search = |lexicon: &Lexicon| lexicon.search("fog3 rim2", |_| true, texts.len(), 9999);
        assert!(search(&shared).len() > 1000 && search(&shared) == search(&of(&texts, Some(1))));
    }

    #[test]
    fn the_score_is_bm25() {
        let found = ranked(&of(&["fog fog light", "key", "rim"], None), "fog", &[0, 1, 2]);
        // Two repeats in a document of 3 keys, where the mean is 5/3.
        let expected = 2.0 / (2.0 + 0.9 * (0.6 + 0.4 * 3.0 / (5.0 / 3.0)));
        assert!(found.len() == 1 && (found[0].total - expected).abs() < 1e-6, "{found:?}");
    }

    #[test]
    fn near_turns_lend_words_and_a_removed_one_leaves_no_mark() {
        let turns = ["Which lens do we use?", "a secret lens aside", "The 35 mm", "Good", "Lunch?"];
        let mut lexicon = of(&turns, Some(1));
        lexicon.remove(1);
        let found = ranked(&lexicon, "lens", &[0, 2, 3, 4]);
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| (it.document, it.own > 0.0))),
            [(0, true), (2, false), (3, false)]
        );

        let never_added =
            ranked(&of(&[turns[0], turns[2], turns[3], turns[4]], Some(1)), "lens", &[0, 1, 2, 3]);
        assert!(found.iter().map(|it| it.total).eq(never_added.iter().map(|it| it.total)));
    }
}
