//! Taking in a memory that has had a life elsewhere.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Stored, Time};
use serde::{Deserialize, Serialize};

use crate::{Attended, ColdSince, Deposit, MemoryError, MemoryState, Utility};

/// A [`Deposit`] that keeps its history. The input's time is when the memory was first made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adopt {
    /// The memory, with the content of a deposit.
    pub deposit: Deposit,
    /// Its utility at `since`, in 0..=1.
    pub utility: f64,
    /// When that was.
    pub since: Time,
    /// The signals of attention that it has taken.
    pub attended: u64,
    /// Where it is.
    pub state: MemoryState,
    /// When it was chosen for the cold tier, if that is known and it was.
    pub cold_since: Option<Time>,
}

impl Input for Adopt {
    const KIND: &'static str = "memory.adopt/1";

    fn subject(&self) -> Option<Id> {
        Some(self.deposit.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.deposit.check(world, context)?;
        let in_range = (0.0..=1.0).contains(&self.utility);
        in_range.then_some(()).ok_or_else(|| MemoryError::Utility(self.utility).into())
    }

    fn apply(&self, world: &mut World, context: &Context) {
        self.deposit.apply(world, context);
        let Some(entity) = self.deposit.id.entity(world) else { return };
        let mut memory = world.entity_mut(entity);
        let utility = Utility {
            value: self.utility.abs(),
            since: self.since,
            floor: self.deposit.floor.abs(),
        };
        memory.insert((utility, Attended { count: self.attended }));
        self.state.attach(&mut memory);
        if matches!(self.state, MemoryState::StagedForSync | MemoryState::Consolidated) {
            memory.insert(ColdSince { time: self.cold_since.unwrap_or(self.since) });
        }
    }
}
