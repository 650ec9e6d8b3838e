//! Finds which deposits repeat an earlier memory, and says so in inputs that hold only ids.

use bevy_ecs::prelude::*;
use cortexel_core::{Configure, Envelope, Id};
use cortexel_memory::{
    Citation, Deposit, Deposited, Details, EmbeddedBy, Record, Vector, next_ordinal, vector_of,
};
use cortexel_reflect::{
    association::{AssociationSettings, NoteRepeat},
    verification::{Answers, UNVERIFIED},
};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::wording::{telltale, write_plainly};
use crate::writer::Refusals;

/// A process's first few deposits each search the memories, which together costs about as much as
/// indexing them. A command makes no more.
const MOST_SEARCHES: usize = 8;

/// Memories by what they say. It is built when a process needs it, and is never saved.
#[derive(Resource, Default)]
struct Sayings {
    /// The last place in `said` of each saying.
    latest: HashMap<u128, usize>,
    /// Each memory, with the place of the one before it that says the same.
    said: Vec<(Id, Option<usize>)>,
    /// Every memory with a lower ordinal has been looked at.
    seen: u64,
    /// The next ordinal if the world took the last deposits, and no others.
    expected: u64,
    /// Deposits of text so far.
    asked: usize,
    scratch: Vec<u8>,
}

impl Sayings {
    /// Adds a memory, and returns the place of the last that says the same.
    fn add(&mut self, id: Id, record: &Record, is_personal: bool) -> Option<usize> {
        let scope = record.scope.as_deref();
        let key = &mut self.scratch;
        key.clear();
        key.extend([record.kind as u8, record.tier as u8, is_personal.into()]);
        key.extend(scope.map_or(usize::MAX, str::len).to_le_bytes());
        key.extend(scope.unwrap_or_default().as_bytes());
        // The same words under other tags are about something else, such as another shot.
        let tags = std::collections::BTreeSet::from_iter(&record.tags);
        key.extend(tags.len().to_le_bytes());
        for tag in tags {
            key.extend(tag.len().to_le_bytes());
            key.extend(tag.as_bytes());
        }
        write_plainly(&record.payload, key);
        let before = self.latest.insert(xxh3_128(key), self.said.len());
        self.said.push((id, before));
        before
    }

    /// Takes in what came by another way, such as an import or another process.
    fn catch_up(&mut self, world: &World, is_wanted: impl Fn(&Record) -> bool) {
        let next = next_ordinal(world);
        if next != self.expected
            && let Some(mut all) = world.try_query::<(&Deposited, &Record, Entity)>()
        {
            let new = all.iter(world).filter(|it| it.0.ordinal >= self.seen && is_wanted(it.1));
            let mut new = Vec::from_iter(new.map(|it| (it.0.ordinal, it.2)));
            new.sort_unstable_by_key(|it| it.0);
            for memory in new.into_iter().map(|it| world.entity(it.1)) {
                let has_own_vector =
                    !memory.contains::<EmbeddedBy>() && vector_of(world, memory.id()).is_some();
                if let (Some(&id), Some(record)) = (memory.get(), memory.get())
                    && !(has_own_vector
                        || memory.contains::<Details>()
                        || memory.contains::<Answers>())
                {
                    self.add(id, record, memory.contains::<Citation>());
                }
            }
        }
        (self.seen, self.expected) = (next, next);
    }

    /// The latest memory from `place` back that is still there, or that comes at or after `batch`.
    fn living(&self, mut place: Option<usize>, batch: usize, world: &World) -> Option<usize> {
        while let Some(at) = place.filter(|&at| at < batch)
            && self.said[at].0.get::<Deposited>(world).is_none()
        {
            place = self.said[at].1;
        }
        place
    }

    fn note(&mut self, input: &Envelope, batch: usize, world: &World) -> Option<Envelope> {
        let (id, record) = mergeable(input).filter(|(id, _)| id.entity(world).is_none())?;
        let before = self.add(id, record, input.context.content::<Citation>().is_some());
        let before = self.living(before, batch, world);
        self.said.last_mut()?.1 = before;
        Some(Envelope::new(input.context.time, NoteRepeat { id, of: self.said[before?].0 }))
    }
}

/// A deposit's id and record, unless a vector of its own or details may set it apart from its words.
fn mergeable(input: &Envelope) -> Option<(Id, &Record)> {
    let (deposit, context) = (input.body::<Deposit>()?, &input.context);
    let has_own_vector =
        context.content::<EmbeddedBy>().is_none() && context.content::<Vector>().is_some();
    let record =
        context.content().filter(|_| !has_own_vector && context.content::<Details>().is_none());
    // A claim follows its answer's deposit, and a sleep pass may come between them.
    Some((deposit.id, record.filter(|it: &&Record| !it.tags.iter().any(|tag| tag == UNVERIFIED))?))
}

/// Puts a note after each deposit that repeats a memory. Also returns what gives refusals the
/// positions that they had without the notes.
pub(crate) fn with_repeats_noted(
    world: &mut World,
    inputs: Vec<Envelope>,
) -> (Vec<Envelope>, impl FnOnce(Refusals) -> Refusals + use<>) {
    let merges = world.get_resource::<AssociationSettings>().is_some_and(|settings| {
        settings.merges() || inputs.iter().any(|it| it.body::<Configure>().is_some())
    });
    let (mut all, mut places) = (inputs, Vec::new());
    if merges && all.iter().any(|input| mergeable(input).is_some()) {
        world.init_resource::<Sayings>();
        world.resource_scope(|world, kept: Mut<Sayings>| {
            let (mut sayings, mut found) = (kept.into_inner(), Sayings::default());
            let records = || all.iter().filter_map(mergeable).map(|it| it.1);
            sayings.asked += records().take(MOST_SEARCHES + 1).count();
            if sayings.asked <= MOST_SEARCHES {
                let signs = Vec::from_iter(records().map(|it| telltale(&it.payload)));
                sayings = &mut found;
                sayings.catch_up(world, |record| {
                    signs.iter().any(|it| it.find(record.payload.as_bytes()).is_some())
                });
            } else {
                sayings.catch_up(world, |_| true);
            }
            let (batch, room) = (sayings.said.len(), Vec::with_capacity(all.len()));
            for input in std::mem::replace(&mut all, room) {
                sayings.expected += u64::from(input.body::<Deposit>().is_some());
                let note = sayings.note(&input, batch, world);
                all.push(input);
                places.extend(note.is_some().then_some(all.len()));
                all.extend(note);
            }
        });
    }
    let restore = move |(at, error)| (at - places.partition_point(|&it| it < at), error);
    (all, |refusals: Refusals| refusals.into_iter().map(restore).collect())
}
