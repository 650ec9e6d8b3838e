//! Memories by label and by word. It is built by the first read that needs it, and later reads
//! add what is new, so a world that is never searched this way pays nothing.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::Time;
use cortexel_text::Lexicon;
use foldhash::HashMap;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{
    Deposited, Filter, MemoryState, Record, filter::Label, hide::left_out, in_deposit_order,
};

#[derive(Resource, Default)]
pub(crate) struct SharedCatalogue(RwLock<Option<Catalogue>>);

/// Memories as documents, numbered in deposit order.
#[derive(Default)]
pub(crate) struct Catalogue {
    pub documents: Vec<(Entity, Time)>,
    /// Each memory's document, by entity index.
    numbers: Vec<Option<u32>>,
    live: Selection,
    labelled: HashMap<u128, Vec<u32>>,
    /// Left out until a search is by words.
    pub lexicon: Option<Lexicon>,
    /// The sum of the live documents' lengths in it.
    live_length: u64,
    /// Memories that have no document yet.
    pending: Vec<Entity>,
}

/// A set of documents.
#[derive(Clone, Default)]
pub(crate) struct Selection(Vec<u64>);

impl Selection {
    pub fn contains(&self, document: u32) -> bool {
        self.0.get(document as usize / 64).is_some_and(|word| word >> (document % 64) & 1 == 1)
    }

    fn set(&mut self, document: u32, included: bool) {
        let (word, bit) = (document as usize / 64, document % 64);
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] = self.0[word] & !(1 << bit) | u64::from(included) << bit;
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&word, first)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros())
        })
    }
}

/// A hook for the components from which labels and words come.
pub(crate) fn note_change(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let shared = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut();
    let Some(catalogue) = shared else { return };
    match catalogue.number(entity) {
        None if catalogue.pending.last() == Some(&entity) => {}
        None => catalogue.pending.push(entity),
        // Documents cannot move, so an older memory that changes is worth a new catalogue.
        Some(_) => *shared = None,
    }
}

/// A hook for a memory that is going.
pub(crate) fn note_removal(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let shared = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut();
    let Some(catalogue) = shared else { return };
    let Some(number) = catalogue.number(entity) else { return };
    catalogue.numbers[entity.index_u32() as usize] = None;
    catalogue.live.set(number, false);
    if let Some(lexicon) = &mut catalogue.lexicon {
        catalogue.live_length -= lexicon.length(number);
        lexicon.remove(number);
    }
}

impl Catalogue {
    /// Calls `read` with the catalogue up to date, and with its lexicon if `with_words`.
    pub fn read<T>(world: &World, with_words: bool, read: impl FnOnce(&Self) -> T) -> T {
        let lock = &world.resource::<SharedCatalogue>().0;
        let will_do = |it: &&Self| it.lexicon.is_some() || !with_words;
        let is_current = |it: &&Self| will_do(it) && it.pending.is_empty();
        if let Ok(current) =
            RwLockReadGuard::try_map(lock.read(), |it| it.as_ref().filter(is_current))
        {
            return read(&current);
        }
        let mut shared = lock.write();
        shared.take_if(|it| !will_do(&&*it) || it.live.count() < it.documents.len() / 2);
        let catalogue = shared.get_or_insert_with(|| Self {
            lexicon: with_words.then(Lexicon::default),
            pending: in_deposit_order(world).collect(),
            ..Self::default()
        });
        for memory in
            std::mem::take(&mut catalogue.pending).into_iter().flat_map(|it| world.get_entity(it))
        {
            catalogue.add(memory);
        }
        let shared = RwLockWriteGuard::downgrade(shared);
        read(shared.as_ref().unwrap_or(&Self::default()))
    }

    fn add(&mut self, memory: EntityRef) {
        let (Some(record), Some(deposited), None) =
            (memory.get::<Record>(), memory.get::<Deposited>(), self.number(memory.id()))
        else {
            return;
        };
        let (number, index) = (self.documents.len() as u32, memory.id().index_u32() as usize);
        self.documents.push((memory.id(), deposited.created));
        self.numbers.resize(self.numbers.len().max(index + 1), None);
        self.numbers[index] = Some(number);
        self.live.set(number, true);
        for label in Label::all_of(memory) {
            self.labelled.entry(label.key()).or_default().push(number);
        }
        if let Some(lexicon) = &mut self.lexicon {
            let scope = || Label::Scope(record.scope.as_deref()).key();
            let conversation =
                record.session.as_deref().map(|it| (Label::Session(it).key() ^ scope()) as u64);
            lexicon.add(&record.payload, conversation);
            self.live_length += lexicon.length(number);
        }
    }

    pub fn number(&self, memory: Entity) -> Option<u32> {
        *self.numbers.get(memory.index_u32() as usize)?
    }

    /// The documents that `filter` lets through.
    pub fn select(&self, world: &World, filter: &Filter) -> Selection {
        let mut chosen = self.live.clone();
        for labels in filter.labels() {
            let mut holders = vec![0u64; chosen.0.len()];
            for &document in labels.iter().filter_map(|it| self.labelled.get(&it.key())).flatten() {
                holders[document as usize / 64] |= 1 << (document % 64);
            }
            chosen.0.iter_mut().zip(holders).for_each(|(word, holders)| *word &= holders);
        }
        let mut unwanted =
            Vec::from_iter(left_out(world, filter).into_iter().filter_map(|it| self.number(it)));
        if filter.has_other_conditions() {
            unwanted.extend(chosen.iter().filter(|&document| {
                let (memory, created) = self.documents[document as usize];
                let is_in = |state| MemoryState::of(world.entity(memory)) == Some(state);
                !(filter.accepts_time(created) && filter.state.is_none_or(is_in))
            }));
        }
        unwanted.into_iter().for_each(|document| chosen.set(document, false));
        chosen
    }

    /// The sum of the lengths of some live documents.
    pub fn length_of(&self, chosen: &Selection) -> u64 {
        match &self.lexicon {
            Some(lexicon) if chosen.0 != self.live.0 => {
                chosen.iter().map(|it| lexicon.length(it)).sum()
            }
            _ => self.live_length,
        }
    }
}

/// The entity of every memory that `filter` lets through, in deposit order.
pub fn select(world: &World, filter: &Filter) -> Vec<Entity> {
    Catalogue::read(world, false, |catalogue| {
        catalogue
            .select(world, filter)
            .iter()
            .map(|it| catalogue.documents[it as usize].0)
            .collect()
    })
}
