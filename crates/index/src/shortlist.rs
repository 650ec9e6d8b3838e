//! The rows that may still be among one query's best.
//!
//! Rows arrive as intervals. The k-th best lower end is a bar that k rows are known to clear, so a
//! row whose upper end misses it is out. Full vectors are read as late as possible, best first,
//! when the bar is at its highest.

use std::{
    cmp::{Ordering, Reverse},
    collections::BinaryHeap,
};

use crate::{Hit, Weights, kernel::Isa, query::Query, score::cosine};

/// Waiting rows, beyond `k`, at which they are rescored early. This bounds memory when many tie.
const MAX_WAITING: usize = 4096;
const USUALLY_WAITING: usize = 128;

pub(crate) struct Shortlist<'a> {
    /// No row that scores below this is among the best.
    floor: f32,
    weights: &'a dyn Weights,
    lower_ends: Best,
    waiting: Vec<Candidate<'a>>,
    rescored: Best,
}

/// A row, with bounds from above.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub row: usize,
    pub vector: &'a [f32],
    pub upper_cosine: f32,
    pub upper_score: f32,
}

impl<'a> Shortlist<'a> {
    pub fn new(k: usize, weights: &'a dyn Weights) -> Self {
        Self {
            floor: f32::NEG_INFINITY,
            weights,
            lower_ends: Best::new(k),
            waiting: Vec::with_capacity(USUALLY_WAITING),
            rescored: Best::new(k),
        }
    }

    #[inline(always)]
    pub fn floor(&self) -> f32 {
        self.floor
    }

    /// Takes a score that k rows, here or in another thread's list, are known to reach.
    pub fn raise_floor(&mut self, floor: f32) {
        self.floor = self.floor.max(floor);
    }

    /// Considers a row. Most cannot raise the floor, and wait without their weight being asked for.
    #[inline(always)]
    pub fn offer(&mut self, candidate: Candidate<'a>, lower_cosine: f32, weight_bound: f32) {
        let may_raise = lower_cosine <= 0.0 || lower_cosine * weight_bound >= self.floor;
        if !may_raise || self.take_lower_end(&candidate, lower_cosine) {
            self.hold(candidate);
        }
    }

    /// Keeps a row for the next [`rescore`](Self::rescore).
    #[inline(always)]
    pub fn hold(&mut self, candidate: Candidate<'a>) {
        self.waiting.push(candidate);
    }

    /// Says whether the row can still be among the best.
    fn take_lower_end(&mut self, candidate: &Candidate, lower_cosine: f32) -> bool {
        let Some(weight) = self.weight_if_in_reach(candidate) else { return false };
        let lower_end = Hit::new(candidate.row, f64::from(lower_cosine), weight);
        if let Some(bar) = self.lower_ends.add(lower_end) {
            self.raise_floor(below(bar));
        }
        true
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.waiting.len().saturating_sub(self.rescored.k) >= MAX_WAITING
    }

    /// Rescores in full precision the waiting rows that can still be among the best.
    #[inline(always)]
    pub fn rescore(&mut self, isa: impl Isa, query: &Query) {
        let waiting = self.take_waiting();
        for (at, candidate) in waiting.iter().enumerate() {
            if candidate.upper_score < self.floor {
                continue;
            }
            if let Some(next) = waiting.get(at + 1).filter(|next| next.upper_score >= self.floor) {
                isa.prefetch_all(next.vector);
            }
            let Some(weight) = self.weight_if_in_reach(candidate) else { continue };
            let cosine = cosine(query.vector, query.square, candidate.vector);
            let hit = Hit::new(candidate.row, cosine, weight);
            if let Some(bar) = self.rescored.add(hit) {
                self.raise_floor(below(bar));
            }
        }
    }

    /// The best rescored rows, in no order.
    pub fn into_hits(self) -> Vec<Hit> {
        self.rescored.heap.into_iter().map(|ranked| ranked.0).collect()
    }

    fn take_waiting(&mut self) -> Vec<Candidate<'a>> {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|it| it.upper_score >= self.floor || it.upper_score.is_nan());
        // Positive floats order as their bits do. The order affects only the amount of work.
        waiting.sort_unstable_by_key(|it| {
            Reverse(
                u64::from(it.upper_score.max(0.0).to_bits()) << 32
                    | u64::from(it.upper_cosine.max(0.0).to_bits()),
            )
        });
        waiting
    }

    /// The row's exact weight, unless with it the row cannot be among the best.
    #[inline]
    fn weight_if_in_reach(&self, candidate: &Candidate) -> Option<f64> {
        let weight = self.weights.exact(candidate.row);
        let weight = if weight > 0.0 { weight.min(1.0) } else { 0.0 };
        let upper_end = Hit::new(candidate.row, f64::from(candidate.upper_cosine), weight);
        let is_out = upper_end.score < f64::from(self.floor)
            || self.lower_ends.all_beat(&upper_end)
            || self.rescored.all_beat(&upper_end);
        (!is_out).then_some(weight)
    }
}

/// An `f32` that is certainly not above `score`.
fn below(score: f64) -> f32 {
    (score as f32).next_down()
}

/// The best `k` hits so far, with the worst on top.
struct Best {
    k: usize,
    heap: BinaryHeap<Ranked>,
}

impl Best {
    fn new(k: usize) -> Self {
        Self { k, heap: BinaryHeap::new() }
    }

    #[inline]
    fn kth(&self) -> Option<&Hit> {
        self.heap.peek().filter(|_| self.heap.len() == self.k).map(|ranked| &ranked.0)
    }

    /// Whether there are `k` hits, each better than `hit`.
    #[inline]
    fn all_beat(&self, hit: &Hit) -> bool {
        self.kth().is_some_and(|kth| kth.order(hit).is_lt())
    }

    /// Returns the k-th best score, once there is one.
    fn add(&mut self, hit: Hit) -> Option<f64> {
        if self.heap.len() < self.k {
            self.heap.push(Ranked(hit));
        } else if !self.all_beat(&hit) {
            *self.heap.peek_mut()? = Ranked(hit);
        }
        self.kth().map(|kth| kth.score)
    }
}

struct Ranked(Hit);

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.order(&other.0)
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}
