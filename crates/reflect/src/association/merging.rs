//! Merges repeats in sleep. Which memory repeats which comes in an input, since that takes words.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{BuiltIn, Context, Id, Input, InputApp, PersistApp, Tick};
use cortexel_memory::{
    Archived, Attended, Deposited, Hidden, MemorySettings, Merge, MergedInto, QueuedAttention,
    Repeats, SleepReport, Superseded, Utility, original_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AssociationSettings;
use crate::verification::Answers;

/// Says that a memory repeats an earlier one, so that the next sleep pass merges them. It is passed
/// over unless both are memories.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteRepeat {
    /// The later memory.
    pub id: Id,
    /// The earlier one.
    pub of: Id,
}

/// Marks a repeat that waits for a sleep pass.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
struct Repeating {
    /// The earlier memory.
    of: Id,
}

impl Input for NoteRepeat {
    const KIND: &'static str = "reflect.note_repeat/1";

    fn apply(&self, world: &mut World, _: &Context) {
        let ordinal = |id: Id| id.get::<Deposited>(world).map(|it| it.ordinal);
        if world.resource::<AssociationSettings>().merges()
            && ordinal(self.of).zip(ordinal(self.id)).is_some_and(|(first, later)| first < later)
            && let Some(repeat) = self.id.entity(world)
        {
            world.entity_mut(repeat).insert(Repeating { of: self.of });
        }
    }
}

fn merge_repeats(world: &mut World, waiting: &mut QueryState<(Entity, &Deposited, &Repeating)>) {
    let mut waiting =
        Vec::from_iter(waiting.iter(world).map(|(it, at, of)| (at.ordinal, it, of.of)));
    waiting.sort_unstable_by_key(|it| it.0);
    for (_, repeat, of) in waiting {
        world.entity_mut(repeat).remove::<Repeating>();
        let merged = merge(world, repeat, of);
        world.resource_mut::<SleepReport>().merged.extend(merged);
    }
}

/// The original takes the higher utility and the attention of both. The repeat loses nothing.
fn merge(world: &mut World, repeat: Entity, of: Id) -> Option<Merge> {
    let original = original_of(world, of.entity(world)?);
    let (first, later) = (world.entity(original), world.entity(repeat));
    let is_current = |it: EntityRef| !it.contains::<Hidden>() && !it.contains::<Superseded>();
    if !(world.resource::<AssociationSettings>().merges() && is_current(first) && is_current(later))
        || original == repeat
        || first.contains::<Answers>()
        || later.contains::<Answers>()
        || later.contains::<Repeats>()
    {
        return None;
    }
    let merge = Merge { id: *later.get()?, into: *first.get()? };
    let half_life = world.resource::<MemorySettings>().half_life_seconds;
    let (own, fresh) = (first.get::<Utility>()?, later.get::<Utility>()?);
    let time = world.resource::<SleepReport>().time.max(fresh.since).max(own.since);
    let value = own.at(time, half_life).max(fresh.at(time, half_life));
    let utility = Utility { value, since: time, floor: own.floor };
    let count = first.get::<Attended>()?.count.saturating_add(later.get::<Attended>()?.count);
    let revives =
        first.contains::<Archived>() && value >= world.resource::<MemorySettings>().prune_below;

    let mut first = world.entity_mut(original);
    first.insert((utility, Attended { count }));
    if revives {
        // The last step of the pass brings back whatever has attention waiting.
        first.insert(QueuedAttention::default());
    }
    world.entity_mut(repeat).insert(MergedInto(original));
    Some(merge)
}

pub(super) fn register(app: &mut App) {
    let merge = merge_repeats.run_if(any_with_component::<Repeating>).in_set(BuiltIn::Merge);
    app.add_input::<NoteRepeat>()
        .persist::<Repeating>("association.repeating", 1)
        .add_systems(Tick, merge);
}
