//! Keeps the vectors of two models apart: a world is searched with those of one only.

use std::cmp::Reverse;

use bevy_ecs::world::World;
use cortexel_core::{Id, Stored};
use cortexel_index::MAX_DIMENSION;
use cortexel_memory::{Details, Record, Vector};
use foldhash::HashMap;

use super::incoming::Incoming;
use crate::{Embedder, Error, Result};

/// How many of a world's vectors are tried against its embedder.
const SAMPLE: usize = 64;

/// What becomes of a source's vectors. One that search does not use is kept in
/// [`Details::original_vector`](cortexel_memory::Details::original_vector).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vectors {
    /// Search uses them, unless the world's embedder made its vectors or would be confused with
    /// their model for having the same length.
    #[default]
    Auto,
    /// Search uses them, even at the embedder's length. The caller then asks by vector only.
    Keep,
    /// The text is embedded.
    Reembed,
}

/// Whose vectors a world is searched with.
#[derive(Clone, Copy)]
pub(super) struct Model {
    pub embedder: Embedder,
    pub dimension: usize,
    /// Whether they are the embedder's, and not a caller's.
    pub is_embedder: bool,
}

impl Model {
    /// That of the world's vectors; the embedder if it has none.
    pub fn of(world: &World) -> Result<Self> {
        let embedder = *world.resource::<Embedder>();
        let own = embedder.embed("any text")?.values().len();
        let dimension = cortexel_memory::dimension(world).unwrap_or(own);
        let (mut tried, mut is_embedded) = (0, false);
        if dimension == own {
            Vector::each(world, &mut |id, vector| {
                tried += 1;
                is_embedded =
                    is_embedded || (tried <= SAMPLE && embeds(embedder, world, id, vector));
            });
        }
        let is_embedder = dimension == own && (tried == 0 || is_embedded);
        Ok(Self { embedder, dimension, is_embedder })
    }

    /// The one that the world has once it has taken `memories`.
    pub fn choose(world: &World, memories: &[&Incoming], wanted: Vectors) -> Result<Self> {
        let present = Self::of(world)?;
        let is_open = cortexel_memory::dimension(world).is_none();
        match (wanted, usual_length(memories)) {
            (Vectors::Auto, Some(length)) if length == present.dimension => Ok(present),
            (Vectors::Auto | Vectors::Keep, Some(dimension)) if is_open => {
                Ok(Self { dimension, is_embedder: false, ..present })
            }
            (Vectors::Keep, Some(length)) if present.is_embedder || length != present.dimension => {
                Err(Error::Invalid(format!(
                    "the source's vectors of {length} values cannot be kept, since this store is \
                     searched with another model's; import into a new store"
                )))
            }
            (Vectors::Reembed, _) if !present.is_embedder => Err(Error::Invalid(format!(
                "the text cannot be embedded, since this store is searched with another model's \
                 vectors of {} values; import into a new store",
                present.dimension
            ))),
            _ => Ok(present),
        }
    }

    pub fn keeps(&self, memory: &Incoming) -> bool {
        !self.is_embedder && memory.vector.len() == self.dimension
    }

    /// The vector by which a memory is found, if this model has one for it.
    pub fn vector(&self, memory: &Incoming) -> Result<Option<Vector>> {
        if self.keeps(memory) {
            let values: Vec<_> = memory.vector.iter().map(|&value| value as f32).collect();
            return Ok(Some(Vector::new(values)?));
        }
        let text = words(&memory.record, Some(&memory.details));
        self.is_embedder.then(|| self.embedder.embed(text)).transpose()
    }
}

/// Whether `vector` is what the embedder makes of the text of the memory `id`.
pub(super) fn embeds(embedder: Embedder, world: &World, id: Id, vector: &Vector) -> bool {
    let embedded =
        id.get::<Record>(world).map(|record| embedder.embed(words(record, id.get(world))));
    matches!(embedded, Some(Ok(embedded)) if embedded == *vector)
}

/// The text by which a memory is found: its summary if it has no other.
fn words<'a>(record: &'a Record, details: Option<&'a Details>) -> &'a str {
    let summary = details.and_then(|details| details.summary.as_deref());
    summary.filter(|_| record.payload.trim_start().is_empty()).unwrap_or(&record.payload)
}

/// The length that most vectors have; of two as common, the first.
fn usual_length(memories: &[&Incoming]) -> Option<usize> {
    let mut seen = HashMap::default();
    for (position, memory) in memories.iter().enumerate() {
        if (1..=MAX_DIMENSION).contains(&memory.vector.len()) {
            seen.entry(memory.vector.len()).or_insert((0, Reverse(position))).0 += 1;
        }
    }
    seen.into_iter().max_by_key(|&(_, rank)| rank).map(|(length, _)| length)
}
