//! Making memories, and protecting them with a floor.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp, Stored, Time};
use cortexel_index::IndexError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Adopt, Archived, Attended, Census, Citation, Details, Forget, Gist, MemoryError,
    MemorySettings, MemoryState, Record, SetGist, SleepLedger, Utility, Vector, Volatile,
};

/// Every memory has this.
// Requiring the rest puts a memory in its final table at once, whichever part is loaded first.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[require(Utility, Attended, Record)]
pub struct Deposited {
    /// When it was made.
    pub created: Time,
    /// Its place in deposit order, which breaks ties.
    pub ordinal: u64,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct DepositLedger {
    /// How many deposits there have been.
    pub count: u64,
    /// The length of every vector.
    pub dimension: Option<u32>,
}

/// The [`Deposited::ordinal`] that the next memory will have.
pub fn next_ordinal(world: &World) -> u64 {
    world.resource::<DepositLedger>().count
}

/// Makes a volatile memory of utility 1. Its content is a [`Record`], a [`Vector`] and perhaps a
/// [`Citation`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deposit {
    /// The new memory.
    pub id: Id,
    /// Its protected floor, in 0..=1.
    pub floor: f64,
    /// The length of its vector, which outlasts the vector if that is erased.
    pub dimension: u32,
    /// Whether it is [`Sourced`].
    pub sourced: bool,
}

/// Marks a memory taken from a source that may be read again, such as a transcript. Its id stays
/// taken if a sleep pass deletes it.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Sourced {}

/// Refuses `floors` for new memories unless each is in range and the quota has room for all.
pub fn check_floors(
    world: &World,
    floors: impl IntoIterator<Item = f64>,
) -> Result<(), MemoryError> {
    let quota = world.resource::<MemorySettings>().protected_quota;
    let mut protected = world.resource::<Census>().protected;
    for floor in floors {
        check_range(floor)?;
        protected += u64::from(floor > 0.0);
        if floor > 0.0 && protected > quota {
            return Err(MemoryError::ProtectedQuotaExceeded { quota });
        }
    }
    Ok(())
}

fn check_range(floor: f64) -> Result<(), MemoryError> {
    if (0.0..=1.0).contains(&floor) { Ok(()) } else { Err(MemoryError::Floor(floor)) }
}

impl Input for Deposit {
    const KIND: &'static str = "memory.deposit/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        let expected = crate::dimension(world).unwrap_or(self.dimension as usize);
        let given = context.content::<Vector>().map(|vector| vector.values().len());
        let mut lengths = given.into_iter().chain([self.dimension as usize]);
        if let Some(found) = lengths.find(|&length| length != expected) {
            return Err(MemoryError::from(IndexError::WrongDimension { expected, found }).into());
        }
        if let Some(record) = context.content::<Record>() {
            Record::check_text(&record.payload)?;
        }
        Ok(check_floors(world, [self.floor])?)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let mut ledger = world.resource_mut::<DepositLedger>();
        let deposited = Deposited { created: context.time, ordinal: ledger.count };
        *ledger = DepositLedger { count: ledger.count + 1, dimension: Some(self.dimension) };
        let utility = Utility { value: 1.0, since: context.time, floor: self.floor.abs() };
        let mut memory = world.spawn((self.id, deposited, utility, Attended::default(), Volatile));
        if self.sourced {
            memory.insert(Sourced {});
        }
        SleepLedger::note_write(world, context.time);
    }
}

/// Pins a memory to a floor, or unpins it with a floor of zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetFloor {
    /// The memory.
    pub id: Id,
    /// Its new floor, in 0..=1.
    pub floor: f64,
}

impl Input for SetFloor {
    const KIND: &'static str = "memory.set_floor/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Utility>(world, "memory")?;
        if self.id.get(world).is_some_and(Utility::is_protected) {
            Ok(check_range(self.floor)?)
        } else {
            Ok(check_floors(world, [self.floor])?)
        }
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let half_life = world.resource::<MemorySettings>().half_life_seconds;
        let (Some(entity), Some(before)) = (self.id.entity(world), self.id.get::<Utility>(world))
        else {
            return;
        };
        // An unpinned memory fades from where its floor held it.
        let held = before.settled(context.time, half_life);
        let utility =
            Utility { value: held.value.max(self.floor), floor: self.floor.abs(), ..held };
        let mut memory = world.entity_mut(entity);
        memory.insert(utility);
        if utility.is_protected() && memory.contains::<Archived>() {
            MemoryState::Volatile.attach(&mut memory);
        }
        SleepLedger::note_write(world, context.time);
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<Deposit>()
        .add_input::<SetFloor>()
        .add_input::<Adopt>()
        .add_input::<SetGist>()
        .add_input::<Forget>()
        .persist_resource::<DepositLedger>("memory.deposits", 1)
        .persist::<Deposited>("memory.deposited", 1)
        .persist::<Utility>("memory.utility", 1)
        .persist::<Sourced>("memory.sourced", 1)
        .persist_content::<Record>("memory.record", 1)
        .persist_content::<Vector>("memory.vector", 1)
        .persist_content::<Details>("memory.details", 1)
        .persist_content::<Gist>("memory.gist", 1)
        .persist_content::<Citation>("memory.citation", 1);
}
