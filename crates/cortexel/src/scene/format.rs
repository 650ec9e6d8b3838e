//! A scene file as it is written. `docs/scenes.md` describes each field.

use std::collections::BTreeMap;

use cortexel_cognition::Signals;
use cortexel_core::{Time, Tokens};
use cortexel_forecast::trajectory::Profile;
use cortexel_memory::{MemoryKind, Tier};
use jiff::{SpanRelativeTo, civil};
use ron::value::RawValue;
use serde::Deserialize;

use crate::Correction;

#[derive(Deserialize)]
#[serde(rename = "Scene", deny_unknown_fields)]
pub(super) struct File<'a> {
    #[serde(default)]
    pub name: String,
    #[serde(borrow)]
    pub start: &'a RawValue,
    #[serde(default)]
    pub seed: u64,
    #[serde(borrow, default)]
    pub preset: Option<&'a RawValue>,
    #[serde(borrow, default)]
    pub settings: Option<&'a RawValue>,
    #[serde(borrow, default)]
    pub agents: Vec<&'a RawValue>,
    #[serde(borrow)]
    pub script: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Agent {
    pub name: String,
    pub parent: Option<String>,
}

#[derive(Deserialize)]
pub(super) enum Step {
    At(Moment),
    Wait(Seconds),
    Session(Session),
    Prompt(Turn),
    Tool(Tool),
    Reply(Reply),
    Interrupt,
    Correct(Correction),
    Remember(Remember),
    Attend(Attend),
    AttendTogether(BTreeMap<String, f64>),
    Pin(Pin),
    Unpin(Unpin),
    Recall(Recall),
    Sleep,
    Intake(serde_json::Map<String, serde_json::Value>),
    Recalibrate,
    CheckIn,
    Configure(BTreeMap<String, Box<RawValue>>),
    Memories(Memories),
    Sessions(Sessions),
    Trajectories(Trajectories),
    Queries(Queries),
    Fact(Box<crate::reflecting::composition::Statement>),
    Facts(String),
    Inquire,
    AnswerInquiry(String),
    Claim(super::verification::ClaimStep),
    Verdict(super::verification::VerdictStep),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Session {
    pub name: String,
    pub agent: Option<String>,
    pub person: Option<String>,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub project: String,
    #[serde(default)]
    pub model: String,
}

impl Session {
    /// Whether everything that this step says was also said on opening the session.
    pub fn agrees_with(&self, opened: &Self) -> bool {
        let texts = [
            (&self.title, &opened.title),
            (&self.project, &opened.project),
            (&self.model, &opened.model),
        ];
        let names = [(&self.agent, &opened.agent), (&self.person, &opened.person)];
        texts.iter().all(|(now, then)| now.is_empty() || now == then)
            && names.iter().all(|(now, then)| now.is_none() || now == then)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Turn {
    pub text: Option<String>,
    #[serde(default)]
    pub signals: Box<Signals>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    pub name: String,
    #[serde(default)]
    pub target: String,
    #[serde(default)]
    pub changes: Vec<String>,
    #[serde(default)]
    pub takes: Seconds,
    pub agent: Option<String>,
    pub error: Option<String>,
    pub refused: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    #[serde(default)]
    pub tokens: Tokens,
    #[serde(default)]
    pub takes: Seconds,
    pub agent: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Remember {
    pub text: String,
    pub key: Option<String>,
    pub vector: Option<Vec<f32>>,
    #[serde(default)]
    pub floor: f64,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default, rename = "type")]
    pub kind: MemoryKind,
    #[serde(default)]
    pub tier: Tier,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Attend {
    pub key: String,
    pub weight: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    pub key: String,
    pub floor: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Unpin {
    pub key: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recall {
    pub text: Option<String>,
    pub vector: Option<Vec<f32>>,
    pub limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Memories {
    pub count: u64,
    #[serde(default)]
    pub over: Seconds,
    pub dimension: Option<u16>,
    #[serde(default)]
    pub attended: f64,
    #[serde(default)]
    pub protected: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sessions {
    pub count: u64,
    pub exchanges: u64,
    pub every: Seconds,
    #[serde(default)]
    pub words: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trajectories {
    pub count: u64,
    #[serde(default)]
    pub persistence: f64,
    pub profiles: Option<Vec<Profile>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queries {
    pub count: u64,
    pub limit: Option<usize>,
}

/// A number, or text that has still to be read.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a quoted text")]
enum Spelling {
    Number(f64),
    Text(String),
}

/// A length of time: seconds, or text such as `"1h 30m"`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Spelling")]
pub(super) struct Seconds(pub f64);

impl TryFrom<Spelling> for Seconds {
    type Error = &'static str;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        let seconds = match spelling {
            Spelling::Number(seconds) => Some(seconds),
            Spelling::Text(text) => (text.trim().to_lowercase().parse::<jiff::Span>())
                .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
                .map(|duration| duration.as_secs_f64())
                .ok(),
        };
        let seconds = seconds.filter(|seconds| (0.0..1e11).contains(seconds));
        seconds.map(Self).ok_or(r#"expected a length of time, such as "45s", "1h 30m" or 90"#)
    }
}

/// A date, or a time of day.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Spelling")]
pub(super) enum Moment {
    Date(Time),
    OfDay(f64),
}

impl TryFrom<Spelling> for Moment {
    type Error = cortexel_core::TimeError;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        match spelling {
            Spelling::Number(seconds) => Time::from_unix(seconds).map(Self::Date),
            Spelling::Text(text) => text.parse().map(Self::Date).or_else(|error| {
                let text = text.trim();
                let padded =
                    if text.find(':') == Some(1) { format!("0{text}") } else { text.into() };
                let time: civil::Time = padded.parse().map_err(|_| error)?;
                Ok(Self::OfDay(time.duration_since(civil::Time::midnight()).as_secs_f64()))
            }),
        }
    }
}
