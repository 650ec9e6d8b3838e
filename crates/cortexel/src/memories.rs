//! The runtime's memory operations.

use std::collections::BTreeSet;

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id, Input, InputError, Time};
use cortexel_index::IndexError;
use cortexel_memory::{
    Census, Consolidate, Deposit, Details, EmbeddedBy, Filter, Gist, Link, LinkKind, Memory,
    MemoryError, Record, Reinstate, SetFloor, SetGist, SetHidden, SignalAttention, Sleep,
    SleepReport, Supersede, Superseded, Vector, check_floors, next_ordinal, vector_of,
};
use cortexel_reflect::verification::{Answers, REFUTED, Revise, UNVERIFIED};

use crate::{Embedder, Result, Runtime, embedder::hash_of};

/// A memory to deposit. Text alone converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NewMemory {
    /// Its text and labels.
    pub record: Record,
    /// Its vector; without one, the text is embedded.
    pub embedding: Option<Vec<f32>>,
    /// Its protected floor, in 0..=1. At zero it gets [`Record::default_floor`].
    pub floor: f64,
    /// Its place in a scene, its reasons and its links.
    pub details: Option<Box<Details>>,
}

impl NewMemory {
    /// An unprotected memory of this text.
    pub fn new(payload: impl Into<String>) -> Self {
        Self { record: Record { payload: payload.into(), ..Record::default() }, ..Self::default() }
    }

    /// Gives it your own vector. The first deposit fixes the length of all.
    pub fn embedding(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.embedding = Some(vector.into());
        self
    }

    /// Keeps its utility from falling below `floor`. A memory with any floor is never pruned.
    pub fn floor(mut self, floor: f64) -> Self {
        self.floor = floor;
        self
    }

    /// Makes it replace an outdated memory, which recall then finds only with
    /// [`Filter::as_of`](crate::Filter::as_of) an earlier time.
    pub fn supersedes(mut self, outdated: Id) -> Self {
        let link =
            Link { target: outdated.to_string(), kind: LinkKind::Supersedes, ..Link::default() };
        self.details.get_or_insert_default().links.push(link);
        self
    }

    /// Checks it and gives it a vector, all of which needs no lock.
    pub(crate) fn prepare(self, embedder: Embedder) -> Result<Prepared> {
        Record::check_text(&self.record.payload)?;
        let embedded = self.embedding.is_none().then(|| embedder.embed(&self.record.payload));
        self.prepare_with(embedded.transpose()?, embedder)
    }

    /// Takes what `embedder` made of its text, or with `None` its own vector.
    fn prepare_with(self, embedded: Option<Vector>, embedder: Embedder) -> Result<Prepared> {
        let given = self.embedding.unwrap_or_default();
        let (maker, vector) = match embedded {
            Some(vector) => (Some(embedder.into()), vector),
            None => (hash_of(&self.record.payload, &given), Vector::new(given)?),
        };
        let floor = if self.floor == 0.0 { self.record.default_floor() } else { self.floor };
        let details = self.details.filter(|details| **details != Details::default());
        let (dimension, vector) = (vector.values().len(), Some((vector, maker)));
        Ok(Prepared { record: self.record, details, vector, dimension, floor, sourced: false })
    }
}

impl<T: Into<String>> From<T> for NewMemory {
    fn from(payload: T) -> Self {
        Self::new(payload)
    }
}

pub(crate) struct Prepared {
    pub record: Record,
    pub details: Option<Box<Details>>,
    pub vector: Option<(Vector, Option<EmbeddedBy>)>,
    pub dimension: usize,
    pub floor: f64,
    pub sourced: bool,
}

impl Prepared {
    /// The memories that its links say it replaces.
    fn outdated(&self) -> impl Iterator<Item = Id> {
        let links = self.details.iter().flat_map(|details| &details.links);
        links.filter(|link| link.kind == LinkKind::Supersedes).flat_map(|link| link.target.parse())
    }

    /// Goes without its embedder's vector in a world whose vectors have another length.
    pub fn fitting(self, world: &World) -> Self {
        match cortexel_memory::dimension(world) {
            Some(dimension) if self.is_embedded() && dimension != self.dimension => {
                Self { vector: None, dimension, ..self }
            }
            _ => self,
        }
    }

    fn is_embedded(&self) -> bool {
        matches!(self.vector, Some((_, Some(_))))
    }

    pub fn into_input(self, id: Id, time: Time) -> Envelope {
        self.into_wrapped_input(id, time, |deposit| deposit)
    }

    /// For an input that holds a deposit.
    pub fn into_wrapped_input<I: Input>(
        self,
        id: Id,
        time: Time,
        wrap: impl FnOnce(Deposit) -> I,
    ) -> Envelope {
        let dimension = self.dimension as u32;
        let deposit = Deposit { id, floor: self.floor, dimension, sourced: self.sourced };
        let (vector, maker) = self.vector.unzip();
        let input = Envelope::new(time, wrap(deposit)).with(self.record);
        let input = vector.into_iter().fold(input, Envelope::with);
        let input = maker.flatten().into_iter().fold(input, Envelope::with);
        self.details.into_iter().fold(input, |input, details| input.with(*details))
    }
}

impl Runtime {
    /// Adds a volatile memory of utility 1, and returns its id.
    pub fn deposit(&self, memory: impl Into<NewMemory>) -> Result<Id> {
        Ok(self.deposit_many([memory])?[0])
    }

    /// Adds memories, all or none, and returns their ids in order.
    pub fn deposit_many(
        &self,
        memories: impl IntoIterator<Item = impl Into<NewMemory>>,
    ) -> Result<Vec<Id>> {
        self.deposit_all(memories.into_iter().map(Into::into).collect(), |memory, _| memory, None)
    }

    /// Like [`deposit_many`](Self::deposit_many), for a caller who has only words. Where the
    /// world's vectors have a length that its embedder cannot give, a memory is kept without one,
    /// and only text finds it.
    pub fn remember(&self, memories: impl IntoIterator<Item = NewMemory>) -> Result<Vec<Id>> {
        self.deposit_all(memories.into_iter().collect(), Prepared::fitting, None)
    }

    fn prepare_all(&self, memories: Vec<NewMemory>) -> Result<Vec<Prepared>> {
        memories.iter().try_for_each(|memory| Record::check_text(&memory.record.payload))?;
        let bare = memories.iter().filter(|memory| memory.embedding.is_none());
        let texts = Vec::from_iter(bare.map(|memory| memory.record.payload.as_str()));
        let embedder = if texts.is_empty() { Embedder::default() } else { self.embedder()? };
        let mut vectors = self.embed_with(embedder, &texts)?.into_iter();
        let prepare = |memory: NewMemory| {
            let embedded = memory.embedding.is_none().then(|| vectors.next()).flatten();
            memory.prepare_with(embedded, embedder)
        };
        memories.into_iter().map(prepare).collect()
    }

    /// With `updated`, the first memory takes that one's place as the answer of an open claim.
    fn deposit_all(
        &self,
        memories: Vec<NewMemory>,
        adapt: fn(Prepared, &World) -> Prepared,
        updated: Option<Id>,
    ) -> Result<Vec<Id>> {
        let prepared = self.prepare_all(memories)?;
        self.write(|writer| {
            let mut prepared =
                Vec::from_iter(prepared.into_iter().map(|it| adapt(it, writer.world())));
            let answer = updated.filter(|it| it.get::<Answers>(writer.world()).is_some());
            let claim = answer.and_then(|it| Answers::open_claim(writer.world(), it));
            if answer.is_some() && claim.is_none() {
                // The last verdict was on other words, and no other can come.
                prepared[0].record.tags.retain(|it| it != UNVERIFIED && it != REFUTED);
            }
            if let Some(length) = cortexel_memory::dimension(writer.world())
                && prepared.iter().any(|it| it.is_embedded() && it.dimension != length)
            {
                return Err(MemoryError::NeedsVector(length).into());
            }
            let mut lengths = prepared.iter().map(|memory| memory.dimension);
            if let Some(expected) = lengths.next()
                && let Some(found) = lengths.find(|&length| length != expected)
            {
                return Err(
                    MemoryError::from(IndexError::WrongDimension { expected, found }).into()
                );
            }
            check_floors(writer.world(), prepared.iter().map(|memory| memory.floor))?;
            let outdated: BTreeSet<_> = prepared.iter().flat_map(Prepared::outdated).collect();
            outdated.iter().try_for_each(|&id| Supersede { id }.validate(writer.world()))?;
            // Ids follow from the inputs, so equal calls give equal worlds. Real time tells two
            // worlds apart; a manual clock needs the text for that, which otherwise stays out
            // because an id outlives what is forgotten.
            let id = |(memory, ordinal): (&Prepared, u64)| {
                let text =
                    if self.shared.driver.clock.is_some() { &memory.record.payload } else { "" };
                Id::named("memory", text).child(writer.now.unix().to_bits()).child(ordinal)
            };
            let ids: Vec<_> = prepared.iter().zip(next_ordinal(writer.world())..).map(id).collect();
            let inputs =
                prepared.into_iter().zip(&ids).map(|(it, &id)| it.into_input(id, writer.now));
            writer.apply(inputs.collect())?;
            for id in outdated {
                // It may have gone with another that it is merged with.
                if id.get::<Superseded>(writer.world()).is_none() {
                    writer.apply_now(Supersede { id })?;
                }
            }
            if let Some(id) = claim {
                writer.apply_now(Revise { id, memory: ids[0] })?;
            }
            Ok(ids)
        })
    }

    /// Replaces a memory's text with a new memory that keeps its labels, its floor and any vector
    /// of a caller's own, and returns that one's id.
    /// The old one stays as history; see [`NewMemory::supersedes`]. An unresolved claim takes the
    /// new one as its answer.
    pub fn update(&self, id: Id, text: impl Into<String>) -> Result<Id> {
        let old = self.get(id)?.ok_or(InputError::Unknown { what: "memory", id })?;
        let (record, mut details) = (Record { payload: text.into(), ..old.record }, old.details);
        if let Some(details) = &mut details {
            // These stand for the old text.
            (details.summary, details.original_id, details.original_vector) = Default::default();
            details.links.retain(|link| link.kind != LinkKind::Supersedes);
        }
        let embedding = self.read(|world| {
            let memory = id.entity(world).filter(|&it| world.get::<EmbeddedBy>(it).is_none())?;
            vector_of(world, memory).map(<[f32]>::to_vec)
        })?;
        let new = NewMemory { record, details, floor: old.protected_floor, embedding };
        Ok(self.deposit_all(vec![new.supersedes(id)], Prepared::fitting, Some(id))?[0])
    }

    /// Queues attention for the next sleep pass, which adds each weight to its memory's utility.
    /// An unknown id is passed over. Memories in one call become associates.
    pub fn signal_attention(&self, weights: impl IntoIterator<Item = (Id, f64)>) -> Result<()> {
        let weights = weights.into_iter().collect();
        self.write(|writer| writer.apply_now(SignalAttention { weights }))
    }

    /// Runs a sleep pass now, and reports exactly what it moved.
    pub fn run_sleep_pass(&self) -> Result<SleepReport> {
        self.write(|writer| {
            writer.apply_now(Sleep {})?;
            Ok(writer.world().resource::<SleepReport>().clone())
        })
    }

    /// Whether working memory is full, or has been quiet for `memory.idle_seconds`. This is for
    /// hosts that turn `memory.auto_sleep` off.
    pub fn sleep_due(&self) -> Result<bool> {
        self.read(|world| {
            cortexel_memory::sleep_due(world, self.now(), self.shared.last_read.load())
        })
    }

    /// The memories that a pass chose for the cold tier and that have not reached it.
    pub fn consolidation_manifest(&self) -> Result<Vec<Memory>> {
        self.read(|world| {
            let read = |id: Id| Memory::read(world, id.entity(world)?, self.now());
            Consolidate::manifest(world).into_iter().filter_map(read).collect()
        })
    }

    /// Protects a memory with a floor in 0..=1. An archived one returns to working memory.
    pub fn pin(&self, id: Id, floor: f64) -> Result<()> {
        self.write(|writer| writer.apply_now(SetFloor { id, floor }))
    }

    /// Removes a memory's floor, which frees its place in the quota and lets it fade.
    pub fn unpin(&self, id: Id) -> Result<()> {
        self.pin(id, 0.0)
    }

    /// Hides a memory from recall, or shows it again. Unlike [`forget`](Self::forget), it erases
    /// nothing.
    pub fn set_hidden(&self, id: Id, hidden: bool) -> Result<()> {
        self.write(|writer| writer.apply_now(SetHidden { id, hidden }))
    }

    /// Brings a hidden or superseded memory back to recall, with its group. A repeat that is neither
    /// is parted from its group.
    pub fn restore(&self, id: Id) -> Result<()> {
        self.write(|writer| {
            writer.apply_now(SetHidden { id, hidden: false })?;
            writer.apply_now(Reinstate { id })
        })
    }

    /// Gives a memory a short form of your own, which USD serves in place of an extract.
    pub fn set_gist(&self, id: Id, text: impl Into<String>) -> Result<()> {
        let gist = Gist { text: text.into() };
        self.write(|writer| {
            writer.apply(vec![Envelope::new(writer.now, SetGist { id }).with(gist)])
        })
    }

    /// The memory with this id, as it is now.
    pub fn get(&self, id: Id) -> Result<Option<Memory>> {
        self.read(|world| Memory::read(world, id.entity(world)?, self.now()))
    }

    /// The memories whose ids start with these lower-case digits.
    pub fn ids_starting(&self, digits: &str) -> Result<Vec<Id>> {
        self.read(|world| {
            let ids = cortexel_memory::in_deposit_order(world).filter_map(|it| world.get::<Id>(it));
            ids.copied().filter(|id| id.to_string().starts_with(digits)).collect()
        })
    }

    /// Every memory as it is now, in deposit order.
    pub fn memories(&self) -> Result<Vec<Memory>> {
        self.read(|world| cortexel_memory::memories(world, self.now()).collect())
    }

    /// The newest `limit` memories that `filter` lets through, in deposit order.
    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Memory>> {
        self.read(|world| {
            let ((_, newest), now) = (cortexel_memory::newest(world, filter, 0, limit), self.now());
            newest.into_iter().rev().filter_map(|it| Memory::read(world, it, now)).collect()
        })
    }

    /// How many memories there are, in every state.
    pub fn memory_count(&self) -> Result<u64> {
        self.read(|world| world.resource::<Census>().states.total())
    }
}
