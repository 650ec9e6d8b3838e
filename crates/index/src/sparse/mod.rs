//! Approximate search: sparse codes, sorted into cells of which a query reads only the nearest.

mod candidates;
mod cell;
mod centres;
mod code;
mod masks;
mod probe;
mod rows;
mod sketches;

use cell::Cell;
use code::Folded;
pub use code::SparseCode;
pub use masks::Masks;
use probe::Probe;
use rayon::ThreadPool;
use rows::Rows;
use sketches::Sketches;

use crate::{Block, Hit, Index, IndexError, RowMask, Weights, search, search::check_coverage};

/// Below this the exact search is as fast, so nothing is built.
const MIN_ROWS: usize = 20_000;

/// Rows that are encoded before any is filed, which bounds the memory that a build needs.
const ROWS_AT_ONCE: usize = 1 << 15;

/// The [`SparseCode`]s of a list of blocks, for approximate search. It holds nothing that cannot
/// be made again from them.
#[derive(Clone, Debug, Default)]
pub struct SparseIndex {
    centres: Option<Index>,
    cells: Vec<Cell>,
    sketches: Sketches,
    /// The rows that are in a cell.
    filed: RowMask,
    /// Their number.
    len: usize,
    /// How many more can be filed before the centres are found afresh.
    allowance: usize,
}

impl SparseIndex {
    /// Whether [`update`](Self::update) has nothing to do for `blocks`.
    pub fn is_current(&self, blocks: &[Block]) -> bool {
        Block::shape(blocks).is_ok_and(|(dimension, rows)| {
            rows < MIN_ROWS || rows == self.len && self.fits(dimension, rows)
        })
    }

    fn fits(&self, dimension: usize, rows: usize) -> bool {
        self.centres.as_ref().is_some_and(|it| it.dimension() == dimension)
            && self.filed.len() <= rows
            && rows - self.len <= self.allowance
    }

    /// Takes in the rows that are new. Whenever they have doubled, it starts again with more cells.
    ///
    /// # Errors
    /// The blocks differ in dimension, or a row fails [`check_vector`](crate::check_vector).
    pub fn update(
        &mut self,
        blocks: &[Block],
        pool: Option<&ThreadPool>,
    ) -> Result<(), IndexError> {
        if self.is_current(blocks) {
            return Ok(());
        }
        let rows = Rows::new(blocks)?;
        let centres = match self.fits(rows.dimension, rows.len) {
            true => self.centres.take(),
            false => None,
        };
        let centres = match centres {
            Some(centres) => centres,
            None => {
                *self = Self { allowance: 2 * rows.len - 1, ..Self::default() };
                centres::find(&rows, pool)?
            }
        };
        self.cells.resize_with(centres.len(), Cell::default);
        // Where nothing was renumbered, the rows that have been filed are the first ones.
        let first = if self.filed.len() == self.len { self.len } else { 0 };
        let new = Vec::from_iter((first..rows.len).filter(|&row| !self.filed.get(row)));
        let homes = Vec::from_iter(rows.map(&new, pool, |it| centres::homes(&centres, it))?);
        if self.len == 0 {
            let mut counts = vec![0; centres.len()];
            homes.iter().flatten().flatten().for_each(|&cell| counts[cell] += 1);
            self.cells.iter_mut().zip(counts).for_each(|(it, count)| it.reserve(count));
        }
        self.sketches.reserve(new.len(), rows.dimension);
        let fold = |vector: &[f32]| SparseCode::of(vector).map(|code| Folded::of(&code));
        let encode = |batch: &[f32]| batch.chunks(rows.dimension).map(fold).collect();
        for (new, homes) in new.chunks(ROWS_AT_ONCE).zip(homes.chunks(ROWS_AT_ONCE)) {
            for ((code, &row), homes) in rows.map(new, pool, encode)?.zip(new).zip(homes) {
                let member = self.sketches.push(&rows, row);
                homes.iter().flatten().for_each(|&cell| self.cells[cell].push(member, code));
                self.filed.set(row, true);
            }
        }
        (self.len, self.allowance) = (rows.len, self.allowance - new.len());
        self.centres = Some(centres);
        Ok(())
    }

    /// Follows rows that have moved, each to a place of its own, and drops those given `None`.
    pub fn renumber(&mut self, new_row: impl Fn(usize) -> Option<usize>) {
        self.filed = RowMask::new();
        for cell in &mut self.cells {
            cell.renumber(&new_row);
            cell.members.iter().for_each(|it| self.filed.set(it.row as usize, true));
        }
        self.len = self.filed.count();
    }

    /// Most of what [`search`](crate::search()) returns, in less time. Each hit has its exact
    /// score, but a better row may have been missed.
    ///
    /// The search is the exact one where that is as fast or the codes are of little help, and
    /// unless the index [is current](Self::is_current).
    ///
    /// # Errors
    /// As for [`search`](crate::search()).
    pub fn search(
        &self,
        blocks: &[Block],
        query: &[f32],
        k: usize,
        weights: &(impl Weights + ?Sized),
        mask: Option<&RowMask>,
        pool: Option<&ThreadPool>,
    ) -> Result<Vec<Hit>, IndexError> {
        let rows = Rows::new(blocks)?;
        check_coverage(rows.len, &weights, mask)?;
        if let Some(centres) = &self.centres
            && rows.len >= MIN_ROWS
            && self.is_current(blocks)
            && let Some(hits) =
                (Probe { index: self, rows: &rows, k, weights: &weights, mask, pool })
                    .search(centres, query)?
        {
            return Ok(hits);
        }
        search(blocks, query, k, weights, mask, pool)
    }
}
