//! The layout of quantised rows, and the encoder that writes it.

use bytemuck::{Pod, Zeroable};

use crate::{
    IndexError, Kernel,
    kernel::{Isa, Task},
    quantise::{LANES, Quantiser},
    vector::check_same_dimension,
};

/// Rows are interleaved, and scanned, this many at a time.
pub const GROUP_ROWS: usize = 16;

/// Dimensions held by one [`CodeLine`].
const LINE_DIMENSIONS: usize = 8;

/// One value for each row of a group.
pub(crate) type PerRow<T> = [T; GROUP_ROWS];

/// One cache line of 4-bit codes, as 16 words of eight dimensions.
///
/// Byte `j` of a word holds dimension `j` in its low nibble and dimension `j + 4` in its high one.
/// In the coarse plane a line has one word of each row of a group. In the fine plane the words of
/// a row are consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CodeLine(pub(crate) PerRow<[u8; 4]>);

impl CodeLine {
    /// The words of the row in `slot` of a group's fine plane.
    #[inline(always)]
    pub(crate) fn row(fine: &[Self], slot: usize) -> &[[u8; 4]] {
        &bytemuck::cast_slice(fine)[slot * fine.len()..][..fine.len()]
    }
}

/// The scales and residual lengths of a group's rows.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct GroupFactors {
    pub(crate) scale: PerRow<f32>,
    pub(crate) coarse_error: PerRow<f32>,
    pub(crate) fine_error: PerRow<f32>,
}

/// The encoder: it takes vectors and holds the slices that [`Block::new`](crate::Block::new) needs
/// beside them. Equal vectors give equal bytes on every little-endian CPU.
///
/// A full group never changes again, so the slices of encoders that were each given a multiple of
/// [`GROUP_ROWS`] rows can be appended to one another.
#[derive(Clone, Debug)]
pub struct Codes {
    dimension: usize,
    rows: usize,
    coarse: Vec<CodeLine>,
    fine: Vec<CodeLine>,
    factors: Vec<GroupFactors>,
}

impl Codes {
    /// An empty encoder for vectors of `dimension` components.
    pub fn new(dimension: usize) -> Self {
        Self { dimension, rows: 0, coarse: Vec::new(), fine: Vec::new(), factors: Vec::new() }
    }

    /// The number of [`CodeLine`]s that a group has in each of the two planes.
    pub fn lines_per_group(dimension: usize) -> usize {
        dimension.div_ceil(LANES) * (LANES / LINE_DIMENSIONS)
    }

    /// Encodes one more row.
    ///
    /// # Errors
    /// The vector has the wrong length or fails [`check_vector`](crate::check_vector).
    pub fn push(&mut self, vector: &[f32]) -> Result<(), IndexError> {
        Kernel::best().run(Push { codes: self, vector })
    }

    #[inline(always)]
    fn encode(&mut self, vector: &[f32]) -> Result<(), IndexError> {
        let quantiser = Quantiser::new(vector)?;
        check_same_dimension(self.dimension, vector.len())?;

        let lines = Self::lines_per_group(self.dimension);
        let (group, slot) = (self.rows / GROUP_ROWS, self.rows % GROUP_ROWS);
        if slot == 0 {
            self.coarse.resize((group + 1) * lines, CodeLine::zeroed());
            self.fine.resize((group + 1) * lines, CodeLine::zeroed());
            self.factors.push(GroupFactors::zeroed());
        }
        let coarse = self.coarse[group * lines..].as_chunks_mut::<2>().0;
        let fine: &mut [[u32; 2]] = bytemuck::cast_slice_mut(&mut self.fine[group * lines..]);
        let fine = &mut fine[slot * lines / 2..];
        let fit = quantiser.run(|run, bytes| {
            const LOW: u32 = 0x0f0f_0f0f;
            let words: [[u32; 2]; 2] = bytemuck::cast(bytes);
            for (half, [first, second]) in words.into_iter().enumerate() {
                coarse[run][half].0[slot] = (first >> 4 & LOW | second & !LOW).to_ne_bytes();
                fine[run][half] = first & LOW | second << 4 & !LOW;
            }
        });
        let factors = &mut self.factors[group];
        factors.scale[slot] = fit.scale;
        factors.coarse_error[slot] = fit.coarse_error;
        factors.fine_error[slot] = fit.fine_error;
        self.rows += 1;
        Ok(())
    }

    /// The high nibbles of the codes, group after group. A single query reads all of these.
    pub fn coarse(&self) -> &[CodeLine] {
        &self.coarse
    }

    /// The low nibbles, read where the high ones cannot rule a row out.
    pub fn fine(&self) -> &[CodeLine] {
        &self.fine
    }

    /// One entry for each group.
    pub fn factors(&self) -> &[GroupFactors] {
        &self.factors
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        let groups = rows.div_ceil(GROUP_ROWS);
        let lines = groups * Self::lines_per_group(self.dimension);
        self.coarse.reserve_exact(lines);
        self.fine.reserve_exact(lines);
        self.factors.reserve_exact(groups);
    }
}

/// [`Codes::push`], compiled for the widest registers that the CPU has.
struct Push<'a> {
    codes: &'a mut Codes,
    vector: &'a [f32],
}

impl Task for Push<'_> {
    type Output = Result<(), IndexError>;

    #[inline(always)]
    fn run(self, _: impl Isa) -> Self::Output {
        self.codes.encode(self.vector)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Codes are kept in files, so the bytes may not differ between CPUs or drift between builds.
    #[test]
    fn every_path_writes_the_pinned_bytes() {
        for kernel in Kernel::available() {
            let mut codes = Codes::new(43);
            for row in 0..20 {
                let component = |at: i32| ((at * at * 37 + row * 101) % 211 - 105) as f32 / 7.0;
                let vector: Vec<_> = (0..43).map(component).collect();
                kernel.run(Push { codes: &mut codes, vector: &vector }).unwrap();
            }
            let parts: [&[u8]; 3] = [
                bytemuck::cast_slice(codes.coarse()),
                bytemuck::cast_slice(codes.fine()),
                bytemuck::cast_slice(codes.factors()),
            ];
            let mix = |hash: u64, byte: u8| hash.wrapping_mul(1_000_003).wrapping_add(byte.into());
            assert_eq!(
                parts.concat().into_iter().fold(0, mix),
                14_673_415_074_012_031_142,
                "{}",
                kernel.name()
            );
        }
    }
}
