//! The `patterns.*` settings.

use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DayPart;

/// Work after midnight belongs to the day before, until this hour.
const DAY_STARTS: f64 = 5.0;

/// What counts as a pattern, and how often the person is asked about one.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatternSettings {
    /// Whether patterns are found and inquiries raised.
    pub enabled: bool,
    /// How far the person's clock is ahead of UTC.
    pub utc_offset_hours: f64,
    /// On how many separate days an inquiry needs evidence.
    pub min_days: u32,
    /// The least time between two inquiries.
    pub gap_seconds: f64,
    /// How long an inquiry waits to be put, and then to be answered.
    pub lifetime_seconds: f64,
}

impl Default for PatternSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            utc_offset_hours: 0.0,
            min_days: 8,
            gap_seconds: super::DAY,
            lifetime_seconds: 3.0 * super::DAY,
        }
    }
}

impl PatternSettings {
    fn hours(&self, time: Time) -> f64 {
        time.unix() / 3600.0 + self.utc_offset_hours - DAY_STARTS
    }

    /// The number of the person's working day.
    pub fn day(&self, time: Time) -> i64 {
        (self.hours(time) / 24.0).floor() as i64
    }

    /// The part of the person's day.
    pub fn part(&self, time: Time) -> DayPart {
        match self.hours(time).rem_euclid(24.0) + DAY_STARTS {
            ..12.0 => DayPart::Morning,
            ..17.0 => DayPart::Afternoon,
            ..22.0 => DayPart::Evening,
            _ => DayPart::Night,
        }
    }
}

impl Section for PatternSettings {
    const NAME: &'static str = "patterns";

    fn validate(&self) -> Result<(), SettingError> {
        let within = |value: f64, least: f64, most: f64, key| {
            let reason = format!("it must be from {least} to {most}");
            SettingError::unless((least..=most).contains(&value), key, &reason)
        };
        within(self.utc_offset_hours, -12.0, 14.0, "patterns.utc_offset_hours")?;
        within(self.min_days.into(), 5.0, 80.0, "patterns.min_days")?;
        within(self.gap_seconds, 0.0, 1e8, "patterns.gap_seconds")?;
        within(self.lifetime_seconds, 60.0, 1e8, "patterns.lifetime_seconds")
    }
}
