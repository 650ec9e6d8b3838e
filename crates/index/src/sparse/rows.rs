//! Blocks as one list of rows, and work on many of those.

use rayon::{ThreadPool, prelude::*};

use crate::{Block, IndexError};

/// Rows that one thread takes at a time.
const BATCH: usize = 256;

/// The rows of blocks that all have one dimension.
pub(super) struct Rows<'a> {
    blocks: &'a [Block<'a>],
    /// The first row of each block.
    starts: Vec<usize>,
    pub len: usize,
    pub dimension: usize,
}

impl<'a> Rows<'a> {
    pub fn new(blocks: &'a [Block<'a>]) -> Result<Self, IndexError> {
        let (dimension, len) = Block::shape(blocks)?;
        let ends =
            |end: &mut usize, block: &Block| Some(std::mem::replace(end, *end + block.len()));
        Ok(Self { blocks, starts: blocks.iter().scan(0, ends).collect(), len, dimension })
    }

    /// A row's block, and its number there.
    #[inline]
    pub fn place(&self, row: usize) -> (&'a Block<'a>, usize) {
        let block = self.starts.partition_point(|&start| start <= row) - 1;
        (&self.blocks[block], row - self.starts[block])
    }

    #[inline]
    pub fn vector(&self, row: usize) -> &'a [f32] {
        let (block, at) = self.place(row);
        &block.vectors[at * self.dimension..][..self.dimension]
    }

    /// What `work` makes of each of `rows`, in order. It is given row-major batches of them.
    pub fn map<T: Send>(
        &self,
        rows: &[usize],
        pool: Option<&ThreadPool>,
        work: impl Fn(&[f32]) -> Result<Vec<T>, IndexError> + Sync,
    ) -> Result<impl Iterator<Item = T>, IndexError> {
        let batch =
            |rows: &[usize]| work(&Vec::from_iter(rows.iter().map(|&it| self.vector(it))).concat());
        let batches: Result<Vec<_>, _> = match pool.filter(|_| rows.len() > BATCH) {
            Some(pool) => pool.install(|| rows.par_chunks(BATCH).map(batch).collect()),
            None => rows.chunks(BATCH).map(batch).collect(),
        };
        Ok(batches?.into_iter().flatten())
    }
}
