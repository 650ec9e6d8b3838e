//! Verification.

use bevy_app::{App, Plugin};

/// Adds verification.
pub struct VerificationPlugin;

impl Plugin for VerificationPlugin {
    fn build(&self, _: &mut App) {}
}
