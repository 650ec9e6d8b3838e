//! The rows that may still be among one query's best.
//!
//! Rows arrive as intervals. The k-th best lower end is a bar that k rows are known to clear, so a
//! row whose upper end misses it is out. Full vectors are read as late as possible, best first,
//! when the bar is at its highest.

use std::{cmp::Ordering, collections::BinaryHeap};

use crate::{Hit, query::Query, score::cosine};

/// Waiting rows, beyond `k`, at which they are rescored early. This bounds memory when many tie.
const MAX_WAITING: usize = 4096;

pub(crate) struct Shortlist<'a> {
    /// No row that scores below this is among the best.
    floor: f32,
    lower_ends: Best,
    waiting: Vec<Candidate<'a>>,
    rescored: Best,
}

struct Candidate<'a> {
    upper_end: Hit,
    weight: f64,
    vector: &'a [f32],
}

impl<'a> Shortlist<'a> {
    pub fn new(k: usize) -> Self {
        Self {
            floor: f32::NEG_INFINITY,
            lower_ends: Best::new(k),
            waiting: Vec::new(),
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

    /// Considers a row whose cosine is within `margin` of `estimate`.
    pub fn offer(
        &mut self,
        row: usize,
        vector: &'a [f32],
        weight: f64,
        estimate: f32,
        margin: f32,
    ) {
        let weight = if weight > 0.0 { weight.min(1.0) } else { 0.0 };
        let upper_end = Hit::new(row, f64::from(estimate + margin), weight);
        if self.rules_out(&upper_end) {
            return;
        }
        self.waiting.push(Candidate { upper_end, weight, vector });
        if let Some(bar) = self.lower_ends.add(Hit::new(row, f64::from(estimate - margin), weight))
        {
            self.raise_floor(below(bar));
        }
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.waiting.len().saturating_sub(self.rescored.k) >= MAX_WAITING
    }

    /// Rescores in full precision the waiting rows that can still be among the best.
    #[inline(always)]
    pub fn rescore(&mut self, query: &Query) {
        for Candidate { upper_end, weight, vector } in self.take_waiting() {
            if self.rules_out(&upper_end) {
                break;
            }
            let hit = Hit::new(upper_end.row, cosine(query.vector, query.square, vector), weight);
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
        waiting.retain(|candidate| !self.rules_out(&candidate.upper_end));
        waiting.sort_unstable_by(|a, b| a.upper_end.order(&b.upper_end));
        waiting
    }

    #[inline]
    fn rules_out(&self, upper_end: &Hit) -> bool {
        upper_end.score < f64::from(self.floor)
            || self.lower_ends.all_beat(upper_end)
            || self.rescored.all_beat(upper_end)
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
