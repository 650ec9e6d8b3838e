//! The units of a scan: stripes, which threads claim, and the groups of rows within them.

use std::{num::NonZero, ops::Range};

use crate::{
    Block, CodeLine, Codes, GROUP_ROWS, GroupFactors, RowMask, Weights,
    codes::PerRow,
    kernel::Isa,
    query::{Estimates, Query},
    shortlist::{Candidate, Shortlist},
};

/// Lines of one plane in a stripe: 256 KB, long enough to stream and short enough to share evenly.
const STRIPE_LINES: usize = 4096;

/// Consecutive groups of one block.
pub(super) struct Stripe<'a> {
    block: &'a Block<'a>,
    mask: Option<&'a RowMask>,
    /// The numbers of the block's rows within the search.
    rows: Range<usize>,
    pub groups: Range<usize>,
}

impl<'a> Stripe<'a> {
    pub fn cut(blocks: &'a [Block<'a>], mask: Option<&'a RowMask>) -> Vec<Self> {
        let mut stripes = Vec::new();
        let mut rows = 0..0;
        for block in blocks {
            rows = rows.end..rows.end + block.len();
            let step = STRIPE_LINES.div_ceil(Codes::lines_per_group(block.dimension));
            let count = block.factors.len();
            stripes.extend((0..count).step_by(step).map(|first| Self {
                block,
                mask,
                rows: rows.clone(),
                groups: first..count.min(first + step),
            }));
        }
        stripes.retain(|stripe| stripe.groups.clone().any(|number| stripe.group(number).is_some()));
        // Later rows tend to weigh more, so starting with them raises the floor sooner.
        stripes.reverse();
        stripes
    }

    /// The block's group `number`, unless none of its rows may be returned.
    #[inline(always)]
    pub fn group(&self, number: usize) -> Option<Group<'a>> {
        let first_row = self.rows.start + number * GROUP_ROWS;
        let len = self.rows.end.saturating_sub(first_row).min(GROUP_ROWS);
        let present = ((1_u32 << len) - 1) as u16;
        let included = self.mask.map_or(present, |mask| present & mask.word_from(first_row) as u16);
        (included != 0).then_some(Group { block: self.block, number, first_row, len, included })
    }
}

/// Up to [`GROUP_ROWS`] rows that are scanned together.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    block: &'a Block<'a>,
    number: usize,
    first_row: usize,
    len: usize,
    /// One bit for each row that exists and is neither masked out nor ruled out.
    included: u16,
}

impl<'a> Group<'a> {
    #[inline(always)]
    pub fn coarse(&self) -> &'a [CodeLine] {
        &self.block.coarse[self.lines()]
    }

    #[inline(always)]
    pub fn fine(&self) -> &'a [CodeLine] {
        &self.block.fine[self.lines()]
    }

    /// The fine plane of the row in `slot`, one word for each line of the coarse plane.
    #[inline(always)]
    pub fn fine_row(&self, slot: usize) -> &'a [[u8; 4]] {
        CodeLine::row(self.fine(), slot)
    }

    #[inline(always)]
    pub fn factors(&self) -> &'a GroupFactors {
        &self.block.factors[self.number]
    }

    #[inline(always)]
    fn lines(&self) -> Range<usize> {
        let count = Codes::lines_per_group(self.block.dimension);
        self.number * count..(self.number + 1) * count
    }

    #[inline(always)]
    pub fn weight_bounds(&self, weights: &dyn Weights) -> PerRow<f32> {
        let mut bounds = [0.0; GROUP_ROWS];
        weights.upper_bounds(self.first_row, &mut bounds[..self.len]);
        bounds
    }

    /// The group without the rows whose scores are below `floor`, if that leaves any.
    #[inline(always)]
    pub fn reaching(self, isa: impl Isa, scores: &PerRow<f32>, floor: f32) -> Option<Self> {
        let included = isa.at_least(scores, floor) & self.included;
        (included != 0).then_some(Self { included, ..self })
    }

    #[inline(always)]
    pub fn exclude(&mut self, part: &Self) {
        self.included &= !part.included;
    }

    /// The positions of the included rows.
    #[inline(always)]
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        let mut left = self.included;
        std::iter::from_fn(move || {
            let slot = NonZero::new(left)?.trailing_zeros();
            left &= left - 1;
            Some(slot as usize)
        })
    }

    /// Turns dot products with whole codes into cosines.
    #[inline(always)]
    pub fn estimate(&self, query: &Query, dots: &PerRow<i32>) -> Estimates {
        query.estimate(dots, &self.factors().scale, &self.factors().fine_error)
    }

    /// Offers `list` the rows that their dot products with whole codes cannot rule out.
    #[inline(always)]
    pub fn offer(
        &self,
        isa: impl Isa,
        query: &Query,
        dots: &PerRow<i32>,
        weight_bounds: &PerRow<f32>,
        list: &mut Shortlist<'a>,
    ) {
        let estimates = self.estimate(query, dots);
        let upper_scores = isa.weigh(&estimates.upper(), weight_bounds);
        let Some(survivors) = self.reaching(isa, &upper_scores, list.floor()) else { return };
        for slot in survivors.slots() {
            let start = (self.number * GROUP_ROWS + slot) * self.block.dimension;
            let (cosine, margin) = (estimates.cosine[slot], estimates.margin[slot]);
            let candidate = Candidate {
                row: self.first_row + slot,
                vector: &self.block.vectors[start..start + self.block.dimension],
                upper_cosine: cosine + margin,
                upper_score: upper_scores[slot],
            };
            list.offer(candidate, cosine - margin, weight_bounds[slot]);
            if list.is_crowded() {
                list.rescore(isa, query);
            }
        }
    }
}
