//! The inner loop in plain Rust, shaped so that a compiler can vectorise it for any CPU.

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
    let words: &[[u16; 8]; 4] = bytemuck::cast_ref(line);
    let query = query.map(i16::from);
    for (sums, words) in sums.as_flattened_mut().as_chunks_mut::<8>().0.iter_mut().zip(words) {
        for (lane, (sum, word)) in sums.iter_mut().zip(words).enumerate() {
            let nibble = |number: usize| (u16::from_le(*word) >> (4 * number) & 15) as i16;
            let at = lane % 2 * 2;
            *sum += nibble(0) * query[at]
                + nibble(1) * query[at + 4]
                + nibble(2) * query[at + 1]
                + nibble(3) * query[at + 5];
        }
    }
}
