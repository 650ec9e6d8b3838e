//! The `cognition.*` settings.

use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::signals::{non_negative, require, unit};
use crate::{CognitionError, off};

/// Thresholds of the rules and constants of measuring. The defaults are in `data/settings.ron`.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CognitionSettings {
    /// Whether states are estimated at all. While off, every stream is in the default state.
    pub enabled: bool,
    /// The pace that starts a burst.
    pub burst_detect_velocity: f64,
    /// The coherence that starts a burst. One ends below 70% of it.
    pub burst_detect_coherence: f64,
    /// The length at which a burst starts winding down.
    pub burst_winding_exchange: u32,
    /// The length at which a burst prepares to end.
    pub burst_exit_exchange: u32,
    /// Exchanges without a break that cost a level of energy.
    pub energy_decrement_interval: u32,
    /// Tasks that turn COLD_START to BUILDING.
    pub building_task_threshold: u32,
    /// The coherence that turns BUILDING to ROLLING.
    pub rolling_coherence_threshold: f64,
    /// The pace that turns BUILDING to ROLLING.
    pub rolling_velocity_threshold: f64,
    /// Exchanges after which a protected burst turns ROLLING to PEAK.
    pub peak_exchange_threshold: u32,
    /// The frustration that turns GREEN to YELLOW, and YELLOW to ORANGE.
    pub frustration_burnout_threshold: f64,
    /// Exchanges without a break that turn GREEN to YELLOW.
    pub burnout_exchange_yellow: u32,
    /// Exchanges without a break that turn YELLOW to ORANGE.
    pub burnout_exchange_orange: u32,
    /// The token ratio above which context becomes REFERENCE.
    pub context_promote_threshold: f64,
    /// The token ratio below which context becomes PAYLOAD.
    pub context_demote_threshold: f64,
    /// The tangent budget at the start of a stretch of work.
    pub tangent_base_budget: f64,
    /// The time taken to answer that reads as a pace of 0.5.
    pub half_pace_seconds: f64,
    /// Idle time, of both the person and the agent, that counts as a break.
    pub break_seconds: f64,
    /// Time between a person's turns after which they start fresh.
    pub night_seconds: f64,
    /// Exchanges in a burst that cost a level of energy when it ends.
    pub burst_exchanges_per_debt: u32,
}

impl Default for CognitionSettings {
    fn default() -> Self {
        ron::from_str(include_str!("../data/settings.ron")).expect("the built-in settings parse")
    }
}

impl Section for CognitionSettings {
    const NAME: &'static str = "cognition";

    fn validate(&self) -> Result<(), SettingError> {
        match self.check() {
            Err(CognitionError::OutOfRange { name, value, expected }) => {
                Err(SettingError::Invalid {
                    key: format!("{}.{name}", Self::NAME),
                    reason: format!("it must be {expected}, not {value}"),
                })
            }
            _ => Ok(()),
        }
    }

    fn changed(world: &mut World, before: &Self, time: Time) {
        if before.enabled && !world.resource::<Self>().enabled {
            off::reset_streams(world, time);
        }
    }
}

impl CognitionSettings {
    fn check(&self) -> Result<(), CognitionError> {
        unit("burst_detect_coherence", self.burst_detect_coherence)?;
        unit("rolling_coherence_threshold", self.rolling_coherence_threshold)?;
        unit("frustration_burnout_threshold", self.frustration_burnout_threshold)?;
        non_negative("burst_detect_velocity", self.burst_detect_velocity)?;
        non_negative("rolling_velocity_threshold", self.rolling_velocity_threshold)?;
        non_negative("context_promote_threshold", self.context_promote_threshold)?;
        non_negative("context_demote_threshold", self.context_demote_threshold)?;
        non_negative("tangent_base_budget", self.tangent_base_budget)?;
        for (name, value) in [
            ("frustration_burnout_threshold", self.frustration_burnout_threshold),
            ("energy_decrement_interval", self.energy_decrement_interval.into()),
            ("burst_exchanges_per_debt", self.burst_exchanges_per_debt.into()),
            ("half_pace_seconds", self.half_pace_seconds),
            ("break_seconds", self.break_seconds),
            ("night_seconds", self.night_seconds),
        ] {
            require(value.is_finite() && value > 0.0, name, value, "a finite number above 0")?;
        }
        Ok(())
    }
}
