//! The person's profile: an intake sets their thresholds, as three layers with provenance.
//!
//! [`summary`] is for the inspector, and [`coaching`] gives the lines that `coach` adds.
//! Biometric samples never enter the world, so only their settings are here.

mod intake;
mod layers;
mod read;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_agent::Tolerance;
use cortexel_core::{
    BuiltIn, InputApp, PersistApp, Section, SettingError, SettingsApp, Tick, Time,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::layers::{Outdated, write_layers};
pub use self::{
    intake::{Calibrate, Calibration, Intake, Traits},
    layers::{LayerName, LayerSource, ProfileLayer, RuptureTolerance, Thresholds, Tone},
    read::{Summary, coaching, summary},
};

/// Adds the profile.
pub struct ProfilePlugin;

impl Plugin for ProfilePlugin {
    fn build(&self, app: &mut App) {
        let write = write_layers.run_if(|it: Res<Outdated>| it.0);
        app.init_resource::<Outdated>()
            .add_settings::<ProfileSettings>()
            .add_input::<Calibrate>()
            .persist::<Intake>("intake", 1)
            .persist::<ProfileLayer>("profile_layer", 1)
            .persist::<Thresholds>("profile_layer.thresholds", 1)
            .persist::<Tolerance>("profile_layer.tolerance", 1)
            .persist::<Tone>("profile_layer.tone", 1)
            .add_systems(Tick, write.in_set(BuiltIn::Calibrate));
    }
}

/// The `profile.*` settings.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProfileSettings {
    /// Whether the profile and samples have any effect. The intake is kept meanwhile.
    pub enabled: bool,
    /// Whether biometric samples are taken.
    pub biometrics: bool,
    /// How long a sample counts, from its own time.
    pub fresh_seconds: f64,
}

impl ProfileSettings {
    /// Whether samples are taken, and count.
    pub fn takes_samples(&self) -> bool {
        self.enabled && self.biometrics
    }
}

impl Default for ProfileSettings {
    fn default() -> Self {
        Self { enabled: true, biometrics: false, fresh_seconds: 1800.0 }
    }
}

impl Section for ProfileSettings {
    const NAME: &'static str = "profile";

    fn validate(&self) -> Result<(), SettingError> {
        let holds = (1.0..=7200.0).contains(&self.fresh_seconds);
        SettingError::unless(holds, "profile.fresh_seconds", "it must be from 1 to 7200")
    }

    fn changed(world: &mut World, before: &Self, _: Time) {
        if world.resource::<Self>().enabled != before.enabled {
            world.resource_mut::<Outdated>().0 = true;
        }
    }
}
