//! What is waiting in a world, now and at most.

use bevy_ecs::prelude::*;
use cortexel_cognition::Turns;
use cortexel_memory::{Census, QueuedAttention};

use super::{Queue, sampling::Tally};

#[derive(Default)]
pub(super) struct Gauge {
    depth: Tally,
    most: Tally,
}

impl Gauge {
    pub fn get(&self) -> u64 {
        self.depth.get()
    }

    pub fn set(&self, depth: u64) {
        self.depth.set(depth);
        self.most.set(self.most.get().max(depth));
    }

    fn clear(&self) {
        self.depth.set(0);
        self.most.set(0);
    }
}

#[derive(Default)]
pub(super) struct Queues {
    pub waiting: Gauge,
    pub taken: Gauge,
    turns: Gauge,
    attention: Gauge,
    staged: Gauge,
}

impl Queues {
    /// Reads the queues that lie in the world, at a cost that does not grow with it.
    pub fn look(&self, world: &World) {
        let queued = world.component_id::<QueuedAttention>();
        let queued = queued.and_then(|id| world.storages().sparse_sets.get(id));
        self.turns.set(world.resource::<Turns>().all().count() as u64);
        self.attention.set(queued.map_or(0, |memories| memories.len() as u64));
        self.staged.set(world.resource::<Census>().states.staged_for_sync);
    }

    pub fn clear(&self) {
        self.named().into_iter().for_each(|(_, gauge)| gauge.clear());
    }

    pub fn list(&self) -> Vec<Queue> {
        let queue = |(name, gauge): (_, &Gauge)| Queue {
            name,
            depth: gauge.get(),
            most: gauge.most.get().max(gauge.get()),
        };
        self.named().map(queue).into()
    }

    fn named(&self) -> [(&'static str, &Gauge); 5] {
        [
            ("inputs waiting", &self.waiting),
            ("inputs per tick", &self.taken),
            ("turns per tick", &self.turns),
            ("queued attention", &self.attention),
            ("staged memories", &self.staged),
        ]
    }
}
