//! A vector as 2,048 bits, of which few are set.
//!
//! The projection uses only correctly rounded `f32` operations, in a fixed order, so every CPU
//! gets the same bits.

use crate::{
    IndexError, Kernel,
    kernel::{Isa, Task},
    vector::peak,
};

const BITS: usize = SparseCode::BITS;
const WORDS: usize = BITS / 64;

/// The strongest [`ONES`](Self::ONES) of 2,048 fixed projections of a vector. The nearer two
/// vectors are in direction, the more ones their codes share.
///
/// ```
/// use cortexel_index::SparseCode;
///
/// let code = SparseCode::of(&[1.0, 2.0, 3.0])?;
/// let (near, far) = (SparseCode::of(&[1.0, 2.0, 4.0])?, SparseCode::of(&[3.0, -2.0, 1.0])?);
/// assert!(code.distance(&near) < code.distance(&far));
/// # Ok::<(), cortexel_index::IndexError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(align(64))]
pub struct SparseCode(
    /// Bit `i` is bit `i % 64` of word `i / 64`.
    pub [u64; WORDS],
);

impl SparseCode {
    /// The length of a code.
    pub const BITS: usize = 2048;
    /// The bits that are set in a vector's code.
    pub const ONES: usize = 100;

    /// The code of `vector`, which is the same on every CPU.
    ///
    /// # Errors
    /// The vector fails [`check_vector`](crate::check_vector).
    pub fn of(vector: &[f32]) -> Result<Self, IndexError> {
        Kernel::best().run(Encode(vector))
    }

    /// The Hamming distance: the number of bits that differ.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> u32 {
        differing_bits(&self.0, &other.0)
    }

    /// The positions of the set bits, in rising order.
    pub fn ones(&self) -> impl Iterator<Item = usize> {
        crate::mask::ones(&self.0)
    }
}

/// A code with its four quarters laid over each other. So few of the ones collide that this one
/// cache line can tell which rows are worth a closer look.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Folded([u64; WORDS / 4]);

impl Folded {
    pub fn of(code: &SparseCode) -> Self {
        let mut words = [0; WORDS / 4];
        code.0.iter().enumerate().for_each(|(at, word)| words[at % (WORDS / 4)] |= word);
        Self(words)
    }

    /// The Hamming distance, which is at most twice [`SparseCode::ONES`].
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> u8 {
        differing_bits(&self.0, &other.0) as u8
    }
}

#[inline(always)]
fn differing_bits<const N: usize>(left: &[u64; N], right: &[u64; N]) -> u32 {
    let mut count = 0;
    for (left, right) in left.iter().zip(right) {
        count += u64::from((left ^ right).count_ones());
    }
    count as u32
}

struct Encode<'a>(&'a [f32]);

impl Task for Encode<'_> {
    type Output = Result<SparseCode, IndexError>;

    /// Two rounds of random signs and a Hadamard transform act much like a Gaussian matrix.
    #[inline(always)]
    fn run(self, _: impl Isa) -> Self::Output {
        let peak = peak(self.0)?;
        let (mut values, mut mixed) = ([0.0; BITS], [0.0; BITS]);
        // A vector longer than the code wraps round, with new signs on each lap.
        for (lap, part) in self.0.chunks(BITS).enumerate() {
            for (at, (sum, value)) in values.iter_mut().zip(part).enumerate() {
                *sum += with_random_sign(value / peak, (lap + 1) * BITS + at);
            }
        }
        hadamard(&mut values, &mut mixed);
        for (at, value) in mixed.iter_mut().enumerate() {
            *value = with_random_sign(*value, at);
        }
        hadamard(&mut mixed, &mut values);
        Ok(strongest(bytemuck::cast_ref(&values)))
    }
}

#[inline(always)]
fn with_random_sign(value: f32, position: usize) -> f32 {
    let hash = (position as u32 + 1).wrapping_mul(0x9e37_79b9);
    let hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    f32::from_bits(value.to_bits() ^ hash & 1 << 31)
}

/// Leaves the transform of `input` in `output`, and nothing of use in `input`.
#[inline(always)]
fn hadamard(input: &mut [f32; BITS], output: &mut [f32; BITS]) {
    butterflies(input, output);
    for _ in 0..BITS.ilog2() / 2 {
        butterflies(output, input);
        butterflies(input, output);
    }
}

/// In this form all eleven stages of the transform are alike, and vectorise.
#[inline(always)]
fn butterflies(input: &[f32; BITS], output: &mut [f32; BITS]) {
    for at in 0..BITS / 2 {
        output[at] = input[2 * at] + input[2 * at + 1];
        output[at + BITS / 2] = input[2 * at] - input[2 * at + 1];
    }
}

/// Takes the bits of floats, which order as the floats do where those are positive. Ties go to
/// the lower position.
#[inline(always)]
fn strongest(values: &[i32; BITS]) -> SparseCode {
    // The highest bar that enough values reach, found a bit at a time.
    let (mut bar, mut reaching) = (0, BITS);
    for bit in (0..31).rev() {
        let mut count = 0_u32;
        for &value in values {
            count += u32::from(value >= bar | 1 << bit);
        }
        if count as usize >= SparseCode::ONES {
            (bar, reaching) = (bar | 1 << bit, count as usize);
        }
        if reaching == SparseCode::ONES {
            break;
        }
    }
    let mut words = [0_u64; WORDS];
    for (word, values) in words.iter_mut().zip(values.as_chunks::<64>().0) {
        for (bit, &value) in values.iter().enumerate() {
            *word |= u64::from(value >= bar) << bit;
        }
    }
    for at in (0..BITS).rev().filter(|&at| values[at] == bar).take(reaching - SparseCode::ONES) {
        words[at / 64] &= !(1 << (at % 64));
    }
    SparseCode(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs(seed: usize, dimension: usize) -> Vec<f32> {
        (0..dimension).map(|at| with_random_sign(1.0, (seed + 40) * 70_000 + at)).collect()
    }

    #[test]
    fn every_path_gives_the_pinned_bits() {
        for kernel in Kernel::available() {
            let mut hash = 0_usize;
            for dimension in [1, 2, 43, 384, 2048, 5000] {
                let vector = Vec::from_iter((0..dimension).map(|at| (at * at % 211 - 99) as f32));
                let code = kernel.run(Encode(&vector)).unwrap();
                assert_eq!(code.ones().count(), SparseCode::ONES, "{dimension}");
                hash = code.ones().fold(hash, |hash, bit| (hash * 31 + bit) % 100_000_007);
            }
            assert_eq!(hash, 29_996_086, "{}", kernel.name());
        }
    }

    #[test]
    fn length_does_not_matter() {
        let scaled =
            |by: f32| SparseCode::of(&Vec::from_iter(signs(0, 99).iter().map(|it| it * by)));
        assert_eq!(scaled(f32::MAX), scaled(1e-44));
        assert_eq!(scaled(0.0), Err(IndexError::Zero));
    }

    #[test]
    fn shared_ones_tell_the_cosine() {
        // From the chance that two normal variables so correlated both lie in their top 100 in 2,048.
        let shared_at_tenths = [(1, 7.3), (4, 18.6), (7, 39.0), (9, 63.6)];
        for (dimension, (tenths, expected)) in
            [100, 380, 5000].into_iter().flat_map(|it| shared_at_tenths.map(|case| (it, case)))
        {
            let distances = (0..100).map(|seed| {
                let (vector, mut other) = (signs(seed, dimension), signs(seed, dimension));
                other[..dimension * (10 - tenths) / 20].iter_mut().for_each(|it| *it = -*it);
                SparseCode::of(&vector).unwrap().distance(&SparseCode::of(&other).unwrap())
            });
            let shared = 100.0 - distances.sum::<u32>() as f32 / 200.0;
            assert!((shared - expected).abs() < 1.0 + expected / 20.0, "{shared} at {dimension}");
        }
    }
}
