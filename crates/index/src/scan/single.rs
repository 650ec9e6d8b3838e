//! The scan for one query, which is bound by memory and so reads as little as it can.
//!
//! It streams the coarse plane. A group that looks likely to raise the floor has its fine plane
//! read at once. One that merely cannot be ruled out is put off, and most of those fall to the
//! final floor unread.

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

/// Groups put off before they are dealt with, which bounds memory.
const MAX_PUT_OFF: usize = 2048;

/// A group that the coarse plane could not rule out.
struct Open<'a> {
    group: Group<'a>,
    coarse_dots: PerRow<i32>,
    weight_bounds: PerRow<f32>,
    upper_scores: PerRow<f32>,
}

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, list: &mut Shortlist<'a>) {
    let query = &scan.queries[0];
    let neutral = [query.neutral_fine_dot(); GROUP_ROWS];
    let mut put_off = Vec::new();
    while let Some(stripe) = scan.claim(std::slice::from_mut(list)) {
        for number in stripe.groups.clone() {
            let Some(group) = stripe.group(number) else { continue };
            let next = stripe.group(number + 1).unwrap_or(group);
            isa.prefetch(&next.factors().scale);
            isa.prefetch(&next.factors().coarse_error);
            let [coarse_dots] = isa.plane_dots(group.coarse(), query.alone(), next.coarse());

            let factors = group.factors();
            let dots = join_planes(&coarse_dots, &neutral);
            let estimates = query.estimate(&dots, &factors.scale, &factors.coarse_error);
            let upper_cosines = estimates.upper();
            if group.reaching(isa, &upper_cosines, list.floor()) == 0 {
                continue;
            }
            let weight_bounds = group.weight_bounds(scan.weights);
            let upper_scores = weigh(upper_cosines, &weight_bounds);
            if group.reaching(isa, &upper_scores, list.floor()) == 0 {
                continue;
            }
            let open = Open { group, coarse_dots, weight_bounds, upper_scores };
            if group.reaching(isa, &weigh(estimates.cosine, &weight_bounds), list.floor()) == 0 {
                put_off.push(open);
            } else {
                refine(isa, scan, &open, &group, list);
            }
        }
        if put_off.len() >= MAX_PUT_OFF {
            catch_up(isa, scan, &mut put_off, list);
        }
    }
    catch_up(isa, scan, &mut put_off, list);
}

/// Refines the groups put off that still reach the floor.
#[inline(always)]
fn catch_up<'a>(
    isa: impl Isa,
    scan: &Scan<'a>,
    put_off: &mut Vec<Open<'a>>,
    list: &mut Shortlist<'a>,
) {
    // Each group waits until the next is known, so that the next can be fetched meanwhile.
    let mut held = None;
    for open in put_off.iter() {
        if open.group.reaching(isa, &open.upper_scores, list.floor()) != 0
            && let Some(previous) = held.replace(open)
        {
            refine(isa, scan, previous, &open.group, list);
        }
    }
    if let Some(last) = held {
        refine(isa, scan, last, &last.group, list);
    }
    put_off.clear();
}

#[inline(always)]
fn refine<'a>(
    isa: impl Isa,
    scan: &Scan<'a>,
    open: &Open<'a>,
    next: &Group,
    list: &mut Shortlist<'a>,
) {
    let query = &scan.queries[0];
    isa.prefetch(&next.factors().scale);
    isa.prefetch(&next.factors().fine_error);
    let [fine_dots] = isa.plane_dots(open.group.fine(), query.alone(), next.fine());
    let dots = join_planes(&open.coarse_dots, &fine_dots);
    open.group.offer(isa, query, &dots, &open.weight_bounds, scan.weights, list);
}
