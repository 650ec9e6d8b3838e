//! How much each row counts.

/// A weight in `0..=1` for every row, which multiplies the row's cosine when that is positive.
pub trait Weights: Sync {
    /// The weight of `row`. It is asked only for rows that come close to the result, so it may be
    /// costly. A value outside `0..=1` is clamped, and NaN counts as zero.
    fn exact(&self, row: usize) -> f64;

    /// Fills `out` with values no smaller than the weights of the rows from `first_row` on.
    ///
    /// This should cost about a nanosecond a row. Loose bounds only slow a search; one that is too
    /// small can lose a result. Rows past the end of the blocks are never asked for.
    fn upper_bounds(&self, first_row: usize, out: &mut [f32]);

    /// Whether the first `rows` rows all have a weight. A search is refused if not.
    fn covers(&self, _rows: usize) -> bool {
        true
    }
}

/// Weight 1 for every row: a search by cosine alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct UnitWeight;

impl Weights for UnitWeight {
    fn exact(&self, _row: usize) -> f64 {
        1.0
    }

    fn upper_bounds(&self, _first_row: usize, out: &mut [f32]) {
        out.fill(1.0);
    }
}

impl Weights for [f32] {
    fn exact(&self, row: usize) -> f64 {
        f64::from(self[row])
    }

    fn upper_bounds(&self, first_row: usize, out: &mut [f32]) {
        for (bound, weight) in out.iter_mut().zip(&self[first_row..]) {
            *bound = weight.max(0.0);
        }
    }

    fn covers(&self, rows: usize) -> bool {
        self.len() >= rows
    }
}

impl<W: Weights + ?Sized> Weights for &W {
    fn exact(&self, row: usize) -> f64 {
        W::exact(self, row)
    }

    fn upper_bounds(&self, first_row: usize, out: &mut [f32]) {
        W::upper_bounds(self, first_row, out);
    }

    fn covers(&self, rows: usize) -> bool {
        W::covers(self, rows)
    }
}
