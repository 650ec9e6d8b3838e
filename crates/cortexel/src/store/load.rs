//! Rebuilds a world from a store: a snapshot, the content up to it, then the journal after it.

use std::{panic::resume_unwind, sync::Arc, thread};

use bevy_ecs::prelude::*;
use cortexel_core::{Engine, Id, Stored};
use cortexel_index::Block;
use cortexel_memory::{Vector, use_segments};
use cortexel_store::{Bucket, Cache, Database, Folder, SEQS_PER_BUCKET, Segment};
use crossbeam::channel;

use super::{
    codec::{Vocabulary, damaged, id},
    content_reader::{Batch, Vectors, read_content},
    is_ours,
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

type Segments = Vec<Arc<Segment>>;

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

/// Batches of words that may wait for the world, which bounds the memory that they take.
const BATCHES_AHEAD: usize = 256;

impl Loader<'_> {
    /// Brings a new engine to input `through`, by way of the snapshot after input `snapshot`.
    /// Returns the segments that it searches.
    pub fn load(&self, engine: &mut Engine, snapshot: u64, through: u64) -> Result<Segments> {
        let world = engine.world_mut();
        let segments = match self.contents {
            Contents::None => {
                self.vocabulary.read_snapshot(self.database, snapshot, world)?;
                Vec::new()
            }
            Contents::Cached(folder) if snapshot >= SEQS_PER_BUCKET => {
                match folder.connect_beside(self.database)? {
                    Some(other) => self.load_with_help(world, snapshot, folder, other)?,
                    None => self.load_alone(world, snapshot, folder.read_cache())?,
                }
            }
            _ => self.load_alone(world, snapshot, Cache::default())?,
        };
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
            // Under other rules or plugins, an input may lack what it refers to.
            if let Some((at, error)) = refused.first()
                && is_ours(self.vocabulary, &self.database.state()?)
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

    fn load_alone(&self, world: &mut World, snapshot: u64, cache: Cache) -> Result<Segments> {
        let Self { database, vocabulary, .. } = *self;
        let mut finder = vocabulary.read_snapshot(database, snapshot, world)?;
        let attach = |batch: Batch| batch.attach(vocabulary, &mut finder, world);
        let vectors = read_content(database, vocabulary, snapshot, attach)?;
        self.attach_vectors(world, snapshot, vectors, cache)
    }

    /// Another thread reads the words through `other`, and checks the cache.
    fn load_with_help(
        &self,
        world: &mut World,
        snapshot: u64,
        folder: &Folder,
        other: Database,
    ) -> Result<Segments> {
        let Self { database, vocabulary, .. } = *self;
        let (vectors, cache) = thread::scope(|scope| {
            let (sender, batches) = channel::bounded(BATCHES_AHEAD);
            let read = move || {
                let send = move |batch| sender.send(batch).map_err(damaged);
                Ok::<_, Error>((
                    read_content(&other, vocabulary, snapshot, send)?,
                    folder.read_cache(),
                ))
            };
            let reader = thread::Builder::new().spawn_scoped(scope, read);
            let reader = reader.map_err(Error::io("start a thread for", folder.path()))?;
            let mut finder = vocabulary.read_snapshot(database, snapshot, world)?;
            batches.iter().try_for_each(|it: Batch| it.attach(vocabulary, &mut finder, world))?;
            reader.join().unwrap_or_else(|panic| resume_unwind(panic))
        })?;
        self.attach_vectors(world, snapshot, vectors, cache)
    }

    fn attach_vectors(
        &self,
        world: &mut World,
        through: u64,
        Vectors { buckets, mut unsealed }: Vectors,
        mut cache: Cache,
    ) -> Result<Segments> {
        let segments = buckets.iter().map(|it| it.segment(&mut cache, self.database).map(Arc::new));
        let segments = segments.collect::<Result<Vec<_>, _>>()?;
        search_in(world, &segments);
        self.database.vectors(Bucket::sealed_through(through), through, |seq, floats| {
            if let Some(entity) = unsealed.remove(&seq).and_then(|id| id.entity(world)) {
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
