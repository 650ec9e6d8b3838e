//! Rebuilds a world from a store: a snapshot, the content up to it, then the journal after it.

use std::{ops::Range, sync::Arc, thread};

use bevy_ecs::prelude::*;
use cortexel_core::{Engine, Id, Stored};
use cortexel_index::Block;
use cortexel_memory::{Vector, use_segments};
use cortexel_store::{Bucket, Cache, Database, Folder, SEQS_PER_BUCKET, Segment};
use foldhash::HashMap;

use super::{
    codec::{Vocabulary, damaged, id},
    finder::Finder,
};
use crate::{Error, Result, play::CHUNK};

/// Where a world being loaded gets its content.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    /// Nowhere; no rule reads it, so the state comes out the same.
    None,
    /// From the database alone.
    Database,
    /// Vectors from this folder's cache, where it has them.
    Cached(&'a Folder),
}

/// Reads a store, within a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Loader<'a> {
    pub database: &'a Database,
    pub vocabulary: &'a Vocabulary,
    pub contents: Contents<'a>,
}

struct Mapped(Arc<Segment>);

impl cortexel_memory::Segment for Mapped {
    fn id(&self, row: usize) -> Id {
        id(self.0.subjects()[row])
    }

    fn block(&self) -> Block<'_> {
        self.0.block()
    }
}

pub(super) fn search_in(world: &mut World, segments: &[Arc<Segment>]) {
    use_segments(world, segments.iter().map(|it| Arc::new(Mapped(Arc::clone(it))) as _).collect());
}

/// Content waiting to be attached a type at a time, which moves entities in bulk.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    by_type: Vec<Vec<(Entity, Range<usize>)>>,
}

impl Batch {
    const BYTES: usize = 128 << 10;

    fn add(&mut self, position: usize, entity: Entity, bytes: &[u8]) {
        self.by_type.resize_with(self.by_type.len().max(position + 1), Vec::new);
        self.by_type[position].push((entity, self.bytes.len()..self.bytes.len() + bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    fn attach(&mut self, vocabulary: &Vocabulary, world: &mut World) -> Result<()> {
        for (position, values) in
            self.by_type.iter_mut().enumerate().filter(|(_, it)| !it.is_empty())
        {
            let values: Vec<_> =
                values.drain(..).map(|(entity, at)| (entity, &self.bytes[at])).collect();
            vocabulary.description(position).attach_encoded(world, &values).map_err(damaged)?;
        }
        self.bytes.clear();
        Ok(())
    }
}

impl Loader<'_> {
    /// Brings a new engine to input `through`, by way of the snapshot after input `snapshot`.
    /// Returns the segments that it searches.
    pub fn load(
        &self,
        engine: &mut Engine,
        snapshot: u64,
        through: u64,
    ) -> Result<Vec<Arc<Segment>>> {
        let world = engine.world_mut();
        let segments = thread::scope(|scope| {
            // Checking the cache takes about as long as loading the rest.
            let reading = match self.contents {
                Contents::Cached(folder) if snapshot >= SEQS_PER_BUCKET => {
                    thread::Builder::new().spawn_scoped(scope, || folder.read_cache()).ok()
                }
                _ => None,
            };
            let cache = || reading.and_then(|reading| reading.join().ok()).unwrap_or_default();
            let finder = self.vocabulary.read_snapshot(self.database, snapshot, world)?;
            match self.contents {
                Contents::None => Ok(Vec::new()),
                _ => self.attach_content(world, snapshot, finder, cache),
            }
        })?;
        self.catch_up(engine, snapshot, through)?;
        Ok(segments)
    }

    /// Applies the inputs after `after`, up to `through`.
    pub fn catch_up(&self, engine: &mut Engine, mut after: u64, through: u64) -> Result<()> {
        let with_content = !matches!(self.contents, Contents::None);
        while after < through {
            let end = through.min(after + CHUNK as u64);
            let inputs = self.vocabulary.read_inputs(self.database, after, end, with_content)?;
            let refused = engine.replay(inputs)?.refused;
            // Without one of the store's plugins, an input may lack what it refers to.
            if let Some((at, error)) = refused.first()
                && self.database.state()?.plugins == self.vocabulary.text
            {
                return Err(damaged(format!(
                    "input {} no longer applies: {error}",
                    after + 1 + *at as u64
                )));
            }
            after = end;
        }
        Ok(())
    }

    fn attach_content(
        &self,
        world: &mut World,
        through: u64,
        mut finder: Finder,
        cache: impl FnOnce() -> Cache,
    ) -> Result<Vec<Arc<Segment>>> {
        let (state, sealed) = (self.database.state()?, Bucket::sealed_through(through));
        let (mut batch, mut buckets, mut unsealed) =
            (Batch::default(), Vec::new(), HashMap::default());
        self.database.contents(0, through, |content| {
            let entity = finder.find(world, id(content.subject));
            if content.seq <= sealed {
                Bucket::collect(&mut buckets, &content, &state);
            } else if content.has_vector {
                unsealed.insert(content.seq, entity);
            }
            self.vocabulary.each_part(content.words, |position, bytes| {
                entity.into_iter().for_each(|entity| batch.add(position, entity, bytes));
                Ok(())
            })?;
            if batch.bytes.len() >= Batch::BYTES {
                batch.attach(self.vocabulary, world)
            } else {
                Ok(())
            }
        })?;
        batch.attach(self.vocabulary, world)?;

        let mut cache = cache();
        let segments = buckets.iter().map(|it| it.segment(&mut cache, self.database).map(Arc::new));
        let segments = segments.collect::<Result<Vec<_>, _>>()?;
        search_in(world, &segments);
        self.database.vectors(sealed, through, |seq, floats| {
            if let Some(entity) = unsealed.remove(&seq).flatten() {
                Vector::from_bytes(floats).map_err(damaged)?.attach(&mut world.entity_mut(entity));
            }
            Ok::<_, Error>(())
        })?;
        match unsealed.keys().min() {
            Some(seq) => Err(damaged(format!("the vector of input {seq} is missing"))),
            None => Ok(segments),
        }
    }
}
