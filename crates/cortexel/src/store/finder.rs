//! Finds entities by id while a store is loaded.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Ids};

/// Stored values mostly come in the order in which their entities were spawned, so the next one is
/// tried before the id map, each look-up in which misses the CPU's cache.
#[derive(Default)]
pub(super) struct Finder {
    /// By entity index.
    spawned: Vec<Option<(Id, Entity)>>,
    next: usize,
}

impl Finder {
    /// The entity of each of `ids`.
    pub fn find(&mut self, world: &World, ids: &[Id]) -> Vec<Option<Entity>> {
        let mut found = Vec::with_capacity(ids.len());
        let (all, mut rest) = (world.resource::<Ids>(), ids);
        while !rest.is_empty() {
            let guesses = rest.iter().zip(self.spawned.get(self.next..).unwrap_or_default());
            let before = found.len();
            found.extend(
                guesses.map_while(|(id, it)| it.filter(|it| it.0 == *id).map(|it| Some(it.1))),
            );
            if found.len() == before {
                // Look-ups that do not wait for each other miss the cache together.
                found.extend(rest.iter().take(16).map(|&id| all.get(id)));
            }
            rest = &ids[found.len()..];
            self.next = found.last().copied().flatten().map_or(0, |it| it.index_u32() as usize + 1);
        }
        found
    }

    /// The entity of each of `ids`, which are distinct. Those that are missing are spawned.
    pub fn find_or_spawn(&mut self, world: &mut World, ids: &[Id]) -> Vec<Entity> {
        let found = self.find(world, ids);
        let missing: Vec<_> =
            ids.iter().zip(&found).filter(|it| it.1.is_none()).map(|it| *it.0).collect();
        let spawned: Vec<_> = world.spawn_batch(missing.iter().copied()).collect();
        self.note(missing.into_iter().zip(spawned.iter().copied()));
        let mut spawned = spawned.into_iter();
        found.into_iter().filter_map(|found| found.or_else(|| spawned.next())).collect()
    }

    /// Takes in entities that have just been spawned.
    pub fn note(&mut self, spawned: impl IntoIterator<Item = (Id, Entity)>) {
        let spawned = spawned.into_iter();
        self.spawned.reserve(spawned.size_hint().0);
        for (id, entity) in spawned {
            let index = entity.index_u32() as usize;
            self.spawned.resize(self.spawned.len().max(index + 1), None);
            self.spawned[index] = Some((id, entity));
        }
    }
}
