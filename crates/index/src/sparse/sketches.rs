//! A copy of the coarse plane in which each row's nibbles lie together, so that one row is quick to
//! read. The cosines that it gives are about ten times nearer the truth than a sparse code's.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::{cell::Member, rows::Rows};
use crate::{CodeLine, Codes, GROUP_ROWS, GroupFactors, kernel::Isa, query::Query};

/// Rows that are fetched ahead of the one being read.
const AHEAD: usize = 16;

/// The exact search allows for a residual that points along the query. One that points anywhere is
/// all but certainly within this many times its length over the root of the dimension.
const DEVIATIONS: f32 = 4.0;

/// A row, and a cosine that it is very unlikely to exceed.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub row: u32,
    pub upper_cosine: f32,
}

/// In the order of filing. Those of rows that have gone stay until the index starts afresh.
#[derive(Clone, Debug, Default)]
pub(super) struct Sketches {
    lines: Vec<CodeLine>,
    len: usize,
}

impl Sketches {
    pub fn reserve(&mut self, more: usize, dimension: usize) {
        let needed = (self.len + more).div_ceil(GROUP_ROWS) * Codes::lines_per_group(dimension);
        if needed > self.lines.capacity() {
            self.lines.reserve_exact((needed - self.lines.len()).max(needed / 8));
        }
        self.lines.resize(needed, CodeLine::zeroed());
    }

    /// Copies a row into room that was [reserved](Self::reserve).
    pub fn push(&mut self, rows: &Rows, row: usize) -> Member {
        let ((block, at), words) = (rows.place(row), Codes::lines_per_group(rows.dimension));
        let (group, slot) = (at / GROUP_ROWS, at % GROUP_ROWS);
        let sketch: &mut [[u8; 4]] = &mut cast_slice_mut(&mut self.lines)[self.len * words..];
        for (word, line) in sketch.iter_mut().zip(&block.coarse[group * words..][..words]) {
            *word = line.0[slot];
        }
        let GroupFactors { scale, coarse_error, .. } = &block.factors[group];
        let sketch = self.len as u32;
        self.len += 1;
        Member { row: row as u32, sketch, scale: scale[slot], error: coarse_error[slot] }
    }

    #[inline(always)]
    pub fn estimate(&self, isa: impl Isa, query: &Query, members: &[Member]) -> Vec<Estimate> {
        let (all, [low, high]) = (cast_slice::<_, u8>(&self.lines), &query.by_nibble);
        let bytes = 4 * query.lines.len();
        let sketch = |member: &Member| &all[member.sketch as usize * bytes..][..bytes];
        let doubt = (DEVIATIONS / (query.vector.len() as f32).sqrt()).min(1.0);
        let mut estimates = Vec::with_capacity(members.len());
        for (first, group) in (0..).step_by(GROUP_ROWS).zip(members.chunks(GROUP_ROWS)) {
            let (mut dots, mut factors) = ([0; GROUP_ROWS], GroupFactors::zeroed());
            for (slot, member) in group.iter().enumerate() {
                if let Some(later) = members.get(first + slot + AHEAD) {
                    isa.prefetch_all(sketch(later));
                }
                dots[slot] = isa.row_dot(sketch(member), cast_slice(low), cast_slice(high));
                factors.scale[slot] = member.scale;
                factors.coarse_error[slot] = member.error * doubt;
            }
            let upper = query.estimate_coarsely(&dots, &factors).upper();
            let rows = group.iter().map(|it| it.row).zip(upper);
            estimates.extend(rows.map(|(row, upper_cosine)| Estimate { row, upper_cosine }));
        }
        estimates
    }
}
