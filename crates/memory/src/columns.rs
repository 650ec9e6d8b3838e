//! Packed columns for search: one row for each memory, in deposit order.
//!
//! The first rows may lie in segments that a store has mapped; the rest are on the heap.

use std::{mem, ptr, sync::Arc};

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::Id;
use cortexel_index::{Block, Index, RowMask};

use crate::{Utility, deposit::DepositLedger, utility::Fading};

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
    retired: usize,
    retired_on_heap: usize,
}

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
            memory.resource_mut::<Self>().push_to_heap(entity, vector, utility, fading);
        }
    }

    pub fn row_of(&self, memory: Entity) -> Option<usize> {
        self.rows.get(memory.index_u32() as usize)?.map(|row| row as usize)
    }

    fn push_to_heap(&mut self, entity: Entity, vector: &[f32], utility: Utility, fading: Fading) {
        self.retire(entity);
        if self.heap.get_or_insert_with(|| Index::new(vector.len())).push(vector).is_ok() {
            self.push(Some((entity, utility, fading)));
        }
    }

    /// Adds a memory's row, or a dead one.
    fn push(&mut self, memory: Option<(Entity, Utility, Fading)>) {
        if let Some((entity, ..)) = memory {
            let index = entity.index_u32() as usize;
            self.rows.resize(self.rows.len().max(index + 1), None);
            self.rows[index] = Some(self.entities.len() as u32);
        }
        let (entity, utility, fading) =
            memory.unwrap_or((Entity::PLACEHOLDER, Utility::default(), Fading::default()));
        self.entities.push(entity);
        self.utilities.push(utility);
        self.fading.push(fading.0);
        self.floors.push(utility.floor as f32);
        self.live.push(memory.is_some());
        self.retired += usize::from(memory.is_none());
    }

    fn heap_rows(&self) -> usize {
        self.heap.as_ref().map_or(0, Index::len)
    }

    fn retire(&mut self, memory: Entity) {
        if let Some(row) = self.row_of(memory) {
            self.rows[memory.index_u32() as usize] = None;
            self.live.set(row, false);
            self.retired += 1;
            self.retired_on_heap += usize::from(row >= self.entities.len() - self.heap_rows());
        }
    }

    /// Drops the rows from `first` on, and returns the entity of each that was live.
    fn split_off(&mut self, first: usize) -> Vec<Option<Entity>> {
        let live = mem::take(&mut self.live);
        (0..first).for_each(|row| self.live.push(live.get(row)));
        (self.retired, self.retired_on_heap) = (first - self.live.count(), 0);
        self.utilities.truncate(first);
        self.fading.truncate(first);
        self.floors.truncate(first);
        let dropped = self.entities.drain(first..).zip(first..);
        let dropped: Vec<_> = dropped.map(|(it, row)| live.get(row).then_some(it)).collect();
        dropped.iter().flatten().for_each(|it| self.rows[it.index_u32() as usize] = None);
        dropped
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

    /// The mask of live rows, unless all are.
    pub fn mask(&self) -> Option<&RowMask> {
        (self.retired > 0).then_some(&self.live)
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
    let displaced = columns.split_off(segments[..same].iter().map(|it| it.block().len()).sum());

    let mut memories = world.query::<(Entity, &Utility, &Fading)>();
    let mut read = |entity| {
        memories.get(world, entity).ok().map(|(it, &utility, &fading)| (it, utility, fading))
    };
    for segment in &segments[same..] {
        for id in (0..segment.block().len()).map(|row| segment.id(row)) {
            let memory = id.entity(world).and_then(&mut read);
            memory.iter().for_each(|&(entity, ..)| columns.retire(entity));
            columns.push(memory);
        }
    }
    for (entity, vector) in
        displaced.into_iter().zip(vectors(blocks(&old_segments[same..], &old_heap)))
    {
        if let Some((entity, utility, fading)) =
            entity.filter(|&it| columns.row_of(it).is_none()).and_then(&mut read)
        {
            columns.push_to_heap(entity, vector, utility, fading);
        }
    }
    *world.resource_mut::<Columns>() = columns;
}

/// Whether enough rows on the heap are dead for packing to pay for itself.
pub(crate) fn mostly_retired(columns: Res<Columns>) -> bool {
    columns.retired_on_heap > columns.heap_rows() / 2
}

/// Drops the heap's rows of deleted memories.
pub(crate) fn pack_columns(world: &mut World) {
    use_segments(world, world.resource::<Columns>().segments.clone());
}
