//! The parts of a memory's record that most memories lack. All of this is content.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Deposited, Record, catalogue::note_change};

/// How one memory bears on another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    /// In some way.
    #[default]
    Related,
    /// It is evidence for the other.
    Supports,
    /// It is evidence against the other.
    Contradicts,
    /// It replaces the other.
    Supersedes,
    /// It needs the other.
    DependsOn,
    /// It followed from the other.
    CausedBy,
    /// It carries the other out.
    Implements,
}

/// A link to another memory, which need not be in this world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Link {
    /// The other memory's id, or its [`Details::original_id`].
    pub target: String,
    /// How they are related.
    #[serde(rename = "type")]
    pub kind: LinkKind,
    /// Why.
    pub reason: String,
    /// When the link was made.
    pub created: Option<Time>,
    /// Whether it holds both ways.
    pub bidirectional: bool,
}

/// A memory's place in a scene, its reasons and its links.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[component(storage = "SparseSet", on_insert = note_change)]
pub struct Details {
    /// One line that stands for the text.
    pub summary: Option<String>,
    /// Words to find it by.
    pub keywords: Vec<String>,
    /// Links to other memories.
    pub links: Vec<Link>,
    /// The scene file that it concerns.
    pub scene_file: Option<String>,
    /// That file's version.
    pub scene_version: Option<i64>,
    /// The nodes that it concerns.
    pub node_paths: Vec<String>,
    /// The frame that it concerns.
    pub frame: Option<i64>,
    /// The first and last frame that it concerns.
    pub frame_range: Option<[i64; 2]>,
    /// Why a decision was taken.
    pub reasons: Vec<String>,
    /// What else was considered.
    pub alternatives: Vec<String>,
    /// How far a task has come.
    pub status: Option<String>,
    /// What a reference points to.
    pub uri: Option<String>,
    /// How sure its source was, in 0..=1.
    pub confidence: Option<f64>,
    /// When its source last changed it.
    pub updated: Option<Time>,
    /// Its id in the system from which it was imported.
    pub original_id: Option<String>,
    /// Whether that system had folded it into another memory.
    pub folded: bool,
    /// The original id of that memory.
    pub folded_into: Option<String>,
    /// A vector that came with it and that search does not use, as it is of another model.
    pub original_vector: Vec<f64>,
}

/// A caller's short form of a memory, which USD serves in place of an extract.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
pub struct Gist {
    /// The short form.
    pub text: String,
}

/// Gives a memory the [`Gist`] in its content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetGist {
    /// The memory.
    pub id: Id,
}

impl Input for SetGist {
    const KIND: &'static str = "memory.set_gist/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")?;
        Ok(context.content::<Gist>().map_or(Ok(()), |gist| Record::check_text(&gist.text))?)
    }

    fn apply(&self, _: &mut World, _: &Context) {}
}
