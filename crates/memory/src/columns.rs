//! Packed columns for search: one row for each memory, in deposit order.
//!
//! The first rows may lie in segments that a store has mapped; the rest are on the heap.

use std::{mem, ptr, sync::Arc};

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{Id, Ids};
use cortexel_index::{Block, Index, IndexError, RowMask, SparseIndex};
use foldhash::HashMap;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rayon::ThreadPool;

use crate::{
    Deposited, EmbeddedBy, Space, Utility,
    catalogue::SharedCatalogue,
    deposit::DepositLedger,
    space::{SPACES, place},
    utility::Fading,
};

/// Rows that are kept outside the world and never change.
pub trait Segment: Send + Sync {
    /// The memory of each row.
    fn id(&self, row: usize) -> Id;
    /// The rows.
    fn block(&self) -> Block<'_>;
}

/// A hook for a memory that is going.
pub(crate) fn retire(mut world: DeferredWorld, context: HookContext) {
    world.resource_mut::<Columns>().retire(context.entity);
}

/// Everything that a scan reads, with no visit to the ECS.
#[derive(Resource, Default)]
pub(crate) struct Columns {
    segments: Vec<Arc<dyn Segment>>,
    heap: Option<Index>,
    /// Each memory's row, by entity index.
    rows: Vec<Option<u32>>,
    pub entities: Vec<Entity>,
    pub utilities: Vec<Utility>,
    pub fading: Vec<f64>,
    pub floors: Vec<f32>,
    pub live: RowMask,
    /// The live rows of each of [`SPACES`], and how many they are.
    spaces: [(RowMask, usize); SPACES.len()],
    retired_on_heap: usize,
    /// How often rows have moved. In between they are only added, or die.
    layout: u64,
    /// Empty until a search is approximate.
    sparse: RwLock<SparseIndex>,
}

/// What a row says of its memory, besides the vector.
type Row = (Entity, Utility, Fading, Space);

/// The length of this world's vectors, which the first deposit fixes.
pub fn dimension(world: &World) -> Option<usize> {
    world.resource::<DepositLedger>().dimension.map(|dimension| dimension as usize)
}

fn blocks<'a>(segments: &'a [Arc<dyn Segment>], heap: &'a Option<Index>) -> Vec<Block<'a>> {
    segments.iter().map(|it| it.block()).chain(heap.iter().flat_map(Index::blocks)).collect()
}

fn vectors(blocks: Vec<Block<'_>>) -> impl Iterator<Item = &[f32]> {
    blocks.into_iter().flat_map(|block| block.vectors().chunks_exact(block.dimension()))
}

impl Columns {
    /// Gives a memory a row, in place of any that it had.
    pub fn add(memory: &mut EntityWorldMut, vector: &[f32]) {
        if let (entity, Some(&utility), Some(&fading)) = (memory.id(), memory.get(), memory.get()) {
            let row = (entity, utility, fading, memory.get().copied());
            memory.resource_mut::<Self>().push_to_heap(row, vector);
        }
    }

    pub fn row_of(&self, memory: Entity) -> Option<usize> {
        self.rows.get(memory.index_u32() as usize)?.map(|row| row as usize)
    }

    fn push_to_heap(&mut self, row: Row, vector: &[f32]) {
        self.retire(row.0);
        if self.heap.get_or_insert_with(|| Index::new(vector.len())).push(vector).is_ok() {
            self.push(Some(row));
        }
    }

    /// With some to spare, so that the next deposit copies nothing.
    fn reserve(&mut self, rows: usize) {
        let rows = rows + rows / 16;
        self.entities.reserve(rows);
        self.utilities.reserve(rows);
        self.fading.reserve(rows);
        self.floors.reserve(rows);
    }

    /// Adds a memory's row, or a dead one.
    fn push(&mut self, memory: Option<Row>) {
        let row = self.entities.len();
        if let Some((entity, ..)) = memory {
            let index = entity.index_u32() as usize;
            self.rows.resize(self.rows.len().max(index + 1), None);
            self.rows[index] = Some(row as u32);
        }
        let dead = (Entity::PLACEHOLDER, Utility::default(), Fading::default(), None);
        let (entity, utility, fading, space) = memory.unwrap_or(dead);
        self.entities.push(entity);
        self.utilities.push(utility);
        self.fading.push(fading.0);
        self.floors.push(utility.floor as f32);
        self.place_row(row, memory.map(|_| space));
    }

    /// Makes a row live in one space, or with `None` dead.
    fn place_row(&mut self, row: usize, space: Option<Space>) {
        self.live.set(row, space.is_some());
        for ((rows, count), candidate) in self.spaces.iter_mut().zip(SPACES) {
            let belongs = space == Some(candidate);
            *count = *count + usize::from(belongs) - usize::from(rows.get(row));
            rows.set(row, belongs);
        }
    }

    pub fn set_space(&mut self, memory: Entity, space: Space) {
        if let Some(row) = self.row_of(memory) {
            self.place_row(row, Some(space));
        }
    }

    pub fn count_in(&self, space: Space) -> usize {
        self.spaces[place(space)].1
    }

    pub fn rows_in(&self, space: Space) -> &RowMask {
        &self.spaces[place(space)].0
    }

    pub fn vector_of(&self, memory: Entity) -> Option<&[f32]> {
        let mut row = self.row_of(memory)?;
        for block in self.blocks() {
            match block.vectors().chunks_exact(block.dimension()).nth(row) {
                None => row -= block.len(),
                found => return found,
            }
        }
        None
    }

    fn heap_rows(&self) -> usize {
        self.heap.as_ref().map_or(0, Index::len)
    }

    fn is_mostly_retired(&self) -> bool {
        self.retired_on_heap > self.heap_rows() / 2
    }

    fn retire(&mut self, memory: Entity) {
        if let Some(row) = self.row_of(memory) {
            self.rows[memory.index_u32() as usize] = None;
            self.place_row(row, None);
            self.retired_on_heap += usize::from(row >= self.entities.len() - self.heap_rows());
        }
    }

    /// Drops the rows from `first` on, and returns the entity of each that was live.
    fn split_off(&mut self, first: usize) -> Vec<Option<Entity>> {
        let head = |rows: &RowMask| RowMask::from_iter((0..first).map(|row| rows.get(row)));
        let live = mem::take(&mut self.live);
        (self.live, self.retired_on_heap) = (head(&live), 0);
        for (rows, count) in &mut self.spaces {
            *rows = head(rows);
            *count = rows.count();
        }
        self.utilities.truncate(first);
        self.fading.truncate(first);
        self.floors.truncate(first);
        let dropped = self.entities.drain(first..).zip(first..);
        let dropped: Vec<_> = dropped.map(|(it, row)| live.get(row).then_some(it)).collect();
        dropped.iter().flatten().for_each(|it| self.rows[it.index_u32() as usize] = None);
        dropped
    }

    /// Puts the heap's live rows in deposit order, unless they are.
    fn sort_heap(&mut self, world: &World) {
        let first = self.entities.len() - self.heap_rows();
        let ordinal = |memory| world.get::<Deposited>(memory).map(|it| it.ordinal);
        let live = (first..self.entities.len()).filter(|&row| self.live.get(row));
        if live.map(|row| ordinal(self.entities[row])).is_sorted() {
            return;
        }
        let heap = self.heap.take();
        let rows = self.split_off(first).into_iter().zip(vectors(blocks(&[], &heap)));
        let mut rows = Vec::from_iter(rows.filter_map(|(it, vector)| Some((it?, vector))));
        rows.sort_by_cached_key(|&(memory, _)| ordinal(memory));
        for (memory, vector) in rows {
            if let (Some(&utility), Some(&fading)) = (world.get(memory), world.get(memory)) {
                self.push_to_heap((memory, utility, fading, world.get(memory).copied()), vector);
            }
        }
        (self.layout, self.sparse) = (self.layout + 1, RwLock::default());
    }

    pub fn set_utility(&mut self, memory: Entity, utility: Utility, fading: Fading) {
        if let Some(row) = self.row_of(memory) {
            self.utilities[row] = utility;
            self.fading[row] = fading.0;
            self.floors[row] = utility.floor as f32;
        }
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        blocks(&self.segments, &self.heap)
    }

    /// Changes whenever rows move or are added.
    pub fn extent(&self) -> (u64, usize) {
        (self.layout, self.entities.len())
    }

    /// The sparse codes of every row. Those that are missing are made first.
    pub fn sparse(
        &self,
        pool: Option<&ThreadPool>,
    ) -> Result<RwLockReadGuard<'_, SparseIndex>, IndexError> {
        let blocks = self.blocks();
        if let Some(current) = Some(self.sparse.read()).filter(|it| it.is_current(&blocks)) {
            return Ok(current);
        }
        let mut sparse = self.sparse.write();
        sparse.update(&blocks, pool)?;
        Ok(RwLockWriteGuard::downgrade(sparse))
    }

    pub fn live_rows(&self) -> impl Iterator<Item = (Entity, &[f32])> {
        let rows = self.entities.iter().copied().zip(vectors(self.blocks())).enumerate();
        rows.filter(|&(row, _)| self.live.get(row)).map(|(_, row)| row)
    }
}

/// Makes `segments` the first rows of the search columns. A vector that is in none of them stays
/// on the heap, and dead rows leave it. The world's state does not change.
pub fn use_segments(world: &mut World, segments: Vec<Arc<dyn Segment>>) {
    let mut columns = mem::take(&mut *world.resource_mut::<Columns>());
    let same = columns
        .segments
        .iter()
        .zip(&segments)
        .take_while(|(old, new)| ptr::eq(old.block().vectors(), new.block().vectors()))
        .count();
    let (old_segments, old_heap) =
        (mem::replace(&mut columns.segments, segments.clone()), columns.heap.take());
    let kept = segments[..same].iter().map(|it| it.block().len()).sum();
    let owners = columns.split_off(kept);

    let displaced = owners.iter().copied().zip(vectors(blocks(&old_segments[same..], &old_heap)));
    let displaced: Vec<_> = displaced.filter_map(|(it, vector)| Some((it?, vector))).collect();
    let present: HashMap<_, _> = displaced.iter().copied().collect();

    let mut memories = world.query::<(&Utility, &Fading, Option<&EmbeddedBy>)>();
    let mut read = |entity| {
        let (&utility, &fading, space) = memories.get(world, entity).ok()?;
        Some((entity, utility, fading, space.copied()))
    };
    let ids = world.resource::<Ids>();
    columns.reserve(
        segments[same..].iter().map(|it| it.block().len()).sum::<usize>() + displaced.len(),
    );
    for segment in &segments[same..] {
        // In a loop of their own, the look-ups miss the CPU's cache together.
        let owners = Vec::from_iter((0..segment.block().len()).map(|row| ids.get(segment.id(row))));
        for (owner, vector) in owners.into_iter().zip(vectors(vec![segment.block()])) {
            // A segment may hold the vector that a memory had before it was embedded anew.
            let is_current = |memory: &Entity| {
                present.get(memory).is_none_or(|&its| ptr::eq(its, vector) || its == vector)
            };
            let memory = owner.filter(is_current).and_then(&mut read);
            memory.iter().for_each(|&(entity, ..)| columns.retire(entity));
            columns.push(memory);
        }
    }
    for (entity, vector) in displaced {
        if let Some(row) = read(entity).filter(|_| columns.row_of(entity).is_none()) {
            columns.push_to_heap(row, vector);
        }
    }
    columns.layout += 1;
    columns.sparse.write().renumber(|row| match row.checked_sub(kept) {
        Some(moved) => columns.row_of(owners[moved]?),
        None => Some(row),
    });
    *world.resource_mut::<Columns>() = columns;
}

/// Whether enough rows on the heap are dead for packing to pay for itself.
pub(crate) fn mostly_retired(columns: Res<Columns>) -> bool {
    columns.is_mostly_retired()
}

/// For a driver that has taken a world back to an earlier state. It drops the rows of memories
/// that went and, if any `came_back`, puts rows and documents in deposit order again.
pub fn settle_columns(world: &mut World, came_back: bool) {
    if came_back {
        world.insert_resource(SharedCatalogue::default());
        let mut columns = mem::take(&mut *world.resource_mut::<Columns>());
        columns.sort_heap(world);
        *world.resource_mut::<Columns>() = columns;
    }
    if world.resource::<Columns>().is_mostly_retired() {
        pack_columns(world);
    }
}

/// Drops the heap's rows of deleted memories.
pub(crate) fn pack_columns(world: &mut World) {
    use_segments(world, world.resource::<Columns>().segments.clone());
}
