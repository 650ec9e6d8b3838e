//! One approximate search: the nearest cells, then Hamming distances, then exact scores.

use super::{
    Cell, SparseCode,
    centres::by_nearness,
    code::{Folded, cosine_sharing},
    rows::Rows,
};
use crate::{
    Hit, Index, IndexError, Kernel, RowMask, Weights,
    kernel::{Isa, Task},
    mask::ones,
    query::Query,
    shortlist::{Candidate, Shortlist},
    vector::check_same_dimension,
};

/// Folded codes read for each unit of the square root of the number of rows searched.
const CODES_PER_ROOT: usize = 48;

/// One in this many folded codes leads to its whole code.
const FOLDED_PER_WHOLE: usize = 12;

/// A mask that leaves fewer than one row in this many makes the exact search the faster one.
const SPARSEST_MASK: usize = 16;

/// At most one in this many folded codes leads to its vector.
const CODES_PER_RESCORE: usize = 16;

/// A row is rescored if it would be among the best had its code shared this many more ones.
const DOUBT: f32 = 8.0;

/// When weights bring the scores below this share of the nearest rows' cosines, a heavier row in a
/// far cell is likely to beat them.
const LEAST_SCORE_SHARE: f32 = 0.6;

/// Codes that are fetched ahead of the one being compared.
const AHEAD: usize = 16;

/// Stands for the distance of a row that the mask leaves out.
const EXCLUDED: u8 = u8::MAX;

/// The hits, best first, or `None` if the exact search should be made instead.
pub(super) fn search(
    centres: &Index,
    cells: &[Cell],
    rows: &Rows,
    query: &[f32],
    k: usize,
    weights: &dyn Weights,
    mask: Option<&RowMask>,
) -> Result<Option<Vec<Hit>>, IndexError> {
    let (code, query) = (SparseCode::of(query)?, Query::new(query)?);
    check_same_dimension(rows.dimension, query.vector.len())?;
    let included = mask.map_or(rows.len, RowMask::count);
    let budget = CODES_PER_ROOT * included.isqrt();
    if included < rows.len / SPARSEST_MASK || !(1..budget / CODES_PER_RESCORE / 4).contains(&k) {
        return Ok(None);
    }
    Ok(Kernel::best().run(Probe { centres, cells, rows, code, query, k, budget, weights, mask }))
}

struct Probe<'a> {
    centres: &'a Index,
    cells: &'a [Cell],
    rows: &'a Rows<'a>,
    code: SparseCode,
    query: Query<'a>,
    k: usize,
    budget: usize,
    weights: &'a dyn Weights,
    mask: Option<&'a RowMask>,
}

impl Task for Probe<'_> {
    type Output = Option<Vec<Hit>>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Self::Output {
        let by_shared_ones = self.compare_whole(isa, &self.compare_folded(isa));
        let mut list = Shortlist::new(self.k, self.weights);
        let (mut seen, mut kth_cosine) = (0, 0.0);
        let mut rescores_left = self.budget / CODES_PER_RESCORE;
        for (shared, rows) in by_shared_ones.iter().enumerate().rev() {
            if seen < self.k {
                kth_cosine = cosine_sharing(shared as f32);
            }
            seen += rows.len();
            let upper_cosine = cosine_sharing(shared as f32 + DOUBT);
            if upper_cosine < list.floor() || rescores_left == 0 {
                break;
            }
            for &row in rows {
                let (row, mut weight) = (row as usize, [0.0]);
                self.weights.upper_bounds(row, &mut weight);
                let upper_score = upper_cosine * weight[0];
                if upper_score >= list.floor() && rescores_left > 0 {
                    rescores_left -= 1;
                    let vector = self.rows.vector(row);
                    isa.prefetch_all(vector);
                    list.hold(Candidate { row, vector, upper_cosine, upper_score });
                }
            }
            list.rescore(isa, &self.query);
        }
        let is_trusted = list.floor() >= LEAST_SCORE_SHARE * kth_cosine;
        let mut hits = list.into_hits();
        hits.sort_unstable_by(Hit::order);
        is_trusted.then_some(hits)
    }
}

impl<'a> Probe<'a> {
    /// The rows of the nearest cells whose folded codes are nearest, with their whole codes.
    #[inline(always)]
    fn compare_folded(&self, isa: impl Isa) -> Vec<(&'a u32, &'a SparseCode)> {
        let query = Folded::of(&self.code);
        let (mut visited, mut distances) = (Vec::new(), Vec::with_capacity(2 * self.budget));
        let mut counts = [0_usize; 256];
        let mut cells =
            by_nearness(isa, self.centres, &self.query).map(|it| &self.cells[it]).peekable();
        while distances.len() - counts[usize::from(EXCLUDED)] < self.budget
            && let Some(cell) = cells.next()
        {
            let first = distances.len();
            distances.resize(first + cell.rows.len(), 0);
            let next = cells.peek().map_or(&[][..], |it| &it.folded);
            for (at, (distance, folded)) in
                distances[first..].iter_mut().zip(&cell.folded).enumerate()
            {
                let later = cell.folded.get(at + 2 * AHEAD);
                isa.prefetch(
                    later
                        .or_else(|| next.get(at + 2 * AHEAD - cell.folded.len()))
                        .unwrap_or(folded),
                );
                *distance = query.distance(folded);
            }
            if let Some(mask) = self.mask {
                for (distance, &row) in distances[first..].iter_mut().zip(&cell.rows) {
                    *distance |= EXCLUDED * u8::from(!mask.get(row as usize));
                }
            }
            distances[first..].iter().for_each(|&distance| counts[usize::from(distance)] += 1);
            visited.push((cell, first));
        }

        let (mut cut, mut kept) = (0, 0);
        while cut < EXCLUDED && kept < self.budget / FOLDED_PER_WHOLE {
            (cut, kept) = (cut + 1, kept + counts[usize::from(cut)]);
        }
        let mut nearest = Vec::with_capacity(kept);
        for (cell, first) in visited {
            for (run, distances) in distances[first..][..cell.rows.len()].chunks(64).enumerate() {
                // Gathering bits first spares a branch that could not be predicted.
                let mut near = 0;
                for (bit, &distance) in distances.iter().enumerate() {
                    near |= u64::from(distance < cut) << bit;
                }
                for at in ones(&[near]).map(|bit| run * 64 + bit) {
                    nearest.push((&cell.rows[at], &cell.codes[at]));
                }
            }
        }
        nearest
    }

    /// The rows, by the number of ones that they share with the query.
    #[inline(always)]
    fn compare_whole(&self, isa: impl Isa, rows: &[(&u32, &SparseCode)]) -> Vec<Vec<u32>> {
        let mut by_shared_ones = vec![Vec::new(); SparseCode::ONES + 1];
        for (at, &(&row, code)) in rows.iter().enumerate() {
            if let Some(&(row, code)) = rows.get(at + AHEAD) {
                isa.prefetch(row);
                isa.prefetch_all(&code.0);
            }
            // Every code has as many ones, so each that is not shared counts twice.
            let unshared = self.code.distance(code) as usize / 2;
            by_shared_ones[SparseCode::ONES.saturating_sub(unshared)].push(row);
        }
        by_shared_ones
    }
}
