//! The ledger of curated verdicts. An entry's words are content. Each deposit and removal is a
//! link in a chain, which holds only the digest of those words.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{
    Context, Erased, Id, Input, InputApp, InputError, Lane, PersistApp, Time, erase_content,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{Chain, digest};

/// The members of a JSON object, each as JSON text, so that no type or digit is lost.
pub type Fields = BTreeMap<String, String>;

/// `fields` as one JSON object.
pub fn object_text(fields: &Fields) -> String {
    let members = fields.iter().map(|(key, json)| format!("{}:{json}", Value::from(key.as_str())));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// A type that a typed field has.
trait Field: Default + PartialEq + Serialize + DeserializeOwned {
    fn read(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    fn write(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Field for String {}
impl Field for Vec<String> {}
impl Field for Fields {
    fn read(json: &str) -> Option<Self> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        Some(members.into_iter().map(|(key, value)| (key, value.get().to_owned())).collect())
    }

    fn write(&self) -> String {
        object_text(self)
    }
}

macro_rules! ledger_entry {
    ($($name:ident: $kind:ty = $doc:literal,)+) => {
        /// The words of one verdict. What does not apply is empty.
        #[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct LedgerEntry {
            $(#[doc = $doc] pub $name: $kind,)+
            /// Unknown fields, and known ones whose value is of another type, as JSON text.
            pub other: Fields,
            /// The fields that its source gave as empty.
            pub blank: Vec<String>,
        }

        impl LedgerEntry {
            /// The names of the typed fields.
            pub const FIELDS: &[&str] = &[$(stringify!($name)),+];

            /// The entry that [`fields`](Self::fields) turns back into the same.
            pub fn from_fields(mut fields: Fields) -> Self {
                let mut entry = Self::default();
                $(if let Some(value) = fields.get(stringify!($name)).and_then(|it| Field::read(it)) {
                    fields.remove(stringify!($name));
                    entry.$name = value;
                    if entry.$name.is_empty() {
                        entry.blank.push(stringify!($name).to_owned());
                    }
                })+
                Self { other: fields, ..entry }
            }

            /// Every field that it was given.
            pub fn fields(&self) -> Fields {
                let mut fields = self.other.clone();
                $(if !self.$name.is_empty() || self.blank.iter().any(|it| it == stringify!($name)) {
                    fields.insert(stringify!($name).to_owned(), self.$name.write());
                })+
                fields
            }
        }
    };
}

ledger_entry! {
    kind: String = "The kind of verdict, such as Confirmation or DeadEnd.",
    verified_by: String = "Who or what verified it. Every entry has this.",
    title: String = "Its title.",
    timestamp: String = "When it was reached, as its author wrote that.",
    session: String = "The session that reached it.",
    against_build: String = "The build on which it was verified.",
    question: String = "What was asked.",
    direction: String = "The approach that was tried.",
    change_applied: String = "What was changed.",
    measured_delta: String = "The difference that was measured.",
    crucible: String = "How it stood up to challenge.",
    notes: String = "Anything else.",
    claim_text: String = "The claim that was checked.",
    claim_locus: String = "Where the claim is made.",
    code_locus: String = "The code that the claim concerns.",
    bound_by: String = "What keeps the claim true.",
    holds: String = "Whether the claim holds.",
    area: String = "The area of work.",
    stakes: String = "What depends on it.",
    probed: String = "Whether or how it was probed.",
    artifact_path: Vec<String> = "The files that show it.",
    probe: Vec<String> = "The probes that were run.",
    session_meta: Fields = "Facts about the session, each as JSON text.",
    extra: Fields = "Further fields, each as JSON text.",
}

/// Why the ledger does not take an entry.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum LedgerError {
    /// It has no `verified_by`.
    #[error("a ledger entry needs verified_by: say who or what verified it")]
    Unverified,
    /// It is too long.
    #[error("a ledger entry may have 1 MiB of text; put long evidence in a file, as artifact_path")]
    TooLong,
}

impl LedgerEntry {
    /// The entry with these fields.
    pub fn from_json(object: serde_json::Map<String, Value>) -> Self {
        let text = |(key, mut value): (String, Value)| {
            value.sort_all_objects();
            (key, value.to_string())
        };
        Self::from_fields(object.into_iter().map(text).collect())
    }

    /// Its fields as one object.
    pub fn to_json(&self) -> Value {
        let value = |(key, json): (String, String)| {
            (key, serde_json::from_str(&json).unwrap_or(Value::String(json)))
        };
        Value::Object(self.fields().into_iter().map(value).collect())
    }

    /// Its id, which follows from what it says.
    pub fn id(&self) -> Id {
        Id::named("ledger_entry", digest(&Self { blank: Vec::new(), ..self.clone() }))
    }

    /// Whether the ledger would take it.
    pub fn validate(&self) -> Result<(), LedgerError> {
        let is_given = |json: &String| !matches!(json.as_str(), "null" | "false" | "[]" | "{}");
        if self.verified_by.trim().is_empty()
            && !self.other.get("verified_by").is_some_and(is_given)
        {
            return Err(LedgerError::Unverified);
        }
        let bytes: usize = self.fields().iter().map(|(key, json)| key.len() + json.len()).sum();
        if bytes > 1 << 20 { Err(LedgerError::TooLong) } else { Ok(()) }
    }
}

/// Marks the entity of a [`LedgerEntry`]. It stays, with `Erased`, when the entry is removed.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InLedger {
    /// The place of the last [`LedgerLink`] that concerns it.
    pub link: u64,
}

/// One deposit or removal.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LedgerLink {
    /// Its place in the chain, from 0.
    pub index: u64,
    /// When.
    pub time: Time,
    /// The entry.
    pub entry: Id,
    /// The digest of the entry's words, or empty for a removal.
    pub words_digest: String,
    /// The hash of the link before.
    pub previous: String,
    /// The digest of this link with this field empty.
    pub hash: String,
}

impl LedgerLink {
    /// The id of the link at this place in the chain.
    pub fn id_at(index: u64) -> Id {
        LedgerChain::id().child(index)
    }

    /// What [`hash`](Self::hash) must be.
    pub fn due_hash(&self) -> String {
        digest(&Self { hash: String::new(), ..self.clone() })
    }

    fn append(world: &mut World, time: Time, entry: Id, words_digest: String) {
        let Chain { length: index, head: previous } = LedgerChain::of(world);
        let mut link = Self { index, time, entry, words_digest, previous, hash: String::new() };
        link.hash = digest(&link);
        let end = Chain { length: index.saturating_add(1), head: link.hash.clone() };
        let [chain, place, entry] =
            [LedgerChain::id(), Self::id_at(index), entry].map(|id| id.entity_or_spawn(world));
        world.entity_mut(chain).insert(LedgerChain { end });
        world.entity_mut(place).insert(link);
        world.entity_mut(entry).insert(InLedger { link: index }).remove::<Erased>();
    }
}

/// The end of the ledger's chain.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LedgerChain {
    end: Chain,
}

impl LedgerChain {
    fn id() -> Id {
        Id::named("ledger", "")
    }

    /// That of this world.
    pub fn of(world: &World) -> Chain {
        Self::id().get::<Self>(world).map(|it| it.end.clone()).unwrap_or_default()
    }
}

/// Adds an entry that the ledger lacks. Its content is the [`LedgerEntry`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DepositVerdict {
    /// The entry's [id](LedgerEntry::id).
    pub id: Id,
    /// Its [`digest`].
    pub words_digest: String,
}

impl DepositVerdict {
    /// The input that adds `entry`.
    pub fn of(entry: LedgerEntry, time: Time) -> cortexel_core::Envelope {
        let body = Self { id: entry.id(), words_digest: digest(&entry) };
        cortexel_core::Envelope::new(time, body).with(entry)
    }
}

impl Input for DepositVerdict {
    const KIND: &'static str = "agent.deposit_verdict/1";

    // A store erases by tick, so a deposit after a removal must not share one with it.
    fn lane(&self) -> Lane {
        Lane::Of(self.id)
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        context.content().map_or(Ok(()), LedgerEntry::validate).map_err(InputError::plugin)?;
        let was_removed = self.id.get::<InLedger>(world).and(self.id.get::<Erased>(world));
        was_removed.map_or_else(|| self.id.require_unused(world), |_| Ok(()))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        LedgerLink::append(world, context.time, self.id, self.words_digest.clone());
    }
}

/// Erases an entry's words. The chain keeps that it was there, and that it was removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveVerdict {
    /// The entry.
    pub id: Id,
}

impl Input for RemoveVerdict {
    const KIND: &'static str = "agent.remove_verdict/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        let is_there =
            self.id.get::<InLedger>(world).is_some() && self.id.get::<Erased>(world).is_none();
        is_there.then_some(()).ok_or(InputError::Unknown { what: "ledger entry", id: self.id })
    }

    fn apply(&self, world: &mut World, context: &Context) {
        LedgerLink::append(world, context.time, self.id, String::new());
        erase_content(world, self.id);
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<DepositVerdict>()
        .add_input::<RemoveVerdict>()
        .persist::<InLedger>("ledger_entry", 1)
        .persist_content::<LedgerEntry>("ledger_entry.words", 1)
        .persist::<LedgerLink>("ledger_link", 1)
        .persist::<LedgerChain>("ledger_chain", 1);
}
