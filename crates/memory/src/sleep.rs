//! The sleep pass: faded memories leave working memory, and attended ones come back.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{
    Context, Id, Input, InputApp, Lane, PersistApp, Phase, SleepStep, Stored, Tick, Time, destroy,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Archived, Attended, Census, Deposited, MemorySettings, MemoryState, Merge, OnPrune,
    QueuedAttention, SleepLedger, Sourced, Staged, Utility, Volatile,
    attention::Waiting,
    columns::{mostly_retired, pack_columns},
    utility::Fading,
};

/// Runs a sleep pass at the input's time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sleep {}

/// Exactly what the latest pass moved. Lists are in deposit order.
#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize)]
pub struct SleepReport {
    /// The time of the pass.
    pub time: Time,
    /// How many memories took attention.
    pub attention_updated: u64,
    /// Memories that were archived, or deleted under `memory.on_prune = "delete"`.
    pub pruned: Vec<Id>,
    /// Memories that were chosen for the cold tier.
    pub staged: Vec<Id>,
    /// Archived memories that attention brought back.
    pub revived: Vec<Id>,
    /// Repeats that were merged into an earlier memory.
    pub merged: Vec<Merge>,
}

#[derive(Resource, Default)]
struct Asleep(bool);

impl Input for Sleep {
    const KIND: &'static str = "memory.sleep/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn apply(&self, world: &mut World, context: &Context) {
        world.insert_resource(SleepReport { time: context.time, ..Default::default() });
        world.insert_resource(Asleep(true));
    }
}

/// When a memory was chosen for the cold tier, which names its layer.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct ColdSince {
    /// The time of that pass.
    pub time: Time,
}

/// Reports that staged memories are now in the cold tier. Until then they stay in the manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Consolidate {
    /// The memories; any that is no longer staged is passed over.
    pub ids: Vec<Id>,
}

impl Consolidate {
    /// The consolidation manifest: every staged memory, in deposit order.
    pub fn manifest(world: &World) -> Vec<Id> {
        if world.resource::<Census>().states.staged_for_sync == 0 {
            return Vec::new();
        }
        let staged = world.try_query_filtered::<(&Deposited, &Id), With<Staged>>();
        staged.map_or_else(Vec::new, |mut staged| {
            by_ordinal(staged.iter(world).map(|(it, &id)| (it.ordinal, id)).collect())
        })
    }
}

impl Input for Consolidate {
    const KIND: &'static str = "memory.consolidate/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn apply(&self, world: &mut World, _: &Context) {
        for id in &self.ids {
            if let Some(entity) = id.entity(world).filter(|&it| world.get::<Staged>(it).is_some()) {
                MemoryState::Consolidated.attach(&mut world.entity_mut(entity));
            }
        }
    }
}

fn by_ordinal(mut memories: Vec<(u64, Id)>) -> Vec<Id> {
    memories.sort_unstable();
    memories.into_iter().map(|(_, id)| id).collect()
}

fn move_faded(
    mut pass: ResMut<SleepReport>,
    settings: Res<MemorySettings>,
    volatile: Query<(Entity, &Fading, &Attended, &Utility, &Deposited, &Id), With<Volatile>>,
    mut commands: Commands,
) {
    let (time, half_life) = (pass.time, settings.half_life_seconds);
    // The margin covers rounding, so only the exact test below decides.
    let fading_limit = |threshold| libm::log2(threshold) + time.unix() / half_life + 1e-3;
    let prune = (settings.prune_below, fading_limit(settings.prune_below));
    let stage = (settings.consolidate_below, fading_limit(settings.consolidate_below));
    let (mut pruned, mut staged) = (Vec::new(), Vec::new());
    volatile.iter().for_each(|(entity, fading, attended, utility, deposited, &id)| {
        let valued = attended.count >= settings.consolidate_after;
        let (threshold, limit) = if valued { stage } else { prune };
        // Before `since` a utility stands still, which its fading does not tell.
        if (fading.0 > limit && utility.since <= time)
            || utility.floor >= threshold
            || (utility.is_protected() && !valued)
            || utility.at(time, half_life) >= threshold
        {
            return;
        }
        let mut memory = commands.entity(entity);
        if valued {
            memory.remove::<Volatile>().insert((Staged, ColdSince { time }));
            staged.push((deposited.ordinal, id));
            return;
        }
        match settings.on_prune {
            OnPrune::Archive => drop(memory.remove::<Volatile>().insert(Archived)),
            // A clock that has stepped back is no ground for what cannot be undone.
            OnPrune::Delete if utility.since > time => return,
            OnPrune::Delete => commands.queue(move |world: &mut World| {
                destroy(world, id, id.get::<Sourced>(world).is_some());
            }),
        }
        pruned.push((deposited.ordinal, id));
    });
    (pass.pruned, pass.staged) = (by_ordinal(pruned), by_ordinal(staged));
}

/// Runs after the faded have left, so that one pass never both revives and prunes a memory.
fn revive_attended(
    mut pass: ResMut<SleepReport>,
    waiting: Waiting,
    attended: Query<(Entity, &QueuedAttention, &Deposited, &Id, Has<Archived>)>,
    mut commands: Commands,
) {
    let mut revived = Vec::new();
    for (entity, queued, deposited, &id, archived) in
        attended.iter_many(waiting.in_order()).flatten()
    {
        let mut memory = commands.entity(entity);
        memory.remove::<QueuedAttention>();
        if archived && queued.weight >= 0.0 {
            memory.remove::<Archived>().insert(Volatile);
            revived.push((deposited.ordinal, id));
        }
    }
    pass.revived = by_ordinal(revived);
}

fn wake(
    mut asleep: ResMut<Asleep>,
    mut ledger: ResMut<SleepLedger>,
    pass: Res<SleepReport>,
    census: Res<Census>,
) {
    ledger.note_pass(&pass, &census);
    asleep.0 = false;
}

pub(crate) fn register(app: &mut App) {
    let consolidate = (move_faded, revive_attended, pack_columns.run_if(mostly_retired), wake);
    app.add_input::<Sleep>()
        .add_input::<Consolidate>()
        .init_resource::<SleepReport>()
        .init_resource::<Asleep>()
        .persist::<ColdSince>("memory.cold_since", 1)
        .configure_sets(Tick, Phase::Sleep.run_if(|asleep: Res<Asleep>| asleep.0))
        .add_systems(Tick, consolidate.chain().in_set(SleepStep::Consolidate));
}
