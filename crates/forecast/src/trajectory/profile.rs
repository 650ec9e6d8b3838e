//! The seven kinds of session.

use cortexel_cognition::{Action, Sleep};
use serde::{Deserialize, Serialize};

/// A kind of session. It fixes the session's length, sleep and exercise, and is the mood in which
/// the session starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// Ordinary work.
    Normal,
    /// Long, fast and focused.
    DeepWork,
    /// Slow, scattered and frustrated.
    Struggling,
    /// Short and calm, after exercise.
    Recovery,
    /// Ordinary work under an injection that rises, holds and fades.
    Injection,
    /// Very frustrated, with something outside the work that calls for RED.
    Crisis,
    /// A few exchanges on the move.
    Mobile,
}

/// A row of the table of profiles. Ranges include both ends.
pub(super) struct Traits {
    pub share: f64,
    pub length: (u32, u32),
    /// Of coherence, velocity and frustration.
    pub ranges: [(f64, f64); 3],
    pub sleep: Sleep,
    pub exercise_days: u32,
}

impl Profile {
    /// Every profile.
    pub const ALL: [Self; 7] = [
        Self::Normal,
        Self::DeepWork,
        Self::Struggling,
        Self::Recovery,
        Self::Injection,
        Self::Crisis,
        Self::Mobile,
    ];

    /// The name, as it is serialised.
    pub fn name(self) -> &'static str {
        ["normal", "deep_work", "struggling", "recovery", "injection", "crisis", "mobile"]
            [self as usize]
    }

    pub(super) fn traits(self) -> Traits {
        use Sleep::{Good, Poor};
        let (share, length, ranges, sleep, exercise_days) = match self {
            Self::Normal => (0.40, (15, 40), [(0.5, 0.85), (0.3, 0.7), (0.0, 0.3)], Good, 1),
            Self::DeepWork => (0.15, (30, 80), [(0.9, 0.99), (0.85, 0.99), (0.0, 0.1)], Good, 0),
            Self::Struggling => (0.15, (10, 30), [(0.2, 0.5), (0.1, 0.4), (0.4, 0.8)], Poor, 3),
            Self::Recovery => (0.10, (5, 15), [(0.3, 0.6), (0.2, 0.4), (0.0, 0.2)], Good, 0),
            Self::Injection => (0.10, (20, 60), [(0.4, 0.9), (0.3, 0.8), (0.0, 0.3)], Good, 1),
            Self::Crisis => (0.05, (5, 15), [(0.1, 0.3), (0.1, 0.3), (0.7, 1.0)], Poor, 5),
            Self::Mobile => (0.05, (3, 10), [(0.4, 0.7), (0.2, 0.5), (0.0, 0.2)], Good, 1),
        };
        Traits { share, length, ranges, sleep, exercise_days }
    }

    /// What a person in this mood does, with its chance.
    pub(super) fn actions(self) -> &'static [(Action, f64)] {
        use Action::*;
        match self {
            Self::Crisis => &[(Query, 0.5), (Override, 0.3), (PermissionGrant, 0.2)],
            Self::DeepWork => &[(Query, 0.3), (Directive, 0.3), (BurstContinue, 0.4)],
            _ => {
                &[(Query, 0.4), (Directive, 0.25), (Tangent, 0.15), (Override, 0.1), (Switch, 0.1)]
            }
        }
    }

    /// The moods that this one drifts to, with the chance per exchange at a persistence of 1.
    pub(super) fn drifts(self) -> &'static [(Self, f64)] {
        match self {
            Self::Normal | Self::Injection | Self::Mobile => {
                &[(Self::Struggling, 0.02), (Self::DeepWork, 0.01)]
            }
            Self::DeepWork => &[(Self::Normal, 0.015)],
            Self::Struggling => &[(Self::Crisis, 0.05), (Self::Normal, 0.04)],
            Self::Crisis => &[(Self::Recovery, 0.07)],
            Self::Recovery => &[(Self::Normal, 0.12)],
        }
    }
}
