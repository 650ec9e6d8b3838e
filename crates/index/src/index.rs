//! Rows held in memory.

use crate::{Block, Codes, GROUP_ROWS, IndexError};

/// About 16 MB of vectors make a chunk.
const CHUNK_VALUES: usize = 1 << 22;

/// An append-only list of vectors with their codes. It grows a chunk at a time, so a large index
/// is never copied.
#[derive(Clone, Debug)]
pub struct Index {
    dimension: usize,
    chunk_rows: usize,
    len: usize,
    chunks: Vec<Chunk>,
}

#[derive(Clone, Debug)]
struct Chunk {
    vectors: Vec<f32>,
    codes: Codes,
}

impl Index {
    /// An empty index. If `dimension` is zero or above [`MAX_DIMENSION`](crate::MAX_DIMENSION),
    /// every push is refused.
    pub fn new(dimension: usize) -> Self {
        let chunk_rows = (CHUNK_VALUES / dimension.max(1)).max(1).next_multiple_of(GROUP_ROWS);
        Self { dimension, chunk_rows, len: 0, chunks: Vec::new() }
    }

    /// The number of components in a row.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends a vector and returns its row.
    ///
    /// # Errors
    /// The vector has the wrong length or fails [`check_vector`](crate::check_vector).
    pub fn push(&mut self, vector: &[f32]) -> Result<usize, IndexError> {
        if let Some(chunk) = self.chunks.get_mut(self.len / self.chunk_rows) {
            chunk.codes.push(vector)?;
            chunk.vectors.extend_from_slice(vector);
        } else {
            let mut codes = Codes::new(self.dimension);
            codes.push(vector)?;
            let mut vectors = vector.to_vec();
            // The first chunk grows as it fills, which keeps a small index small.
            if !self.chunks.is_empty() {
                codes.reserve(self.chunk_rows - GROUP_ROWS);
                vectors.reserve_exact((self.chunk_rows - 1) * self.dimension);
            }
            self.chunks.push(Chunk { vectors, codes });
        }
        self.len += 1;
        Ok(self.len - 1)
    }

    /// The vector of `row`, bit for bit as it was pushed.
    ///
    /// # Panics
    /// If `row` is not below [`len`](Self::len).
    pub fn vector(&self, row: usize) -> &[f32] {
        let start = row % self.chunk_rows * self.dimension;
        &self.chunks[row / self.chunk_rows].vectors[start..start + self.dimension]
    }

    /// Every row, in order, in the form that [`search`](crate::search()) takes.
    pub fn blocks(&self) -> Vec<Block<'_>> {
        self.chunks
            .iter()
            .map(|Chunk { vectors, codes }| Block {
                dimension: self.dimension,
                vectors,
                coarse: codes.coarse(),
                fine: codes.fine(),
                factors: codes.factors(),
            })
            .collect()
    }
}
