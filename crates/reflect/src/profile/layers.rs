//! The three layers that follow from an intake. Every threshold is read from them.

use bevy_ecs::prelude::*;
use cortexel_agent::Tolerance;
use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Calibration, Intake, ProfileSettings, Traits};

/// Which of the three a layer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LayerName {
    /// Holds the [`Thresholds`].
    UserProfile,
    /// Holds the gate's [`Tolerance`].
    InitialAnchorAnnotations,
    /// Holds the [`Tone`].
    CoachingContext,
}

impl LayerName {
    /// All three.
    pub const ALL: [Self; 3] =
        [Self::UserProfile, Self::InitialAnchorAnnotations, Self::CoachingContext];

    /// Its name.
    pub fn name(self) -> &'static str {
        match self {
            Self::UserProfile => "UserProfile",
            Self::InitialAnchorAnnotations => "InitialAnchorAnnotations",
            Self::CoachingContext => "CoachingContext",
        }
    }

    /// The id of its entity.
    pub fn id(self) -> Id {
        match self {
            Self::InitialAnchorAnnotations => Tolerance::holder(),
            _ => Id::named("profile", self.name()),
        }
    }
}

/// Where a layer's values came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LayerSource {
    /// The person's answers.
    IntakeCalibrated,
}

/// One layer of the profile, with its provenance.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProfileLayer {
    /// Which it is.
    pub layer: LayerName,
    /// Where its values came from.
    pub source_type: LayerSource,
    /// When the intake was taken.
    pub calibrated: Time,
}

/// The thresholds that the person's profile sets.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Thresholds {
    /// How many deviations from the usual make a query surprising.
    #[schemars(range(min = 0))]
    pub surprise: f64,
    /// The utility below which a memory may be brought back through its associates.
    #[schemars(range(min = 0, max = 1))]
    pub reconstruction: f64,
    /// How fast memories that are attended together grow alike.
    #[schemars(range(min = 0, max = 1))]
    pub hebbian_alpha: f64,
    /// What is added to the confidence that an inquiry needs.
    #[schemars(range(min = -1, max = 1))]
    pub apophenia_offset: f64,
}

/// The answer that leans neither way.
const MIDDLE: f64 = 0.5;

/// Six places, so that a person reads 0.45 and not 0.44999999999999996.
fn tidy(value: f64) -> f64 {
    (value * 1e6).round() / 1e6 + 0.0
}

impl Thresholds {
    /// The person's, or with no profile the usual ones.
    pub fn of(world: &World) -> Self {
        LayerName::UserProfile
            .id()
            .get(world)
            .copied()
            .unwrap_or_else(|| Self::from(Traits::default()))
    }
}

impl From<Traits> for Thresholds {
    fn from(traits: Traits) -> Self {
        let associativity = traits.associativity.unwrap_or(MIDDLE);
        Self {
            surprise: tidy(1.5 + associativity),
            reconstruction: tidy(0.15 + 0.3 * traits.detail.unwrap_or(MIDDLE)),
            hebbian_alpha: traits.attention.map_or(0.01, |it| tidy(0.005 + 0.015 * it)),
            apophenia_offset: tidy(0.1 * (associativity - traits.stress.unwrap_or(MIDDLE))),
        }
    }
}

/// How readily the person takes being contradicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuptureTolerance {
    /// Disagreement is best put as a question.
    Low,
    /// Neither.
    Medium,
    /// Disagreement is best said at once.
    High,
}

/// How an agent should speak to the person.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tone {
    /// From the overall picture first (0) to specifics first (1).
    #[schemars(range(min = 0, max = 1))]
    pub directness: f64,
    /// From plain (0.4) to reassuring (1).
    #[schemars(range(min = 0, max = 1))]
    pub warmth: f64,
    /// How readily they take being contradicted.
    pub rupture_tolerance: RuptureTolerance,
}

impl Tone {
    /// The person's, if they have a profile.
    pub fn of(world: &World) -> Option<Self> {
        LayerName::CoachingContext.id().get(world).copied()
    }
}

impl From<Traits> for Tone {
    fn from(traits: Traits) -> Self {
        let stress = traits.stress.unwrap_or(MIDDLE);
        Self {
            directness: traits.detail.unwrap_or(MIDDLE),
            warmth: tidy(1.0 - 0.6 * stress),
            rupture_tolerance: match traits.attention {
                _ if stress <= 0.3 => RuptureTolerance::Low,
                Some(0.7..) => RuptureTolerance::High,
                _ => RuptureTolerance::Medium,
            },
        }
    }
}

/// Whether this tick's input changed what the layers follow from. It is false between ticks.
#[derive(Resource, Default)]
pub(super) struct Outdated(pub bool);

/// Writes the layers from the intake in force, or removes them if there is none.
pub(super) fn write_layers(world: &mut World) {
    world.resource_mut::<Outdated>().0 = false;
    let in_force =
        Intake::of(world).current.filter(|_| world.resource::<ProfileSettings>().enabled);
    for layer in LayerName::ALL {
        let entity = layer.id().entity(world);
        let Some(Calibration { time, traits }) = in_force else {
            entity.map(|entity| world.despawn(entity));
            continue;
        };
        let entity = entity.unwrap_or_else(|| world.spawn(layer.id()).id());
        let mut entity = world.entity_mut(entity);
        let source_type = LayerSource::IntakeCalibrated;
        entity.insert(ProfileLayer { layer, source_type, calibrated: time });
        match layer {
            LayerName::UserProfile => entity.insert(Thresholds::from(traits)),
            LayerName::CoachingContext => entity.insert(Tone::from(traits)),
            LayerName::InitialAnchorAnnotations => {
                let shift = 0.3 * (traits.stress.unwrap_or(MIDDLE) - MIDDLE);
                entity.insert(Tolerance {
                    depleting_load: tidy(Tolerance::USUAL.depleting_load + shift),
                })
            }
        };
    }
}
