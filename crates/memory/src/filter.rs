//! Which memories a search or a listing looks at.

use bevy_ecs::prelude::*;
use cortexel_core::Time;
use serde::Deserialize;

use crate::{Details, MemoryKind, MemoryState, Record, Tier};

/// Conditions that must all hold. The default lets through all but superseded and hidden memories.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Any of these scopes, where `None` is the global one. Empty means everywhere.
    pub scopes: Vec<Option<String>>,
    /// Every one of these tags.
    pub tags: Vec<String>,
    /// This session.
    pub session: Option<String>,
    /// This type.
    #[serde(rename = "type")]
    pub kind: Option<MemoryKind>,
    /// This tier.
    pub tier: Option<Tier>,
    /// This source.
    pub source: Option<String>,
    /// This author.
    pub author: Option<String>,
    /// This scene file.
    pub scene_file: Option<String>,
    /// This node among its nodes.
    pub node_path: Option<String>,
    /// This frame.
    pub frame: Option<i64>,
    /// This state.
    pub state: Option<MemoryState>,
    /// Made at or after this.
    pub since: Option<Time>,
    /// Made at or before this.
    pub until: Option<Time>,
    /// What was known then: made by this time, and not yet superseded.
    pub as_of: Option<Time>,
    /// Superseded memories too.
    pub superseded: bool,
    /// Hidden memories too.
    pub hidden: bool,
}

/// One value of one field, by which memories are catalogued.
#[derive(Hash)]
pub(crate) enum Label<'a> {
    Scope(Option<&'a str>),
    Tag(&'a str),
    Session(&'a str),
    Kind(MemoryKind),
    Tier(Tier),
    Source(&'a str),
    Author(&'a str),
    SceneFile(&'a str),
    Node(&'a str),
    Frame(i64),
}

impl Label<'_> {
    /// Wide enough that two labels never share one, so that a scope cannot leak into another.
    pub fn key(&self) -> u128 {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        std::hash::Hash::hash(self, &mut hasher);
        hasher.digest128()
    }

    pub fn all_of(memory: EntityRef<'_>) -> Vec<Label<'_>> {
        let mut labels = Vec::new();
        if let Some(Record { kind, tier, tags, scope, session, source, author, .. }) = memory.get()
        {
            labels.extend([Label::Scope(scope.as_deref()), Label::Kind(*kind), Label::Tier(*tier)]);
            labels.extend(tags.iter().map(|tag| Label::Tag(tag)));
            labels.extend(session.as_deref().map(Label::Session));
            labels.extend(source.as_deref().map(Label::Source));
            labels.extend(author.as_deref().map(Label::Author));
        }
        if let Some(Details { scene_file, node_paths, frame, .. }) = memory.get() {
            labels.extend(scene_file.as_deref().map(Label::SceneFile));
            labels.extend(node_paths.iter().map(|path| Label::Node(path)));
            labels.extend(frame.map(Label::Frame));
        }
        labels
    }
}

impl Filter {
    /// The labels that it asks for: of each list, a memory needs one.
    pub(crate) fn labels(&self) -> Vec<Vec<Label<'_>>> {
        let single = [
            self.session.as_deref().map(Label::Session),
            self.kind.map(Label::Kind),
            self.tier.map(Label::Tier),
            self.source.as_deref().map(Label::Source),
            self.author.as_deref().map(Label::Author),
            self.scene_file.as_deref().map(Label::SceneFile),
            self.node_path.as_deref().map(Label::Node),
            self.frame.map(Label::Frame),
        ];
        let single =
            single.into_iter().flatten().chain(self.tags.iter().map(|tag| Label::Tag(tag)));
        let scopes = Vec::from_iter(self.scopes.iter().map(|scope| Label::Scope(scope.as_deref())));
        single.map(|label| vec![label]).chain((!scopes.is_empty()).then_some(scopes)).collect()
    }

    /// Whether it asks about anything but labels.
    pub(crate) fn has_other_conditions(&self) -> bool {
        self.state.is_some() || self.since.or(self.until).or(self.as_of).is_some()
    }

    pub(crate) fn accepts_time(&self, created: Time) -> bool {
        self.since.is_none_or(|since| created >= since)
            && self.until.into_iter().chain(self.as_of).all(|end| created <= end)
    }
}
