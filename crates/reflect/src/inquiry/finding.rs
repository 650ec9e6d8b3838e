//! What a pattern claims and what it rests on, without anyone's words.

use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What sort of pattern it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PatternKind {
    /// Words that keep coming up together.
    RecurringTheme,
    /// A part of the day in which a measure runs high.
    TimeOfDay,
    /// A measure that rises from day to day.
    Escalation,
    /// A domain that takes more of the work, or goes more easily.
    Growth,
}

/// A part of the person's day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DayPart {
    /// From 05:00.
    Morning,
    /// From 12:00.
    Afternoon,
    /// From 17:00.
    Evening,
    /// From 22:00.
    Night,
}

/// What was measured, in 0..=1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Allostatic load.
    Load,
    /// Frustration.
    Frustration,
    /// The share of tool calls that failed.
    Failures,
    /// A share of the work.
    Share,
}

/// A short hash of one stemmed word. A collision only rules out more than was meant.
pub type WordKey = u32;

/// What a pattern is about. It holds no count, so more evidence never makes a new topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Topic {
    /// Its kind.
    pub kind: PatternKind,
    /// Its words.
    pub keys: Vec<WordKey>,
}

impl Topic {
    /// Whether any of `keys` is one of its words.
    pub fn touches(&self, keys: &[WordKey]) -> bool {
        self.keys.iter().any(|key| keys.contains(key))
    }

    /// Whether a person would take them for one subject. A theme's words drift, so one is enough.
    pub fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind
            && (self.kind == PatternKind::Escalation || self.touches(&other.keys))
    }
}

/// A pattern and its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// What it is about.
    pub topic: Topic,
    /// What was measured.
    pub measure: Measure,
    /// When in the day, for a pattern of that kind.
    pub part: Option<DayPart>,
    /// The measure otherwise, or at first.
    pub usual: f64,
    /// The measure in the pattern, or by now.
    pub seen: f64,
    /// At most how often chance gives as much, after every correction.
    pub chance: f64,
    /// The independent observations: one for each day.
    pub days: u32,
    /// The earliest evidence.
    pub first: Time,
    /// The latest.
    pub last: Time,
    /// A memory, observation or call from each of the latest days.
    pub evidence: Vec<Id>,
}

impl Finding {
    /// Whether it rests on estimates of the person's state.
    pub fn is_about_state(&self) -> bool {
        matches!(self.measure, Measure::Load | Measure::Frustration)
    }
}
