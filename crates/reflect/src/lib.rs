//! Reflection: five plugins that draw conclusions from memories, claims and the person's states.

pub mod association;
pub mod composition;
pub mod inquiry;
pub mod profile;
pub mod verification;

use bevy_app::{App, Plugin};

/// Adds all five. It needs the memory, cognition and agent plugins.
pub struct ReflectPlugin;

impl Plugin for ReflectPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((
            profile::ProfilePlugin,
            association::AssociationPlugin,
            composition::CompositionPlugin,
            verification::VerificationPlugin,
            inquiry::InquiryPlugin,
        ));
    }
}
