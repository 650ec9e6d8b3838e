//! The scan for one query, which is bound by memory and so reads as little as it can: it streams
//! the coarse plane, and reads the fine one only for the rows that are left.

use std::collections::VecDeque;

use bytemuck::cast_slice;

use super::{
    Scan,
    group::{Group, weigh},
};
use crate::{
    GROUP_ROWS,
    codes::PerRow,
    kernel::{Isa, join_planes},
    shortlist::Shortlist,
};

/// Groups that wait while their fine rows arrive from memory.
const IN_FLIGHT: usize = 3;

const WORDS_PER_CACHE_LINE: usize = 16;

/// Rows that the coarse plane could not rule out.
struct Open<'a> {
    group: Group<'a>,
    coarse_dots: PerRow<i32>,
    weight_bounds: PerRow<f32>,
}

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, list: &mut Shortlist<'a>) {
    let mut waiting = VecDeque::with_capacity(IN_FLIGHT + 1);
    while let Some(stripe) = scan.claim(std::slice::from_mut(list)) {
        for number in stripe.groups.clone() {
            let Some(group) = stripe.group(number) else { continue };
            let next = stripe.group(number + 1).unwrap_or(group);
            let Some(open) = sift(isa, scan, group, next, list.floor()) else { continue };
            prefetch_fine(isa, &open.group);
            waiting.push_back(open);
            if waiting.len() > IN_FLIGHT {
                refine(isa, scan, &waiting[0], list);
                waiting.pop_front();
            }
        }
    }
    for open in &waiting {
        refine(isa, scan, open, list);
    }
}

/// Reads the coarse plane of `group`, while that of `next` is fetched.
#[inline(always)]
fn sift<'a>(
    isa: impl Isa,
    scan: &Scan,
    group: Group<'a>,
    next: Group,
    floor: f32,
) -> Option<Open<'a>> {
    let (query, factors) = (&scan.queries[0], group.factors());
    isa.prefetch(&next.factors().scale);
    isa.prefetch(&next.factors().coarse_error);
    let [coarse_dots] = isa.plane_dots(group.coarse(), query.alone(), next.coarse());
    let dots = join_planes(&coarse_dots, &[query.neutral_fine_dot(); GROUP_ROWS]);
    let upper_cosines = query.estimate(&dots, &factors.scale, &factors.coarse_error).upper();

    // Most groups fail even at weight 1, and their weights are never asked for.
    let group = group.reaching(isa, &upper_cosines, floor)?;
    let weight_bounds = group.weight_bounds(scan.weights);
    let group = group.reaching(isa, &weigh(upper_cosines, &weight_bounds), floor)?;
    Some(Open { group, coarse_dots, weight_bounds })
}

#[inline(always)]
fn prefetch_fine(isa: impl Isa, group: &Group) {
    isa.prefetch(&group.factors().fine_error);
    for slot in group.slots() {
        for word in group.fine_row(slot).iter().step_by(WORDS_PER_CACHE_LINE) {
            isa.prefetch(word);
        }
    }
}

#[inline(always)]
fn refine<'a>(isa: impl Isa, scan: &Scan<'a>, open: &Open<'a>, list: &mut Shortlist<'a>) {
    let query = &scan.queries[0];
    let (low, high) = (cast_slice(&query.by_nibble[0]), cast_slice(&query.by_nibble[1]));
    let mut fine_dots = [0; GROUP_ROWS];
    for slot in open.group.slots() {
        fine_dots[slot] = isa.row_dot(open.group.fine_row(slot).as_flattened(), low, high);
    }
    let dots = join_planes(&open.coarse_dots, &fine_dots);
    open.group.offer(isa, query, &dots, &open.weight_bounds, scan.weights, list);
}
