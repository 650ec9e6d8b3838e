//! Groups that a bound could not rule out, and the order in which to look closer at them.

use std::cmp::Reverse;

use super::group::Group;
use crate::{
    codes::PerRow,
    kernel::{Isa, join_planes},
    query::Query,
    shortlist::Shortlist,
};

/// The rows of a group that are still in question for one query.
#[derive(Clone, Copy)]
pub(super) struct Open<'a> {
    pub group: Group<'a>,
    /// Dot products with the planes that have been read.
    pub dots: PerRow<i32>,
    pub weight_bounds: PerRow<f32>,
    pub upper_scores: PerRow<f32>,
}

impl<'a> Open<'a> {
    /// Offers `list` the rows that reach its floor. Both planes must have been read.
    #[inline(always)]
    pub fn offer(&self, isa: impl Isa, query: &Query, list: &mut Shortlist<'a>) {
        self.group.offer(isa, query, &self.dots, &self.weight_bounds, list);
    }

    /// The same, when only the coarse plane has been read.
    #[inline(always)]
    pub fn refine(&self, isa: impl Isa, query: &Query, list: &mut Shortlist<'a>) {
        let fine_dots = isa.row_dots(self.group.fine(), self.group.slots(), &query.by_nibble);
        Self { dots: join_planes(&self.dots, &fine_dots), ..*self }.offer(isa, query, list);
    }
}

/// Takes the best row out of each of the most promising groups. Looking at those first makes the
/// floor start high instead of climbing through many poor rows.
#[inline(always)]
pub(super) fn take_leaders<'a>(isa: impl Isa, open: &mut [Open<'a>], k: usize) -> Vec<Open<'a>> {
    let wanted = k.saturating_add(k / 2);
    if open.len() / 2 <= wanted {
        return Vec::new();
    }
    let mut peaks = Vec::with_capacity(open.len());
    for (at, open) in open.iter().enumerate() {
        // Positive floats order as their bits do, and the others are of no use here.
        let peak = open.upper_scores.iter().fold(0, |peak, it| peak.max(it.to_bits() as i32));
        peaks.push((Reverse(peak), at as u32));
    }
    let mut leaders = Vec::with_capacity(wanted);
    for &(Reverse(peak), at) in &*peaks.select_nth_unstable(wanted).0 {
        let open = &mut open[at as usize];
        let peak = f32::from_bits(peak as u32);
        if let Some(group) = open.group.reaching(isa, &open.upper_scores, peak) {
            leaders.push(Open { group, ..*open });
            open.group.exclude(&group);
        }
    }
    leaders
}
