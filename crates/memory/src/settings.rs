//! The `memory.*` and `recall.*` settings.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError, SettingsApp, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Utility;

/// What a sleep pass does with a memory that faded unattended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnPrune {
    /// It leaves working memory, and recall still finds it.
    Archive,
    /// It is destroyed.
    Delete,
}

/// The `memory.*` settings.
#[derive(Resource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemorySettings {
    /// The time in which utility halves.
    pub half_life_seconds: f64,
    /// How many volatile memories make a sleep pass due.
    pub max_entities: u64,
    /// How long without activity makes a sleep pass due.
    pub idle_seconds: f64,
    /// How many memories may have a floor.
    pub protected_quota: u64,
    /// What becomes of a memory that faded unattended.
    pub on_prune: OnPrune,
    /// Whether a pass that is due runs by itself.
    pub auto_sleep: bool,
    /// A memory attended too seldom is pruned below this utility.
    pub prune_below: f64,
    /// A memory attended often enough is consolidated below this utility.
    pub consolidate_below: f64,
    /// How many signals of attention are often enough.
    pub consolidate_after: u64,
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            half_life_seconds: 21_600.0,
            max_entities: 10_000,
            idle_seconds: 5.0,
            protected_quota: 100_000,
            on_prune: OnPrune::Archive,
            auto_sleep: true,
            prune_below: 0.1,
            consolidate_below: 0.3,
            consolidate_after: 3,
        }
    }
}

fn fraction(key: &str, value: f64) -> Result<(), SettingError> {
    SettingError::unless((0.0..=1.0).contains(&value), key, "it must be between 0 and 1")
}

impl Section for MemorySettings {
    const NAME: &'static str = "memory";

    fn validate(&self) -> Result<(), SettingError> {
        SettingError::unless(
            (1.0..=1e10).contains(&self.half_life_seconds),
            "memory.half_life_seconds",
            "it must be between 1 and 1e10",
        )?;
        SettingError::unless(self.max_entities > 0, "memory.max_entities", "it must be 1 or more")?;
        SettingError::unless(self.idle_seconds > 0.0, "memory.idle_seconds", "it must be above 0")?;
        fraction("memory.prune_below", self.prune_below)?;
        fraction("memory.consolidate_below", self.consolidate_below)
    }

    fn changed(world: &mut World, before: &Self, time: Time) {
        if before.half_life_seconds == world.resource::<Self>().half_life_seconds {
            return;
        }
        // The time already passed was spent under the old half-life.
        let settled: Vec<_> = world
            .query::<(Entity, &Utility)>()
            .iter(world)
            .map(|(entity, utility)| (entity, utility.settled(time, before.half_life_seconds)))
            .collect();
        world.insert_batch(settled);
    }
}

/// The `recall.*` settings.
#[derive(Resource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecallSettings {
    /// `w` in `score = relevance × (1 − w + w × utility)`.
    pub utility_weight: f64,
}

impl Default for RecallSettings {
    fn default() -> Self {
        Self { utility_weight: 0.1 }
    }
}

impl Section for RecallSettings {
    const NAME: &'static str = "recall";

    fn validate(&self) -> Result<(), SettingError> {
        fraction("recall.utility_weight", self.utility_weight)
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_settings::<MemorySettings>().add_settings::<RecallSettings>();
}
