//! Composition.

use bevy_app::{App, Plugin};

/// Adds composition.
pub struct CompositionPlugin;

impl Plugin for CompositionPlugin {
    fn build(&self, _: &mut App) {}
}
