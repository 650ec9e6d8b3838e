//! The rows that are filed under one centre.

use super::code::Folded;

/// A row, with what it takes to read its place in the [`Sketches`](super::sketches::Sketches).
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub row: u32,
    pub sketch: u32,
    pub scale: f32,
    pub error: f32,
}

/// Two columns of one length.
#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    pub members: Vec<Member>,
    pub folded: Vec<Folded>,
}

impl Cell {
    pub fn reserve(&mut self, more: usize) {
        self.members.reserve_exact(more);
        self.folded.reserve_exact(more);
    }

    pub fn push(&mut self, member: Member, folded: Folded) {
        // Doubling would leave most cells half empty soon after a build.
        if self.folded.len() == self.folded.capacity() {
            self.reserve(self.folded.len() / 8 + 1);
        }
        self.members.push(member);
        self.folded.push(folded);
    }

    pub fn renumber(&mut self, new_row: impl Fn(usize) -> Option<usize>) {
        for at in (0..self.members.len()).rev() {
            if let Some(row) = new_row(self.members[at].row as usize) {
                self.members[at].row = row as u32;
            } else {
                self.members.swap_remove(at);
                self.folded.swap_remove(at);
            }
        }
    }
}
