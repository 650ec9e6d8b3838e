//! Lazy decay: utility follows from its last value and time, so nothing ticks to fade it.

use std::f64::consts::LN_2;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Census, MemorySettings,
    columns::{Columns, retire},
};

/// How useful a memory was when last settled. Replace it to change it: its hooks keep the search
/// columns and the census in step.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[component(immutable, on_insert = inserted, on_discard = discarded, on_remove = retire)]
#[require(Fading)]
pub struct Utility {
    /// The utility at `since`, in 0..=1.
    #[schemars(range(min = 0, max = 1))]
    pub value: f64,
    /// When it was last settled.
    pub since: Time,
    /// It never falls below this. A memory with a floor above zero is protected.
    #[schemars(range(min = 0, max = 1))]
    pub floor: f64,
}

impl Utility {
    /// The utility at `time`.
    pub fn at(&self, time: Time, half_life: f64) -> f64 {
        (self.value * libm::exp(-(LN_2 / half_life) * time.since(self.since))).max(self.floor)
    }

    /// The same curve, restarted from `time`. An earlier time leaves it as it is, so that no
    /// interval is charged twice.
    #[must_use]
    pub fn settled(&self, time: Time, half_life: f64) -> Self {
        Self { value: self.at(time, half_life), since: self.since.max(time), floor: self.floor }
    }

    /// Whether the memory has a floor.
    pub fn is_protected(&self) -> bool {
        self.floor > 0.0
    }
}

/// The log2 of what a utility would have been at the epoch. Utility at `t`, floor aside, is at
/// most `2^(fading − t / half-life)`, which lets scans rule memories out without an `exp`.
#[derive(Component, Clone, Copy, Default)]
pub(crate) struct Fading(pub f64);

impl Fading {
    pub fn of(utility: &Utility, half_life: f64) -> Self {
        Self(libm::log2(utility.value) + utility.since.unix() / half_life)
    }
}

fn inserted(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(&utility) = world.get::<Utility>(entity) else { return };
    let fading = Fading::of(&utility, world.resource::<MemorySettings>().half_life_seconds);
    if let Some(mut slot) = world.get_mut::<Fading>(entity) {
        *slot = fading;
    }
    world.resource_mut::<Columns>().set_utility(entity, utility, fading);
    if utility.is_protected() {
        world.resource_mut::<Census>().protected += 1;
    }
}

fn discarded(mut world: DeferredWorld, context: HookContext) {
    if world.get::<Utility>(context.entity).is_some_and(Utility::is_protected) {
        world.resource_mut::<Census>().protected -= 1;
    }
}
