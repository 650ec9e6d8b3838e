//! Rounding a vector to integers, and measuring what that loses.
//!
//! Only correctly rounded `f32` operations are used, in a fixed order, so every CPU gets the same
//! bytes.

use crate::{IndexError, vector::peak};

/// Components rounded at once, each with partial sums of its own.
pub(crate) const LANES: usize = 16;

/// Added to a code to make it a byte whose two nibbles, less 8 each, give `16 × coarse + fine`.
pub(crate) const BIAS: i32 = 136;

/// The largest code that still fits a byte once biased. Queries have the same range as rows.
const MAX_CODE: f32 = (255 - BIAS) as f32;

/// Adding 1.5 × 2²³ rounds to an integer, which is left in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;

/// How a vector's codes relate to its unit vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    /// `scale × code` approximates a component of the unit vector.
    pub scale: f32,
    /// The length of what is left over when only the high nibbles are used.
    pub coarse_error: f32,
    /// The length of what is left over when whole codes are used.
    pub fine_error: f32,
}

/// A valid vector, and the factors that stretch its largest component to [`MAX_CODE`].
pub(crate) struct Quantiser<'a> {
    vector: &'a [f32],
    /// A power of two that keeps `gain` a normal number at either end of the range of `f32`.
    shift: f32,
    gain: f32,
}

impl<'a> Quantiser<'a> {
    #[inline(always)]
    pub fn new(vector: &'a [f32]) -> Result<Self, IndexError> {
        const TWO_TO_32: f32 = 4_294_967_296.0;
        let peak = peak(vector)?;
        let shift = if peak < 1.0 { TWO_TO_32 } else { 1.0 };
        Ok(Self { vector, shift, gain: MAX_CODE / (peak * shift) })
    }

    /// Passes `emit` the number and the biased codes of each run of [`LANES`] components. The last
    /// run is padded with zero components.
    #[inline(always)]
    pub fn run(&self, mut emit: impl FnMut(usize, [u8; LANES])) -> Fit {
        let (runs, rest) = self.vector.as_chunks::<LANES>();
        let mut sums = SquareSums::default();
        for (number, run) in runs.iter().enumerate() {
            emit(number, self.round(run, &mut sums));
        }
        if !rest.is_empty() {
            let mut padded = [0.0; LANES];
            padded[..rest.len()].copy_from_slice(rest);
            emit(runs.len(), self.round(&padded, &mut sums));
        }
        let length = |squares: [f32; LANES]| squares.iter().sum::<f32>().sqrt();
        let scale = 1.0 / length(sums.stretched);
        Fit {
            scale,
            coarse_error: length(sums.coarse) * scale,
            fine_error: length(sums.fine) * scale,
        }
    }

    #[inline(always)]
    fn round(&self, run: &[f32; LANES], sums: &mut SquareSums) -> [u8; LANES] {
        let mut bytes = [0; LANES];
        for lane in 0..LANES {
            let stretched = run[lane] * self.shift * self.gain;
            let code = (stretched + ROUNDER).to_bits() as i32 - ROUNDER.to_bits() as i32;
            let coarse_rest = stretched - ((code + 8) & !15) as f32;
            let fine_rest = stretched - code as f32;
            sums.stretched[lane] += stretched * stretched;
            sums.coarse[lane] += coarse_rest * coarse_rest;
            sums.fine[lane] += fine_rest * fine_rest;
            bytes[lane] = (code + BIAS) as u8;
        }
        bytes
    }
}

#[derive(Default)]
struct SquareSums {
    stretched: [f32; LANES],
    coarse: [f32; LANES],
    fine: [f32; LANES],
}
