//! The inner loops for NEON with the dot-product extension, where a register holds four rows.

use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};

use bytemuck::{cast, cast_ref};

use super::{Isa, Task};
use crate::{CodeLine, codes::PerRow, query::QueryLine};

#[derive(Clone, Copy, Debug)]
pub(super) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

impl Isa for Neon {
    fn enter<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "neon,dotprod")]
        fn compiled<T: Task>(isa: Neon, task: T) -> T::Output {
            task.run(isa)
        }
        // SAFETY: `self` exists only if `detect` found the extension, which implies NEON.
        unsafe { compiled(self, task) }
    }

    #[inline(always)]
    fn plane_dots<const N: usize>(
        self,
        plane: &[CodeLine],
        queries: &[[QueryLine; N]],
        _next: &[CodeLine],
    ) -> [PerRow<i32>; N] {
        // SAFETY: as in `enter`.
        unsafe { plane_dots(plane, queries) }
    }
}

#[inline]
#[target_feature(enable = "neon,dotprod")]
fn plane_dots<const N: usize>(plane: &[CodeLine], queries: &[[QueryLine; N]]) -> [PerRow<i32>; N] {
    let mut dots = [[vdupq_n_s32(0); 4]; N];
    // The sums of four queries take half of the 32 registers; more would spill.
    for first in (0..N).step_by(4) {
        let members = first..N.min(first + 4);
        for (line, queries) in plane.iter().zip(queries) {
            for (quarter, &bytes) in cast_ref::<_, [uint8x16_t; 4]>(line).iter().enumerate() {
                let (low, high) = (vandq_u8(bytes, vdupq_n_u8(0x0f)), vshrq_n_u8::<4>(bytes));
                for member in members.clone() {
                    let [for_low, for_high] = queries[member];
                    let sums = &mut dots[member][quarter];
                    *sums = add_dots(add_dots(*sums, low, for_low), high, for_high);
                }
            }
        }
    }
    dots.map(cast)
}

/// Adds to each sum the dot product of its four nibbles with the four codes in `word`.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_dots(mut sums: int32x4_t, nibbles: uint8x16_t, word: i32) -> int32x4_t {
    // SAFETY: `sdot` touches only these registers. Its intrinsic is not stable in Rust 1.95.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {nibbles:v}.16b, {codes:v}.16b",
            sums = inout(vreg) sums,
            nibbles = in(vreg) nibbles,
            codes = in(vreg) vdupq_n_s32(word),
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
