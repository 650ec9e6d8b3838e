//! What was kept, and what faded.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use cortexel_core::Time;
use cortexel_memory::{Archived, Deposited, Memory, MemorySettings, Utility};

use super::{Top, each};

pub(super) fn kept_and_faded(world: &World, now: Time, limit: usize) -> (Top<Memory>, Top<Memory>) {
    let half_life = world.resource::<MemorySettings>().half_life_seconds;
    let (mut kept, mut faded) = (Vec::new(), Vec::new());
    each::<(Entity, &Utility, &Deposited, Has<Archived>)>(
        world,
        |(entity, utility, it, archived)| {
            if archived {
                faded.push((Reverse((0, it.ordinal)), entity));
            } else {
                // The bits of floats that are not negative sort as the floats do.
                kept.push((Reverse((utility.at(now, half_life).to_bits(), it.ordinal)), entity));
            }
        },
    );
    let [kept, faded] = [kept, faded].map(|mut list| {
        list.sort_unstable_by_key(|&(rank, _)| rank);
        Top::of(list, limit, |(_, entity)| Memory::read(world, entity, now))
    });
    (kept, faded)
}
