//! The schema barrier: what a model wrote is checked field by field before any of it is kept.

use cortexel_core::Id;
use cortexel_memory::{MemoryKind, Record};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::required;
use crate::{Error, NewMemory, Result, Runtime};

/// The longest output that the barrier reads.
pub const MOST_OUTPUT_BYTES: usize = 1 << 20;
const MOST_ITEMS: usize = 1000;
const MOST_TAG_BYTES: usize = 1024;

/// `value` as a `T`, or a message that starts with the field at fault.
pub fn parsed<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

fn unless(holds: bool, field: &str, rule: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Invalid(format!("{field}: {rule}")))
}

/// Every other key, such as the mood in `epigenetic_wash`, is dropped unread.
#[derive(Deserialize)]
#[serde(expecting = "an object with core_memory")]
struct Output {
    core_memory: CoreMemory,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with facts")]
struct CoreMemory {
    facts: Vec<String>,
    decisions: Option<Vec<String>>,
    confidence: Option<f64>,
}

/// What passed the barrier.
#[derive(Clone, Debug, Serialize)]
pub struct KeptOutput {
    /// The memory of each fact.
    pub facts: Vec<Id>,
    /// The memory of each decision.
    pub decisions: Vec<Id>,
    /// The model's confidence, which each has as a tag such as `confidence:0.8`.
    pub confidence: Option<f64>,
}

/// Models often put JSON in a code fence.
fn unfenced(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}').trim();
    let inner = text.strip_prefix("```").and_then(|it| it.strip_suffix("```"));
    inner.map_or(text, |it| it.trim_start_matches(|it: char| it.is_ascii_alphabetic()))
}

impl Runtime {
    /// Keeps the facts and decisions in a model's JSON output as memories of `scope`, all or none.
    pub fn keep_output(&self, output: &str, scope: Option<&str>) -> Result<KeptOutput> {
        unless(output.len() <= MOST_OUTPUT_BYTES, "output", "it may have at most 1 MiB")?;
        let value = serde_json::from_str(unfenced(output))
            .map_err(|error| Error::Invalid(format!("output: it is not JSON: {error}")))?;
        let CoreMemory { facts, decisions, confidence } =
            parsed::<Output>(&value).map_err(Error::Invalid)?.core_memory;
        let is_a_share = confidence.is_none_or(|it| (0.0..=1.0).contains(&it));
        unless(is_a_share, "core_memory.confidence", "it must be from 0 to 1")?;

        let labels = Record {
            tags: Vec::from_iter(confidence.map(|it| format!("confidence:{it}"))),
            scope: scope.map(str::to_owned),
            source: Some("ai".into()),
            ..Record::default()
        };
        let (count, mut memories) = (facts.len(), Vec::new());
        for (name, kind, texts) in [
            ("core_memory.facts", MemoryKind::default(), facts),
            ("core_memory.decisions", MemoryKind::Decision, decisions.unwrap_or_default()),
        ] {
            unless(texts.len() <= MOST_ITEMS, name, "give at most 1000 at once")?;
            for (at, text) in texts.iter().enumerate() {
                let payload = required(&format!("{name}[{at}]"), text)?;
                let record = Record { payload, kind, ..labels.clone() };
                memories.push(NewMemory { record, ..NewMemory::default() });
            }
        }
        let mut facts = self.remember(memories)?;
        Ok(KeptOutput { decisions: facts.split_off(count), facts, confidence })
    }
}

/// Refuses more or longer tags than any label needs.
pub(crate) fn check_tags(tags: &[String], domain: Option<&str>) -> Result<()> {
    let rule = "it may have at most 1024 bytes";
    unless(tags.len() <= MOST_ITEMS, "tags", "give at most 1000")?;
    unless(domain.is_none_or(|it| it.len() <= MOST_TAG_BYTES), "domain", rule)?;
    let long = tags.iter().position(|it| it.len() > MOST_TAG_BYTES);
    long.map_or(Ok(()), |at| unless(false, &format!("tags[{at}]"), rule))
}

/// Checks those of Harlo's fields that an injection state has.
pub(crate) fn check_injection_state(state: &Map<String, Value>) -> Result<()> {
    let within = |value: &Value, most| value.as_f64().is_some_and(|it| (0.0..=most).contains(&it));
    state.iter().try_for_each(|(key, value)| {
        let (holds, rule) = match key.as_str() {
            "profile" => (value.is_string(), "it must be text"),
            "s_nm" => (within(value, 0.025), "it must be from 0 to 0.025"),
            "alpha" => (within(value, 1.0), "it must be from 0 to 1"),
            "exchange_count" => (value.is_u64(), "it must be a count"),
            "transition" => (
                matches!(value.as_str(), Some("activated" | "deactivated" | "red_override")),
                "it must be activated, deactivated or red_override",
            ),
            _ => return Ok(()),
        };
        unless(holds, &format!("injection_state.{key}"), rule)
    })
}
