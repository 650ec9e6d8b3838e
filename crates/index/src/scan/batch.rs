//! The scan for several queries, which is bound by arithmetic: each group is read once, both
//! planes, and multiplied by every query while it is in the cache.

use bytemuck::Zeroable;

use super::{Scan, group::Group};
use crate::{
    CodeLine,
    kernel::Isa,
    query::{Query, QueryLine},
    shortlist::Shortlist,
};

/// Queries that share one pass of the inner loop.
pub(crate) const TILE: usize = 8;

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, lists: &mut [Shortlist<'a>]) {
    let tiles: Vec<_> = scan.queries.chunks(TILE).map(interleave_queries).collect();
    let mut fine = vec![CodeLine::zeroed(); scan.queries[0].lines.len()];
    while let Some(stripe) = scan.claim(lists) {
        for number in stripe.groups.clone() {
            let Some(group) = stripe.group(number) else { continue };
            let weight_bounds = group.weight_bounds(scan.weights);
            interleave_fine(&group, &mut fine);
            let members = scan.queries.chunks(TILE).zip(lists.chunks_mut(TILE));
            for (tile, (queries, lists)) in tiles.iter().zip(members) {
                let dots = isa.tile_dots(group.coarse(), &fine, tile);
                for ((query, list), dots) in queries.iter().zip(lists).zip(&dots) {
                    group.offer(isa, query, dots, &weight_bounds, scan.weights, list);
                }
            }
        }
    }
}

/// Copies the included rows of the fine plane into the layout of the coarse one.
#[inline(always)]
fn interleave_fine(group: &Group, lines: &mut [CodeLine]) {
    for slot in group.slots() {
        for (line, word) in lines.iter_mut().zip(group.fine_row(slot)) {
            line.0[slot] = *word;
        }
    }
}

/// Lays out up to [`TILE`] queries in the order that the inner loop reads them, padded with zeros.
fn interleave_queries(queries: &[Query]) -> Vec<[QueryLine; TILE]> {
    let mut tile = vec![[QueryLine::default(); TILE]; queries[0].lines.len()];
    for (member, query) in queries.iter().enumerate() {
        for (lines, line) in tile.iter_mut().zip(&query.lines) {
            lines[member] = *line;
        }
    }
    tile
}
