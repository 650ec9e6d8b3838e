//! The rows that lie nearest to one centre.

use super::{SparseCode, code::Folded};

/// Three columns of one length.
#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    pub rows: Vec<u32>,
    pub folded: Vec<Folded>,
    pub codes: Vec<SparseCode>,
}

impl Cell {
    pub fn reserve(&mut self, more: usize) {
        self.rows.reserve_exact(more);
        self.folded.reserve_exact(more);
        self.codes.reserve_exact(more);
    }

    pub fn push(&mut self, row: u32, code: SparseCode) {
        // Doubling would leave most cells half empty soon after a build.
        if self.codes.len() == self.codes.capacity() {
            self.reserve(self.codes.len() / 8 + 1);
        }
        self.rows.push(row);
        self.folded.push(Folded::of(&code));
        self.codes.push(code);
    }

    pub fn renumber(&mut self, new_row: impl Fn(usize) -> Option<usize>) {
        for at in (0..self.rows.len()).rev() {
            if let Some(row) = new_row(self.rows[at] as usize) {
                self.rows[at] = row as u32;
            } else {
                self.rows.swap_remove(at);
                self.folded.swap_remove(at);
                self.codes.swap_remove(at);
            }
        }
    }
}
