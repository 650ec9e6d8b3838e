//! One sample, and the checks that every format shares. No message repeats a value.

use cortexel_core::Time;
use serde::{Deserialize, Serialize};

/// What a sample measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Beats a minute.
    HeartRate,
    /// Milliseconds.
    HeartRateVariabilitySdnn,
    /// Beats a minute.
    RestingHeartRate,
    /// Breaths a minute.
    RespiratoryRate,
    /// Kilocalories.
    ActiveEnergyBurned,
    /// Steps.
    StepCount,
    /// Hours.
    SleepAnalysis,
    /// Per cent.
    OxygenSaturation,
    /// Degrees Celsius.
    BodyTemperature,
}

/// A checked sample, in its measure's own unit. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// When it was taken.
    pub time: Time,
    /// What it measures.
    pub measure: Measure,
    /// How much.
    pub value: f64,
}

/// What is wrong with one field.
#[derive(Debug, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct FieldError {
    /// The field's name.
    pub field: String,
    /// What it should be.
    pub reason: String,
}

impl FieldError {
    pub(super) fn new(field: &str, reason: impl Into<String>) -> Self {
        Self { field: field.chars().take(40).collect(), reason: reason.into() }
    }
}

/// A unit's spelling, and its conversion to the measure's own.
type Unit = (&'static str, fn(f64) -> f64);

const SAME: fn(f64) -> f64 = |it| it;
const BEATS: &[Unit] = &[("count/min", SAME), ("bpm", SAME), ("count/s", |it| it * 60.0)];
const BREATHS: &[Unit] = &[("count/min", SAME), ("breaths/min", SAME), ("count/s", |it| it * 60.0)];
const MILLISECONDS: &[Unit] = &[("ms", SAME), ("s", |it| it * 1e3)];
const ENERGY: &[Unit] = &[("kcal", SAME), ("Cal", SAME), ("kJ", |it| it / 4.184)];
const COUNT: &[Unit] = &[("count", SAME), ("steps", SAME)];
const HOURS: &[Unit] =
    &[("h", SAME), ("hr", SAME), ("min", |it| it / 60.0), ("s", |it| it / 3600.0)];
/// Apple writes 97% as 0.97. No living person is at 1%, so the two cannot be confused.
const PER_CENT: &[Unit] = &[("%", |it| if it <= 1.0 { it * 100.0 } else { it })];
const FAHRENHEIT: fn(f64) -> f64 = |it| (it - 32.0) / 1.8;
const DEGREES: &[Unit] = &[("degC", SAME), ("°C", SAME), ("degF", FAHRENHEIT), ("°F", FAHRENHEIT)];

/// A measure's name, its units with its own first, and the least and most that a body gives.
pub(super) struct Rule(pub Measure, &'static str, &'static [Unit], f64, f64);

const RULES: [Rule; 9] = [
    Rule(Measure::HeartRate, "heart_rate", BEATS, 20.0, 250.0),
    Rule(
        Measure::HeartRateVariabilitySdnn,
        "heart_rate_variability_sdnn",
        MILLISECONDS,
        1.0,
        500.0,
    ),
    Rule(Measure::RestingHeartRate, "resting_heart_rate", BEATS, 20.0, 200.0),
    Rule(Measure::RespiratoryRate, "respiratory_rate", BREATHS, 3.0, 80.0),
    Rule(Measure::ActiveEnergyBurned, "active_energy_burned", ENERGY, 0.0, 20_000.0),
    Rule(Measure::StepCount, "step_count", COUNT, 0.0, 200_000.0),
    Rule(Measure::SleepAnalysis, "sleep_analysis", HOURS, 0.0, 24.0),
    Rule(Measure::OxygenSaturation, "oxygen_saturation", PER_CENT, 50.0, 100.0),
    Rule(Measure::BodyTemperature, "body_temperature", DEGREES, 30.0, 45.0),
];

/// A name's letters, so that `heart_rate`, `Heart Rate` and `HeartRate` agree.
pub(super) fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase())
}

impl Rule {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.strip_prefix("HKQuantityTypeIdentifier").unwrap_or(name);
        RULES.iter().find(|rule| letters(rule.1).eq(letters(name)))
    }

    /// `value` in the measure's own unit.
    pub fn convert(&self, value: &str, unit: &str) -> Result<f64, FieldError> {
        let Self(_, name, units, ..) = self;
        let convert = units.iter().find(|it| it.0.eq_ignore_ascii_case(unit.trim()));
        let (_, convert) = convert.ok_or_else(|| {
            let known = Vec::from_iter(units.iter().map(|it| it.0)).join(", ");
            FieldError::new("unit", format!("{name} takes {known}"))
        })?;
        number("value", value).map(convert)
    }

    pub fn require_plausible(&self, value: f64) -> Result<f64, FieldError> {
        let &Self(_, name, units, least, most) = self;
        let reason = || format!("{name} must be from {least} to {most} {}", units[0].0);
        let plausible = (least..=most).contains(&value).then_some(value);
        plausible.ok_or_else(|| FieldError::new("value", reason()))
    }
}

/// A finite number, with a decimal point or comma.
fn number(field: &str, text: &str) -> Result<f64, FieldError> {
    let text = text.trim();
    let could_be_thousands = |(whole, rest): (&str, &str)| whole != "0" && rest.len() == 3;
    if text.split_once(',').is_some_and(could_be_thousands) {
        let why =
            "a comma before three digits could mark thousands or decimals; write 1234 or 1.234";
        return Err(FieldError::new(field, why));
    }
    let number = text.replacen(',', ".", 1).parse().ok().filter(|it: &f64| it.is_finite());
    number.ok_or_else(|| FieldError::new(field, "expected a number, as in 61.5"))
}

pub(super) fn time(field: &str, text: &str) -> Result<Time, FieldError> {
    // Apple puts a space before the offset.
    let joined = text.trim().replace(" +", "+").replace(" -", "-");
    joined
        .parse()
        .map_err(|_| FieldError::new(field, "expected a time, as in 2026-03-09T14:30:00Z"))
}

/// The fields that every sample has.
pub(super) const REQUIRED: [&str; 4] = ["type", "value", "unit", "sampled_at"];
/// Those that are checked and then dropped.
pub(super) const OPTIONAL: [&str; 3] = ["source", "ingested_at", "confidence"];

impl Sample {
    /// Checks the fields that `field` gives by name.
    pub(super) fn from_fields(field: impl Fn(&str) -> Option<String>) -> Result<Self, FieldError> {
        let given = |name| field(name).filter(|it| !it.trim().is_empty());
        let required = |name| given(name).ok_or_else(|| FieldError::new(name, "it is missing"));
        let rule = Rule::named(&required("type")?).ok_or_else(|| {
            FieldError::new("type", format!("expected one of {}", RULES.map(|it| it.1).join(", ")))
        })?;
        let value =
            rule.require_plausible(rule.convert(&required("value")?, &required("unit")?)?)?;
        given("ingested_at").map(|it| time("ingested_at", &it)).transpose()?;
        let is_a_share = |text: String| number("", &text).is_ok_and(|it| (0.0..=1.0).contains(&it));
        if !given("confidence").is_none_or(is_a_share) {
            return Err(FieldError::new("confidence", "expected a number from 0 to 1"));
        }
        Ok(Self { time: time("sampled_at", &required("sampled_at")?)?, measure: rule.0, value })
    }

    /// Checks one JSON object.
    pub fn from_json(json: &serde_json::Value) -> Result<Self, FieldError> {
        use serde_json::Value;

        let fields =
            json.as_object().ok_or_else(|| FieldError::new("sample", "expected an object"))?;
        let known = || REQUIRED.into_iter().chain(OPTIONAL);
        if let Some(unknown) = fields.keys().find(|key| known().all(|it| it != *key)) {
            let known = Vec::from_iter(known()).join(", ");
            return Err(FieldError::new(unknown, format!("no such field; the fields are {known}")));
        }
        Self::from_fields(|name| match fields.get(name)? {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        })
    }
}
