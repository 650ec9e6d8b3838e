//! What one source says of one key.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{resolve, seal};

const MOST_NAME_BYTES: usize = 256;
const MOST_SCOPE_BYTES: usize = 4096;
const MOST_VALUE_BYTES: usize = 16 << 10;
/// A double holds every whole number up to this one.
const MOST_EXACT: u64 = 1 << 53;

/// How an opinion reaches its subject, strongest first.
#[derive(
    Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FactArc")]
pub enum Arc {
    /// Said of the subject itself.
    Local,
    /// The same, in a layer beneath the local ones.
    Sublayer,
    /// From a class to which it belongs.
    Inherits,
    /// From a chosen alternative.
    Variants,
    /// From an asset that it uses.
    References,
    /// From an asset that may be unloaded.
    Payloads,
    /// A fallback, which anything overrides.
    Specializes,
}

impl Arc {
    /// Its name in commands and reports.
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// What kind of thing a source is. It has no bearing on strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FactSourceType")]
pub enum SourceType {
    /// Someone said so.
    Person,
    /// A model inferred it.
    Agent,
    /// A program measured it.
    Tool,
    /// It is written somewhere.
    Document,
}

/// The value of a fact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FactValue {
    /// No value, which hides all weaker ones.
    Blocked,
    /// A `string`.
    Text(String),
    /// A `double`.
    Number(f64),
    /// A `bool`.
    Flag(bool),
    /// A `string[]`, or any empty list.
    Texts(Vec<String>),
    /// A `double[]`.
    Numbers(Vec<f64>),
}

impl FactValue {
    /// The value that JSON stands for; `null` is a block.
    pub fn from_json(json: &Json) -> Result<Self, String> {
        let number = |it: &Json| {
            let whole = it.as_u64().or(it.as_i64().map(i64::unsigned_abs));
            // Adding zero makes -0 the same value as 0.
            it.as_f64().filter(|_| whole.is_none_or(|it| it <= MOST_EXACT)).map(|it| it + 0.0)
        };
        let value = match json {
            Json::Null => Some(Self::Blocked),
            Json::Bool(flag) => Some(Self::Flag(*flag)),
            Json::String(text) => Some(Self::Text(text.clone())),
            Json::Number(_) => number(json).map(Self::Number),
            Json::Array(items) => (Vec::deserialize(json).ok().map(Self::Texts))
                .or_else(|| items.iter().map(number).collect::<Option<_>>().map(Self::Numbers)),
            Json::Object(_) => None,
        };
        let kinds = "value must be text, a number, a flag, or a list of texts or of numbers; give a \
                     whole number past 2^53 as text";
        value.ok_or_else(|| kinds.to_owned())
    }

    /// The inverse of [`from_json`](Self::from_json).
    pub fn to_json(&self) -> Json {
        let number = |&it: &f64| match it.fract() == 0.0 && it.abs() <= MOST_EXACT as f64 {
            true => json!(it as i64),
            false => json!(it),
        };
        match self {
            Self::Blocked => Json::Null,
            Self::Text(text) => json!(text),
            Self::Number(it) => number(it),
            Self::Flag(flag) => json!(flag),
            Self::Texts(texts) => json!(texts),
            Self::Numbers(all) => all.iter().map(number).collect(),
        }
    }

    /// The texts in it.
    pub fn texts(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::Texts(texts) => texts,
            _ => &[],
        }
    }
}

/// One assertion of a fact. It stays, with `Erased`, when its [`Opinion`] is gone.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[component(immutable, on_insert = seal::note_leaf)]
pub struct Assertion {
    /// Its leaf in the Merkle tree, in order of arrival.
    pub place: u64,
    /// When its source said it.
    pub time: Time,
    /// How it reaches its subject.
    pub arc: Arc,
    /// What its source is.
    pub source_type: SourceType,
    /// The hash of its leaf.
    pub digest: String,
}

/// The words of an assertion.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[component(immutable, on_insert = resolve::enter, on_discard = resolve::leave)]
pub struct Opinion {
    /// The project of its subject, or none for every project.
    pub scope: Option<String>,
    /// What it is about, such as a shot.
    pub subject: String,
    /// Which of the subject's facts it is.
    pub key: String,
    /// Who says so.
    pub source: String,
    /// What they say.
    pub value: FactValue,
    /// Erased with the words, so that they cannot be guessed from the hash that stays.
    pub salt: Id,
}

/// Stands for a subject in a project, or in all.
pub fn subject_id(scope: &Option<String>, subject: &str) -> Id {
    Id::named("fact.subject", json!([scope, subject]).to_string())
}

impl Opinion {
    /// The same for all opinions of one subject.
    pub fn subject_id(&self) -> Id {
        subject_id(&self.scope, &self.subject)
    }

    /// Whether any of its words pass `test`.
    pub fn says(&self, test: impl Fn(&String) -> bool) -> bool {
        [&self.subject, &self.key, &self.source].into_iter().chain(self.value.texts()).any(test)
    }

    /// Refuses, by the name of its field, what is too long or would not be the same in USD.
    pub fn validate(&self) -> Result<(), String> {
        let names = [("subject", &self.subject), ("key", &self.key), ("source", &self.source)];
        let names = names.into_iter().map(|(field, name)| (field, name, MOST_NAME_BYTES));
        let scope = self.scope.iter().map(|it| ("scope", it, MOST_SCOPE_BYTES));
        let usd_changes = |it: char| matches!(it, '\0' | '␀' | '␛');
        for (field, name, most) in names.chain(scope) {
            if name.trim().is_empty() || name.len() > most {
                return Err(format!("{field} must have 1 to {most} bytes, and not be blank"));
            }
            if name.contains(|it: char| it.is_control() || usd_changes(it)) {
                return Err(format!("{field} may not hold a control character, ␀ or ␛"));
            }
        }
        if self.value.texts().iter().any(|it| it.contains(usd_changes)) {
            return Err("value may not hold a NUL, ␀ or ␛, which USD would change".to_owned());
        }
        if self.value.to_json().to_string().len() > MOST_VALUE_BYTES {
            return Err("value may have 16 KiB as JSON; keep a longer text as a memory".to_owned());
        }
        Ok(())
    }

    /// The text whose hash is the leaf of the assertion `id`.
    pub fn leaf(&self, id: Id, time: Time, arc: Arc, source_type: SourceType) -> String {
        let Self { scope, subject, key, source, value, salt } = self;
        let value = value.to_json();
        json!([scope, subject, key, value, source, source_type, arc, time, id, salt]).to_string()
    }
}
