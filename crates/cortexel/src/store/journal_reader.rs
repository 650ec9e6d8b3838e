//! A store's whole history as inputs, read without changing the store.

use std::{collections::VecDeque, path::Path};

use bevy_ecs::world::World;
use cortexel_core::{Class, Configure, Descriptions, Envelope, Id, Part, Restore, Time};
use cortexel_memory::Deposited;
use cortexel_store::{Access, Database, Folder};
use foldhash::HashMap;

use super::{
    codec::{Vocabulary, damaged},
    load::{Contents, Loader},
};
use crate::{Result, builder::Blueprint, play::CHUNK};

pub(crate) struct JournalReader {
    /// In one read transaction from start to end.
    database: Database,
    vocabulary: Vocabulary,
    waiting: VecDeque<Envelope>,
    /// Whether the history starts from a snapshot, and so needs an empty world.
    pub has_base: bool,
    pub read: u64,
    pub head: u64,
    _folder: Folder,
}

impl JournalReader {
    pub fn open(path: &Path, blueprint: &Blueprint) -> Result<Self> {
        let folder = Folder::open(path, false)?;
        let (database, mut engine) = (folder.connect(Access::Read)?, blueprint.build()?);
        database.begin(Access::Read)?;
        database.require_no_lost_rows()?;
        let (base, head, vocabulary) =
            (database.state()?.base, database.head()?, Vocabulary::of(engine.world()));
        let mut waiting = VecDeque::new();
        if base > 0 {
            let loader = Loader {
                database: &database,
                vocabulary: &vocabulary,
                contents: Contents::Cached(&folder),
            };
            loader.load(&mut engine, base, base)?;
            waiting = as_inputs(engine.world())?.into();
        }
        Ok(Self {
            database,
            vocabulary,
            waiting,
            has_base: base > 0,
            read: base,
            head,
            _folder: folder,
        })
    }

    pub fn next(&mut self) -> Result<Option<Envelope>> {
        while self.waiting.is_empty() && self.read < self.head {
            let end = self.head.min(self.read + CHUNK as u64);
            self.waiting =
                self.vocabulary.read_inputs(&self.database, self.read, end, true)?.into();
            self.read = end;
        }
        Ok(self.waiting.pop_front())
    }

    /// The number of the input that was read last.
    pub fn seq(&self) -> u64 {
        self.read.saturating_sub(self.waiting.len() as u64)
    }
}

/// Inputs that turn an empty world into this one.
fn as_inputs(world: &World) -> Result<Vec<Envelope>> {
    let mut entities = HashMap::<Id, (Restore, Vec<Box<Part>>)>::default();
    let (mut bytes, mut failure) = (Vec::new(), None);
    for description in
        world.resource::<Descriptions>().iter().filter(|it| it.class != Class::Settings)
    {
        description.each(world, &mut |id, value| {
            let new = || (Restore { id, parts: Default::default() }, Vec::new());
            let (restore, content) = entities.entry(id).or_insert_with(new);
            let copied = if description.class == Class::Content {
                bytes.clear();
                let copy = description
                    .to_bytes(value, &mut bytes)
                    .and_then(|()| description.read_bytes(&bytes));
                copy.map(|copy| content.push(copy))
            } else {
                description
                    .to_value(value)
                    .map(|it| drop(restore.parts.insert(description.name.into(), it)))
            };
            failure = failure.take().or(copied.err());
        });
    }
    let mut entities: Vec<_> = entities.into_values().collect();
    // Rows are made in deposit order, which breaks ties in recall.
    entities
        .sort_by_cached_key(|(it, _)| (it.id.get::<Deposited>(world).map(|it| it.ordinal), it.id));
    let mut inputs =
        vec![Envelope::new(Time::default(), Configure(cortexel_core::settings(world)))];
    for (restore, content) in entities {
        let mut input = Envelope::new(Time::default(), restore);
        input.context.content = content;
        inputs.push(input);
    }
    failure.map_or(Ok(inputs), |error| Err(damaged(error)))
}
