//! Where a memory is. Each state is a marker component, so a sleep pass visits volatile memories
//! and no others.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, query::ROQueryItem, world::DeferredWorld};
use cortexel_core::{Id, PersistApp, Stored};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Mark, note_mark};

/// Where a memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryState {
    /// In working memory.
    Volatile,
    /// Chosen for the cold tier and not yet written there.
    StagedForSync,
    /// In the cold tier, for good.
    Consolidated,
    /// Faded out of working memory. Attention brings it back.
    Archived,
}

/// How many memories are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct StateCounts {
    /// In working memory.
    pub volatile: u64,
    /// Waiting for the cold tier.
    pub staged_for_sync: u64,
    /// In the cold tier.
    pub consolidated: u64,
    /// Faded.
    pub archived: u64,
}

impl StateCounts {
    /// Memories in every state.
    pub fn total(&self) -> u64 {
        self.volatile + self.staged_for_sync + self.consolidated + self.archived
    }
}

/// Counts of memories, kept by component hooks.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct Census {
    /// By state.
    pub states: StateCounts,
    /// Those with a floor, in any state.
    pub protected: u64,
}

macro_rules! markers {
    ($($marker:ident, $state:ident, $count:ident;)+) => {
        $(
            #[doc = concat!("Marks a memory as [`MemoryState::", stringify!($state), "`].")]
            #[derive(Component)]
            #[component(on_add = Self::added, on_remove = Self::removed)]
            #[require(crate::Deposited)]
            pub struct $marker;

            impl $marker {
                fn added(mut world: DeferredWorld, context: HookContext) {
                    world.resource_mut::<Census>().states.$count += 1;
                    note_mark(&mut world, context.entity, Mark::State(MemoryState::$state), true);
                }

                fn removed(mut world: DeferredWorld, context: HookContext) {
                    world.resource_mut::<Census>().states.$count -= 1;
                    note_mark(&mut world, context.entity, Mark::State(MemoryState::$state), false);
                }
            }
        )+

        /// Reads which marker an entity has, for [`MemoryState::marked`].
        pub(crate) type Markers = ($(Has<$marker>,)+);

        impl MemoryState {
            pub(crate) fn marked(($($count,)+): ROQueryItem<Markers>) -> Option<Self> {
                $(if $count {
                    return Some(Self::$state);
                })+
                None
            }

            /// The state of a memory's entity.
            pub fn of(entity: EntityRef) -> Option<Self> {
                $(if entity.contains::<$marker>() {
                    return Some(Self::$state);
                })+
                None
            }

            /// Spawns memories in this state.
            #[allow(clippy::filter_map_identity, reason = "`flatten` has no upper bound")]
            pub fn spawn_all(
                self,
                world: &mut World,
                memories: impl ExactSizeIterator<Item = (Id, crate::Deposited, crate::Utility)>,
            ) -> Vec<Entity> {
                // Bevy makes room for as many as might come. Without some to spare, the next memory
                // would copy the whole table.
                let spare = std::iter::repeat_n(None, memories.len() / 64);
                let memories = memories.map(Some).chain(spare).filter_map(std::convert::identity);
                match self {
                    $(Self::$state => world.spawn_batch(memories.map(|it| (it, $marker))).collect(),)+
                }
            }

            /// Its name, as in JSON.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$state => stringify!($count),)+
                }
            }
        }

        impl Stored for MemoryState {
            fn register(world: &mut World) {
                $(world.register_component::<$marker>();)+
            }

            fn attach(&self, entity: &mut EntityWorldMut) {
                entity.remove::<($($marker,)+)>();
                match self {
                    $(Self::$state => entity.insert($marker),)+
                };
            }

            fn attach_all(world: &mut World, values: Vec<(Entity, Self)>) {
                let is_new = |world: &World, entity| Self::of(world.entity(entity)).is_none();
                let (new, old): (Vec<_>, Vec<_>) = values.into_iter().partition(|it| is_new(world, it.0));
                $(world.insert_batch(
                    new.iter().filter(|it| it.1 == Self::$state).map(|it| (it.0, $marker)),
                );)+
                old.into_iter().for_each(|(entity, state)| state.attach(&mut world.entity_mut(entity)));
            }

            fn of(world: &World, id: Id, visit: &mut dyn FnMut(&Self)) {
                id.entity(world).and_then(|it| Self::of(world.entity(it))).iter().for_each(visit);
            }

            fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
                $(if let Some(mut marked) = world.try_query_filtered::<&Id, With<$marker>>() {
                    marked.iter(world).for_each(|&id| visit(id, &Self::$state));
                })+
            }
        }
    };
}

markers! {
    Volatile, Volatile, volatile;
    Staged, StagedForSync, staged_for_sync;
    Consolidated, Consolidated, consolidated;
    Archived, Archived, archived;
}

pub(crate) fn register(app: &mut App) {
    app.init_resource::<Census>().persist::<MemoryState>("memory.state", 1);
}
