//! The inner loops in plain Rust, for any CPU.

use super::{Isa, Task};
use crate::{CodeLine, GROUP_ROWS, codes::PerRow, query::QueryLine, scan::TILE};

#[derive(Clone, Copy, Debug)]
pub(super) struct Portable;

impl Isa for Portable {
    fn enter<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }

    fn plane_dots(self, plane: &[CodeLine], query: &[QueryLine], _: &[CodeLine]) -> PerRow<i32> {
        let mut dots = [0; GROUP_ROWS];
        for (line, query) in plane.iter().zip(query) {
            add_line(&mut dots, line, query, 1);
        }
        dots
    }

    fn tile_dots(
        self,
        coarse: &[CodeLine],
        fine: &[CodeLine],
        tile: &[[QueryLine; TILE]],
    ) -> [PerRow<i32>; TILE] {
        let mut dots = [[0; GROUP_ROWS]; TILE];
        for ((coarse, fine), queries) in coarse.iter().zip(fine).zip(tile) {
            for (dots, query) in dots.iter_mut().zip(queries) {
                add_line(dots, coarse, query, 16);
                add_line(dots, fine, query, 1);
            }
        }
        dots
    }
}

#[inline(always)]
fn add_line(dots: &mut PerRow<i32>, line: &CodeLine, query: &QueryLine, factor: i32) {
    for (dot, bytes) in dots.iter_mut().zip(&line.0) {
        for (j, byte) in bytes.iter().enumerate() {
            let low = i32::from(byte & 15) * i32::from(query[j]);
            let high = i32::from(byte >> 4) * i32::from(query[j + 4]);
            *dot += factor * (low + high);
        }
    }
}
