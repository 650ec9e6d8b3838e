//! Profile.

use bevy_app::{App, Plugin};

/// Adds profile.
pub struct ProfilePlugin;

impl Plugin for ProfilePlugin {
    fn build(&self, _: &mut App) {}
}

/// The thresholds that the person's profile sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// How many deviations from the usual make a query surprising.
    pub surprise: f64,
    /// The utility below which a memory may be brought back through its associates.
    pub reconstruction: f64,
    /// How fast memories that are attended together grow alike.
    pub hebbian_alpha: f64,
    /// What is added to the confidence that an inquiry needs.
    pub apophenia_offset: f64,
}

impl Thresholds {
    /// The person's, or with no profile the usual ones.
    pub fn of(_: &bevy_ecs::world::World) -> Self {
        Self { surprise: 2.0, reconstruction: 0.3, hebbian_alpha: 0.01, apophenia_offset: 0.0 }
    }
}
