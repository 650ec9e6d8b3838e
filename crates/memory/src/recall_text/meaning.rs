//! What the cosine between a query and a memory adds to the words that they share.

use bevy_ecs::prelude::*;
use cortexel_text::Match;
use foldhash::HashSet;

use crate::{
    EmbeddedBy, Hit, MemoryError, Recall, RecallSettings, catalogue::Catalogue, vector_of,
    vectors_in,
};

/// Unrelated texts have a cosine of up to about this.
const CHANCE_COSINE: f64 = 0.2;
/// The share of what the words leave unmatched that a cosine of 1 makes up.
const WEIGHT: f64 = 0.4;
/// The fewest memories that are taken by their vectors alone, besides the limit.
const SPARE_NEAREST: usize = 32;
/// How many of the best matches of words show what meaning goes with words.
const SAMPLE: usize = 32;

/// A query's vector, and the memories that lie nearest to it.
pub(super) struct Nearest<'a> {
    recall: Recall<'a>,
    query: &'a [f32],
    hits: Vec<Hit>,
    /// No other memory has a higher cosine.
    farther: f64,
}

/// Scores the meaning of any memory, and bounds it so that few need scoring.
pub(super) struct Meaning<'a> {
    nearest: Nearest<'a>,
    catalogue: &'a Catalogue,
    near: HashSet<u32>,
    /// For this query, the likeness that usually goes with a unit of matching words.
    per_word: f64,
}

impl<'a> Nearest<'a> {
    pub fn find(recall: Recall<'a>, query: &'a [f32]) -> Result<Self, MemoryError> {
        let limit = recall.limit.saturating_add(SPARE_NEAREST);
        let hits =
            Recall { limit, ..recall }.vectors(query, query.len())?.pop().unwrap_or_default();
        let least_weight = 1.0 - recall.world.resource::<RecallSettings>().utility_weight;
        let farther = hits.get(limit - 1).map_or(0.0, |last| (last.score / least_weight).min(1.0));
        Ok(Self { recall, query, hits, farther })
    }

    /// Adds the nearest memories to `matches`, where they are not yet among them.
    pub fn join(self, catalogue: &'a Catalogue, matches: &mut Vec<Match>) -> Meaning<'a> {
        let world = self.recall.world;
        let number = |hit: &Hit| catalogue.number(hit.id.entity(world)?);
        let near = HashSet::from_iter(self.hits.iter().filter_map(number));
        let compared = self.recall.spaces.iter().map(|&it| vectors_in(world, it)).sum::<usize>();
        let mut meaning = Meaning { nearest: self, catalogue, near, per_word: 0.0 };
        if compared < catalogue.documents.len() {
            meaning.per_word = meaning.usual_for(matches);
        }

        let mut wordless = meaning.near.clone();
        for found in matches.iter() {
            wordless.remove(&found.document);
        }
        matches.extend(wordless.iter().map(|&document| Match { document, own: 0.0, total: 0.0 }));
        meaning
    }
}

impl Meaning<'_> {
    /// What meaning adds to a match. A memory with no vector to compare gets what is usual for its
    /// words, so that it is neither behind nor ahead of those that have one.
    pub fn of(&self, found: &Match) -> f64 {
        added(found, self.likeness(found).unwrap_or_else(|| self.guess(found)))
    }

    /// No less than [`Self::of`], without reading a vector.
    pub fn at_most(&self, found: &Match) -> f64 {
        const ROUNDING: f64 = 1e-4;
        let cosine = if self.near.contains(&found.document) { 1.0 } else { self.nearest.farther };
        added(found, likeness(cosine + ROUNDING).max(self.guess(found)))
    }

    fn guess(&self, found: &Match) -> f64 {
        (self.per_word * f64::from(found.total)).min(1.0)
    }

    fn likeness(&self, found: &Match) -> Option<f64> {
        let Nearest { recall, query, .. } = &self.nearest;
        let memory: Entity = self.catalogue.documents[found.document as usize].0;
        let is_comparable =
            recall.spaces.contains(&recall.world.get::<EmbeddedBy>(memory).copied());
        let vector = is_comparable.then(|| vector_of(recall.world, memory))??;
        Some(likeness(dot(query, vector) / (dot(query, query) * dot(vector, vector)).sqrt()))
    }

    fn usual_for(&self, matches: &mut [Match]) -> f64 {
        let order =
            |a: &Match, b: &Match| b.total.total_cmp(&a.total).then(b.document.cmp(&a.document));
        let count = matches.len().min(SAMPLE);
        if count < matches.len() {
            matches.select_nth_unstable_by(count, order);
        }
        matches[..count].sort_unstable_by(order);
        let pairs = matches[..count].iter().filter_map(|it| Some((self.likeness(it)?, it.total)));
        let (likeness, words) =
            pairs.fold((0.0, 0.0), |sums, it| (sums.0 + it.0, sums.1 + f64::from(it.1)));
        if words > 0.0 { likeness / words } else { 0.0 }
    }
}

/// How far a cosine is from chance towards 1.
fn likeness(cosine: f64) -> f64 {
    ((cosine - CHANCE_COSINE) / (1.0 - CHANCE_COSINE)).clamp(0.0, 1.0)
}

fn added(found: &Match, likeness: f64) -> f64 {
    (1.0 - f64::from(found.total)) * WEIGHT * likeness
}

/// Summed in fixed lanes, so that it vectorises and is the same on every machine.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    const LANES: usize = 16;
    let mut sums = [0.0; LANES];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).map(f64::from).sum()
}
