//! The inner loops, one set for each instruction set, and the choice between them.

mod portable;

use crate::{CodeLine, codes::PerRow, query::QueryLine, scan::TILE};

/// The loops that differ between instruction sets. They work in integers, so all agree exactly.
///
/// A value of an implementing type is proof that this CPU has the instructions.
pub(crate) trait Isa: Copy {
    /// Runs `task`, compiled for this instruction set.
    fn enter<T: Task>(self, task: T) -> T::Output;

    /// Each row's dot product of `query` with one plane's nibbles. `next` is fetched meanwhile.
    fn plane_dots(self, plane: &[CodeLine], query: &[QueryLine], next: &[CodeLine]) -> PerRow<i32>;

    /// For each query of `tile`, each row's dot product with its whole biased codes.
    fn tile_dots(
        self,
        coarse: &[CodeLine],
        fine: &[CodeLine],
        tile: &[[QueryLine; TILE]],
    ) -> [PerRow<i32>; TILE];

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
    Portable(portable::Portable),
}

impl Kernel {
    /// The fastest path, which [`search`](crate::search()) uses.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Path::Portable(portable::Portable)))
    }

    /// Every path that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Some(Path::Portable(portable::Portable))].into_iter().flatten().map(Self)
    }

    /// The name of the instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            Path::Portable(_) => "portable",
        }
    }

    pub(crate) fn run<T: Task>(self, task: T) -> T::Output {
        match self.0 {
            Path::Portable(isa) => isa.enter(task),
        }
    }
}
