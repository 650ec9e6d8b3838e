//! Event time, which reaches the world only on inputs.

use std::{cmp::Ordering, fmt, str::FromStr};

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A moment in Unix seconds, from 1970 to 9000.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Time(f64);

/// A number or text that is not a [`Time`].
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum TimeError {
    /// The number is not finite, or is outside the years that a time can hold.
    #[error("{0:?} is not a time: expected Unix seconds between the years 1970 and 9000")]
    Range(f64),
    /// The text is neither a date nor a number.
    #[error("{0:?} is not a time: write it as 2026-03-09T14:30:00Z, 2026-03-09 or Unix seconds")]
    Spelling(String),
}

impl Time {
    const LAST: f64 = 221_845_392_000.0;

    /// The time this many seconds after the Unix epoch.
    pub fn from_unix(seconds: f64) -> Result<Self, TimeError> {
        if (0.0..=Self::LAST).contains(&seconds) {
            // Adding zero turns -0.0 into 0.0, so that equal times hash alike.
            Ok(Self(seconds + 0.0))
        } else {
            Err(TimeError::Range(seconds))
        }
    }

    /// Seconds since the Unix epoch.
    pub fn unix(self) -> f64 {
        self.0
    }

    /// Seconds since `earlier`; a negative interval counts as zero.
    pub fn since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0).max(0.0)
    }

    /// This time moved by `seconds`, kept within the range of times.
    pub fn plus(self, seconds: f64) -> Self {
        Self::from_unix((self.0 + seconds).clamp(0.0, Self::LAST)).unwrap_or(self)
    }

    /// This time to the millisecond, for calendar work.
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond((self.0 * 1e3).round() as i64).unwrap_or(Timestamp::MAX)
    }
}

impl TryFrom<f64> for Time {
    type Error = TimeError;

    fn try_from(seconds: f64) -> Result<Self, TimeError> {
        Self::from_unix(seconds)
    }
}

impl Eq for Time {}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(formatter)
    }
}

impl FromStr for Time {
    type Err = TimeError;

    /// Reads Unix seconds or an ISO 8601 date. A date with no offset is in UTC, so that a scene
    /// runs alike everywhere.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        let text = text.trim();
        if let Ok(seconds) = text.parse() {
            return Self::from_unix(seconds);
        }
        let moment = text
            .parse::<Timestamp>()
            .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?))
            .map_err(|_| TimeError::Spelling(text.to_owned()))?;
        Self::from_unix(moment.as_second() as f64 + f64::from(moment.subsec_nanosecond()) / 1e9)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        let spellings = [
            "1773014400",
            "2026-03-09",
            "2026-03-09 00:00",
            " 2026-03-09t00:00:00z",
            "2026-03-09T01:00:00+01:00",
        ];
        for text in spellings {
            assert_eq!(text.parse(), Time::from_unix(1_773_014_400.0), "{text}");
        }
    }

    #[test]
    fn what_is_not_a_time_is_refused() {
        for text in ["NaN", "-1", "1e300", "03/09/2026", ""] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
