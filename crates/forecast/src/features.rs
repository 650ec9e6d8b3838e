//! The numbers that a model reads.

use cortexel_cognition::CognitionSettings;
use serde::{Deserialize, Serialize};

use crate::{projection::project, window::Window};

/// What a model knows at one observation, in the order of [`Features::NAMES`]. Levels are their
/// ordinals. NaN stands for a missing value; no window gives one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Features(pub [f32; Features::COUNT]);

/// Declares the names and the values from one list, so that they cannot drift apart.
macro_rules! features {
    (|$window:ident, $settings:ident| { $($prepare:stmt;)* } $($name:ident: $value:expr,)+) => {
        impl Features {
            /// How many there are.
            pub const COUNT: usize = [$(stringify!($name)),+].len();
            /// Their names, which are the `feature_names` of a model's files.
            pub const NAMES: [&str; Self::COUNT] = [$(stringify!($name)),+];

            pub(crate) fn of($window: &Window, $settings: &CognitionSettings) -> Self {
                $($prepare)*
                Self([$(($value as f32).min(f32::MAX)),+])
            }
        }
    };
}

// An installed model reads these by position: a change needs a new version of `Forecaster`.
features! {
    |window, settings| {
        let (state, [now, before, earlier]) = (window.state, window.readings);
        let [next, fifth] = project(window, settings);
    }
    momentum: state.momentum.ordinal(),
    burnout: state.burnout.ordinal(),
    energy: state.energy.ordinal(),
    burst: state.burst.ordinal(),
    velocity: now.velocity,
    velocity_mean: window.mean(|it| it.velocity),
    velocity_movement: window.movement(|it| it.velocity),
    coherence: now.coherence,
    coherence_mean: window.mean(|it| it.coherence),
    coherence_movement: window.movement(|it| it.coherence),
    frustration: now.frustration,
    frustration_lag1: before.frustration,
    frustration_lag2: earlier.frustration,
    frustration_mean: window.mean(|it| it.frustration),
    frustration_movement: window.movement(|it| it.frustration),
    frustration_max: now.frustration.max(before.frustration).max(earlier.frustration),
    movement: window.movement(|it| it.velocity) + window.movement(|it| it.coherence) + window.movement(|it| it.frustration),
    session_count: now.session_count,
    without_break: now.without_break,
    tasks_needed: settings.building_task_threshold.saturating_sub(now.tasks),
    tasks_gained: window.tasks_gained(),
    debt: now.debt,
    steady_momentum_1: next.momentum.ordinal(),
    steady_burnout_1: next.burnout.ordinal(),
    steady_energy_1: next.energy.ordinal(),
    steady_burst_1: next.burst.ordinal(),
    steady_momentum_5: fifth.momentum.ordinal(),
    steady_burnout_5: fifth.burnout.ordinal(),
    steady_energy_5: fifth.energy.ordinal(),
    steady_burst_5: fifth.burst.ordinal(),
}
