//! Compares a prompt's terms with its neighbours'.

use std::collections::VecDeque;

use super::scan::Scan;

/// A prompt's topic is taken from its first terms.
const MAX_TERMS: usize = 48;
/// The weight of a term that occurs in work on any topic.
const COMMON_WEIGHT: f64 = 0.2;
/// What a shared term keeps of its weight for each prompt further back.
const RECENCY: f64 = 0.9;
/// The share of terms in common that reads as coherence 0.5.
const HALF_OVERLAP: f64 = 0.13;
/// The number of new terms that halves the force of "now", "it" and the like.
const HALF_NOVELTY: f64 = 4.5;
/// The coherence of a prompt with no tie to its neighbours.
const BASELINE: f64 = 0.1;
/// A prompt is checked for repeating this many before it.
const REPEAT_WINDOW: usize = 3;
/// Shorter prompts, such as "continue" and "run the tests", recur in calm work.
const REPEAT_MIN_TERMS: usize = 3;

/// The distinct stems of a prompt, each with whether it is a common one. Sorted.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms(Vec<(u64, bool)>);

impl Terms {
    pub fn insert(&mut self, term: u64, common: bool) {
        if !self.is_full()
            && let Err(place) = self.0.binary_search_by_key(&term, |held| held.0)
        {
            self.0.insert(place, (term, common));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_TERMS
    }

    fn contains(&self, term: u64) -> bool {
        // The lists are short, and a search without branches is quicker than a binary one.
        self.0.iter().fold(false, |found, held| found | (held.0 == term))
    }
}

/// A prompt follows its neighbours if it shares their terms, or leans on them and adds little.
pub(super) fn coherence(scan: &Scan, recent: &VecDeque<Terms>) -> f64 {
    let (mut total, mut shared, mut novel) = (0.0, 0.0, 0.0);
    for &(term, common) in &scan.terms.0 {
        let weight = if common { COMMON_WEIGHT } else { 1.0 };
        total += weight;
        match recent.iter().position(|earlier| earlier.contains(term)) {
            Some(age) => shared += (0..age).fold(weight, |weight, _| weight * RECENCY),
            None => novel += weight,
        }
    }
    let overlap = square(shared / (total + 1.0) / HALF_OVERLAP);
    let by_terms = overlap / (1.0 + overlap);
    // With no topic of its own, a prompt can only be about the work in hand.
    let follows = if total < 1.0 { scan.follows.max(0.85) } else { scan.follows };
    let by_reference = follows / (1.0 + square(square(novel / HALF_NOVELTY)));
    let coherence = 1.0 - (1.0 - BASELINE) * (1.0 - by_terms) * (1.0 - by_reference);
    if scan.switch { coherence * 0.25 } else { coherence }
}

/// Rises from 0 to 1 as the terms in common with a recent prompt go from 65% to 90% of both.
pub(super) fn repeat(terms: &Terms, recent: &VecDeque<Terms>) -> f64 {
    if terms.0.len() < REPEAT_MIN_TERMS {
        return 0.0;
    }
    let jaccard = |earlier: &Terms| {
        let shared = terms.0.iter().filter(|held| earlier.contains(held.0)).count();
        shared as f64 / (terms.0.len() + earlier.0.len() - shared) as f64
    };
    let nearest = recent.iter().take(REPEAT_WINDOW).map(jaccard).fold(0.0, f64::max);
    ((nearest - 0.65) / 0.25).clamp(0.0, 1.0)
}

fn square(value: f64) -> f64 {
    value * value
}
