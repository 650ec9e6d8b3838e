//! Tells which layers of the cold tier may have changed, without copying what they hold.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::{prelude::*, world::WorldId};
use cortexel_core::Id;
use cortexel_memory::{Consolidated, Staged, Utility};
use cortexel_reflect::association::Associates;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{gather::cold_since, layers::Place};

/// The cold tier of one world at one moment.
pub(super) struct Survey {
    world: WorldId,
    /// A cold memory counts on its day even while it is protected.
    places: BTreeMap<Place, Members>,
}

#[derive(Default)]
struct Members {
    memories: Vec<Entity>,
    /// Differs once any of them has gained, lost or changed a component.
    mark: u64,
}

impl Survey {
    pub fn of(world: &World) -> Self {
        let mut places = BTreeMap::<_, Members>::new();
        let mut add = |place, memory: EntityRef| {
            let members = places.entry(place).or_default();
            members.memories.push(memory.id());
            members.mark = members.mark.wrapping_add(mark_of(memory));
        };
        let cold = world.try_query_filtered::<EntityRef, Or<(With<Staged>, With<Consolidated>)>>();
        if let Some(mut cold) = cold {
            let dated = cold.iter(world).filter_map(|it| Some((cold_since(it)?, it)));
            dated.for_each(|(time, memory)| add(Place::dated(time), memory));
        }
        if let Some(mut all) = world.try_query::<(Entity, &Utility)>() {
            let protected = all.iter(world).filter(|it| it.1.is_protected());
            protected.for_each(|(memory, _)| add(Place::Protected, world.entity(memory)));
        }
        Self { world: world.id(), places }
    }

    /// Every place that has a memory, strongest first.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.places.keys()
    }

    pub fn memories(&self, place: &Place) -> &[Entity] {
        self.places.get(place).map_or(&[], |it| &it.memories)
    }

    /// The places whose layers may differ from those of an `earlier` survey.
    pub fn changed_since(&self, earlier: &Self, world: &World) -> BTreeSet<Place> {
        let mark =
            |survey: &Self, place| survey.places.get(place).map(|it| (survey.world, it.mark));
        let differ = self.places().filter(|&place| mark(self, place) != mark(earlier, place));
        let mut changed = BTreeSet::from_iter(differ.cloned());
        if self.world != earlier.world {
            return changed;
        }

        // A layer holds only links within the tier, so it changes when a partner comes or goes.
        let protected =
            |survey: &Self| HashSet::from_iter(survey.memories(&Place::Protected).to_vec());
        let mut moved =
            Vec::from_iter(protected(self).symmetric_difference(&protected(earlier)).copied());
        if let Some(mut staged) = world.try_query_filtered::<Entity, With<Staged>>() {
            moved.extend(staged.iter(world));
        }
        let links = moved.into_iter().filter_map(|it| world.get::<Associates>(it));
        let partners = links.flat_map(|it| &it.links).map(|link| link.id);
        for partner in partners.filter_map(|id: Id| Some(world.entity(id.entity(world)?))) {
            changed.extend(cold_since(partner).map(Place::dated));
            changed.extend(
                partner.get().is_some_and(Utility::is_protected).then_some(Place::Protected),
            );
        }
        changed
    }
}

/// Change ticks only rise, so their sum does too.
fn mark_of(memory: EntityRef) -> u64 {
    let archetype = memory.archetype();
    let ticks = archetype.iter_components().filter_map(|it| memory.get_change_ticks_by_id(it));
    let ticks = ticks.map(|it| u64::from(it.changed.get())).sum();
    let identity = u128::from(memory.id().to_bits()) << 64 | archetype.id().index() as u128;
    xxh3_64_with_seed(&identity.to_le_bytes(), ticks)
}
