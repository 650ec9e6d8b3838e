//! Association.

use bevy_app::{App, Plugin};

/// Adds association.
pub struct AssociationPlugin;

impl Plugin for AssociationPlugin {
    fn build(&self, _: &mut App) {}
}
