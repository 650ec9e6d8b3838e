//! One thread's part of a search, written once for every instruction set.
//!
//! Whatever runs for each group is `inline(always)`, and uses loops rather than closures, so that
//! it is compiled with the CPU features of the kernel that calls it.

mod batch;
mod group;
mod open;
mod single;

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

pub(crate) use batch::{PANEL, TILE};
use group::Stripe;

use crate::{
    Block, Hit, Kernel, RowMask, Weights,
    kernel::{Isa, Task},
    query::Query,
    shortlist::Shortlist,
};

/// A search in progress. Each thread that runs it takes stripes of rows until none is left.
pub(crate) struct Scan<'a> {
    stripes: Vec<Stripe<'a>>,
    next_stripe: AtomicUsize,
    queries: &'a [Query<'a>],
    /// For each query, the bits of the highest floor that any thread has reached.
    floors: Vec<AtomicU32>,
    k: usize,
    weights: &'a dyn Weights,
}

impl<'a> Scan<'a> {
    pub fn new(
        blocks: &'a [Block<'a>],
        queries: &'a [Query<'a>],
        k: usize,
        weights: &'a dyn Weights,
        mask: Option<&'a RowMask>,
    ) -> Self {
        Self {
            stripes: Stripe::cut(blocks, mask),
            next_stripe: AtomicUsize::new(0),
            queries,
            floors: queries.iter().map(|_| AtomicU32::new(0)).collect(),
            k,
            weights,
        }
    }

    pub fn stripes_left(&self) -> usize {
        self.stripes.len().saturating_sub(self.next_stripe.load(Relaxed))
    }

    /// Works until no stripe is left. Returns for each query, in no order, the hits among this
    /// thread's rows that may be among the best.
    pub fn join(&self, kernel: Kernel) -> Vec<Vec<Hit>> {
        if self.stripes_left() == 0 {
            vec![Vec::new(); self.queries.len()]
        } else {
            kernel.run(self)
        }
    }

    /// Trades floors with the other threads, then claims a stripe. Timing decides how much is
    /// pruned, never the result.
    fn claim(&self, lists: &mut [Shortlist]) -> Option<&Stripe<'a>> {
        for (list, shared) in lists.iter_mut().zip(&self.floors) {
            // Only positive floats order as their bits do. Zero stands for no floor.
            let ours = if list.floor() > 0.0 { list.floor().to_bits() } else { 0 };
            let theirs = shared.load(Relaxed);
            if theirs > ours {
                list.raise_floor(f32::from_bits(theirs));
            } else if ours > theirs {
                shared.fetch_max(ours, Relaxed);
            }
        }
        self.stripes.get(self.next_stripe.fetch_add(1, Relaxed))
    }
}

impl Task for &Scan<'_> {
    type Output = Vec<Vec<Hit>>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Self::Output {
        let mut lists: Vec<_> =
            self.queries.iter().map(|_| Shortlist::new(self.k, self.weights)).collect();
        if let [list] = &mut lists[..] {
            single::scan(isa, self, list);
        } else {
            batch::scan(isa, self, &mut lists);
        }
        for (list, query) in lists.iter_mut().zip(self.queries) {
            list.rescore(isa, query);
        }
        lists.into_iter().map(Shortlist::into_hits).collect()
    }
}
