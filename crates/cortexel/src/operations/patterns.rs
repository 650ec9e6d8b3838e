//! The operation on patterns. Comments on fields are what a model reads in the schemas.

use cortexel_core::Id;
use cortexel_reflect::inquiry::Inquiry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Effect, Operation};
use crate::{
    Error, Result, Runtime,
    reflecting::inquiry::{Answered, Pattern, Patterns, Skill},
};

const MOST_LISTED: usize = 10;

pub(super) fn operation() -> Operation {
    let description =
        "List patterns in the person's work, with evidence. Or relay their reply to an inquiry.";
    Operation::new("patterns", Effect::Sets, description, patterns)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Asked {
    inquiry_id: Option<Id>,
    /// The person's exact words.
    answer: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    status: &'static str,
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    patterns: Vec<Pattern>,
    count: usize,
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    skills: Vec<Skill>,
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    answered: Option<Answered>,
}

fn patterns(runtime: &Runtime, caller: &Caller, asked: Asked) -> Result<Found> {
    let (found, answered) = match (asked.inquiry_id, asked.answer) {
        (None, None) => (runtime.patterns(Some(caller))?, None),
        (Some(id), Some(words)) => (Patterns::default(), Some(relay(runtime, id, &words)?)),
        _ => {
            return Err(Error::Invalid(
                "patterns: give both inquiry_id and answer, or neither".into(),
            ));
        }
    };
    let Patterns { mut patterns, mut skills, .. } = found;
    patterns.truncate(MOST_LISTED);
    skills.truncate(MOST_LISTED);
    Ok(Found { status: "ok", count: patterns.len(), patterns, skills, answered })
}

fn relay(runtime: &Runtime, id: Id, words: &str) -> Result<Answered> {
    if runtime.read(|world| id.get::<Inquiry>(world).and_then(|it| it.asked))?.is_none() {
        return Err(Error::Invalid("inquiry_id: no such inquiry was put to the person".into()));
    }
    runtime.answer_inquiry(id, words)
}
