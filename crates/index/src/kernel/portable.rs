//! The inner loop in plain Rust, shaped so that a compiler can vectorise it for any CPU.

use bytemuck::{cast, cast_ref};

use super::{Isa, Task};
use crate::{CodeLine, GROUP_ROWS, codes::PerRow, query::QueryLine};

/// A line adds at most 4 × 15 × 119 to a sum, so those of four lines fit in an `i16`.
const NARROW_LINES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Portable;

impl Isa for Portable {
    fn enter<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }

    fn plane_dots<const N: usize>(
        self,
        plane: &[CodeLine],
        queries: &[[QueryLine; N]],
        _next: &[CodeLine],
    ) -> [PerRow<i32>; N] {
        let mut dots = [[0; GROUP_ROWS]; N];
        for (lines, queries) in plane.chunks(NARROW_LINES).zip(queries.chunks(NARROW_LINES)) {
            for (member, dots) in dots.iter_mut().enumerate() {
                let mut sums = [[0; 2]; GROUP_ROWS];
                for (line, queries) in lines.iter().zip(queries) {
                    add_line(&mut sums, line, &queries[member]);
                }
                for (dot, sums) in dots.iter_mut().zip(sums) {
                    *dot += sums.into_iter().map(i32::from).sum::<i32>();
                }
            }
        }
        dots
    }
}

/// Works on a row's bytes as two 16-bit words, which saves widening them.
#[inline(always)]
fn add_line(sums: &mut PerRow<[i16; 2]>, line: &CodeLine, query: &QueryLine) {
    let words: &[u16; 2 * GROUP_ROWS] = cast_ref(line);
    let query: &[i8; 8] = cast_ref(query);
    // The dimensions that a row's first word holds; those of its second are two further on.
    for (nibble, dimension) in [0, 4, 1, 5].into_iter().enumerate() {
        let pair: u32 = cast([i16::from(query[dimension]), i16::from(query[dimension + 2])]);
        let codes: [i16; 2 * GROUP_ROWS] = cast([pair; GROUP_ROWS]);
        for ((sum, word), code) in sums.as_flattened_mut().iter_mut().zip(words).zip(&codes) {
            *sum += (u16::from_le(*word) >> (4 * nibble) & 15) as i16 * code;
        }
    }
}

#[inline(always)]
pub(super) fn row_dot(bytes: &[u8], low: &[i8], high: &[i8]) -> i32 {
    let mut dot = 0;
    for ((byte, &low), &high) in bytes.iter().zip(low).zip(high) {
        dot += i32::from(
            i16::from(byte & 15) * i16::from(low) + i16::from(byte >> 4) * i16::from(high),
        );
    }
    dot
}
