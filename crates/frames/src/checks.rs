//! What is looked for, and how strictly.

use std::str::FromStr;

use serde::{Deserialize, Serialize, de::IntoDeserializer};

/// A kind of defect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// Nearly all that is in the frame is black.
    #[serde(alias = "black_frame")]
    Black,
    /// Nothing is in the frame: it has no light and no alpha. The check for black finds this too.
    Empty,
    /// A sample is NaN, or a colour is infinite.
    #[serde(alias = "nan_check", alias = "nan_inf")]
    Nan,
    /// There are several lone, very bright pixels.
    Fireflies,
    /// Much of the frame is cut off at white.
    Clipping,
    /// A frame is brighter, or darker, than both its neighbours.
    Flicker,
    /// The picture jumps from one frame to the next.
    Discontinuity,
    /// A frame of the range has no file.
    Missing,
    /// A file cannot be read. This is always reported.
    Unreadable,
}

impl Check {
    /// Those that need only one frame.
    pub const OF_A_FRAME: [Self; 4] = [Self::Black, Self::Nan, Self::Fireflies, Self::Clipping];
    /// Those that need a sequence.
    pub const OF_A_SEQUENCE: [Self; 3] = [Self::Flicker, Self::Discontinuity, Self::Missing];

    /// Whether it fails a render whatever the score. `Empty` fails a sequence only in every frame.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::Black | Self::Empty | Self::Nan | Self::Missing | Self::Unreadable)
    }
}

impl FromStr for Check {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

/// A defect that was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Issue {
    /// Its kind.
    pub check: Check,
    /// In a sequence, the frame; of several, the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<i64>,
    /// What was measured, in words.
    pub message: String,
    /// Whether it is so bad that it fails the render, though a little of its kind would not.
    pub severe: bool,
}

impl Issue {
    /// Whether it fails a frame whatever the score.
    pub fn is_fatal(&self) -> bool {
        self.severe || self.check.is_fatal()
    }
}

/// Where each check draws its line. Levels are linear light, and shares are from 0 to 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A pixel is black below this: 0.001.
    pub black_level: f64,
    /// A frame is black from this share of the pixels that are not empty: 0.95.
    pub black_share: f64,
    /// A firefly is this many standard deviations above its surroundings: 10.
    pub firefly_deviations: f64,
    /// A frame has fireflies from this many, so that a small lamp is none: 5.
    pub firefly_count: f64,
    /// A pixel is clipped from this level. Without it, only where the image was clamped.
    pub clipping_level: Option<f64>,
    /// A frame is clipped from this share of its pixels: 0.05.
    pub clipping_share: f64,
    /// The change of brightness, there and back, that is flicker: 0.15.
    pub flicker: f64,
    /// The change of picture that is a discontinuity: 0.5.
    pub discontinuity: f64,
    /// The score that passes: 0.7.
    pub passing_score: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            black_level: 0.001,
            black_share: 0.95,
            firefly_deviations: 10.0,
            firefly_count: 5.0,
            clipping_level: None,
            clipping_share: 0.05,
            flicker: 0.15,
            discontinuity: 0.5,
            passing_score: 0.7,
        }
    }
}

impl Thresholds {
    /// Says which, if any, makes no sense, as a percentage given for a share would.
    pub fn validate(&self) -> Result<(), String> {
        let unbounded = f64::INFINITY;
        let limits = [
            ("black_level", self.black_level, unbounded),
            ("black_share", self.black_share, 1.0),
            ("firefly_deviations", self.firefly_deviations, unbounded),
            ("firefly_count", self.firefly_count, unbounded),
            ("clipping_level", self.clipping_level.unwrap_or(1.0), unbounded),
            ("clipping_share", self.clipping_share, 1.0),
            ("flicker", self.flicker, 1.0),
            ("discontinuity", self.discontinuity, unbounded),
            ("passing_score", self.passing_score, 1.0),
        ];
        match limits.into_iter().find(|&(_, value, most)| !(value > 0.0 && value <= most)) {
            Some((name, _, 1.0)) => Err(format!("{name} must be above 0 and at most 1")),
            Some((name, ..)) => Err(format!("{name} must be above 0")),
            None => Ok(()),
        }
    }
}

/// Chosen checks and thresholds. The default is every check.
#[derive(Clone, Debug)]
pub struct Checker {
    /// What to look for.
    pub checks: Vec<Check>,
    /// How strictly.
    pub thresholds: Thresholds,
    /// The layer to read from files, if not the picture.
    pub layer: Option<String>,
}

impl Default for Checker {
    fn default() -> Self {
        let checks = [&Check::OF_A_FRAME[..], &Check::OF_A_SEQUENCE].concat();
        Self { checks, thresholds: Thresholds::default(), layer: None }
    }
}
