//! The inner loops, one set for each instruction set, and the choice between them.

#![allow(unsafe_code, reason = "SIMD intrinsics need CPU features that are detected at run time")]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use bytemuck::cast_slice;

use crate::{
    CodeLine,
    codes::PerRow,
    query::QueryLine,
    scan::{PANEL, TILE},
};

/// Dot products by group, query and row.
type PanelDots = [[PerRow<i32>; TILE]; PANEL];

/// The loops that differ between instruction sets. All agree exactly.
///
/// A value of an implementing type is proof that this CPU has the instructions.
pub(crate) trait Isa: Copy {
    /// Runs `task`, compiled for this instruction set.
    fn enter<T: Task>(self, task: T) -> T::Output;

    /// For each of `N` interleaved queries, each row's dot product with an interleaved plane's nibbles.
    /// `next`, the plane that will be read after this one, is fetched meanwhile.
    fn plane_dots<const N: usize>(
        self,
        plane: &[CodeLine],
        queries: &[[QueryLine; N]],
        next: &[CodeLine],
    ) -> [PerRow<i32>; N];

    /// The dot product of one row's `bytes` with the codes for their `low` and `high` nibbles.
    #[inline(always)]
    fn row_dot(self, bytes: &[u8], low: &[i8], high: &[i8]) -> i32 {
        portable::row_dot(bytes, low, high)
    }

    /// The dot products of the rows in `slots` with a group's `fine` plane, given the query's codes
    /// for low and for high nibbles. The values of other rows mean nothing.
    #[inline(always)]
    fn row_dots(
        self,
        fine: &[CodeLine],
        slots: impl Iterator<Item = usize>,
        [low, high]: &[Vec<i32>; 2],
    ) -> PerRow<i32> {
        let mut dots = PerRow::default();
        for slot in slots {
            let bytes = CodeLine::row(fine, slot).as_flattened();
            dots[slot] = self.row_dot(bytes, cast_slice(low), cast_slice(high));
        }
        dots
    }

    /// Whether [`tile_dots`](Self::tile_dots) leaves out the fine plane. That pays where whole codes
    /// take twice the multiplications.
    #[inline(always)]
    fn tiles_are_coarse(self) -> bool {
        false
    }

    /// Turns a group's planes, both interleaved, into whatever [`tile_dots`](Self::tile_dots) reads
    /// fastest. If tiles are coarse, the second is only room.
    #[inline(always)]
    fn prepare_planes(self, _coarse: &mut [CodeLine], _fine: &mut [CodeLine]) {}

    /// For each group of `panel` and each query of `tile`, each row's dot product with its whole
    /// biased codes. `panel` has the two prepared planes of one group after those of another.
    #[inline(always)]
    fn tile_dots(self, panel: &[CodeLine], tile: &[[QueryLine; TILE]]) -> PanelDots {
        let mut all = PanelDots::default();
        for (dots, planes) in all.iter_mut().zip(panel.chunks_exact(2 * tile.len())) {
            let (coarse, fine) = planes.split_at(tile.len());
            let coarse_dots = self.plane_dots(coarse, tile, fine);
            *dots = self.plane_dots(fine, tile, fine);
            for (dots, coarse_dots) in dots.iter_mut().zip(&coarse_dots) {
                *dots = join_planes(coarse_dots, dots);
            }
        }
        all
    }

    /// Scores from cosines: a weight of at most 1 lowers a positive cosine and leaves the others.
    #[inline(always)]
    fn weigh(self, cosines: &PerRow<f32>, weights: &PerRow<f32>) -> PerRow<f32> {
        let mut scores = *cosines;
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score = if *score > 0.0 { *score * weight } else { *score };
        }
        scores
    }

    /// One bit for each value that is not below `floor`. NaN is not below anything.
    #[inline(always)]
    fn at_least(self, values: &PerRow<f32>, floor: f32) -> u16 {
        let mut below = 0;
        for (slot, &value) in values.iter().enumerate() {
            below |= u16::from(value < floor) << slot;
        }
        !below
    }

    /// Hints that the cache line at `value` will be read soon.
    #[inline(always)]
    fn prefetch<T>(self, _value: &T) {}

    /// Hints that `values` will be read soon.
    #[inline(always)]
    fn prefetch_all<T>(self, values: &[T]) {
        for line in values.chunks(size_of::<CodeLine>() / size_of::<T>()) {
            self.prefetch(&line[0]);
        }
    }
}

/// Work to be compiled once for each instruction set. `run` must be `inline(always)`.
pub(crate) trait Task {
    type Output;

    fn run(self, isa: impl Isa) -> Self::Output;
}

/// Dot products with whole codes, from those with their high and low nibbles.
#[inline(always)]
pub(crate) fn join_planes(coarse: &PerRow<i32>, fine: &PerRow<i32>) -> PerRow<i32> {
    let mut dots = *fine;
    for (dot, coarse) in dots.iter_mut().zip(coarse) {
        *dot += 16 * coarse;
    }
    dots
}

/// A search path that this CPU can run. All return the same results, so only tests and benchmarks
/// need to choose one.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(Path);

#[derive(Clone, Copy, Debug)]
enum Path {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    Portable(portable::Portable),
}

impl Kernel {
    /// The fastest path, which [`search`](crate::search()) uses.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Path::Portable(portable::Portable)))
    }

    /// Every path that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let paths = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Path::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Path::Avx2),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Path::Neon),
            Some(Path::Portable(portable::Portable)),
        ];
        paths.into_iter().flatten().map(Self)
    }

    /// The name of the instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512(_) => "AVX-512 VNNI",
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Path::Neon(_) => "NEON",
            Path::Portable(_) => "portable",
        }
    }

    pub(crate) fn run<T: Task>(self, task: T) -> T::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512(isa) => isa.enter(task),
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(isa) => isa.enter(task),
            #[cfg(target_arch = "aarch64")]
            Path::Neon(isa) => isa.enter(task),
            Path::Portable(isa) => isa.enter(task),
        }
    }
}
