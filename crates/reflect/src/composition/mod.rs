//! Composition: several sources hold opinions of one fact, and the strongest wins as it would in USD.
//!
//! [`summary`] is for the inspector, and [`coach_lines`] for `coach` and for a turn's prompt.

mod briefing;
mod inputs;
mod merkle;
mod opinion;
mod resolve;
mod seal;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_core::{BuiltIn, InputApp, PersistApp, Section, SettingsApp, Tick};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    briefing::{Summary, coach_lines, coach_lines_within, summary},
    inputs::{Assert, Retract, Retracted},
    merkle::{Side, Step, Tree},
    opinion::{Arc, Assertion, FactValue, Opinion, SourceType, subject_id},
    resolve::{Fact, Held, Subjects, resolve, standing},
    seal::{FactRoot, Proof, due_tree},
};

/// The `composition.*` settings.
#[derive(Resource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CompositionSettings {
    /// Whether arcs rank the opinions of a fact. Without them, the last assertion wins.
    pub enabled: bool,
}

impl Default for CompositionSettings {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Section for CompositionSettings {
    const NAME: &'static str = "composition";
}

/// Adds composition.
pub struct CompositionPlugin;

impl Plugin for CompositionPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<CompositionSettings>()
            .init_resource::<Subjects>()
            .init_resource::<seal::Leaves>()
            .add_input::<Assert>()
            .add_input::<Retract>()
            .persist::<Assertion>("fact", 1)
            .persist_content::<Opinion>("fact.opinion", 1)
            .persist::<Retracted>("fact.retracted", 1)
            .persist::<FactRoot>("fact_root", 1)
            .add_systems(Tick, seal::seal.run_if(seal::is_due).in_set(BuiltIn::Compose));
    }
}
