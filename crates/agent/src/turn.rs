//! To come.

use bevy_app::App;

pub(crate) fn register(_: &mut App) {}
