//! The `gate.*` settings.

use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The gate's limits.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateSettings {
    /// How long a call waits for approval before silence refuses it.
    pub approval_seconds: f64,
    /// The same for a critical call, which takes longer to read.
    pub critical_approval_seconds: f64,
    /// The most irreversible steps that one approval may cover.
    pub max_irreversible_steps: u32,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self {
            approval_seconds: 120.0,
            critical_approval_seconds: 300.0,
            max_irreversible_steps: 3,
        }
    }
}

impl Section for GateSettings {
    const NAME: &'static str = "gate";

    fn validate(&self) -> Result<(), SettingError> {
        let wait = |seconds, key| {
            let reason = "it must be above 0, and at most a week (604800)";
            SettingError::unless(seconds > 0.0 && seconds <= 604_800.0, key, reason)
        };
        wait(self.approval_seconds, "gate.approval_seconds")?;
        wait(self.critical_approval_seconds, "gate.critical_approval_seconds")?;
        let key = "gate.max_irreversible_steps";
        SettingError::unless(self.max_irreversible_steps > 0, key, "it must be 1 or more")
    }
}
