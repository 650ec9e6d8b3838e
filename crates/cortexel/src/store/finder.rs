//! Finds entities by id while a store is loaded.

use bevy_ecs::prelude::*;
use cortexel_core::Id;

/// Stored values mostly come in the order in which their entities were spawned, so the next one is
/// tried before the id map, each look-up in which misses the CPU's cache.
#[derive(Default)]
pub(super) struct Finder {
    /// By entity index.
    spawned: Vec<Option<(Id, Entity)>>,
    next: usize,
}

impl Finder {
    pub fn find(&mut self, world: &World, id: Id) -> Option<Entity> {
        let entity = match self.spawned.get(self.next) {
            Some(&Some((guess, entity))) if guess == id => entity,
            _ => id.entity(world)?,
        };
        self.next = entity.index_u32() as usize + 1;
        Some(entity)
    }

    /// The entity of each of `ids`, which are distinct. Those that are missing are spawned.
    pub fn find_or_spawn(&mut self, world: &mut World, ids: &[Id]) -> Vec<Entity> {
        let found: Vec<_> = ids.iter().map(|&id| self.find(world, id)).collect();
        let missing: Vec<_> =
            ids.iter().zip(&found).filter(|it| it.1.is_none()).map(|it| *it.0).collect();
        let spawned: Vec<_> = world.spawn_batch(missing.iter().copied()).collect();
        for (&id, &entity) in missing.iter().zip(&spawned) {
            let index = entity.index_u32() as usize;
            self.spawned.resize(self.spawned.len().max(index + 1), None);
            self.spawned[index] = Some((id, entity));
        }
        let mut spawned = spawned.into_iter();
        found.into_iter().filter_map(|found| found.or_else(|| spawned.next())).collect()
    }
}
