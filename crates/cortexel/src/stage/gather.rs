//! Copies entities out of the world in their compact form, so that writing needs no lock.

use std::{collections::BTreeSet, ops::Range};

use bevy_ecs::prelude::*;
use cortexel_agent::ModelSettings;
use cortexel_cognition::{Observation, OfStream};
use cortexel_core::{Descriptions, Id, Ids, Part, Section, Time};
use cortexel_memory::{
    Citation, ColdSince, Deposited, EmbeddedBy, MemoryState, Record, Sourced, Utility, Vector,
};
use cortexel_reflect::verification::Answers;
use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::{
    layers::{PersonalPlaces, Place},
    vocabulary::{ENTITY, MEMORY, OBSERVATION, Scope, Term, VECTOR, Vocabulary},
};
use crate::{Error, Result};

/// The kinds of entity that tell of a person's work, or were learnt from it.
const PERSONAL_KINDS: &[&str] = &[
    "agent",
    "session",
    "tool_call",
    "model_call",
    "interrupt",
    "stream",
    OBSERVATION,
    "forecaster",
    "intake",
    "profile_layer",
    "provenance",
    "provenance_chain",
    "inquiry",
    "boundary",
    "pattern_look",
    "claim",
    "safeguard",
    "trust",
];

/// Below one in this many of the world's entities, looking each up is quicker than a scan.
const FEW: usize = 8;

/// One entity.
pub(super) struct Copied {
    pub id: Id,
    pub kind: &'static str,
    pub place: Place,
    /// Its order among those of its kind and place, before its id.
    pub order: (Time, u64),
    /// For an observation, its stream and its index there.
    pub sample: Option<(Id, u64)>,
    /// Whether it is a memory of the cold tier.
    pub is_cold: bool,
    /// Each of its values: the term, and where its bytes are.
    pub parts: Vec<(usize, Range<usize>)>,
    pub vector: Option<Range<usize>>,
    /// For a vector that an embedder made, the [`digest`] of its text.
    pub embedded_from: Option<String>,
}

/// Some of a world.
pub(super) struct Gathered {
    pub vocabulary: Vocabulary,
    pub entities: Vec<Copied>,
    /// The settings and other resources, as [`Copied::parts`].
    pub resources: Vec<(usize, Range<usize>)>,
    pub bytes: Vec<u8>,
    pub floats: Vec<f32>,
    slots: HashMap<Id, usize>,
}

impl Gathered {
    fn new(world: &World) -> Result<Self> {
        let (entities, resources, bytes, floats, slots) = Default::default();
        Ok(Self { vocabulary: Vocabulary::of(world)?, entities, resources, bytes, floats, slots })
    }

    /// Those of `memories` that belong in the `wanted` places of the cold tier, without vectors or
    /// links.
    pub fn cold_tier(
        world: &World,
        memories: impl Iterator<Item = Entity>,
        wanted: &BTreeSet<Place>,
    ) -> Result<Self> {
        let mut gathered = Self::new(world)?;
        for memory in memories.filter_map(|it| in_the_cold_tier(world.entity(it))) {
            if wanted.contains(&memory.place) && !gathered.slots.contains_key(&memory.id) {
                gathered.add(Some(memory));
            }
        }
        let is_cold =
            |id: Id| id.entity(world).and_then(|it| in_the_cold_tier(world.entity(it))).is_some();
        let is_wanted = |term: &Term| term.scope == Scope::Entity && !term.description.is_link;
        gathered.copy(world, is_wanted, is_cold)?;
        Ok(gathered)
    }

    /// The whole world, or all of it that is not personal.
    pub fn world(world: &World, personal: bool, without: &[Id]) -> Result<Self> {
        let mut gathered = Self::new(world)?;
        let mut private = personal_ids(world, &gathered.vocabulary);
        private.extend(without);
        let places = PersonalPlaces::of(world);
        if let Some(mut entities) = world.try_query::<(&Id, EntityRef)>() {
            for (&id, entity) in
                entities.iter(world).filter(|it| *it.0 != Id::WORLD && is_whole(it.1))
            {
                gathered.add(match private.contains(&id) {
                    false => Some(placed(id, entity)),
                    true if personal => {
                        Some(Copied { place: places.place(world, entity), ..placed(id, entity) })
                    }
                    true => None,
                });
            }
        }
        for copied in &mut gathered.entities {
            let stream = copied.id.get::<OfStream>(world).and_then(|it| world.get::<Id>(it.0));
            let index = copied.id.get::<Observation>(world).map(|it| it.index);
            copied.sample = stream.copied().zip(index);
        }
        // Which model a person uses, and where, is theirs.
        gathered.copy(
            world,
            |term| personal || term.description.name != ModelSettings::NAME,
            |_| false,
        )?;
        gathered.copy_vectors(world);
        Ok(gathered)
    }

    fn add(&mut self, copied: Option<Copied>) {
        if let Some(copied) = copied {
            self.slots.insert(copied.id, self.entities.len());
            self.entities.push(copied);
        }
    }

    /// An association is kept if its other end is gathered, or `is_written_apart`.
    fn copy(
        &mut self,
        world: &World,
        is_wanted: impl Fn(&Term) -> bool,
        is_written_apart: impl Fn(Id) -> bool,
    ) -> Result<()> {
        let mut failure = None;
        let few = (self.entities.len() < world.resource::<Ids>().count() / FEW)
            .then(|| Vec::from_iter(self.entities.iter().map(|it| it.id)));
        for (number, term) in self.vocabulary.terms.iter().enumerate().filter(|it| is_wanted(it.1))
        {
            let kind = term.kind();
            let mut visit = |id, part: &Part| {
                let is_left_out = |id| !self.slots.contains_key(&id);
                let parts = match self.slots.get(&id) {
                    _ if term.scope != Scope::Entity => &mut self.resources,
                    Some(&slot) if !link_target(term, part).is_some_and(is_left_out) => {
                        let copied = &mut self.entities[slot];
                        if copied.kind == ENTITY {
                            copied.kind = kind.unwrap_or(ENTITY);
                        }
                        &mut copied.parts
                    }
                    _ => return,
                };
                // To be written is to be consolidated.
                let is_staged = part.downcast_ref() == Some(&MemoryState::StagedForSync);
                let part = if is_staged { &MemoryState::Consolidated } else { part };
                // A link must not tell of a memory that is left out.
                let linked = part.downcast_ref::<cortexel_reflect::association::Associates>();
                let linked = linked
                    .map(|it| it.among(|id| self.slots.contains_key(&id) || is_written_apart(id)));
                let part = linked.as_ref().map_or(part, |it| it);
                let start = self.bytes.len();
                failure = failure.take().or(term.description.to_bytes(part, &mut self.bytes).err());
                parts.push((number, start..self.bytes.len()));
            };
            match few.as_ref().filter(|_| term.scope == Scope::Entity) {
                Some(few) => few.iter().for_each(|&id| {
                    term.description.read(world, id, |part| visit(id, part));
                }),
                None => term.description.each(world, &mut visit),
            }
        }
        failure.map_or(Ok(()), |error| Err(Error::Invalid(error.to_string())))
    }

    fn copy_vectors(&mut self, world: &World) {
        let Ok(description) = world.resource::<Descriptions>().named(VECTOR) else { return };
        let memories = self.entities.iter().filter(|it| it.kind == MEMORY).count();
        self.floats.reserve(memories * cortexel_memory::dimension(world).unwrap_or(0));
        description.each(world, &mut |id, part| {
            if let (Some(&slot), Some(vector)) =
                (self.slots.get(&id), part.downcast_ref::<Vector>())
            {
                let start = self.floats.len();
                self.floats.extend_from_slice(vector.values());
                self.entities[slot].vector = Some(start..self.floats.len());
                let record = id.get::<EmbeddedBy>(world).and(id.get::<Record>(world));
                self.entities[slot].embedded_from = record.map(|it| digest(&it.payload));
            }
        });
    }

    /// One of the values that were copied.
    pub fn json(&self, (term, bytes): &(usize, Range<usize>)) -> Result<Json> {
        let description = &self.vocabulary.terms[*term].description;
        let part = description.read_bytes(&self.bytes[bytes.clone()]);
        let json = part.and_then(|part| description.to_value(part.as_ref()));
        json.map_err(|error| Error::Invalid(format!("{}: {error}", description.name)))
    }
}

/// Lets a reader see that a text was edited after it was embedded.
pub(super) fn digest(text: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

/// A replay that stops before a memory was forgotten has it without its text. A stage allows that
/// only of one from another source.
fn is_whole(entity: EntityRef) -> bool {
    !entity.contains::<Deposited>()
        || entity.contains::<Sourced>()
        || entity.get::<Record>().is_some_and(|it| !it.payload.is_empty())
}

/// For a staged or consolidated memory, the time that names its layer.
pub(super) fn cold_since(entity: EntityRef) -> Option<Time> {
    let state = MemoryState::of(entity)?;
    let time = entity.get::<ColdSince>().map(|it| it.time);
    let time = time.or_else(|| entity.get::<Deposited>().map(|it| it.created));
    time.filter(|_| matches!(state, MemoryState::StagedForSync | MemoryState::Consolidated))
}

fn in_the_cold_tier(memory: EntityRef) -> Option<Copied> {
    let copied = memory.get().filter(|_| is_whole(memory)).map(|&id| placed(id, memory));
    copied.filter(|it| it.place != Place::Working)
}

/// An entity with no values yet, in the place that it has unless it is personal.
fn placed(id: Id, entity: EntityRef) -> Copied {
    let deposited = entity.get::<Deposited>();
    let cold_since = cold_since(entity);
    let is_cold = cold_since.is_some();
    let (place, since) = match cold_since {
        _ if entity.get().is_some_and(Utility::is_protected) => (Place::Protected, Time::default()),
        Some(time) => (Place::dated(time), time),
        None => (Place::Working, Time::default()),
    };
    let kind = if deposited.is_some() { MEMORY } else { ENTITY };
    let order = (since, deposited.map_or(0, |it| it.ordinal));
    let (sample, parts, vector, embedded_from) = Default::default();
    Copied { id, kind, place, order, sample, is_cold, parts, vector, embedded_from }
}

fn link_target(term: &Term, part: &Part) -> Option<Id> {
    let json = term.description.is_link.then(|| term.description.to_value(part))?;
    json.ok()?.as_str()?.parse().ok()
}

/// Entities of a personal kind, memories taken from transcripts, answers that were not verified, and
/// whatever else links to those.
fn personal_ids(world: &World, vocabulary: &Vocabulary) -> HashSet<Id> {
    let (mut waiting, mut sources) = (Vec::new(), HashMap::<Id, Vec<Id>>::default());
    for term in &vocabulary.terms {
        if term.kind().is_some_and(|kind| PERSONAL_KINDS.contains(&kind)) {
            term.description.each(world, &mut |id, _| waiting.push(id));
        } else if term.description.is_link {
            term.description.each(world, &mut |id, part| {
                let target =
                    link_target(term, part).filter(|_| id.get::<Deposited>(world).is_none());
                target.into_iter().for_each(|target| sources.entry(target).or_default().push(id));
            });
        }
    }
    if let Some(mut cited) = world.try_query_filtered::<&Id, With<Citation>>() {
        waiting.extend(cited.iter(world));
    }
    if let Some(mut answers) = world.try_query_filtered::<&Id, With<Answers>>() {
        waiting.extend(answers.iter(world).filter(|&&id| Answers::is_unproved(world, id)));
    }
    let mut personal = HashSet::default();
    while let Some(id) = waiting.pop() {
        personal.insert(id);
        waiting.extend(sources.remove(&id).into_iter().flatten());
    }
    personal
}
