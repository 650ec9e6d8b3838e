//! Keeps the vectors of two models apart: a world is searched with those of one only.

use std::cmp::Reverse;

use bevy_ecs::world::World;
use cortexel_index::MAX_DIMENSION;
use cortexel_memory::{Space, Vector, vectors_in};
use foldhash::HashMap;

use super::incoming::Incoming;
use crate::{Embedder, Error, Result, embedder::words};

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
    pub dimension: usize,
    /// Whether they are the embedder's, and not a caller's.
    pub is_embedder: bool,
}

impl Model {
    /// That of the world's vectors; the embedder if it has none.
    pub fn of(world: &World) -> Self {
        let dimension = cortexel_memory::dimension(world).unwrap_or(Embedder::DIMENSION);
        Self {
            dimension,
            is_embedder: dimension == Embedder::DIMENSION && vectors_in(world, None) == 0,
        }
    }

    /// The one that the world has once it has taken `memories`.
    pub fn choose(world: &World, memories: &[&Incoming], wanted: Vectors) -> Result<Self> {
        let present = Self::of(world);
        let is_open = cortexel_memory::dimension(world).is_none();
        match (wanted, usual_length(memories)) {
            (Vectors::Auto, Some(length)) if length == present.dimension => Ok(present),
            (Vectors::Auto | Vectors::Keep, Some(dimension)) if is_open => {
                Ok(Self { dimension, is_embedder: false })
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

    /// The vector by which a memory is found, if this model has one for it. Text gets the hash's,
    /// since the world is held meanwhile; a slower embedder follows the import.
    pub fn vector(&self, memory: &Incoming) -> Result<Option<(Vector, Space)>> {
        if self.keeps(memory) {
            let values: Vec<_> = memory.vector.iter().map(|&value| value as f32).collect();
            return Ok(Some((Vector::new(values)?, None)));
        }
        let text = words(&memory.record, Some(&memory.details));
        let hashed = self.is_embedder.then(|| Embedder::Hash.embed(text)).transpose()?;
        Ok(hashed.map(|vector| (vector, Some(Embedder::Hash.into()))))
    }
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
