//! Reads a store's words in batches. It needs no world, so it can run beside the loading of one.

use std::ops::Range;

use bevy_ecs::prelude::*;
use cortexel_core::Id;
use cortexel_memory::Record;
use cortexel_store::{Bucket, Database};
use foldhash::HashMap;

use super::{
    codec::{Vocabulary, damaged, id},
    finder::Finder,
};
use crate::Result;

/// Content waiting to be attached a type at a time, which moves entities in bulk.
#[derive(Default)]
pub(super) struct Batch {
    subjects: Vec<Id>,
    bytes: Vec<u8>,
    /// For each type, the place in `subjects` and in `bytes` of each value.
    by_type: Vec<Vec<(usize, Range<usize>)>>,
}

impl Batch {
    const BYTES: usize = 64 << 10;

    /// Adds a value of the last subject.
    fn add(&mut self, position: usize, bytes: &[u8]) {
        self.by_type.resize_with(self.by_type.len().max(position + 1), Vec::new);
        let place = self.bytes.len()..self.bytes.len() + bytes.len();
        self.by_type[position].push((self.subjects.len() - 1, place));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn attach(
        self,
        vocabulary: &Vocabulary,
        finder: &mut Finder,
        world: &mut World,
    ) -> Result<()> {
        let entities = finder.find(world, &self.subjects);
        for (position, values) in self.by_type.into_iter().enumerate() {
            let found =
                |(at, place): (usize, Range<usize>)| Some((entities[at]?, &self.bytes[place]));
            let values = Vec::from_iter(values.into_iter().filter_map(found));
            let description = vocabulary.description(position);
            if (description.name, description.version) == ("memory.record", 1) {
                overwrite_records(world, values)?;
            } else if !values.is_empty() {
                description.attach_encoded(world, &values).map_err(damaged)?;
            }
        }
        Ok(())
    }
}

/// A memory is spawned with an empty record, whose hooks serve a catalogue that a new world lacks.
fn overwrite_records(world: &mut World, values: Vec<(Entity, &[u8])>) -> Result<()> {
    let mut records = world.query::<&mut Record>();
    for (entity, bytes) in values {
        let record = postcard::from_bytes(bytes).map_err(damaged)?;
        match records.get_mut(world, entity) {
            Ok(mut slot) => *slot = record,
            Err(_) => drop(world.entity_mut(entity).insert(record)),
        }
    }
    Ok(())
}

/// The vectors that came with the words.
#[derive(Default)]
pub(super) struct Vectors {
    /// Those that belong in the cache.
    pub buckets: Vec<Bucket>,
    /// The subjects of the later ones, by input.
    pub unsealed: HashMap<u64, Id>,
}

/// Hands `deliver` the words of the inputs up to `through`, in order.
pub(super) fn read_content(
    database: &Database,
    vocabulary: &Vocabulary,
    through: u64,
    mut deliver: impl FnMut(Batch) -> Result<()>,
) -> Result<Vectors> {
    let (state, sealed) = (database.state()?, Bucket::sealed_through(through));
    let (mut batch, mut vectors) = (Batch::default(), Vectors::default());
    database.contents(0, through, |content| {
        if content.seq <= sealed {
            Bucket::collect(&mut vectors.buckets, &content, &state);
        } else if content.has_vector {
            vectors.unsealed.insert(content.seq, id(content.subject));
        }
        batch.subjects.push(id(content.subject));
        vocabulary.each_part(content.words, |position, bytes| {
            batch.add(position, bytes);
            Ok(())
        })?;
        if batch.bytes.len() < Batch::BYTES {
            return Ok(());
        }
        let next = Batch { bytes: Vec::with_capacity(Batch::BYTES * 9 / 8), ..Batch::default() };
        deliver(std::mem::replace(&mut batch, next))
    })?;
    deliver(batch).map(|()| vectors)
}
