//! The scan for several queries, which is bound by arithmetic: each group is read once, both
//! planes, and multiplied by every query while it is in the cache.

use super::Scan;
use crate::{
    kernel::Isa,
    query::{Query, QueryLine},
    shortlist::Shortlist,
};

/// Queries that share one pass of the inner loop.
pub(crate) const TILE: usize = 8;

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, lists: &mut [Shortlist<'a>]) {
    let tiles: Vec<_> = scan.queries.chunks(TILE).map(interleave).collect();
    while let Some(stripe) = scan.claim(lists) {
        for number in stripe.groups.clone() {
            let Some(group) = stripe.group(number) else { continue };
            let weight_bounds = group.weight_bounds(scan.weights);
            let members = scan.queries.chunks(TILE).zip(lists.chunks_mut(TILE));
            for (tile, (queries, lists)) in tiles.iter().zip(members) {
                let dots = isa.tile_dots(group.coarse(), group.fine(), tile);
                for ((query, list), dots) in queries.iter().zip(lists).zip(&dots) {
                    group.offer(isa, query, dots, &weight_bounds, scan.weights, list);
                }
            }
        }
    }
}

/// Lays out up to [`TILE`] queries in the order that the inner loop reads them, padded with zeros.
fn interleave(queries: &[Query]) -> Vec<[QueryLine; TILE]> {
    let mut tile = vec![[QueryLine::default(); TILE]; queries[0].lines.len()];
    for (member, query) in queries.iter().enumerate() {
        for (lines, line) in tile.iter_mut().zip(&query.lines) {
            lines[member] = *line;
        }
    }
    tile
}
