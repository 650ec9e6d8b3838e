//! The inner loops for AVX-512 VNNI, where one register holds a whole line.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Isa, PanelDots, Task, avx2::prefetch};
use crate::{
    CodeLine,
    codes::PerRow,
    query::QueryLine,
    scan::{PANEL, TILE},
};

const ROWS_AT_ONCE: usize = 4;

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
    fn row_dots(
        self,
        fine: &[CodeLine],
        slots: impl Iterator<Item = usize>,
        codes: &[Vec<i32>; 2],
    ) -> PerRow<i32> {
        // SAFETY: as in `enter`.
        unsafe { row_dots(fine, slots, codes) }
    }

    #[inline(always)]
    fn prepare_planes(self, coarse: &mut [CodeLine], fine: &mut [CodeLine]) {
        // SAFETY: as in `enter`.
        unsafe { join_nibbles(coarse, fine) }
    }

    #[inline(always)]
    fn tile_dots(self, panel: &[CodeLine], tile: &[[QueryLine; TILE]]) -> PanelDots {
        // SAFETY: as in `enter`.
        unsafe { tile_dots(panel, tile) }
    }

    #[inline(always)]
    fn weigh(self, cosines: &PerRow<f32>, weights: &PerRow<f32>) -> PerRow<f32> {
        let cosines = cast(*cosines);
        // SAFETY: as in `enter`.
        unsafe {
            let positive = _mm512_cmp_ps_mask::<_CMP_GT_OQ>(cosines, _mm512_setzero_ps());
            cast(_mm512_mask_mul_ps(cosines, positive, cosines, cast(*weights)))
        }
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

/// Takes the rows [`ROWS_AT_ONCE`] at a time, which share the loads of the codes and the adding up.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn row_dots(
    fine: &[CodeLine],
    mut slots: impl Iterator<Item = usize>,
    [low, high]: &[Vec<i32>; 2],
) -> PerRow<i32> {
    let low_nibbles = _mm512_set1_epi8(0x0f);
    let codes = low.as_chunks::<16>().0.iter().zip(high.as_chunks::<16>().0);
    let mut dots = _mm512_setzero_si512();
    while let Some(first) = slots.next() {
        let mut taken = [first; ROWS_AT_ONCE];
        let mut rows = [CodeLine::row(fine, first); ROWS_AT_ONCE];
        for at in 1..ROWS_AT_ONCE {
            taken[at] = slots.next().unwrap_or(first);
            rows[at] = CodeLine::row(fine, taken[at]);
        }
        let mut sums = [_mm512_setzero_si512(); ROWS_AT_ONCE];
        for (at, (low, high)) in (0..fine.len()).step_by(16).zip(codes.clone()) {
            let present = ((1_u32 << (fine.len() - at).min(16)) - 1) as u16;
            for (sum, row) in sums.iter_mut().zip(rows) {
                // SAFETY: a row has `fine.len()` words, and the mask keeps the load within them.
                let bytes =
                    unsafe { _mm512_maskz_loadu_epi32(present, row.as_ptr().add(at).cast()) };
                let raised = _mm512_and_si512(_mm512_srli_epi32::<4>(bytes), low_nibbles);
                *sum = _mm512_dpbusd_epi32(*sum, _mm512_and_si512(bytes, low_nibbles), cast(*low));
                *sum = _mm512_dpbusd_epi32(*sum, raised, cast(*high));
            }
        }
        let totals = add_up(sums);
        let totals = [
            _mm512_shuffle_epi32::<0x00>(totals),
            _mm512_shuffle_epi32::<0x55>(totals),
            _mm512_shuffle_epi32::<0xaa>(totals),
            _mm512_shuffle_epi32::<0xff>(totals),
        ];
        for (slot, total) in taken.into_iter().zip(totals) {
            dots = _mm512_mask_mov_epi32(dots, 1 << slot, total);
        }
    }
    cast(dots)
}

/// The totals of four registers, in order, in every quarter of one.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn add_up([a, b, c, d]: [__m512i; ROWS_AT_ONCE]) -> __m512i {
    let ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    let cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
    let quarters = _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
    let halves = _mm512_add_epi32(quarters, _mm512_shuffle_i32x4::<0xb1>(quarters, quarters));
    _mm512_add_epi32(halves, _mm512_shuffle_i32x4::<0x4e>(halves, halves))
}

/// Turns two planes of nibbles into two of whole bytes, which halves the multiplications: the first
/// for the dimensions of the low nibbles, the second for those of the high ones.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn join_nibbles(first: &mut [CodeLine], second: &mut [CodeLine]) {
    /// The truth table of `if a { b } else { c }`.
    const SELECT: i32 = 0xca;
    let low_nibbles = _mm512_set1_epi8(0x0f);
    for (first, second) in first.iter_mut().zip(second) {
        let (coarse, fine) = (cast(*first), cast(*second));
        let (raised, lowered) = (_mm512_slli_epi32::<4>(coarse), _mm512_srli_epi32::<4>(fine));
        *first = cast(_mm512_ternarylogic_epi32::<SELECT>(low_nibbles, fine, raised));
        *second = cast(_mm512_ternarylogic_epi32::<SELECT>(low_nibbles, lowered, coarse));
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
fn tile_dots(panel: &[CodeLine], tile: &[[QueryLine; TILE]]) -> PanelDots {
    let mut sums = [[_mm512_setzero_si512(); TILE]; PANEL];
    for half in 0..2 {
        let plane = |group: usize| &panel[(2 * group + half) * tile.len()..][..tile.len()];
        for ((first, second), queries) in plane(0).iter().zip(plane(1)).zip(tile) {
            for (member, query) in queries.iter().enumerate() {
                let codes = _mm512_set1_epi32(query[half]);
                for (sums, line) in sums.iter_mut().zip([first, second]) {
                    sums[member] = _mm512_dpbusd_epi32(sums[member], cast(*line), codes);
                }
            }
        }
    }
    cast(sums)
}
