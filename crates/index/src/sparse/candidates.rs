//! The part of an approximate search that threads share: Hamming distances within some cells.

use super::{
    cell::{Cell, Member},
    code::Folded,
    sketches::{Estimate, Sketches},
};
use crate::{
    RowMask,
    kernel::{Isa, Task},
    mask::ones,
    query::Query,
};

/// Codes that are fetched ahead of the one being compared.
const AHEAD: usize = 32;

/// Stands for the distance of a row that the mask leaves out.
const EXCLUDED: u8 = u8::MAX;

/// Finds the rows of `cells` whose folded codes are the `wanted` nearest, and estimates their cosines.
pub(super) struct Candidates<'a> {
    pub cells: Vec<&'a Cell>,
    pub sketches: &'a Sketches,
    pub query: &'a Query<'a>,
    pub code: Folded,
    pub wanted: usize,
    pub mask: Option<&'a RowMask>,
}

impl Task for Candidates<'_> {
    type Output = Vec<Estimate>;

    #[inline(always)]
    fn run(self, isa: impl Isa) -> Self::Output {
        let members = self.nearest(&self.folded_distances(isa));
        self.sketches.estimate(isa, self.query, &Vec::from_iter(members.into_iter().copied()))
    }
}

impl<'a> Candidates<'a> {
    /// One for each member of each cell.
    #[inline(always)]
    fn folded_distances(&self, isa: impl Isa) -> Vec<u8> {
        let mut all = vec![0; self.cells.iter().map(|it| it.folded.len()).sum()];
        let mut rest = &mut all[..];
        for (number, cell) in self.cells.iter().enumerate() {
            let distances = rest.split_off_mut(..cell.folded.len()).unwrap_or_default();
            let next = self.cells.get(number + 1).map_or(&[][..], |it| &it.folded);
            for (at, (distance, folded)) in distances.iter_mut().zip(&cell.folded).enumerate() {
                let later = cell.folded.get(at + AHEAD);
                let later = later.or_else(|| next.get(at + AHEAD - cell.folded.len()));
                isa.prefetch(later.unwrap_or(folded));
                *distance = self.code.distance(folded);
            }
            if let Some(mask) = self.mask {
                for (distance, member) in distances.iter_mut().zip(&cell.members) {
                    *distance |= EXCLUDED * u8::from(!mask.get(member.row as usize));
                }
            }
        }
        all
    }

    #[inline(always)]
    fn nearest(&self, mut distances: &[u8]) -> Vec<&'a Member> {
        let mut counts = [0_usize; 256];
        distances.iter().for_each(|&distance| counts[usize::from(distance)] += 1);
        let (mut cut, mut kept) = (0, 0);
        while cut < EXCLUDED && kept < self.wanted {
            (cut, kept) = (cut + 1, kept + counts[usize::from(cut)]);
        }
        let mut nearest = Vec::with_capacity(kept);
        for cell in &self.cells {
            let own = distances.split_off(..cell.members.len()).unwrap_or_default();
            for (distances, members) in own.chunks(64).zip(cell.members.chunks(64)) {
                // Gathering bits first spares a branch that could not be predicted.
                let mut near = 0;
                for (bit, &distance) in distances.iter().enumerate() {
                    near |= u64::from(distance < cut) << bit;
                }
                nearest.extend(ones(&[near]).map(|bit| &members[bit]));
            }
        }
        nearest
    }
}
