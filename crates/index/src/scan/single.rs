//! The scan for one query, which is bound by memory and so reads as little as it can: it streams
//! the coarse plane, and reads the fine one only for the rows that are left.

use std::collections::VecDeque;

use super::{
    Scan,
    group::{Group, Stripe},
    open::{Open, take_leaders},
};
use crate::{kernel::Isa, shortlist::Shortlist};

/// Groups that wait while their fine rows arrive from memory.
const IN_FLIGHT: usize = 3;

/// Groups that are surveyed for good rows before any is refined.
const SURVEY_GROUPS: usize = 560;

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, list: &mut Shortlist<'a>) {
    let mut waiting = VecDeque::with_capacity(IN_FLIGHT + 1);
    for open in &survey(isa, scan, list) {
        if let Some(group) = open.group.reaching(isa, &open.upper_scores, list.floor()) {
            enqueue(isa, scan, Open { group, ..*open }, &mut waiting, list);
        }
    }
    while let Some(stripe) = scan.claim(std::slice::from_mut(list)) {
        for number in stripe.groups.clone() {
            if let Some(open) = sift(isa, scan, stripe, number, list.floor()) {
                enqueue(isa, scan, open, &mut waiting, list);
            }
        }
    }
    for open in &waiting {
        open.refine(isa, &scan.queries[0], list);
    }
}

/// Sifts the first stripes and refines their most promising rows. Returns the rest.
#[inline(always)]
fn survey<'a>(isa: impl Isa, scan: &Scan<'a>, list: &mut Shortlist<'a>) -> Vec<Open<'a>> {
    let mut groups = Vec::with_capacity(2 * SURVEY_GROUPS);
    let mut seen = 0;
    while seen < SURVEY_GROUPS
        && let Some(stripe) = scan.claim(std::slice::from_mut(list))
    {
        seen += stripe.groups.len();
        for number in stripe.groups.clone() {
            if let Some(open) = sift(isa, scan, stripe, number, list.floor()) {
                groups.push(open);
            }
        }
    }
    let leaders = take_leaders(isa, &mut groups, scan.k);
    for leader in &leaders {
        prefetch_fine(isa, &leader.group);
    }
    for leader in &leaders {
        leader.refine(isa, &scan.queries[0], list);
    }
    groups
}

/// Starts fetching the fine rows of `open`, and refines the group that has waited longest.
#[inline(always)]
fn enqueue<'a>(
    isa: impl Isa,
    scan: &Scan<'a>,
    open: Open<'a>,
    waiting: &mut VecDeque<Open<'a>>,
    list: &mut Shortlist<'a>,
) {
    prefetch_fine(isa, &open.group);
    waiting.push_back(open);
    if waiting.len() > IN_FLIGHT {
        waiting[0].refine(isa, &scan.queries[0], list);
        waiting.pop_front();
    }
}

/// Reads the coarse plane of a group, while that of the next is fetched.
#[inline(always)]
fn sift<'a>(
    isa: impl Isa,
    scan: &Scan,
    stripe: &Stripe<'a>,
    number: usize,
    floor: f32,
) -> Option<Open<'a>> {
    let group = stripe.group(number)?;
    let mut next = group;
    for later in number + 1..=stripe.groups.end {
        if let Some(later) = stripe.group(later) {
            next = later;
            break;
        }
    }
    let (query, factors) = (&scan.queries[0], group.factors());
    isa.prefetch(&next.factors().scale);
    isa.prefetch(&next.factors().coarse_error);
    let [coarse_dots] = isa.plane_dots(group.coarse(), query.alone(), next.coarse());
    let upper_cosines = query.estimate_coarsely(&coarse_dots, factors).upper();

    // Most groups fail even at weight 1, and their weights are never asked for.
    let group = group.reaching(isa, &upper_cosines, floor)?;
    let weight_bounds = group.weight_bounds(scan.weights);
    let upper_scores = isa.weigh(&upper_cosines, &weight_bounds);
    let group = group.reaching(isa, &upper_scores, floor)?;
    Some(Open { group, dots: coarse_dots, weight_bounds, upper_scores })
}

#[inline(always)]
fn prefetch_fine(isa: impl Isa, group: &Group) {
    isa.prefetch(&group.factors().fine_error);
    for slot in group.slots() {
        isa.prefetch_all(group.fine_row(slot));
    }
}
