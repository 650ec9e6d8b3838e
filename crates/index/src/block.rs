//! A borrowed run of rows.

use crate::{
    CodeLine, Codes, GROUP_ROWS, GroupFactors, IndexError,
    vector::{check_same_dimension, whole_rows},
};

/// Any number of rows, as slices of plain data that may live in a mapped file.
///
/// A search takes a list of blocks and numbers their rows consecutively.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub(crate) dimension: usize,
    pub(crate) vectors: &'a [f32],
    pub(crate) coarse: &'a [CodeLine],
    pub(crate) fine: &'a [CodeLine],
    pub(crate) factors: &'a [GroupFactors],
}

impl<'a> Block<'a> {
    /// Joins row-major `vectors` to what [`Codes`] made of them. Codes in the last group that have
    /// no vector are ignored.
    ///
    /// Only lengths are checked, so no page of a mapped file is touched. Codes of other vectors
    /// give wrong results, but never a panic or undefined behaviour.
    ///
    /// # Errors
    /// The dimension is out of range, or the lengths of the slices disagree.
    pub fn new(
        dimension: usize,
        vectors: &'a [f32],
        coarse: &'a [CodeLine],
        fine: &'a [CodeLine],
        factors: &'a [GroupFactors],
    ) -> Result<Self, IndexError> {
        let groups = whole_rows(vectors, dimension)?.div_ceil(GROUP_ROWS);
        let lines = groups * Codes::lines_per_group(dimension);
        for (part, expected, found) in [
            ("coarse codes", lines, coarse.len()),
            ("fine codes", lines, fine.len()),
            ("factors", groups, factors.len()),
        ] {
            if expected != found {
                return Err(IndexError::BlockShape { part, expected, found });
            }
        }
        Ok(Self { dimension, vectors, coarse, fine, factors })
    }

    /// The dimension that `blocks` must share, or zero if there are none, and their rows in all.
    pub(crate) fn shape(blocks: &[Self]) -> Result<(usize, usize), IndexError> {
        let dimension = blocks.first().map_or(0, Self::dimension);
        blocks.iter().try_for_each(|block| check_same_dimension(dimension, block.dimension))?;
        Ok((dimension, blocks.iter().map(Self::len).sum()))
    }

    /// The number of components in a row.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.vectors.len() / self.dimension
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.vectors.is_empty()
    }

    /// The full-precision rows, one after another.
    pub fn vectors(&self) -> &'a [f32] {
        self.vectors
    }
}
