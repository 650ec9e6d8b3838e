//! The plugins that make a Cortexel world.

use bevy_app::{App, PluginGroup, PluginGroupBuilder};
use bevy_ecs::prelude::*;
use cortexel_cognition::CognitionPlugin;
use cortexel_core::{CorePlugin, Section, SettingsApp};
use cortexel_memory::{MemoryPlugin, Vector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;

/// Every built-in plugin. A [`Runtime`](crate::Runtime) adds them itself; use the group to drive
/// an [`Engine`](cortexel_core::Engine) directly.
pub struct CortexelPlugins;

impl PluginGroup for CortexelPlugins {
    fn build(self) -> PluginGroupBuilder {
        PluginGroupBuilder::start::<Self>()
            .add(CorePlugin)
            .add(MemoryPlugin)
            .add(CognitionPlugin)
            .add(embedder_setting)
    }
}

fn embedder_setting(app: &mut App) {
    app.add_settings::<Embedder>();
}

/// The `embedder` setting: what gives a vector to text that comes without one.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Embedder {
    /// The built-in hash of words, of 384 dimensions.
    #[default]
    Hash,
}

impl Section for Embedder {
    const NAME: &'static str = "embedder";
}

impl Embedder {
    /// The vector of `text`.
    pub fn embed(self, text: &str) -> Result<Vector> {
        match self {
            Self::Hash => Ok(Vector::new(cortexel_embed::hash_embedding(text))?),
        }
    }
}
