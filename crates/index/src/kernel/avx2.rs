//! The inner loops for AVX2, where a register holds half a line: eight rows.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_ref};

use super::{Isa, Task, words};
use crate::{CodeLine, codes::PerRow, query::QueryLine};

/// A line adds at most 4 × 15 × 119 to a sum, so those of four lines fit in an `i16`.
const NARROW_LINES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }
}

impl Isa for Avx2 {
    fn enter<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2")]
        fn compiled<T: Task>(isa: Avx2, task: T) -> T::Output {
            task.run(isa)
        }
        // SAFETY: `self` exists only if `detect` found AVX2.
        unsafe { compiled(self, task) }
    }

    #[inline(always)]
    fn plane_dots<const N: usize>(
        self,
        plane: &[CodeLine],
        queries: &[[QueryLine; N]],
        next: &[CodeLine],
    ) -> [PerRow<i32>; N] {
        // SAFETY: as in `enter`.
        unsafe { plane_dots(plane, queries, next) }
    }

    #[inline(always)]
    fn at_least(self, values: &PerRow<f32>, floor: f32) -> u16 {
        let [first, second]: [__m256; 2] = cast(*values);
        // SAFETY: as in `enter`.
        unsafe {
            let floor = _mm256_set1_ps(floor);
            let first = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(first, floor));
            let second = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(second, floor));
            (first | second << 8) as u16
        }
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        prefetch(value);
    }
}

#[inline(always)]
pub(super) fn prefetch<T>(value: &T) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn plane_dots<const N: usize>(
    plane: &[CodeLine],
    queries: &[[QueryLine; N]],
    next: &[CodeLine],
) -> [PerRow<i32>; N] {
    let mut dots = [[_mm256_setzero_si256(); 2]; N];
    let (runs, rest) = plane.as_chunks::<NARROW_LINES>();
    let (query_runs, query_rest) = queries.as_chunks::<NARROW_LINES>();
    for ((lines, queries), next) in runs.iter().zip(query_runs).zip(next.as_chunks().0) {
        let next: &[CodeLine; NARROW_LINES] = next;
        next.iter().for_each(prefetch);
        add_lines(&mut dots, lines, queries);
    }
    add_lines(&mut dots, rest, query_rest);
    dots.map(cast)
}

/// Adds the products of at most [`NARROW_LINES`] lines, widening them only once.
#[inline]
#[target_feature(enable = "avx2")]
fn add_lines<const N: usize>(
    dots: &mut [[__m256i; 2]; N],
    lines: &[CodeLine],
    queries: &[[QueryLine; N]],
) {
    let low_nibbles = _mm256_set1_epi8(0x0f);
    for half in 0..2 {
        let mut sums = [_mm256_setzero_si256(); N];
        for (line, queries) in lines.iter().zip(queries) {
            let bytes = cast_ref::<_, [__m256i; 2]>(line)[half];
            let low = _mm256_and_si256(bytes, low_nibbles);
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), low_nibbles);
            for (sum, query) in sums.iter_mut().zip(queries) {
                let [first, second] = words(query);
                let low = _mm256_maddubs_epi16(low, _mm256_set1_epi32(first));
                let high = _mm256_maddubs_epi16(high, _mm256_set1_epi32(second));
                *sum = _mm256_add_epi16(*sum, _mm256_add_epi16(low, high));
            }
        }
        for (dots, sum) in dots.iter_mut().zip(sums) {
            dots[half] = _mm256_add_epi32(dots[half], _mm256_madd_epi16(sum, _mm256_set1_epi16(1)));
        }
    }
}
