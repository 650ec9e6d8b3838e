//! The record that each mutating call leaves, chained by hashes so that a change shows.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use cortexel_core::{ActsFor, ChildCallOf, Context, Id, InSession, Input, Time, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Action, Agenda, Decision, Ended};

/// The consent of an imported record, whose source kept none.
const UNRECORDED: &str = "unrecorded";

/// The SHA-256, in hex, of a value as compact JSON. A map's keys are sorted.
pub fn digest(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(value).unwrap_or_default()))
}

/// What one mutating call did. What does not apply is empty.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    /// Its place in the chain, from 0.
    pub index: u64,
    /// When the call ended.
    pub time: Time,
    /// The call's id.
    pub call: String,
    /// The tool's name.
    pub tool: String,
    /// The id of the call's session.
    // In USD, `provenance:session` is a memory's.
    #[serde(rename = "session_id")]
    pub session: String,
    /// The id of its agent.
    pub agent: String,
    /// The id of the call within which it ran.
    pub parent: String,
    /// The way by which it came.
    pub origin: String,
    /// The SHA-256 of its arguments.
    pub payload_digest: String,
    /// The SHA-256 of its result or error.
    pub result_digest: String,
    /// How it ended.
    pub outcome: String,
    /// The class of its error.
    pub error_type: String,
    /// The kind of consent that it had.
    pub consent: String,
    /// Who gave that consent.
    pub approved_by: String,
    /// The other fields of an imported record, each as JSON text.
    pub extra: BTreeMap<String, String>,
    /// The hash of the record before.
    pub previous: String,
    /// The digest of this record with this field empty.
    pub hash: String,
}

impl Provenance {
    /// The id of the record at this place in the chain.
    pub fn id_at(index: u64) -> Id {
        Chain::id().child(index)
    }

    /// What [`hash`](Self::hash) must be.
    pub fn due_hash(&self) -> String {
        digest(&Self { hash: String::new(), ..self.clone() })
    }

    /// The record that an ended call is due, without its place in the chain.
    pub fn of_call(world: &World, call: Entity) -> Option<Self> {
        let call = world.entity(call);
        let (action, ended) = (call.get::<Action>()?, call.get::<Ended>()?);
        let id_of = |it: Option<Entity>| {
            it.and_then(|it| world.get::<Id>(it)).map(Id::to_string).unwrap_or_default()
        };
        let grant = call.get::<Decision>().and_then(|it| it.grant.as_ref());
        action.risk.mutates().then_some(())?;
        Some(Self {
            time: call.get::<cortexel_core::ToolEnd>()?.ended,
            call: id_of(Some(call.id())),
            tool: call.get::<ToolCall>()?.name.clone(),
            session: id_of(call.get::<InSession>().map(|it| it.0)),
            agent: id_of(call.get::<ActsFor>().map(|it| it.0)),
            parent: id_of(call.get::<ChildCallOf>().map(|it| it.0)),
            origin: action.origin.to_string(),
            payload_digest: action.payload_digest.clone(),
            result_digest: ended.result_digest.clone(),
            outcome: ended.ending.to_string(),
            error_type: ended.error_type.clone(),
            consent: grant.map(|it| it.consent.to_string()).unwrap_or_default(),
            approved_by: grant.map(|it| it.by.clone()).unwrap_or_default(),
            ..Self::default()
        })
    }

    /// Whether it came from another program, and so has no call here.
    pub fn is_imported(&self) -> bool {
        self.consent == UNRECORDED
    }

    /// Puts this record at the end of the chain.
    pub(crate) fn append(mut self, world: &mut World) {
        let chain = Chain::entity(world);
        let Chain { length, head } = world.get(chain).cloned().unwrap_or_default();
        (self.index, self.previous, self.hash) = (length, head, String::new());
        self.hash = digest(&self);
        world
            .entity_mut(chain)
            .insert(Chain { length: length.saturating_add(1), head: self.hash.clone() });
        let record = Self::id_at(length).entity_or_spawn(world);
        world.entity_mut(record).insert(self);
    }
}

/// The end of the chain of provenance records.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chain {
    /// How many records there are.
    pub length: u64,
    /// The hash of the last.
    pub head: String,
}

impl Chain {
    /// The id of the entity that holds it.
    pub fn id() -> Id {
        Id::named("provenance", "")
    }

    /// That entity, which starts with an empty chain.
    pub(crate) fn entity(world: &mut World) -> Entity {
        let id = Self::id();
        id.entity(world).unwrap_or_else(|| world.spawn((id, Self::default())).id())
    }
}

/// Puts another program's record at the end of the chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRecord(pub Provenance);

impl Input for ImportRecord {
    const KIND: &'static str = "agent.import_record/1";

    fn apply(&self, world: &mut World, _: &Context) {
        let (consent, approved_by) = (UNRECORDED.to_owned(), String::new());
        Provenance { consent, approved_by, ..self.0.clone() }.append(world);
    }
}

pub(crate) fn record(world: &mut World) {
    for call in world.resource::<Agenda>().ended.clone() {
        if let Some(record) = Provenance::of_call(world, call) {
            record.append(world);
        }
    }
}
