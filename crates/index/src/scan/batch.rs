//! The scan for several queries, which is bound by arithmetic: each stripe is unpacked once,
//! and multiplied by every query while it is in the cache.

use bytemuck::Zeroable;

use super::{
    Scan,
    group::{Group, Stripe},
    open::{Open, take_leaders},
};
use crate::{
    CodeLine, Weights,
    codes::PerRow,
    kernel::Isa,
    query::{Query, QueryLine},
    shortlist::Shortlist,
};

/// Queries that share one pass of the inner loop.
pub(crate) const TILE: usize = 8;

/// Groups that share one pass of the inner loop.
pub(crate) const PANEL: usize = 2;

/// A stripe in the form that [`Isa::tile_dots`] reads.
#[derive(Default)]
struct Unpacked<'a> {
    /// Each with its weight bounds.
    groups: Vec<(Group<'a>, PerRow<f32>)>,
    /// Two planes for each group, and room to fill the last panel.
    lines: Vec<CodeLine>,
}

#[inline(always)]
pub(super) fn scan<'a>(isa: impl Isa, scan: &Scan<'a>, lists: &mut [Shortlist<'a>]) {
    let tiles: Vec<_> = scan.queries.chunks(TILE).map(interleave_queries).collect();
    let plane = scan.queries[0].lines.len();
    let mut unpacked = Unpacked::default();
    let mut open: [Vec<Open>; TILE] = Default::default();
    while let Some(stripe) = scan.claim(lists) {
        unpacked.fill(isa, stripe, plane, scan.weights);
        let members = scan.queries.chunks(TILE).zip(lists.chunks_mut(TILE));
        for (tile, (queries, lists)) in tiles.iter().zip(members) {
            unpacked.sift(isa, tile, queries, lists, &mut open);
            for ((query, list), open) in queries.iter().zip(lists).zip(&mut open) {
                for leader in take_leaders(isa, open, scan.k) {
                    settle(isa, &leader, query, list);
                }
                for rest in &*open {
                    if let Some(group) = rest.group.reaching(isa, &rest.upper_scores, list.floor())
                    {
                        settle(isa, &Open { group, ..*rest }, query, list);
                    }
                }
                open.clear();
            }
        }
    }
}

/// Offers `list` some rows, given what a tile made of them.
#[inline(always)]
fn settle<'a>(isa: impl Isa, open: &Open<'a>, query: &Query, list: &mut Shortlist<'a>) {
    if isa.tiles_are_coarse() {
        open.refine(isa, query, list)
    } else {
        open.offer(isa, query, list)
    }
}

impl<'a> Unpacked<'a> {
    #[inline(always)]
    fn fill(&mut self, isa: impl Isa, stripe: &Stripe<'a>, plane: usize, weights: &dyn Weights) {
        self.groups.clear();
        let room = stripe.groups.len().next_multiple_of(PANEL) * 2 * plane;
        self.lines.resize(room.max(self.lines.len()), CodeLine::zeroed());
        let groups = stripe.groups.clone().filter_map(|number| stripe.group(number));
        for (group, lines) in groups.zip(self.lines.chunks_exact_mut(2 * plane)) {
            let (first, second) = lines.split_at_mut(plane);
            first.copy_from_slice(group.coarse());
            if !isa.tiles_are_coarse() {
                interleave_fine(&group, second);
            }
            isa.prepare_planes(first, second);
            self.groups.push((group, group.weight_bounds(weights)));
        }
    }

    /// Offers the rows to each list of a tile. For a list with no floor yet they go to `open`.
    #[inline(always)]
    fn sift(
        &self,
        isa: impl Isa,
        tile: &[[QueryLine; TILE]],
        queries: &[Query],
        lists: &mut [Shortlist<'a>],
        open: &mut [Vec<Open<'a>>; TILE],
    ) {
        let panels = self.lines.chunks_exact(PANEL * 2 * tile.len());
        for (groups, panel) in self.groups.chunks(PANEL).zip(panels) {
            let dots = isa.tile_dots(panel, tile);
            for ((group, weight_bounds), dots) in groups.iter().zip(&dots) {
                for (at, (query, list)) in queries.iter().zip(&mut *lists).enumerate() {
                    let dots = &dots[at];
                    let estimates = match isa.tiles_are_coarse() {
                        true => query.estimate_coarsely(dots, group.factors()),
                        false => group.estimate(query, dots),
                    };
                    let upper_scores = isa.weigh(&estimates.upper(), weight_bounds);
                    let Some(group) = group.reaching(isa, &upper_scores, list.floor()) else {
                        continue;
                    };
                    let found =
                        Open { group, dots: *dots, weight_bounds: *weight_bounds, upper_scores };
                    if list.floor() > f32::NEG_INFINITY {
                        settle(isa, &found, query, list);
                    } else {
                        open[at].push(found);
                    }
                }
            }
        }
    }
}

/// Copies the included rows of the fine plane into the layout of the coarse one. Inlined, it is
/// compiled to scatter instructions, which are slower than plain stores.
#[inline(never)]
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
