//! A query made ready to scan for, and the bounds on its cosines.

use crate::{
    Codes, GROUP_ROWS, GroupFactors, IndexError,
    codes::PerRow,
    kernel::join_planes,
    quantise::{BIAS, Quantiser},
    score::dot,
};

/// The query's codes for the dimensions of one [`CodeLine`](crate::CodeLine). Each word holds four
/// signed bytes, ready to broadcast: first those for the low nibbles, then those for the high ones.
pub(crate) type QueryLine = [i32; 2];

pub(crate) struct Query<'a> {
    pub vector: &'a [f32],
    /// The squared length of `vector`.
    pub square: f64,
    pub lines: Vec<QueryLine>,
    /// The same codes in the order of a fine row: all for low nibbles, and all for high ones.
    /// Each list is padded with zeros to whole cache lines.
    pub by_nibble: [Vec<i32>; 2],
    code_sum: i32,
    scale: f32,
    /// A row whose residual has length `e` is within `e × error_gain + error_base` of its estimate.
    error_gain: f32,
    error_base: f32,
}

/// For each row of a group, the cosine lies within `margin` of `cosine`.
pub(crate) struct Estimates {
    pub cosine: PerRow<f32>,
    pub margin: PerRow<f32>,
}

impl<'a> Query<'a> {
    pub fn new(vector: &'a [f32]) -> Result<Self, IndexError> {
        let quantiser = Quantiser::new(vector)?;
        let mut lines: Vec<QueryLine> = Vec::with_capacity(Codes::lines_per_group(vector.len()));
        let fit = quantiser.run(|_, bytes| {
            let codes = bytes.map(|byte| (i32::from(byte) - BIAS) as i8);
            lines.extend(bytemuck::cast::<_, [QueryLine; 2]>(codes));
        });
        // Covers all floating-point rounding; docs/recall-kernel.md adds it up.
        let slack = (vector.len() + 512) as f32 * f32::EPSILON;
        Ok(Self {
            vector,
            square: dot(vector, vector),
            code_sum: bytemuck::cast_slice::<_, i8>(&lines)
                .iter()
                .map(|&code| i32::from(code))
                .sum(),
            by_nibble: [0, 1].map(|nibble| {
                let mut words: Vec<_> = lines.iter().map(|line| line[nibble]).collect();
                words.resize(words.len().next_multiple_of(GROUP_ROWS), 0);
                words
            }),
            lines,
            scale: fit.scale,
            error_gain: 1.0 + fit.fine_error,
            error_base: fit.fine_error + slack,
        })
    }

    /// The codes, as the only query of a tile.
    #[inline(always)]
    pub fn alone(&self) -> &[[QueryLine; 1]] {
        self.lines.as_chunks().0
    }

    /// Turns dot products with biased whole codes into cosines.
    #[inline(always)]
    pub fn estimate(
        &self,
        dots: &PerRow<i32>,
        scales: &PerRow<f32>,
        errors: &PerRow<f32>,
    ) -> Estimates {
        let mut estimates = Estimates { cosine: *scales, margin: *errors };
        for (cosine, dot) in estimates.cosine.iter_mut().zip(dots) {
            *cosine *= dot.wrapping_sub(BIAS * self.code_sum) as f32 * self.scale;
        }
        for margin in &mut estimates.margin {
            *margin = *margin * self.error_gain + self.error_base;
        }
        estimates
    }

    /// Turns dot products with a coarse plane into cosines.
    #[inline(always)]
    pub fn estimate_coarsely(&self, dots: &PerRow<i32>, factors: &GroupFactors) -> Estimates {
        // A fine plane of zeros, which are stored as 8, stands in for the real one.
        let dots = join_planes(dots, &[8 * self.code_sum; GROUP_ROWS]);
        self.estimate(&dots, &factors.scale, &factors.coarse_error)
    }
}

impl Estimates {
    #[inline(always)]
    pub fn upper(&self) -> PerRow<f32> {
        let mut upper = self.cosine;
        for (upper, margin) in upper.iter_mut().zip(&self.margin) {
            *upper += margin;
        }
        upper
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::score::cosine;

    /// These vectors are their own codes, so nothing but the allowance for rounding is left.
    #[test]
    fn the_margin_covers_rounding() {
        for dimension in [2, 7, 384, 5000] {
            let vector = |seed: usize| -> Vec<f32> {
                let rest = (1..dimension).map(|at| (at * seed % 239) as f32 - 119.0);
                std::iter::once(119.0).chain(rest).collect()
            };
            for seed in 1..30 {
                let (asked, row) = (vector(seed), vector(seed * seed));
                let query = Query::new(&asked).unwrap();
                let fit = Quantiser::new(&row).unwrap().run(|_, _| ());
                let biased = dot(&asked, &row) as i32 + BIAS * query.code_sum;
                let Estimates { cosine: [estimate, ..], margin: [margin, ..] } = query.estimate(
                    &[biased; GROUP_ROWS],
                    &[fit.scale; GROUP_ROWS],
                    &[fit.fine_error; GROUP_ROWS],
                );
                let error = (f64::from(estimate) - cosine(&asked, query.square, &row)).abs();
                assert!(error <= f64::from(margin), "{error} > {margin} at {dimension}");
                assert!(margin < 0.001);
            }
        }
    }
}
