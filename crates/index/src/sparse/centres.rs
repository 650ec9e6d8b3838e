//! The centres of the cells, found by spherical k-means on a sample of the rows.

use std::collections::{BinaryHeap, HashSet};

use rayon::ThreadPool;

use super::rows::Rows;
use crate::{
    Codes, GROUP_ROWS, Hit, Index, IndexError, UnitWeight,
    kernel::Isa,
    query::Query,
    score::{cosine, dot},
    search_many,
};

/// There are this many cells for each unit of the square root of the number of rows.
const CELLS_PER_ROOT: usize = 4;
const SAMPLES_PER_CELL: usize = 32;
const ROUNDS: usize = 4;
/// A row's second cell is one of this many next nearest.
const SECOND_HOMES: usize = 5;

/// Centres for `rows`, of which there must be some. They do not depend on the pool.
pub(super) fn find(rows: &Rows, pool: Option<&ThreadPool>) -> Result<Index, IndexError> {
    let cells = CELLS_PER_ROOT * rows.len.isqrt();
    let mut centres = Index::new(rows.dimension);
    // Equal centres would tie for every row, which is the exact search's slowest case.
    let mut seen = HashSet::<&[u32]>::new();
    for vector in spread(cells, rows.len).into_iter().map(|row| rows.vector(row)) {
        if seen.insert(bytemuck::cast_slice(vector)) {
            centres.push(vector)?;
        }
    }
    let sample = spread(cells * SAMPLES_PER_CELL, rows.len);
    for _ in 0..ROUNDS {
        let mut sums = vec![vec![0.0_f32; rows.dimension]; centres.len()];
        for (cell, &row) in rows.map(&sample, pool, |it| nearest(&centres, it))?.zip(&sample) {
            let vector = rows.vector(row);
            let scale = dot(vector, vector).sqrt().recip();
            for (sum, &value) in sums[cell].iter_mut().zip(vector) {
                *sum += (f64::from(value) * scale) as f32;
            }
        }
        let mut moved = Index::new(rows.dimension);
        // A cell that drew no row has a sum of zero, which is refused, and so the cell is dropped.
        if sums.iter().filter(|sum| moved.push(sum).is_ok()).count() > 0 {
            centres = moved;
        }
    }
    Ok(centres)
}

/// The cell of each of the row-major `vectors`.
fn nearest(centres: &Index, vectors: &[f32]) -> Result<Vec<usize>, IndexError> {
    let found = search_many(&centres.blocks(), vectors, 1, &UnitWeight, None, None)?;
    Ok(found.iter().flatten().map(|hit| hit.row).collect())
}

/// The two cells of each of the row-major `vectors`: the nearest, and a near one that errs in
/// another direction. A query for which the first centre stands in badly is then likely to be near
/// the second.
pub(super) fn homes(
    centres: &Index,
    vectors: &[f32],
) -> Result<Vec<[Option<usize>; 2]>, IndexError> {
    let found = search_many(&centres.blocks(), vectors, SECOND_HOMES + 1, &UnitWeight, None, None)?;
    let choose = |hits: &Vec<Hit>| {
        let Some((first, others)) = hits.split_first() else { return [None; 2] };
        let (centre, miss) = (centres.vector(first.row), 1.0 - first.cosine * first.cosine);
        let square = dot(centre, centre);
        let loss = |other: &Hit| {
            let between = cosine(centre, square, centres.vector(other.row));
            let shared_miss = miss - other.cosine * (other.cosine - first.cosine * between);
            shared_miss * shared_miss - miss * other.cosine * other.cosine.abs()
        };
        let losses = others.iter().map(|it| (loss(it), it.row));
        [Some(first.row), losses.min_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)]
    };
    Ok(found.iter().map(choose).collect())
}

/// Every cell, nearest to `query` first. The coarse codes of the centres are near enough for this.
#[inline(always)]
pub(super) fn by_nearness(
    isa: impl Isa,
    centres: &Index,
    query: &Query,
) -> impl Iterator<Item = usize> {
    let mut keys = Vec::with_capacity(centres.len() + GROUP_ROWS);
    for block in centres.blocks() {
        let planes = block.coarse.chunks(Codes::lines_per_group(block.dimension));
        for (plane, factors) in planes.zip(block.factors) {
            let [dots] = isa.plane_dots(plane, query.alone(), plane);
            for cosine in query.estimate_coarsely(&dots, factors).cosine {
                // An estimate is within 4.3 of zero, and positive floats order as their bits do.
                keys.push(u64::from((cosine + 8.0).to_bits()) << 32 | keys.len() as u64);
            }
        }
    }
    keys.truncate(centres.len());
    let mut heap = BinaryHeap::from(keys);
    std::iter::from_fn(move || heap.pop().map(|key| key as u32 as usize))
}

/// Up to `count` of `rows` rows. Steps of the golden ratio cover them evenly, and do not fall in
/// with any period in the data.
fn spread(count: usize, rows: usize) -> Vec<usize> {
    let fractions = (0..count as u64).map(|step| step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut chosen =
        Vec::from_iter(fractions.map(|it| (((it >> 32) * rows as u64) >> 32) as usize));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}
