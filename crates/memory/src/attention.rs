//! Attention: queued when signalled, and reduced in the next sleep pass.

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp, SleepStep, Tick, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{MemoryError, MemorySettings, SleepLedger, SleepReport, Utility};

/// How many signals of attention a memory has taken.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Attended {
    /// That number.
    pub count: u64,
}

/// Attention that waits for the next sleep pass.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct QueuedAttention {
    /// The sum of the weights.
    pub weight: f64,
    /// The number of signals.
    pub signals: u64,
    /// The time of the latest.
    pub latest: Time,
}

/// This tick's signals that gave a weight to several memories, each with its time. It is kept only
/// for a plugin that adds it, and that plugin must empty it in every tick.
#[derive(Resource, Default)]
pub struct AttendedTogether(pub Vec<(Time, Vec<(Id, f64)>)>);

/// Queues attention. A weight may be zero or negative; an unknown id is passed over, since its
/// memory may just have been pruned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalAttention {
    /// Memories with their weights.
    pub weights: Vec<(Id, f64)>,
}

impl Input for SignalAttention {
    const KIND: &'static str = "memory.attention/1";

    fn check(&self, _: &World, _: &Context) -> Result<(), InputError> {
        let bad = self.weights.iter().find(|(_, weight)| !weight.is_finite());
        bad.map_or(Ok(()), |&(_, weight)| Err(MemoryError::Weight(weight).into()))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        for &(id, weight) in &self.weights {
            let Some(entity) = id.entity(world) else { continue };
            let mut memory = world.entity_mut(entity);
            if memory.contains::<Utility>() {
                let queued = memory.get::<QueuedAttention>().copied().unwrap_or_default();
                memory.insert(QueuedAttention {
                    weight: (queued.weight + weight).clamp(f64::MIN, f64::MAX),
                    signals: queued.signals.saturating_add(1),
                    latest: queued.latest.max(context.time),
                });
            }
        }
        if self.weights.len() > 1 {
            let counts =
                |&(id, weight): &(Id, f64)| weight != 0.0 && id.get::<Utility>(world).is_some();
            let group = self.weights.iter().copied().filter(counts).collect();
            if let Some(mut together) = world.get_resource_mut::<AttendedTogether>() {
                together.0.push((context.time, group));
            }
        }
        SleepLedger::note_write(world, context.time);
    }
}

/// The memories with attention waiting, in the order in which a world tends to store them. A query
/// gives the order of the signals, which in a large world misses the cache at every memory.
#[derive(SystemParam)]
pub(crate) struct Waiting<'w, 's>(Query<'w, 's, Entity, With<QueuedAttention>>);

impl Waiting<'_, '_> {
    pub fn in_order(&self) -> Vec<Entity> {
        let mut waiting = Vec::from_iter(&self.0);
        waiting.sort_unstable_by_key(|it| it.index_u32());
        waiting
    }
}

/// Only memories about to take attention need their decay written down.
fn decay_attended(
    pass: Res<SleepReport>,
    settings: Res<MemorySettings>,
    waiting: Waiting,
    attended: Query<(Entity, &Utility, &QueuedAttention)>,
    mut commands: Commands,
) {
    for (entity, utility, queued) in attended.iter_many(waiting.in_order()).flatten() {
        // A pass from an old transcript must not backdate today's attention.
        let time = pass.time.max(queued.latest);
        commands.entity(entity).insert(utility.settled(time, settings.half_life_seconds));
    }
}

fn reduce_attention(
    mut pass: ResMut<SleepReport>,
    waiting: Waiting,
    mut attended: Query<(&Utility, &QueuedAttention, &mut Attended)>,
    mut commands: Commands,
) {
    for entity in waiting.in_order() {
        let Ok((utility, queued, mut attended)) = attended.get_mut(entity) else { continue };
        let value = (utility.value + queued.weight).min(1.0).max(utility.floor);
        commands.entity(entity).insert(Utility { value, ..*utility });
        attended.count = attended.count.saturating_add(queued.signals);
        pass.attention_updated += 1;
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<SignalAttention>()
        .persist::<Attended>("memory.attended", 1)
        .persist::<QueuedAttention>("memory.queued_attention", 1)
        .add_systems(Tick, decay_attended.in_set(SleepStep::Decay))
        .add_systems(Tick, reduce_attention.in_set(SleepStep::Attention));
}
