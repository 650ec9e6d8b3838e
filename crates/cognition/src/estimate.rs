//! A whole state, as an observation keeps it.

use bevy_ecs::component::Component;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Burnout, Burst, Context, Energy, Momentum, Trend};

/// The state that an observation left its stream in.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// How well the work is moving.
    pub momentum: Momentum,
    /// How much strain has built up.
    pub burnout: Burnout,
    /// How much the person has left.
    pub energy: Energy,
    /// The phase of a burst.
    pub burst: Burst,
    /// How the agent's context is loaded.
    pub context: Context,
    /// Allostatic load, in 0..=1.
    pub load: f64,
    /// How the load moved.
    pub trend: Trend,
    /// The injection's gain.
    pub gain: f64,
}

impl Default for Estimate {
    fn default() -> Self {
        Self {
            momentum: Momentum::default(),
            burnout: Burnout::default(),
            energy: Energy::default(),
            burst: Burst::default(),
            context: Context::default(),
            load: 0.0,
            trend: Trend::default(),
            gain: 1.0,
        }
    }
}
