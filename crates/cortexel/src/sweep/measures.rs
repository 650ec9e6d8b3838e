//! What a sweep asks of each world.

use bevy_ecs::prelude::*;
use cortexel_cognition::{
    Burnout, Changes, Estimate, Facet, Observation, ObservationKind, begins_warning,
};
use cortexel_core::Clock;
use cortexel_memory::{Census, MemorySettings, SleepLedger, Utility};
use serde::{Deserialize, Serialize};

/// Utilities are summed in whole parts of this, so that their order cannot matter.
const UNIT: f64 = (1u128 << 80) as f64;

/// A world as of its latest event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// Memories in working memory.
    pub volatile: u64,
    /// Memories in the cold tier, or on their way there.
    pub consolidated: u64,
    /// Memories that faded, and that recall still finds.
    pub archived: u64,
    /// The mean utility of all of those, or 0 if there are none.
    pub mean_utility: f64,
    /// Sleep passes.
    pub sleep_passes: u64,
    /// Times that attention brought back an archived memory.
    pub revived: u64,
    /// Exchanges that ended in GREEN.
    pub green: u64,
    /// Exchanges that ended in YELLOW.
    pub yellow: u64,
    /// Exchanges that ended in ORANGE.
    pub orange: u64,
    /// Exchanges that ended in RED.
    pub red: u64,
    /// Changes of burnout to RED.
    pub red_onsets: u64,
    /// Times that a forecast began to warn of RED.
    pub warnings: u64,
    /// Changes of momentum, burnout, energy, burst or context.
    pub state_changes: u64,
    /// Lines and files that were left out, such as a recorded pin that the quota now refuses.
    pub skipped: u64,
}

impl Measures {
    pub(super) fn of(world: &World, skipped: usize) -> Self {
        let (states, sleep) = (world.resource::<Census>().states, world.resource::<SleepLedger>());
        let mut this = Self {
            volatile: states.volatile,
            consolidated: states.consolidated + states.staged_for_sync,
            archived: states.archived,
            mean_utility: mean_utility(world),
            sleep_passes: sleep.passes,
            revived: sleep.revived,
            skipped: skipped as u64,
            ..Self::default()
        };
        let Some(mut query) = world.try_query::<(Entity, &Observation, &Estimate, &Changes)>()
        else {
            return this;
        };
        for (entity, observation, estimate, Changes(changes)) in query.iter(world) {
            let is_exchange =
                matches!(observation.kind, ObservationKind::Prompt | ObservationKind::Refusal);
            *match estimate.burnout {
                Burnout::Green => &mut this.green,
                Burnout::Yellow => &mut this.yellow,
                Burnout::Orange => &mut this.orange,
                Burnout::Red => &mut this.red,
            } += u64::from(is_exchange && observation.estimated);
            let red = (Facet::Burnout, Burnout::Red.ordinal());
            this.red_onsets += changes.iter().filter(|it| (it.facet, it.to) == red).count() as u64;
            this.warnings += u64::from(begins_warning(world, world.entity(entity)));
            this.state_changes += changes.len() as u64;
        }
        this
    }

    /// Each measure under its name, in the order of a table.
    pub fn columns(&self) -> [(&'static str, f64); 14] {
        [
            ("volatile", self.volatile as f64),
            ("consolidated", self.consolidated as f64),
            ("archived", self.archived as f64),
            ("mean_utility", self.mean_utility),
            ("sleep_passes", self.sleep_passes as f64),
            ("revived", self.revived as f64),
            ("green", self.green as f64),
            ("yellow", self.yellow as f64),
            ("orange", self.orange as f64),
            ("red", self.red as f64),
            ("red_onsets", self.red_onsets as f64),
            ("warnings", self.warnings as f64),
            ("state_changes", self.state_changes as f64),
            ("skipped", self.skipped as f64),
        ]
    }
}

fn mean_utility(world: &World) -> f64 {
    let now = world.resource::<Clock>().latest;
    let half_life = world.resource::<MemorySettings>().half_life_seconds;
    let Some(mut utilities) = world.try_query::<&Utility>() else { return 0.0 };
    let parts = utilities.iter(world).map(|it| (it.at(now, half_life) * UNIT) as u128);
    let (sum, count) = parts.fold((0, 0u64), |(sum, count), part| (sum + part, count + 1));
    sum as f64 / UNIT / count.max(1) as f64
}
