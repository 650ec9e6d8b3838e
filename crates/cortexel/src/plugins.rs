//! The plugins that make a Cortexel world.

use bevy_app::{App, PluginGroup, PluginGroupBuilder};
use cortexel_agent::AgentPlugin;
use cortexel_cognition::CognitionPlugin;
use cortexel_core::{CorePlugin, SettingsApp};
use cortexel_forecast::ForecastPlugin;
use cortexel_memory::MemoryPlugin;
use cortexel_perception::HoudiniPlugin;
use cortexel_reflect::ReflectPlugin;

use crate::Embedder;

/// Every built-in plugin. A [`Runtime`](crate::Runtime) adds them itself; use the group to drive
/// an [`Engine`](cortexel_core::Engine) directly.
pub struct CortexelPlugins;

impl PluginGroup for CortexelPlugins {
    fn build(self) -> PluginGroupBuilder {
        PluginGroupBuilder::start::<Self>()
            .add(CorePlugin)
            .add(MemoryPlugin)
            .add(CognitionPlugin)
            .add(ForecastPlugin)
            .add(AgentPlugin)
            .add(HoudiniPlugin)
            .add(ReflectPlugin)
            .add(embedder_setting)
    }
}

fn embedder_setting(app: &mut App) {
    app.add_settings::<Embedder>();
}
