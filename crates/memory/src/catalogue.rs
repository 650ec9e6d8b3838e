//! Memories by label and by word. It is built by the first read that needs it, and later reads
//! add what is new, so a world that is never searched this way pays nothing.

use bevy_ecs::{lifecycle::HookContext, prelude::*, query::QueryData, world::DeferredWorld};
use cortexel_core::{Id, Time};
use cortexel_index::RowMask;
use cortexel_text::Lexicon;
use foldhash::HashMap;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rayon::ThreadPool;

use crate::{
    Deposited, Details, Filter, Hidden, MemoryState, Record, Superseded,
    catalogue_columns::{Holders, Placement, Summable, Times},
    columns::Columns,
    filter::Label,
    in_deposit_order,
    state::Markers,
};

#[derive(Resource, Default)]
pub(crate) struct SharedCatalogue(RwLock<Option<Catalogue>>);

/// Memories as documents, numbered in deposit order.
#[derive(Default)]
pub(crate) struct Catalogue {
    pub documents: Vec<(Entity, Time)>,
    /// Each memory's document, by entity index.
    numbers: Vec<Option<u32>>,
    live: RowMask,
    labelled: HashMap<u128, Holders>,
    /// The documents in each [`MemoryState`].
    states: [RowMask; 4],
    hidden: RowMask,
    superseded: RowMask,
    superseded_at: Times,
    created: Times,
    placement: Placement,
    /// The [`Columns::extent`] that `placement` covers.
    placed: (u64, usize),
    /// Left out until a search is by words.
    pub lexicon: Option<Lexicon>,
    /// The documents' lengths in it.
    lengths: Summable,
    /// Memories that have no document yet.
    pending: Vec<Entity>,
    /// Documents whose labels may have changed, each with the [`wording`] that it was indexed by.
    changed: Vec<(Entity, Option<u128>)>,
}

/// What the catalogue reads of a memory.
#[derive(QueryData)]
struct Catalogued {
    entity: Entity,
    record: &'static Record,
    deposited: &'static Deposited,
    details: Option<&'static Details>,
    markers: Markers,
    is_hidden: Has<Hidden>,
    superseded: Option<&'static Superseded>,
}

/// Finding a document's old labels takes a look at every label, so for more a new catalogue is quicker.
const MOST_RELABELLED: usize = 32;

/// A digest of what the lexicon takes from a record.
fn wording(Record { payload, scope, session, .. }: &Record) -> u128 {
    Id::named("wording", format!("{scope:?}{session:?}{payload}")).as_u128()
}

/// A set of documents.
#[derive(Clone, Default)]
pub(crate) struct Selection(RowMask);

impl Selection {
    #[inline]
    pub fn contains(&self, document: u32) -> bool {
        self.0.get(document as usize)
    }

    pub fn count(&self) -> usize {
        self.0.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|document| document as u32)
    }
}

/// What can come to be true of a memory, or cease to be, after it is catalogued.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    State(MemoryState),
    Hidden,
    Superseded(Time),
}

/// For the hooks of the components behind a [`Mark`].
pub(crate) fn note_mark(world: &mut DeferredWorld, memory: Entity, mark: Mark, holds: bool) {
    if let Some(catalogue) = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut()
        && let Some(number) = catalogue.number(memory)
    {
        catalogue.mark(number as usize, mark, holds);
    }
}

/// A hook for the components from which labels and words come.
pub(crate) fn note_change(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let shared = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut();
    let Some(catalogue) = shared else { return };
    match catalogue.number(entity) {
        None if catalogue.pending.last() == Some(&entity) => {}
        None => catalogue.pending.push(entity),
        Some(_) if catalogue.changed.len() < MOST_RELABELLED => {
            catalogue.changed.push((entity, None))
        }
        Some(_) => *shared = None,
    }
}

/// A hook for a record that is about to be replaced.
pub(crate) fn note_replacement(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let shared = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut();
    if shared.as_ref().is_some_and(|it| it.number(entity).is_some()) {
        let before = world.get(entity).map(wording);
        if let Some(catalogue) = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut() {
            catalogue.changed.push((entity, before));
        }
    }
}

/// A hook for a memory that is going.
pub(crate) fn note_removal(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let shared = world.resource_mut::<SharedCatalogue>().into_inner().0.get_mut();
    let Some(catalogue) = shared else { return };
    let Some(number) = catalogue.number(entity) else { return };
    catalogue.changed.pop_if(|it| it.0 == entity);
    catalogue.numbers[entity.index_u32() as usize] = None;
    catalogue.live.set(number as usize, false);
    if let Some(lexicon) = &mut catalogue.lexicon {
        lexicon.remove(number);
    }
}

impl Catalogue {
    /// Calls `read` with the catalogue up to date, and with its lexicon if `with_words`.
    pub fn read<T>(world: &World, with_words: bool, read: impl FnOnce(&Self) -> T) -> T {
        Self::read_on(None, world, with_words, read)
    }

    /// Like [`read`](Self::read), with threads that may help to bring it up to date.
    pub fn read_on<T>(
        pool: Option<&ThreadPool>,
        world: &World,
        with_words: bool,
        read: impl FnOnce(&Self) -> T,
    ) -> T {
        let lock = &world.resource::<SharedCatalogue>().0;
        let will_do = |it: &&Self| it.lexicon.is_some() || !with_words;
        let columns = world.resource::<Columns>();
        let is_current = |it: &&Self| {
            will_do(it)
                && it.pending.is_empty()
                && it.changed.is_empty()
                && it.placed == columns.extent()
        };
        // `read` may come back here, and must not then queue behind a thread that waits to write.
        if let Ok(current) =
            RwLockReadGuard::try_map(lock.read_recursive(), |it| it.as_ref().filter(is_current))
        {
            return read(&current);
        }
        let mut shared = lock.write();
        shared.take_if(|it| {
            !will_do(&&*it) || it.live.count() < it.documents.len() / 2 || !it.relabel(world)
        });
        let catalogue = shared.get_or_insert_with(|| Self {
            lexicon: with_words.then(Lexicon::default),
            pending: in_deposit_order(world).collect(),
            ..Self::default()
        });
        catalogue.add_pending(world, pool);
        catalogue.place(columns);
        let shared = RwLockWriteGuard::downgrade(shared);
        read(shared.as_ref().unwrap_or(&Self::default()))
    }

    /// Takes in changed labels. Words cannot be changed in place, so for those it gives false.
    fn relabel(&mut self, world: &World) -> bool {
        for (memory, before) in std::mem::take(&mut self.changed) {
            let (Some(number), Some(record)) = (self.number(memory), world.get(memory)) else {
                continue;
            };
            if before.is_some_and(|before| before != wording(record)) {
                return false;
            }
            self.labelled.values_mut().for_each(|holders| holders.set(number, false));
            Label::each_of(record, world.get(memory), |label| {
                self.labelled.entry(label.key()).or_default().set(number, true);
            });
        }
        true
    }

    fn add_pending(&mut self, world: &World, pool: Option<&ThreadPool>) {
        let (first, pending) = (self.documents.len(), std::mem::take(&mut self.pending));
        let Some(query) = world.try_query::<Catalogued>() else { return };
        self.documents.reserve(pending.len());
        let memories = pending.into_iter().flat_map(|it| query.get_manual(world, it));
        let records = Vec::from_iter(memories.filter_map(|memory| self.add(memory)));
        let Some(lexicon) = &mut self.lexicon else { return };
        let texts = records.into_iter().map(|Record { payload, scope, session, .. }| {
            let scope = || Label::Scope(scope.as_deref()).key() >> 64;
            (&payload[..], session.as_deref().map(|it| (Label::Session(it).key() ^ scope()) as u64))
        });
        lexicon.extend(&Vec::from_iter(texts), pool);
        for document in first..self.documents.len() {
            self.lengths.set(document, lexicon.length(document as u32));
        }
    }

    /// Gives a memory a document, all but its words, unless it has one.
    fn add<'w>(&mut self, memory: CataloguedItem<'w, '_>) -> Option<&'w Record> {
        let CataloguedItem { entity, record, deposited, .. } = memory;
        if self.number(entity).is_some() {
            return None;
        }
        let (number, index) = (self.documents.len() as u32, entity.index_u32() as usize);
        self.documents.push((entity, deposited.created));
        self.numbers.resize(self.numbers.len().max(index + 1), None);
        self.numbers[index] = Some(number);
        let document = number as usize;
        self.live.set(document, true);
        self.created.set(document, deposited.created.unix());
        let marks = [
            MemoryState::marked(memory.markers).map(Mark::State),
            memory.is_hidden.then_some(Mark::Hidden),
            memory.superseded.map(|it| Mark::Superseded(it.time)),
        ];
        marks.into_iter().flatten().for_each(|mark| self.mark(document, mark, true));
        Label::each_of(record, memory.details, |label| {
            self.labelled.entry(label.key()).or_default().push(number);
        });
        Some(record)
    }

    fn mark(&mut self, document: usize, mark: Mark, holds: bool) {
        let marked = match mark {
            Mark::State(state) => &mut self.states[state as usize],
            Mark::Hidden => &mut self.hidden,
            Mark::Superseded(time) => {
                self.superseded_at.set(document, time.unix());
                &mut self.superseded
            }
        };
        marked.set(document, holds);
    }

    /// Takes in the rows that are new, or all of them if they have been laid out afresh.
    fn place(&mut self, columns: &Columns) {
        let (layout, rows) = columns.extent();
        if self.placed.0 != layout {
            (self.placement, self.placed) = (Placement::default(), (layout, 0));
        }
        for row in (self.placed.1..rows).filter(|&row| columns.live.get(row)) {
            if let Some(document) = self.number(columns.entities[row]) {
                self.placement.push(document as usize, row);
            }
        }
        self.placed.1 = rows;
    }

    pub fn number(&self, memory: Entity) -> Option<u32> {
        *self.numbers.get(memory.index_u32() as usize)?
    }

    /// The documents that `filter` lets through.
    pub fn select(&self, filter: &Filter) -> Selection {
        let mut chosen = self.live.clone();
        for labels in filter.labels() {
            let mut holders = RowMask::excluding(chosen.len());
            let known = labels.iter().filter_map(|label| self.labelled.get(&label.key()));
            known.for_each(|it| it.add_to(&mut holders));
            chosen.intersect(&holders);
        }
        if let Some(state) = filter.state {
            chosen.intersect(&self.states[state as usize]);
        }
        if !filter.hidden {
            chosen.subtract(&self.hidden);
        }
        if let Some((start, end)) = filter.period() {
            self.created.keep_within(&mut chosen, start, end);
        }
        if !filter.superseded {
            let mut outdated = self.superseded.clone();
            if let Some(then) = filter.as_of {
                outdated.intersect(&chosen);
                self.superseded_at.keep_within(&mut outdated, f64::NEG_INFINITY, then.unix());
            }
            chosen.subtract(&outdated);
        }
        Selection(chosen)
    }

    /// The rows of the search columns that some documents have or once had.
    pub fn rows_of(&self, chosen: &Selection) -> RowMask {
        self.placement.rows_of(&chosen.0, self.placed.1)
    }

    /// The sum of the lengths of some documents.
    pub fn length_of(&self, chosen: &Selection) -> u64 {
        self.lengths.sum(&chosen.0)
    }
}

/// The memories that a filter lets through, to be asked about one by one.
pub struct Admitted<'w>(&'w World, Option<Selection>);

impl<'w> Admitted<'w> {
    /// Those of `world` that pass `filter`.
    pub fn by(filter: &Filter, world: &'w World) -> Self {
        let select = || Catalogue::read(world, false, |catalogue| catalogue.select(filter));
        Self(world, (!filter.is_open(world)).then(select))
    }

    /// Whether this memory is among them.
    pub fn contains(&self, memory: Entity) -> bool {
        self.1.as_ref().is_none_or(|chosen| {
            Catalogue::read(self.0, false, |it| it.number(memory))
                .is_some_and(|it| chosen.contains(it))
        })
    }
}

/// The entity of every memory that `filter` lets through, in deposit order.
pub fn select(world: &World, filter: &Filter) -> Vec<Entity> {
    Catalogue::read(world, false, |catalogue| {
        catalogue.select(filter).iter().map(|it| catalogue.documents[it as usize].0).collect()
    })
}

/// How many memories `filter` lets through, and up to `limit` of them, newest first, after the
/// newest `offset`.
pub fn newest(world: &World, filter: &Filter, offset: usize, limit: usize) -> (usize, Vec<Entity>) {
    Catalogue::read(world, false, |catalogue| {
        let chosen = catalogue.select(filter);
        let end = chosen.count().saturating_sub(offset);
        let page = chosen.iter().take(end).skip(end.saturating_sub(limit));
        let mut page = Vec::from_iter(page.map(|it| catalogue.documents[it as usize].0));
        page.reverse();
        (chosen.count(), page)
    })
}
