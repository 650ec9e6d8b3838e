//! One approximate search: the nearest cells, Hamming distances, sketches, then exact scores.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    iter::repeat_with,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rayon::ThreadPool;

use super::{
    Cell, SparseCode, SparseIndex, candidates::Candidates, centres::by_nearness, code::Folded,
    rows::Rows, sketches::Estimate,
};
use crate::{
    Hit, Index, IndexError, Kernel, RowMask, Weights,
    kernel::{Isa, Task},
    query::Query,
    shortlist::{Candidate, Shortlist},
    vector::check_same_dimension,
};

/// Folded codes read for each unit of the square root of the number of rows searched.
const CODES_PER_ROOT: usize = 48;

/// One in this many folded codes leads to its sketch.
const CODES_PER_SKETCH: usize = 10;
const LEAST_SKETCHES: usize = 1024;

/// The cells are dealt into this many hands, whatever the number of threads that play them.
const HANDS: usize = 8;

/// A mask that leaves fewer than one row in this many makes the exact search the faster one.
const SPARSEST_MASK: usize = 16;

/// At most one in this many folded codes leads to its vector.
const CODES_PER_RESCORE: usize = 16;

/// When weights bring the scores below this share of the nearest rows' cosines, a heavier row in a
/// far cell is likely to beat them.
const LEAST_SCORE_SHARE: f32 = 0.6;

/// What is asked of the index.
pub(super) struct Probe<'a> {
    pub index: &'a SparseIndex,
    pub rows: &'a Rows<'a>,
    pub k: usize,
    pub weights: &'a dyn Weights,
    pub mask: Option<&'a RowMask>,
    pub pool: Option<&'a ThreadPool>,
}

impl Probe<'_> {
    /// The hits, best first, or `None` if the exact search should be made instead.
    pub fn search(&self, centres: &Index, query: &[f32]) -> Result<Option<Vec<Hit>>, IndexError> {
        let Self { index, rows, k, mask, .. } = *self;
        let (code, query) = (Folded::of(&SparseCode::of(query)?), Query::new(query)?);
        check_same_dimension(rows.dimension, query.vector.len())?;
        let included = mask.map_or(rows.len, RowMask::count);
        let budget = CODES_PER_ROOT * included.isqrt();
        let rescores = budget / CODES_PER_RESCORE;
        if included < rows.len / SPARSEST_MASK || !(1..rescores / 4).contains(&k) {
            return Ok(None);
        }
        let kernel = Kernel::best();
        let cells = kernel.run(Choose { probe: self, centres, query: &query, budget });
        let (sketches, query, wanted) =
            (&index.sketches, &query, (budget / CODES_PER_SKETCH).max(LEAST_SKETCHES) / HANDS);
        let found = self.deal(&cells, |cells| {
            kernel.run(Candidates { cells, sketches, query, code, wanted, mask })
        });
        Ok(kernel.run(Rescore { probe: self, query, found, rescores }))
    }

    /// Deals `items` into hands, and joins what `play` makes of each. The caller starts at once,
    /// and other threads take the hands that are left when they wake.
    fn deal<T: Copy + Sync, U: Send + Sync>(
        &self,
        items: &[T],
        play: impl Fn(Vec<T>) -> Vec<U> + Sync,
    ) -> Vec<U> {
        let (results, next): ([OnceLock<Vec<U>>; HANDS], AtomicUsize) = Default::default();
        let work = || {
            for hand in repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&it| it < HANDS) {
                let items = items.iter().copied().skip(hand).step_by(HANDS);
                results[hand].get_or_init(|| play(items.collect()));
            }
        };
        match self.pool {
            Some(pool) => pool.in_place_scope(|scope| {
                (0..pool.current_num_threads().min(HANDS - 1))
                    .for_each(|_| scope.spawn(|_| work()));
                work();
            }),
            None => work(),
        }
        results.into_iter().filter_map(OnceLock::into_inner).flatten().collect()
    }
}

/// The nearest cells, as many as hold `budget` rows that the mask lets through.
struct Choose<'a> {
    probe: &'a Probe<'a>,
    centres: &'a Index,
    query: &'a Query<'a>,
    budget: usize,
}

impl<'a> Task for Choose<'a> {
    type Output = Vec<&'a Cell>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Self::Output {
        let Probe { index, mask, .. } = *self.probe;
        let (mut chosen, mut held) = (Vec::new(), 0);
        let mut cells = by_nearness(isa, self.centres, self.query).map(|it| &index.cells[it]);
        while held < self.budget
            && let Some(cell) = cells.next()
        {
            let passing =
                |mask: &RowMask| cell.members.iter().filter(|it| mask.get(it.row as usize)).count();
            held += mask.map_or(cell.members.len(), passing);
            chosen.push(cell);
        }
        chosen
    }
}

/// Exact scores for the nearest rows, until no other is in reach.
struct Rescore<'a> {
    probe: &'a Probe<'a>,
    query: &'a Query<'a>,
    found: Vec<Estimate>,
    rescores: usize,
}

impl Task for Rescore<'_> {
    type Output = Option<Vec<Hit>>;

    #[inline(always)]
    fn run(mut self, isa: impl Isa) -> Self::Output {
        let Probe { rows, k, weights, .. } = *self.probe;
        // Floats that are not negative order as their bits do.
        let key = |it: &Estimate| (it.upper_cosine.max(0.0).to_bits(), Reverse(it.row));
        let mut nearest = BinaryHeap::from_iter(self.found.iter().map(key));
        let mut list = Shortlist::new(k, weights);
        let (mut seen, mut kth_cosine) = (0, 0.0);
        while let Some(key @ (bits, Reverse(row))) = nearest.pop()
            && f32::from_bits(bits) >= list.floor()
            && self.rescores > 0
        {
            // Both of a row's cells may have been read.
            if nearest.peek() == Some(&key) {
                continue;
            }
            let (row, upper_cosine, mut weight) = (row as usize, f32::from_bits(bits), [0.0]);
            weights.upper_bounds(row, &mut weight);
            let upper_score = upper_cosine * weight[0];
            if upper_score >= list.floor() {
                self.rescores -= 1;
                let vector = rows.vector(row);
                isa.prefetch_all(vector);
                list.hold(Candidate { row, vector, upper_cosine, upper_score });
            }
            seen += 1;
            if seen == k {
                kth_cosine = upper_cosine;
            }
            if seen % k == 0 {
                list.rescore(isa, self.query);
            }
        }
        list.rescore(isa, self.query);
        let is_trusted = list.floor() >= LEAST_SCORE_SHARE * kth_cosine;
        let mut hits = list.into_hits();
        hits.sort_unstable_by(Hit::order);
        is_trusted.then_some(hits)
    }
}
