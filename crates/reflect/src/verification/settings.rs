//! The `verification.*` settings.

use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No claim gets more verdicts than this.
pub const MOST_CYCLES: u32 = 3;

/// How claims are verified, and what follows.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VerificationSettings {
    /// If false, a claim is kept as a plain memory, and no reflex fires. Safeguards still hold.
    pub enabled: bool,
    /// The most verdicts on one claim, whatever its domain.
    pub max_cycles: u32,
    /// Whether a turn gives a verified answer without asking the model.
    pub answer_directly: bool,
    /// If false, only the person and a verifier give verdicts, in every program on the store.
    pub models_may_judge: bool,
}

impl Default for VerificationSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            max_cycles: MOST_CYCLES,
            answer_directly: false,
            models_may_judge: true,
        }
    }
}

impl VerificationSettings {
    /// How many verdicts a claim in `domain` may have: more where a mistake costs more.
    pub fn cycles_for(&self, domain: &str) -> u32 {
        self.max_cycles.min(match domain.trim().to_lowercase().as_str() {
            "medical" | "financial" | "trading" | "legal" => MOST_CYCLES,
            "creative" | "vfx" | "brainstorm" => 1,
            _ => 2,
        })
    }
}

impl Section for VerificationSettings {
    const NAME: &'static str = "verification";

    fn validate(&self) -> Result<(), SettingError> {
        let is_in_range = (1..=MOST_CYCLES).contains(&self.max_cycles);
        SettingError::unless(is_in_range, "verification.max_cycles", "it must be 1, 2 or 3")
    }
}
