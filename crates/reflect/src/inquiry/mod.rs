//! Inquiry.

use bevy_app::{App, Plugin};

/// Adds inquiry.
pub struct InquiryPlugin;

impl Plugin for InquiryPlugin {
    fn build(&self, _: &mut App) {}
}
