//! What the inspector, the command and `coach` show of the profile.

use bevy_ecs::world::World;
use cortexel_agent::Tolerance;
use serde::Serialize;

use super::{
    Intake, LayerName, ProfileLayer, ProfileSettings, RuptureTolerance, Thresholds, Tone, Traits,
};

/// The profile, and the thresholds that are in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The setting `profile.enabled`.
    pub enabled: bool,
    /// Whether there is a profile.
    pub intake_complete: bool,
    /// Whether an earlier one can be brought back.
    pub can_restore: bool,
    /// What the intake found.
    pub traits: Option<Traits>,
    /// The thresholds of association and inquiry.
    pub thresholds: Thresholds,
    /// The load from which the gate counts the person as depleted.
    pub depleting_load: f64,
    /// How an agent should speak.
    pub tone: Option<Tone>,
    /// The same, as [`coaching`] words it.
    pub coaching: Vec<&'static str>,
    /// The layers that hold all this.
    pub layers: Vec<ProfileLayer>,
}

/// The profile, for the inspector. It does not change with time.
pub fn summary(world: &World) -> Summary {
    let intake = Intake::of(world);
    Summary {
        enabled: world.resource::<ProfileSettings>().enabled,
        intake_complete: intake.current.is_some(),
        can_restore: intake.previous.is_some(),
        traits: intake.current.map(|it| it.traits),
        thresholds: Thresholds::of(world),
        depleting_load: Tolerance::of(world).depleting_load,
        tone: Tone::of(world),
        coaching: coaching(world),
        layers: LayerName::ALL.iter().filter_map(|it| it.id().get(world).copied()).collect(),
    }
}

/// The lines that `coach` adds. They are ours, so none needs escaping.
pub fn coaching(world: &World) -> Vec<&'static str> {
    let Some(tone) = Tone::of(world) else { return Vec::new() };
    let order = match tone.directness {
        ..=0.3 => Some("Give the overall picture first, and specifics when asked."),
        0.7.. => Some("Lead with specifics: names, values and the exact next step."),
        _ => None,
    };
    let warmth = match tone.warmth {
        ..=0.6 => Some("Be plain about problems, and leave out reassurance."),
        0.8.. => Some("Pressure scatters them: stay calm, and raise one problem at a time."),
        _ => None,
    };
    let disagreement = match tone.rupture_tolerance {
        RuptureTolerance::Low => Some("Put disagreement as a question."),
        RuptureTolerance::Medium => None,
        RuptureTolerance::High => Some("If you disagree, say so at once."),
    };
    [order, warmth, disagreement].into_iter().flatten().collect()
}
