//! Persistent values, encoded in memory, to be given to a world later.

use bevy_ecs::prelude::*;
use cortexel_core::{Class, CodecError, Description, Descriptions, Id, Part};

use crate::{Result, sweep::uncopyable};

/// Decoded values are attached this many at a time, which bounds the memory that they take.
const VALUES_PER_BATCH: usize = 4096;

/// In the order of the world's descriptions, which is that of restoring.
#[derive(Default)]
pub(super) struct Saved(Vec<Column>);

/// Values of one type.
pub(super) struct Column {
    description: Description,
    /// Each owner, with the length of its value.
    owners: Vec<(Id, usize)>,
    bytes: Vec<u8>,
    failure: Option<CodecError>,
}

impl Column {
    pub fn push(&mut self, id: Id, value: &Part) {
        let start = self.bytes.len();
        match self.description.to_bytes(value, &mut self.bytes) {
            Ok(()) => self.owners.push((id, self.bytes.len() - start)),
            Err(error) => self.failure = Some(error),
        }
    }

    fn values(&self) -> impl Iterator<Item = (Id, &[u8])> {
        self.owners.iter().scan(0, |end, &(id, length)| {
            *end += length;
            Some((id, &self.bytes[*end - length..*end]))
        })
    }
}

impl Saved {
    pub fn whole(world: &World) -> Result<Self> {
        Self::of(world, |it, column| it.each(world, &mut |id, value| column.push(id, value)))
    }

    /// The values of each type that `choose` pushes.
    pub fn of(world: &World, mut choose: impl FnMut(&Description, &mut Column)) -> Result<Self> {
        let mut columns = Vec::new();
        for description in world.resource::<Descriptions>().iter() {
            let (owners, bytes, failure) = Default::default();
            let mut column = Column { description: description.clone(), owners, bytes, failure };
            choose(description, &mut column);
            column.failure.take().map_or(Ok(()), |error| Err(uncopyable(error)))?;
            column.bytes.shrink_to_fit();
            columns.extend((!column.owners.is_empty()).then_some(column));
        }
        Ok(Self(columns))
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|it| it.bytes.len() + size_of_val(&it.owners[..])).sum()
    }

    /// Gives each value to its owner, which is spawned if it is missing.
    pub fn restore(&self, world: &mut World, with_content: bool) -> Result<()> {
        let is_wanted = |it: &&Column| with_content || it.description.class != Class::Content;
        let had_holder = Id::WORLD.entity(world).is_some();
        for column in self.0.iter().filter(is_wanted) {
            let mut values = column.values().peekable();
            while values.peek().is_some() {
                let batch = values.by_ref().take(VALUES_PER_BATCH);
                let batch = Vec::from_iter(batch.map(|(id, it)| (id.entity_or_spawn(world), it)));
                column.description.attach_encoded(world, &batch).map_err(uncopyable)?;
            }
        }
        // Resources are given by way of an entity, which is no part of the world.
        if let Some(holder) = Id::WORLD.entity(world).filter(|_| !had_holder) {
            world.despawn(holder);
        }
        Ok(())
    }

    /// Drops the content of some entities.
    pub fn erase(&mut self, is_erased: impl Fn(Id) -> bool) {
        for column in self.0.iter_mut().filter(|it| it.description.class == Class::Content) {
            let (bytes, mut read, mut written) = (&mut column.bytes, 0, 0);
            column.owners.retain(|&(id, length)| {
                let stays = !is_erased(id);
                if stays && read > written {
                    bytes.copy_within(read..read + length, written);
                }
                (read, written) = (read + length, written + if stays { length } else { 0 });
                stays
            });
            bytes[written..].fill(0);
            bytes.truncate(written);
        }
    }
}
