//! Recall by cosine, weighted by utility. It changes nothing in the world.

use std::{
    borrow::{Borrow, Cow},
    ops::Deref,
};

use bevy_ecs::prelude::*;
use cortexel_core::Time;
use cortexel_index::{Block, IndexError, RowMask, Weights, check_vector, search_many};
use rayon::{ThreadPool, prelude::*};
use serde::Serialize;

use crate::{
    Explanation, Filter, Memory, MemoryError, MemorySettings, RecallSettings, Space,
    catalogue::Catalogue, columns::Columns,
};

/// Hits from which copying their memories on the pool pays.
const PARALLEL_HITS: usize = 512;

/// The best rows for each query.
type Found = Vec<Vec<cortexel_index::Hit>>;

/// A recalled memory. It derefs to the [`Memory`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// The memory.
    #[serde(flatten)]
    pub memory: Memory,
    /// `relevance × (1 − w + w × utility)`, or the relevance alone where that is negative.
    pub score: f64,
    /// The cosine for a vector query; for text, how well the words match, in 0..1.
    pub relevance: f64,
    /// The parts of a text query's relevance.
    pub explanation: Option<Explanation>,
}

impl AsRef<str> for Hit {
    fn as_ref(&self) -> &str {
        &self.payload
    }
}

impl Borrow<Memory> for Hit {
    fn borrow(&self) -> &Memory {
        &self.memory
    }
}

impl Deref for Hit {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

/// A search of a world at one moment.
#[derive(Clone, Copy)]
pub struct Recall<'a> {
    /// The world.
    pub world: &'a World,
    /// The moment at which utilities are read.
    pub now: Time,
    /// The most hits for each query.
    pub limit: usize,
    /// Which memories to look at.
    pub filter: &'a Filter,
    /// A query's vector is compared with the first of these in which the filter leaves any.
    pub spaces: &'a [Space],
    /// Threads that may work beside the caller in a large search.
    pub pool: Option<&'a ThreadPool>,
}

impl Recall<'_> {
    /// The best memories for each of the row-major `queries` of `dimension` values, best first.
    /// Ties go to the higher cosine, then to the earlier deposit.
    pub fn vectors(&self, queries: &[f32], dimension: usize) -> Result<Vec<Vec<Hit>>, MemoryError> {
        self.search(queries, dimension, |blocks, weights, mask| {
            search_many(blocks, queries, self.limit, weights, mask, self.pool)
        })
    }

    /// Most of what [`vectors`](Self::vectors) finds for one query, by way of sparse codes. The
    /// first call in a large world makes them.
    pub fn approximate(&self, query: &[f32]) -> Result<Vec<Hit>, MemoryError> {
        check_vector(query)?;
        let mut found = self.search(query, query.len(), |blocks, weights, mask| {
            let sparse = self.world.resource::<Columns>().sparse(self.pool)?;
            Ok(vec![sparse.search(blocks, query, self.limit, weights, mask, self.pool)?])
        })?;
        Ok(found.pop().unwrap_or_default())
    }

    /// Checks the queries, has `find` search the columns, and reads the memories that it found.
    fn search(
        &self,
        queries: &[f32],
        dimension: usize,
        find: impl FnOnce(&[Block], &UtilityWeights, Option<&RowMask>) -> Result<Found, IndexError>,
    ) -> Result<Vec<Vec<Hit>>, MemoryError> {
        if dimension == 0 {
            return Err(IndexError::Empty.into());
        }
        if let Some(expected) = crate::dimension(self.world).filter(|&it| it != dimension) {
            return Err(IndexError::WrongDimension { expected, found: dimension }.into());
        }
        if !queries.len().is_multiple_of(dimension) {
            return Err(IndexError::Ragged { values: queries.len(), dimension }.into());
        }
        let columns = self.world.resource::<Columns>();
        let blocks = columns.blocks();
        if blocks.is_empty() {
            return queries
                .chunks(dimension)
                .map(|it| Ok(check_vector(it).map(|()| Vec::new())?))
                .collect();
        }
        let weights = UtilityWeights {
            columns,
            now: self.now,
            half_life: self.world.resource::<MemorySettings>().half_life_seconds,
            share: self.world.resource::<RecallSettings>().utility_weight,
        };
        let found = find(&blocks, &weights, self.mask(columns).as_deref())?;
        let read = |hit: &cortexel_index::Hit| {
            let memory = Memory::read(self.world, columns.entities[hit.row], self.now)?;
            Some(Hit { memory, score: hit.score, relevance: hit.cosine, explanation: None })
        };
        let read_all = |hits: &Vec<_>| {
            let mut all = Vec::with_capacity(hits.len());
            all.extend(hits.iter().filter_map(read));
            all
        };
        let hits = found.iter().map(Vec::len).sum::<usize>();
        let Some(pool) = self.pool.filter(|_| hits >= PARALLEL_HITS) else {
            return Ok(found.iter().map(read_all).collect());
        };
        let (ours, theirs) = found.split_at(found.len() / (pool.current_num_threads() + 1));
        let mut later = Vec::new();
        let mut all = pool.in_place_scope(|scope| {
            scope.spawn(|_| later = theirs.par_iter().map(read_all).collect());
            Vec::from_iter(ours.iter().map(read_all))
        });
        all.append(&mut later);
        Ok(all)
    }

    /// Makes the codes that [`approximate`](Self::approximate) needs, on the pool.
    pub fn index_vectors(&self) -> Result<(), MemoryError> {
        Ok(self.world.resource::<Columns>().sparse(self.pool).map(drop)?)
    }

    /// Indexes the words of new memories on the pool. [`text`](Self::text) would do it alone.
    pub fn index_words(&self) {
        Catalogue::read_on(self.pool, self.world, true, |_| ());
    }

    /// The rows that the filter lets through, in the first of the spaces that has any; unless that
    /// is every row.
    fn mask<'c>(&self, columns: &'c Columns) -> Option<Cow<'c, RowMask>> {
        let chosen = (!self.filter.is_open(self.world))
            .then(|| Catalogue::read(self.world, false, |it| it.rows_of(&it.select(self.filter))));
        if self.spaces.iter().any(|&it| columns.count_in(it) == columns.entities.len()) {
            return chosen.map(Cow::Owned);
        }
        let within = |rows: &'c RowMask| match chosen.clone() {
            Some(mut chosen) => {
                chosen.intersect(rows);
                Cow::Owned(chosen)
            }
            None => Cow::Borrowed(rows),
        };
        let in_use = self.spaces.iter().filter(|&&it| columns.count_in(it) > 0);
        let found = in_use.map(|&it| within(columns.rows_in(it))).find(|rows| rows.count() > 0);
        Some(found.unwrap_or_else(|| Cow::Owned(RowMask::excluding(columns.entities.len()))))
    }
}

struct UtilityWeights<'a> {
    columns: &'a Columns,
    now: Time,
    half_life: f64,
    share: f64,
}

impl Weights for UtilityWeights<'_> {
    fn exact(&self, row: usize) -> f64 {
        1.0 - self.share + self.share * self.columns.utilities[row].at(self.now, self.half_life)
    }

    fn upper_bounds(&self, first_row: usize, out: &mut [f32]) {
        const ROUNDING: f32 = 1.0001;
        let elapsed = self.now.unix() / self.half_life;
        let (base, share) = ((1.0 - self.share) as f32, self.share as f32);
        let rows = self.columns.fading[first_row..].iter().zip(&self.columns.floors[first_row..]);
        for (bound, (&fading, &floor)) in out.iter_mut().zip(rows) {
            let decayed = exp2_at_least((fading - elapsed) as f32);
            let utility = if decayed > floor { decayed } else { floor };
            *bound = (base + share * utility) * ROUNDING;
        }
    }
}

/// About `min(2^exponent, 1)`, and no less up to rounding: a float's bits trace the chord between
/// two powers of two, which lies above the curve. Written so that it vectorises.
#[inline]
fn exp2_at_least(exponent: f32) -> f32 {
    let exponent = if exponent > -126.0 { exponent } else { -126.0 };
    let exponent = if exponent < 0.0 { exponent } else { 0.0 };
    // In 256..512 a float's low 23 bits are fixed point, with 15 of them after the point.
    f32::from_bits((((exponent + 383.0).to_bits() & 0x7f_ffff) + 1) << 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_is_above_the_curve_and_close_to_it() {
        for step in 0..200_000 {
            let exponent = step as f32 * -0.000_61;
            let ratio = f64::from(exp2_at_least(exponent)) / libm::exp2(exponent.into());
            assert!((1.0..1.07).contains(&ratio), "{exponent}: {ratio}");
        }
        assert!(exp2_at_least(f32::NEG_INFINITY) > 0.0);
        assert!((1.0..1.001).contains(&exp2_at_least(50.0)));
    }
}
