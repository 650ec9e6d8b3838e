//! Association: memories attended together are linked, text recall follows the links, and repeats
//! merge in sleep.
//!
//! The state is ids and numbers. Codes and their masks follow from vectors, so they are worked out
//! on reading and never saved. [`summary`] is for the inspector, and [`coach_lines`] for `coach`.

mod likeness;
mod links;
mod merging;
mod spread;
mod summary;
mod surprise;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError, SettingsApp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use links::{Associate, Associates, MOST_ASSOCIATES};
pub use merging::NoteRepeat;
pub use spread::bring_back;
pub use summary::{AssociationSummary, Pair, coach_lines, summary};
pub use surprise::note_best_match;

/// The `association.*` settings.
#[derive(Resource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AssociationSettings {
    /// Whether links are made and followed, repeats merged, and surprising queries taken deeper.
    pub enabled: bool,
    /// The time in which a link's weight halves.
    pub half_life_seconds: f64,
    /// Whether repeats merge in sleep.
    pub merge: bool,
}

impl Default for AssociationSettings {
    fn default() -> Self {
        Self { enabled: true, half_life_seconds: 30.0 * 86_400.0, merge: true }
    }
}

impl AssociationSettings {
    /// Whether repeats are looked for.
    pub fn merges(&self) -> bool {
        self.enabled && self.merge
    }
}

impl Section for AssociationSettings {
    const NAME: &'static str = "association";

    fn validate(&self) -> Result<(), SettingError> {
        SettingError::unless(
            (1.0..=1e10).contains(&self.half_life_seconds),
            "association.half_life_seconds",
            "it must be between 1 and 1e10",
        )
    }
}

/// Adds association.
pub struct AssociationPlugin;

impl Plugin for AssociationPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<AssociationSettings>().init_resource::<surprise::Usual>();
        links::register(app);
        merging::register(app);
    }
}
