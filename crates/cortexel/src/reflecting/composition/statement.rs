//! An assertion or a retraction, as a caller writes it.

use cortexel_core::{Id, Time};
use cortexel_reflect::composition::{Arc, FactValue, Opinion, SourceType};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};

use crate::{Error, Result};

/// One thing that a source says of a fact.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Statement {
    /// What it is about, such as a shot.
    pub subject: String,
    /// Which of the subject's facts it is.
    pub key: String,
    /// Text, a number, a flag, or a list of texts or of numbers.
    pub value: Json,
    /// Who says so.
    pub source: String,
    /// The name of an [`Arc`]. If left out, an assertion is local and a retraction is of every arc.
    pub arc: Option<String>,
    /// The name of a [`SourceType`]; by default `person`.
    pub source_type: Option<String>,
    /// The subject's project, or none for every project.
    pub scope: Option<String>,
    /// When it was said; by default now.
    pub time: Option<Time>,
    /// In place of a value: says that there is none, which hides weaker opinions.
    pub block: bool,
    /// In place of a value: takes the source's opinion back, so that a weaker one shows.
    pub retract: bool,
}

impl Statement {
    /// Reads a JSON object. An error names its field.
    pub fn from_json(json: &Json) -> Result<Self> {
        let alone = |(field, value): (&String, &Json)| {
            Some(format!("{field}: {}", Self::deserialize(json!({field: value})).err()?))
        };
        let Json::Object(fields) = json else {
            return Err(Error::Invalid("a statement must be a JSON object".to_owned()));
        };
        Self::deserialize(json).map_err(|error| {
            Error::Invalid(fields.iter().find_map(alone).unwrap_or(error.to_string()))
        })
    }

    pub(super) fn kinds(&self) -> Result<(Option<Arc>, SourceType), String> {
        let source_type = named("source_type", &self.source_type)?;
        Ok((named("arc", &self.arc)?, source_type.unwrap_or(SourceType::Person)))
    }

    /// Its words, checked.
    pub(crate) fn opinion(&self, salt: Id) -> Result<Opinion, String> {
        let given = [!self.value.is_null(), self.block, self.retract];
        if given.into_iter().filter(|&it| it).count() != 1 {
            return Err("give exactly one of value, block and retract".to_owned());
        }
        let Self { subject, key, source, scope, .. } = self.clone();
        let value = FactValue::from_json(&self.value)?;
        let opinion = Opinion { scope, subject, key, source, value, salt };
        opinion.validate().map(|()| opinion)
    }
}

fn named<T: DeserializeOwned>(field: &str, name: &Option<String>) -> Result<Option<T>, String> {
    let name = name.as_ref().map(|it| it.trim().to_lowercase());
    serde_json::from_value(json!(name)).map_err(|error| format!("{field}: {error}"))
}
