//! SYNAPSE's record, with the defaults that it gives to missing keys.

use serde::{Deserialize, Deserializer};

use super::key::sha256_hex;
use crate::python_json;

const TYPES: &str = "context decision task action note reference feedback error summary";
const TIERS: &str = "conversation shot sequence show";
const LINK_TYPES: &str = "related supports contradicts supersedes depends_on caused_by implements";
const SUMMARY_CHARACTERS: usize = 100;

/// One memory. Empty text stands for a value that is not set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a record")]
pub struct Record {
    /// Its id.
    #[serde(deserialize_with = "or_empty")]
    pub id: String,
    /// When it was made, in ISO 8601.
    #[serde(deserialize_with = "or_empty")]
    pub created_at: String,
    /// When it was last changed.
    #[serde(deserialize_with = "or_empty")]
    pub updated_at: String,
    /// Its text.
    #[serde(deserialize_with = "or_empty")]
    pub content: String,
    /// One line that stands for the text.
    #[serde(deserialize_with = "or_empty")]
    pub summary: String,
    /// One of SYNAPSE's nine types, such as `decision`.
    #[serde(deserialize_with = "or_empty")]
    pub memory_type: String,
    /// `conversation`, `shot`, `sequence` or `show`.
    #[serde(deserialize_with = "or_empty")]
    pub tier: String,
    /// Free labels.
    #[serde(deserialize_with = "or_empty")]
    pub tags: Vec<String>,
    /// Words to find it by.
    #[serde(deserialize_with = "or_empty")]
    pub keywords: Vec<String>,
    /// The Houdini nodes that it concerns.
    #[serde(deserialize_with = "or_empty")]
    pub node_paths: Vec<String>,
    /// Links to other records.
    #[serde(deserialize_with = "or_empty")]
    pub links: Vec<Link>,
    /// The scene file.
    #[serde(deserialize_with = "or_empty")]
    pub hip_file: String,
    /// That file's version, or 0.
    #[serde(deserialize_with = "or_empty")]
    pub hip_version: f64,
    /// The frame. Houdini's own frames are floats.
    pub frame: Option<f64>,
    /// The first and last frame.
    pub frame_range: Option<[f64; 2]>,
    /// What made it; SYNAPSE reads a missing one as `user`.
    pub source: Option<String>,
    /// Who made it.
    #[serde(deserialize_with = "or_empty")]
    pub agent_id: String,
    /// How sure its source was; SYNAPSE reads a missing one as 1.
    pub confidence: Option<f64>,
    /// A vector that SYNAPSE's search does not use. `None` stands for a NaN.
    #[serde(deserialize_with = "or_empty")]
    pub embedding: Vec<Option<f64>>,
    /// Whether it was folded into another record.
    #[serde(deserialize_with = "or_empty")]
    pub is_consolidated: bool,
    /// That record.
    pub consolidated_into: Option<String>,
    /// Why a decision was taken.
    #[serde(deserialize_with = "or_empty")]
    pub reasoning: String,
    /// What else was considered.
    #[serde(deserialize_with = "or_empty")]
    pub alternatives: Vec<String>,
    /// How far a task has come.
    #[serde(deserialize_with = "or_empty")]
    pub status: String,
    /// What a reference points to.
    #[serde(deserialize_with = "or_empty")]
    pub ref_uri: String,
}

/// A link from one record to another.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a link")]
pub struct Link {
    /// The other record.
    #[serde(deserialize_with = "or_empty")]
    pub target_id: String,
    /// One of SYNAPSE's seven types, such as `supports`.
    #[serde(deserialize_with = "or_empty")]
    pub link_type: String,
    /// Why.
    #[serde(deserialize_with = "or_empty")]
    pub reason: String,
    /// When it was made.
    #[serde(deserialize_with = "or_empty")]
    pub created_at: String,
    /// Whether it holds both ways.
    #[serde(deserialize_with = "or_empty")]
    pub bidirectional: bool,
}

fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Record {
    pub(super) fn parse(text: &[u8]) -> Result<Self, String> {
        // Serde would also read a list, as the fields in order.
        if !text.starts_with(b"{") {
            return Err("not a JSON object".to_owned());
        }
        python_json::parse::<Self>(text)?.complete()
    }

    /// The record that a payload of Moneta's is, if it is one.
    pub(crate) fn from_payload(payload: &str) -> Option<Self> {
        let text = payload.starts_with('{').then_some(payload.as_bytes())?;
        let record: Self = python_json::parse(text).ok()?;
        let is_synapse = [&record.id, &record.memory_type, &record.created_at, &record.tier]
            .iter()
            .all(|field| !field.is_empty());
        is_synapse.then(|| record.complete().ok())?
    }

    fn complete(mut self) -> Result<Self, String> {
        if self.content.is_empty() && self.summary.is_empty() && self.memory_type.is_empty() {
            return Err("the record has no content".to_owned());
        }
        one_of("memory_type", &mut self.memory_type, TYPES, "note")?;
        one_of("tier", &mut self.tier, TIERS, "shot")?;
        for link in &mut self.links {
            one_of("link_type", &mut link.link_type, LINK_TYPES, "related")?;
        }
        if self.id.is_empty() {
            let identity = format!("{}:{}:{}", self.content, self.created_at, self.memory_type);
            self.id = format!("mem_{}", sha256_hex(identity.as_bytes(), 12));
        }
        if self.summary.is_empty() {
            let first = self.content.split('\n').next().unwrap_or_default();
            self.summary = match first.char_indices().nth(SUMMARY_CHARACTERS) {
                Some((end, _)) => format!("{}...", &first[..end]),
                None => first.to_owned(),
            };
        }
        if self.updated_at.is_empty() {
            self.updated_at.clone_from(&self.created_at);
        }
        Ok(self)
    }
}

fn one_of(field: &str, value: &mut String, known: &str, default: &str) -> Result<(), String> {
    if value.is_empty() {
        default.clone_into(value);
    }
    if known.split(' ').any(|name| name == value) {
        return Ok(());
    }
    Err(format!("{field} is {value:?}, not one of: {}", known.replace(' ', ", ")))
}
