//! The inner loops for AVX2, where a register holds half a line: eight rows.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_ref, cast_slice_mut};

use super::{Isa, PanelDots, Task, portable};
use crate::{
    CodeLine,
    codes::PerRow,
    query::QueryLine,
    scan::{PANEL, TILE},
};

/// A line adds at most 4 × 15 × 119 to a sum, so those of four lines fit in an `i16`.
const NARROW_LINES: usize = 4;

/// Their sums for a group take half of the 16 registers.
const QUERIES_AT_ONCE: usize = 4;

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
    fn row_dot(self, bytes: &[u8], low: &[i8], high: &[i8]) -> i32 {
        // SAFETY: as in `enter`.
        unsafe { row_dot(bytes, low, high) }
    }

    #[inline(always)]
    fn tiles_are_coarse(self) -> bool {
        true
    }

    #[inline(always)]
    fn prepare_planes(self, coarse: &mut [CodeLine], room: &mut [CodeLine]) {
        let (low, high) = (cast_slice_mut::<_, u8>(coarse), cast_slice_mut::<_, u8>(room));
        for (low, high) in low.iter_mut().zip(high) {
            (*low, *high) = (*low & 0x0f, *low >> 4);
        }
    }

    #[inline(always)]
    fn tile_dots(self, panel: &[CodeLine], tile: &[[QueryLine; TILE]]) -> PanelDots {
        // SAFETY: as in `enter`.
        unsafe { tile_dots(panel, tile) }
    }

    #[inline(always)]
    fn weigh(self, cosines: &PerRow<f32>, weights: &PerRow<f32>) -> PerRow<f32> {
        let mut scores: [__m256; 2] = cast(*cosines);
        for (scores, weights) in scores.iter_mut().zip(cast::<_, [__m256; 2]>(*weights)) {
            // SAFETY: as in `enter`.
            *scores = unsafe {
                let positive = _mm256_cmp_ps::<_CMP_GT_OQ>(*scores, _mm256_setzero_ps());
                _mm256_blendv_ps(*scores, _mm256_mul_ps(*scores, weights), positive)
            };
        }
        cast(scores)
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
    let next_runs = next.as_chunks::<NARROW_LINES>().0;
    for ((lines, queries), next) in runs.iter().zip(query_runs).zip(next_runs) {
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
    for half in 0..2 {
        let mut sums = [_mm256_setzero_si256(); N];
        for (line, queries) in lines.iter().zip(queries) {
            let bytes = cast_ref::<_, [__m256i; 2]>(line)[half];
            for (sum, query) in sums.iter_mut().zip(queries) {
                let (low, high) = (_mm256_set1_epi32(query[0]), _mm256_set1_epi32(query[1]));
                *sum = _mm256_add_epi16(*sum, products(bytes, low, high));
            }
        }
        for (dots, sum) in dots.iter_mut().zip(sums) {
            dots[half] = add_widened(dots[half], sum);
        }
    }
}

/// A group of `panel` has the low nibbles of its coarse plane as bytes, and then the high ones.
#[inline(never)]
#[target_feature(enable = "avx2")]
fn tile_dots(panel: &[CodeLine], tile: &[[QueryLine; TILE]]) -> PanelDots {
    let mut all: [[[__m256i; 2]; TILE]; PANEL] = cast(PanelDots::default());
    for (dots, group) in all.iter_mut().zip(panel.chunks_exact(2 * tile.len())) {
        let (low, high) = group.split_at(tile.len());
        let runs = low.chunks(NARROW_LINES).zip(high.chunks(NARROW_LINES));
        for ((low, high), queries) in runs.zip(tile.chunks(NARROW_LINES)) {
            for (part, dots) in dots.as_chunks_mut::<QUERIES_AT_ONCE>().0.iter_mut().enumerate() {
                let mut sums = [[_mm256_setzero_si256(); 2]; QUERIES_AT_ONCE];
                for ((low, high), queries) in low.iter().zip(high).zip(queries) {
                    let queries = &queries.as_chunks::<QUERIES_AT_ONCE>().0[part];
                    for (nibble, line) in [low, high].into_iter().enumerate() {
                        for (sums, query) in sums.iter_mut().zip(queries) {
                            let codes = _mm256_set1_epi32(query[nibble]);
                            for (sum, bytes) in sums.iter_mut().zip(cast::<_, [__m256i; 2]>(*line))
                            {
                                *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(bytes, codes));
                            }
                        }
                    }
                }
                for (dots, sum) in dots.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                    *dots = add_widened(*dots, *sum);
                }
            }
        }
    }
    cast(all)
}

#[inline]
#[target_feature(enable = "avx2")]
fn row_dot(bytes: &[u8], low: &[i8], high: &[i8]) -> i32 {
    let (bytes, last_bytes) = bytes.as_chunks::<32>();
    let (last_low, last_high) = (&low[32 * bytes.len()..], &high[32 * bytes.len()..]);
    let (low, high) = (low.as_chunks::<32>().0, high.as_chunks::<32>().0);
    let mut sums = _mm256_setzero_si256();
    for ((bytes, low), high) in bytes.iter().zip(low).zip(high) {
        sums = add_widened(sums, products(cast(*bytes), cast(*low), cast(*high)));
    }
    cast::<_, [i32; 8]>(sums).iter().sum::<i32>()
        + portable::row_dot(last_bytes, last_low, last_high)
}

/// Multiplies the nibbles of `bytes` by their codes, and sums those of two bytes into each `i16`.
#[inline]
#[target_feature(enable = "avx2")]
fn products(bytes: __m256i, low: __m256i, high: __m256i) -> __m256i {
    let nibble = _mm256_set1_epi8(0x0f);
    let low = _mm256_maddubs_epi16(_mm256_and_si256(bytes, nibble), low);
    let high = _mm256_maddubs_epi16(_mm256_and_si256(_mm256_srli_epi16::<4>(bytes), nibble), high);
    _mm256_add_epi16(low, high)
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_widened(wide: __m256i, narrow: __m256i) -> __m256i {
    _mm256_add_epi32(wide, _mm256_madd_epi16(narrow, _mm256_set1_epi16(1)))
}
