//! The definition of a result: its cosine, its score and its place in the order.

use std::cmp::Ordering;

/// A row that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The row, counted across all blocks.
    pub row: usize,
    /// `cosine × weight` if the cosine is positive, else the cosine: fading never raises a score.
    pub score: f64,
    /// The cosine between the row and the query, in `-1..=1`.
    pub cosine: f64,
}

impl Hit {
    /// `weight` must lie in `0..=1`. A larger cosine then never gives a worse hit, so bounds on the
    /// cosine give bounds on the hit.
    #[inline]
    pub(crate) fn new(row: usize, cosine: f64, weight: f64) -> Self {
        Self { row, score: if cosine > 0.0 { cosine * weight } else { cosine }, cosine }
    }

    /// The order of results, best first: by score, then cosine, then lower row.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        (other.score.total_cmp(&self.score))
            .then_with(|| other.cosine.total_cmp(&self.cosine))
            .then_with(|| self.row.cmp(&other.row))
    }
}

/// The cosine of two valid vectors, given `dot(query, query)`.
#[inline(always)]
pub(crate) fn cosine(query: &[f32], query_square: f64, vector: &[f32]) -> f64 {
    (dot(query, vector) / (query_square * dot(vector, vector)).sqrt()).clamp(-1.0, 1.0)
}

/// Component `i` is added to partial sum `i % 16`, and those are added from first to last. A
/// product of two `f32`s is exact in `f64`, and neither overflows nor underflows.
#[inline(always)]
pub(crate) fn dot(left: &[f32], right: &[f32]) -> f64 {
    const PARTS: usize = 16;
    let mut sums = [0.0; PARTS];
    let mut add = |left: &[f32], right: &[f32]| {
        for ((sum, &left), &right) in sums.iter_mut().zip(left).zip(right) {
            *sum += f64::from(left) * f64::from(right);
        }
    };
    let (left_runs, left_rest) = left.as_chunks::<PARTS>();
    let (right_runs, right_rest) = right.as_chunks::<PARTS>();
    for (left, right) in left_runs.iter().zip(right_runs) {
        add(left, right);
    }
    add(left_rest, right_rest);
    sums.iter().sum()
}
