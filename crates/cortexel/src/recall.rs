//! The runtime's searches. None of them changes the world, or counts as attention.

use std::borrow::Cow;

use bevy_ecs::world::World;
use cortexel_core::Time;
use cortexel_index::{check_vector, worth_threads};
use cortexel_memory::{
    Census, EmbeddedBy, Filter, Hit, MemoryError, Recall, Record, Vector, vectors_in,
};
use cortexel_reflect::association::{bring_back, note_best_match};

use crate::{Embedder, Result, Runtime, embedder::spaces_of_a_vector_query};

/// Indexing a memory's words is at least the work of scanning this many values.
const WORDS_AS_VALUES: usize = 384;

/// What to look for: text, or a vector as long as the stored ones.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// Words, matched by BM25 with the turns around a memory and the dates that they name, and
    /// under the `minilm` embedder by meaning too. The best matches bring back their faded
    /// associates.
    Text(&'a str),
    /// Your own vector, matched exactly by cosine.
    Vector(&'a [f32]),
    /// Your own vector, matched by way of sparse codes: faster among very many memories, but it
    /// may miss some of the best. The scores are exact. A process's first such query makes the
    /// codes, which takes seconds.
    Approximate(&'a [f32]),
}

impl<'a> From<&'a str> for Query<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [f32]> for Query<'a> {
    fn from(vector: &'a [f32]) -> Self {
        Self::Vector(vector)
    }
}

impl<'a, const N: usize> From<&'a [f32; N]> for Query<'a> {
    fn from(vector: &'a [f32; N]) -> Self {
        Self::Vector(vector)
    }
}

/// The first of `hits` whose texts fit in about `tokens` tokens of a prompt, passing over any that
/// is too long. A token is taken to be four ASCII characters, or one other.
pub fn within_budget<T: AsRef<str>>(hits: Vec<T>, tokens: usize) -> Vec<T> {
    fitting(hits, tokens, |hit| hit.as_ref().into())
}

pub(crate) fn fitting<T>(mut hits: Vec<T>, tokens: usize, text: fn(&T) -> Cow<str>) -> Vec<T> {
    let mut quarters = tokens.saturating_mul(4);
    hits.retain(|hit| {
        let cost = text(hit).chars().map(|it| if it.is_ascii() { 1 } else { 4 }).sum();
        quarters.checked_sub(cost).map(|left| quarters = left).is_some()
    });
    hits
}

/// A text query that can be put to any world, such as one of the past.
pub struct Search {
    text: String,
    meaning: Option<Vector>,
}

impl Search {
    /// The `limit` best memories as of `now`.
    pub fn run(&self, world: &World, now: Time, limit: usize, filter: &Filter) -> Result<Vec<Hit>> {
        let recall = Recall { world, now, limit, filter, spaces: &[], pool: None };
        let mut hits = self.matches(recall)?;
        bring_back(recall, &mut hits, false);
        Ok(hits)
    }

    fn matches(&self, recall: Recall) -> Result<Vec<Hit>, MemoryError> {
        let meaning = self.meaning.as_ref().map(Vector::values);
        Recall { spaces: &[Some(EmbeddedBy::Minilm)], ..recall }.text(&self.text, meaning)
    }

    fn values(&self) -> usize {
        self.meaning.as_ref().map_or(WORDS_AS_VALUES, |it| it.values().len())
    }
}

impl Runtime {
    /// The `limit` best memories in any state and scope, best first.
    pub fn query<'a>(&self, query: impl Into<Query<'a>>, limit: usize) -> Result<Vec<Hit>> {
        self.query_where(query, limit, &Filter::default())
    }

    /// Like [`query`](Self::query), among the memories that `filter` lets through. No other
    /// memory has any effect on the result, except on which ones an approximate query misses.
    pub fn query_where<'a>(
        &self,
        query: impl Into<Query<'a>>,
        limit: usize,
        filter: &Filter,
    ) -> Result<Vec<Hit>> {
        self.query_at(query.into(), limit, filter, self.now())
    }

    pub(crate) fn query_at(
        &self,
        query: Query,
        limit: usize,
        filter: &Filter,
        now: Time,
    ) -> Result<Vec<Hit>> {
        match query {
            Query::Text(text) => Ok(self.query_text(text, [limit; 2], filter, now)?.0),
            Query::Vector(vector) => self.recall(vector.len(), limit, filter, now, |recall| {
                Ok(recall.vectors(vector, vector.len())?.pop().unwrap_or_default())
            }),
            Query::Approximate(vector) => {
                check_vector(vector).map_err(MemoryError::from)?;
                self.recall(vector.len(), limit, filter, now, |recall| {
                    self.with_the_whole_pool(recall)?.index_vectors()?;
                    Ok(recall.approximate(vector)?)
                })
            }
        }
    }

    /// The hits for a text, and whether it was surprising and so searched deeper. The second of
    /// `limits` is for that case.
    pub(crate) fn query_text(
        &self,
        text: &str,
        [limit, deep_limit]: [usize; 2],
        filter: &Filter,
        now: Time,
    ) -> Result<(Vec<Hit>, bool)> {
        let search = self.prepare_search(text)?;
        self.recall(search.values(), limit, filter, now, |mut recall| {
            self.with_the_whole_pool(recall)?.index_words();
            let mut hits = search.matches(recall)?;
            let deep =
                hits.first().is_some_and(|best| note_best_match(recall.world, best.relevance));
            if deep && deep_limit > limit {
                recall.limit = deep_limit;
                hits = search.matches(recall)?;
            }
            bring_back(recall, &mut hits, deep);
            Ok((hits, deep))
        })
    }

    /// Does the part of a text query that needs no lock.
    pub fn prepare_search(&self, text: &str) -> Result<Search> {
        Record::check_text(text)?;
        // A vector must say more than the words do, and have others to be compared with.
        let is_of_use = self.read(|world| {
            *world.resource::<Embedder>() == Embedder::Minilm
                && vectors_in(world, Some(EmbeddedBy::Minilm)) > 0
        })?;
        let texts = if is_of_use { &[text][..] } else { &[] };
        Ok(Search {
            text: text.to_owned(),
            meaning: self.embed_with(Embedder::Minilm, texts)?.pop(),
        })
    }

    /// What [`query`](Self::query) returns for each row of a row-major matrix, in less time.
    pub fn query_many(
        &self,
        matrix: &[f32],
        dimension: usize,
        limit: usize,
    ) -> Result<Vec<Vec<Hit>>> {
        self.recall(matrix.len(), limit, &Filter::default(), self.now(), |recall| {
            Ok(recall.vectors(matrix, dimension)?)
        })
    }

    /// For building an index, during which the caller only waits.
    fn with_the_whole_pool<'a>(&'a self, recall: Recall<'a>) -> Result<Recall<'a>> {
        Ok(Recall { pool: recall.pool.map(|_| self.pool()).transpose()?, ..recall })
    }

    /// Runs a search whose query vectors have `values` values in all.
    fn recall<T>(
        &self,
        values: usize,
        limit: usize,
        filter: &Filter,
        now: Time,
        search: impl FnOnce(Recall) -> Result<T>,
    ) -> Result<T> {
        self.read(|world| {
            let rows = world.resource::<Census>().states.total() as usize;
            if rows > 0 {
                self.shared.last_read.store(Some(self.now()));
            }
            let pool =
                worth_threads(rows, values, 1).then(|| self.helpers()).transpose()?.flatten();
            let spaces = &spaces_of_a_vector_query(world);
            search(Recall { world, now, limit, filter, spaces, pool })
        })?
    }
}
