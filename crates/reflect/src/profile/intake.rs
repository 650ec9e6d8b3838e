//! What the person said of themselves, as numbers, and the inputs that change it.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layers::Outdated;

/// The mean answer on each dimension, in 0..=1. One that was skipped is `None`, which is not 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Traits {
    /// From step by step to connecting many things.
    #[schemars(range(min = 0, max = 1))]
    pub associativity: Option<f64>,
    /// From the overall structure to specifics.
    #[schemars(range(min = 0, max = 1))]
    pub detail: Option<f64>,
    /// From sustained focus to short bursts.
    #[schemars(range(min = 0, max = 1))]
    pub attention: Option<f64>,
    /// From scattered to sharper under pressure.
    #[schemars(range(min = 0, max = 1))]
    pub stress: Option<f64>,
}

/// One finished intake.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Calibration {
    /// When it was taken.
    pub time: Time,
    /// What it found.
    pub traits: Traits,
}

/// The intake in force, and the one that it or a recalibration put aside.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Intake {
    /// The one in force.
    pub current: Option<Calibration>,
    /// The one that can be brought back.
    pub previous: Option<Calibration>,
}

impl Intake {
    fn id() -> Id {
        Id::named("profile", "intake")
    }

    /// The world's, which is empty before the first intake.
    pub fn of(world: &World) -> Self {
        Self::id().get(world).copied().unwrap_or_default()
    }
}

/// Changes the profile. No change loses the last profile.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calibrate {
    /// Takes a new intake.
    Set(Traits),
    /// Returns to the usual thresholds.
    Reset,
    /// Swaps the profile with the one put aside.
    Restore,
}

impl Input for Calibrate {
    const KIND: &'static str = "reflect.calibrate/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        match *self {
            Self::Set(traits) if traits == Traits::default() => {
                Err(InputError::plugin("every question was skipped, so nothing was changed"))
            }
            Self::Set(Traits { associativity, detail, attention, stress }) => {
                let names = ["associativity", "detail", "attention", "stress"];
                let mut means = names.into_iter().zip([associativity, detail, attention, stress]);
                let wrong = means.find(|it| it.1.is_some_and(|it| !(0.0..=1.0).contains(&it)));
                wrong.map_or(Ok(()), |(name, _)| {
                    Err(InputError::plugin(format!("{name} must be from 0 to 1")))
                })
            }
            Self::Restore if Intake::of(world).previous.is_none() => {
                Err(InputError::plugin("there is no earlier profile to bring back"))
            }
            Self::Reset | Self::Restore => Ok(()),
        }
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let before = Intake::of(world);
        let current = match *self {
            Self::Set(traits) => Some(Calibration { time: context.time, traits }),
            Self::Reset => None,
            Self::Restore => before.previous,
        };
        let previous = match self {
            Self::Restore => before.current,
            // A second reset must not push the last profile out.
            Self::Set(_) | Self::Reset => before.current.or(before.previous),
        };
        let after = Intake { current, previous };
        if after != before {
            let entity = Intake::id().entity(world);
            let entity = entity.unwrap_or_else(|| world.spawn(Intake::id()).id());
            world.entity_mut(entity).insert(after);
            world.resource_mut::<Outdated>().0 = true;
        }
    }
}
