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

/// A memory's row in the [`Columns`], once it has a vector.
#[derive(Component, Clone, Copy, Default)]
#[component(on_remove = retire)]
pub(crate) struct Row(pub Option<u32>);

fn retire(mut world: DeferredWorld, context: HookContext) {
    if let Some(&row) = world.get(context.entity) {
        world.resource_mut::<Columns>().retire(row);
    }
}

/// Everything that a scan reads, with no visit to the ECS.
#[derive(Resource, Default)]
pub(crate) struct Columns {
    segments: Vec<Arc<dyn Segment>>,
    heap: Option<Index>,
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
        let (Some(&utility), Some(&fading), Some(&old)) =
            (memory.get(), memory.get(), memory.get())
        else {
            return;
        };
        let entity = memory.id();
        let mut columns = memory.resource_mut::<Self>();
        columns.retire(old);
        let row = columns.push_to_heap(entity, vector, utility, fading);
        if let Some(mut slot) = memory.get_mut::<Row>() {
            *slot = row;
        }
    }

    fn push_to_heap(
        &mut self,
        entity: Entity,
        vector: &[f32],
        utility: Utility,
        fading: Fading,
    ) -> Row {
        match self.heap.get_or_insert_with(|| Index::new(vector.len())).push(vector) {
            Ok(_) => self.push(entity, utility, fading),
            Err(_) => Row(None),
        }
    }

    fn push(&mut self, entity: Entity, utility: Utility, fading: Fading) -> Row {
        self.entities.push(entity);
        self.utilities.push(utility);
        self.fading.push(fading.0);
        self.floors.push(utility.floor as f32);
        self.live.push(true);
        Row(Some(self.entities.len() as u32 - 1))
    }

    fn heap_rows(&self) -> usize {
        self.heap.as_ref().map_or(0, Index::len)
    }

    fn retire(&mut self, Row(row): Row) {
        if let Some(row) = row.map(|row| row as usize) {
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
        self.entities
            .drain(first..)
            .zip(first..)
            .map(|(it, row)| live.get(row).then_some(it))
            .collect()
    }

    pub fn set_utility(&mut self, row: usize, utility: Utility, fading: Fading) {
        self.utilities[row] = utility;
        self.fading[row] = fading.0;
        self.floors[row] = utility.floor as f32;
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

    let mut memories = world.query::<(&Utility, &Fading, &mut Row)>();
    for &entity in displaced.iter().flatten() {
        if let Ok((.., mut row)) = memories.get_mut(world, entity) {
            *row = Row(None);
        }
    }
    for segment in &segments[same..] {
        for id in (0..segment.block().len()).map(|row| segment.id(row)) {
            let entity = id.entity(world).unwrap_or(Entity::PLACEHOLDER);
            let dead = match memories.get_mut(world, entity) {
                Ok((&utility, &fading, mut row)) => {
                    mem::replace(&mut *row, columns.push(entity, utility, fading))
                }
                Err(_) => columns.push(entity, Utility::default(), Fading::default()),
            };
            columns.retire(dead);
        }
    }
    for (entity, vector) in
        displaced.into_iter().zip(vectors(blocks(&old_segments[same..], &old_heap)))
    {
        if let Some(entity) = entity
            && let Ok((&utility, &fading, mut row)) = memories.get_mut(world, entity)
            && row.0.is_none()
        {
            *row = columns.push_to_heap(entity, vector, utility, fading);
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
