//! Packed columns for search: one row for each memory, in deposit order.

use std::mem;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_index::{Block, Index, RowMask};

use crate::{Utility, deposit::DepositLedger, utility::Fading};

/// A memory's row in the [`Columns`], once it has a vector.
#[derive(Component, Clone, Copy, Default)]
#[component(on_remove = retire)]
pub(crate) struct Row(pub Option<u32>);

fn retire(mut world: DeferredWorld, context: HookContext) {
    if let Some(&Row(Some(row))) = world.get(context.entity) {
        world.resource_mut::<Columns>().retire(row as usize);
    }
}

/// Everything that a scan reads, with no visit to the ECS.
#[derive(Resource, Default)]
pub(crate) struct Columns {
    index: Option<Index>,
    pub entities: Vec<Entity>,
    pub utilities: Vec<Utility>,
    pub fading: Vec<f64>,
    pub floors: Vec<f32>,
    pub live: RowMask,
    retired: usize,
}

/// The length of this world's vectors, which the first deposit fixes.
pub fn dimension(world: &World) -> Option<usize> {
    world.resource::<DepositLedger>().dimension.map(|dimension| dimension as usize)
}

impl Columns {
    /// Gives a memory a row, in place of any that it had.
    pub fn add(memory: &mut EntityWorldMut, vector: &[f32]) {
        let (Some(&utility), Some(&fading), Some(&Row(old))) =
            (memory.get(), memory.get(), memory.get())
        else {
            return;
        };
        let entity = memory.id();
        let mut columns = memory.resource_mut::<Self>();
        if let Some(old) = old {
            columns.retire(old as usize);
        }
        let row = columns.push(entity, vector, utility, fading);
        if let Some(mut slot) = memory.get_mut::<Row>() {
            *slot = row;
        }
    }

    fn push(&mut self, entity: Entity, vector: &[f32], utility: Utility, fading: Fading) -> Row {
        let index = self.index.get_or_insert_with(|| Index::new(vector.len()));
        let Ok(row) = index.push(vector) else { return Row(None) };
        self.entities.push(entity);
        self.utilities.push(utility);
        self.fading.push(fading.0);
        self.floors.push(utility.floor as f32);
        self.live.push(true);
        Row(Some(row as u32))
    }

    fn retire(&mut self, row: usize) {
        self.live.set(row, false);
        self.retired += 1;
    }

    pub fn set_utility(&mut self, row: usize, utility: Utility, fading: Fading) {
        self.utilities[row] = utility;
        self.fading[row] = fading.0;
        self.floors[row] = utility.floor as f32;
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        self.index.as_ref().map(Index::blocks).unwrap_or_default()
    }

    /// The mask of live rows, unless all are.
    pub fn mask(&self) -> Option<&RowMask> {
        (self.retired > 0).then_some(&self.live)
    }

    fn vector(&self, row: usize) -> &[f32] {
        self.index.as_ref().map_or(&[], |index| index.vector(row))
    }

    pub fn live_rows(&self) -> impl Iterator<Item = (Entity, &[f32])> {
        let rows = (0..self.entities.len()).filter(|&row| self.live.get(row));
        rows.map(|row| (self.entities[row], self.vector(row)))
    }
}

/// Whether enough rows are dead for packing to pay for itself.
pub(crate) fn mostly_retired(columns: Res<Columns>) -> bool {
    columns.retired > columns.entities.len() / 2
}

/// Drops the rows of deleted memories.
pub(crate) fn pack_columns(
    mut columns: ResMut<Columns>,
    mut memories: Query<(&Utility, &Fading, &mut Row)>,
) {
    let old = mem::take(&mut *columns);
    for (entity, vector) in old.live_rows() {
        if let Ok((&utility, &fading, mut row)) = memories.get_mut(entity) {
            *row = columns.push(entity, vector, utility, fading);
        }
    }
}
