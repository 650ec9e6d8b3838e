//! The inner loops for AVX-512 VNNI, where one register holds a whole line.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{
    Isa, Task,
    avx2::{prefetch, row_dot},
};
use crate::{CodeLine, codes::PerRow, query::QueryLine, scan::TILE};

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        found.then_some(Self(()))
    }
}

impl Isa for Avx512 {
    fn enter<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
        fn compiled<T: Task>(isa: Avx512, task: T) -> T::Output {
            task.run(isa)
        }
        // SAFETY: `self` exists only if `detect` found these features.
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
    fn tile_dots(
        self,
        coarse: &[CodeLine],
        fine: &[CodeLine],
        tile: &[[QueryLine; TILE]],
    ) -> [PerRow<i32>; TILE] {
        // SAFETY: as in `enter`.
        unsafe { tile_dots(coarse, fine, tile) }
    }

    #[inline(always)]
    fn row_dot(self, bytes: &[u8], low: &[i8], high: &[i8]) -> i32 {
        // SAFETY: as in `enter`; AVX-512 implies AVX2.
        unsafe { row_dot(bytes, low, high) }
    }

    #[inline(always)]
    fn at_least(self, values: &PerRow<f32>, floor: f32) -> u16 {
        // SAFETY: as in `enter`.
        unsafe { _mm512_cmp_ps_mask::<_CMP_NLT_UQ>(cast(*values), _mm512_set1_ps(floor)) }
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        prefetch(value);
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn plane_dots<const N: usize>(
    plane: &[CodeLine],
    queries: &[[QueryLine; N]],
    next: &[CodeLine],
) -> [PerRow<i32>; N] {
    let low_nibbles = _mm512_set1_epi8(0x0f);
    // A plane has an even number of lines. Taking two at once gives four independent sums, which
    // hides the latency of the multiplication.
    let mut sums = [[[_mm512_setzero_si512(); 2]; 2]; N];
    let pairs = plane.as_chunks::<2>().0.iter().zip(queries.as_chunks::<2>().0);
    for ((lines, queries), next) in pairs.zip(next.as_chunks::<2>().0) {
        for which in 0..2 {
            prefetch(&next[which]);
            let low = _mm512_and_si512(cast(lines[which]), low_nibbles);
            // Left in place, so 16 times too large until the end.
            let high = _mm512_andnot_si512(low_nibbles, cast(lines[which]));
            for (sums, query) in sums.iter_mut().zip(&queries[which]) {
                let [low_sum, high_sum] = &mut sums[which];
                *low_sum = _mm512_dpbusd_epi32(*low_sum, low, _mm512_set1_epi32(query[0]));
                *high_sum = _mm512_dpbusd_epi32(*high_sum, high, _mm512_set1_epi32(query[1]));
            }
        }
    }
    let mut dots = [PerRow::default(); N];
    for (dots, [even, odd]) in dots.iter_mut().zip(sums) {
        let high = _mm512_srai_epi32::<4>(_mm512_add_epi32(even[1], odd[1]));
        *dots = cast(_mm512_add_epi32(_mm512_add_epi32(even[0], odd[0]), high));
    }
    dots
}

/// Joins the two planes into bytes first, which halves the multiplications.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn tile_dots(
    coarse: &[CodeLine],
    fine: &[CodeLine],
    tile: &[[QueryLine; TILE]],
) -> [PerRow<i32>; TILE] {
    /// The truth table of `if a { b } else { c }`.
    const SELECT: i32 = 0xca;
    let low_nibbles = _mm512_set1_epi8(0x0f);
    let mut sums = [_mm512_setzero_si512(); TILE];
    for ((coarse, fine), queries) in coarse.iter().zip(fine).zip(tile) {
        let (coarse, fine) = (cast(*coarse), cast(*fine));
        let (raised, lowered) = (_mm512_slli_epi32::<4>(coarse), _mm512_srli_epi32::<4>(fine));
        let bytes = [
            _mm512_ternarylogic_epi32::<SELECT>(low_nibbles, fine, raised),
            _mm512_ternarylogic_epi32::<SELECT>(low_nibbles, lowered, coarse),
        ];
        for (half, bytes) in bytes.into_iter().enumerate() {
            for (sum, query) in sums.iter_mut().zip(queries) {
                *sum = _mm512_dpbusd_epi32(*sum, bytes, _mm512_set1_epi32(query[half]));
            }
        }
    }
    cast(sums)
}
