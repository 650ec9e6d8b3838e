//! Finds which entities a span of inputs changed, whatever plugin changed them.

use std::{any::TypeId, mem};

use bevy_ecs::{change_detection::Tick, component::ComponentId, prelude::*};
use cortexel_cognition::{Changes, Estimate, Forecast, Observation, Reading, Routing};
use cortexel_core::{
    Class, Description, Descriptions, Id, Interrupt, ModelCall, ToolCall, ToolEnd,
};
use cortexel_memory::{Attended, Census, Deposited, MemoryState, dimension};

/// What an entity takes beside its components: its id, links, words and saved values.
const ENTITY_BYTES: usize = 300;
/// A float and its code for search, with a share of the rows that a rewind leaves dead.
const COMPONENT_OF_VECTOR_BYTES: usize = 7;

/// The inputs between two checkpoints.
pub(super) struct Span {
    pub after: u64,
    pub through: u64,
    /// The ids that were spawned, in order.
    pub made: Vec<Id>,
    /// Older entities that changed or went, sorted.
    pub changed: Vec<Id>,
    /// Those of them whose content may have changed too, sorted.
    pub reworded: Vec<Id>,
    /// False if a plugin keeps state outside components, where changes leave no sign.
    pub is_reversible: bool,
    /// About how large the world is at its end.
    pub world_bytes: usize,
}

/// What observers have seen in the open span.
#[derive(Resource, Default)]
pub(super) struct Touched {
    made: Vec<Id>,
    entities: Vec<Entity>,
    gone: Vec<Id>,
    /// The subjects of inputs, and whatever lost its content.
    pub reworded: Vec<Id>,
}

impl Touched {
    fn note(&mut self, entity: Entity) {
        if self.entities.last() != Some(&entity) {
            self.entities.push(entity);
        }
    }
}

pub(super) struct Tracker {
    /// The end of the last span, as an input and as the ECS counts.
    pub after: u64,
    since: Tick,
    /// Types of state of which no value has been seen, so it is not known where they lie.
    unplaced: Vec<Description>,
    /// Those that systems can change in place, which no observer sees.
    mutable: Vec<(TypeId, ComponentId)>,
    is_reversible: bool,
}

type Scan = fn(&mut World, &dyn Fn(Tick) -> bool, &mut Vec<Entity>);

/// A typed query reads a column's ticks in a row, which is many times quicker than asking each
/// entity. It matters for the types of which a world has most.
fn typed_scan(of: TypeId) -> Option<Scan> {
    fn scan<T: Component>() -> (TypeId, Scan) {
        (TypeId::of::<T>(), |world, is_new, found| {
            world.query::<(Entity, Ref<T>)>().iter(world).for_each(|(entity, value)| {
                if is_new(value.last_changed()) {
                    found.push(entity);
                }
            });
        })
    }
    let calls = [scan::<ToolCall>, scan::<ToolEnd>, scan::<ModelCall>, scan::<Interrupt>];
    let turns = [scan::<Observation>, scan::<Reading>, scan::<Estimate>, scan::<Routing>];
    let others = [scan::<Changes>, scan::<Forecast>, scan::<Deposited>, scan::<Attended>];
    [calls, turns, others].as_flattened().iter().map(|it| it()).find(|it| it.0 == of).map(|it| it.1)
}

fn sorted(mut ids: Vec<Id>) -> Vec<Id> {
    ids.sort_unstable();
    ids.dedup();
    ids.shrink_to_fit();
    ids
}

pub(super) fn world_bytes(world: &World) -> usize {
    let floats = world.resource::<Census>().states.total() as usize * dimension(world).unwrap_or(0);
    let entities = world.archetypes().iter().filter(|it| !it.is_empty()).map(|archetype| {
        let types = archetype.components().iter().filter_map(|&it| world.components().get_info(it));
        let components = types.map(|it| it.layout().size() + size_of::<[Tick; 2]>());
        archetype.len() as usize * (ENTITY_BYTES + components.sum::<usize>())
    });
    entities.sum::<usize>() + floats * COMPONENT_OF_VECTOR_BYTES
}

impl Tracker {
    /// Starts to watch a world that has had `after` inputs.
    pub fn new(world: &mut World, after: u64) -> Self {
        world.init_resource::<Touched>();
        world.add_observer(|on: On<Insert<()>>, mut it: ResMut<Touched>| it.note(on.entity));
        world.add_observer(|on: On<Remove<()>>, mut it: ResMut<Touched>| it.note(on.entity));
        world.add_observer(|on: On<Add<Id>>, ids: Query<&Id>, mut it: ResMut<Touched>| {
            it.made.extend(ids.get(on.entity).ok());
        });
        world.add_observer(|on: On<Remove<Id>>, ids: Query<&Id>, mut it: ResMut<Touched>| {
            it.gone.extend(ids.get(on.entity).ok());
        });
        let state = world.resource::<Descriptions>().of_class(Class::State);
        let unplaced = state.iter().filter(|it| !it.is_link).cloned().collect();
        let since = world.increment_change_tick();
        Self { after, since, unplaced, mutable: Vec::new(), is_reversible: true }
    }

    fn place_types(&mut self, world: &World) {
        self.unplaced.retain(|description| {
            let mut found = None;
            description.each(world, &mut |_, value| found = Some(value.type_id()));
            let Some(type_id) = found else { return true };
            let components = world.components();
            match components.get_id(type_id).and_then(|id| Some((id, components.get_info(id)?))) {
                Some((id, info)) => self.mutable.extend(info.mutable().then_some((type_id, id))),
                // A memory's state lies in marker components, which the observers see.
                None => self.is_reversible &= type_id == TypeId::of::<MemoryState>(),
            }
            false
        });
    }

    /// Ends the open span at input `through`, which is where the world is.
    pub fn seal(&mut self, world: &mut World, through: u64) -> Span {
        self.place_types(world);
        let Touched { made, mut entities, gone, mut reworded } =
            mem::take(&mut *world.resource_mut::<Touched>());
        let (since, now) = (self.since, world.change_tick());
        let is_new = |tick: Tick| tick.is_newer_than(since, now);
        for &(type_id, component) in &self.mutable {
            if let Some(scan) = typed_scan(type_id) {
                scan(world, &is_new, &mut entities);
                continue;
            }
            let holders = world.archetypes().iter().filter(|it| it.contains(component));
            entities.extend(holders.flat_map(|it| it.entities()).map(|it| it.id()).filter(|&it| {
                let ticks = world.entity(it).get_change_ticks_by_id(component);
                ticks.is_some_and(|ticks| is_new(ticks.changed))
            }));
        }
        let older =
            |entity: Entity| world.get_entity(entity).ok().filter(|it| !is_new(it.spawn_tick()));
        reworded.retain(|id| id.entity(world).and_then(older).is_some());
        reworded.extend(gone);
        let changed = entities.into_iter().filter_map(|it| older(it)?.get::<Id>().copied());
        let changed = sorted(changed.chain(reworded.iter().copied()).collect());
        self.since = world.increment_change_tick();
        Span {
            after: mem::replace(&mut self.after, through),
            through,
            made,
            changed,
            reworded: sorted(reworded),
            is_reversible: self.is_reversible,
            world_bytes: world_bytes(world),
        }
    }
}
