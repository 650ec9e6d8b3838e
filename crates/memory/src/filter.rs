//! Which memories a search or a listing looks at.

use bevy_ecs::prelude::*;
use cortexel_core::Time;
use serde::Deserialize;

use crate::{Details, Hidden, MemoryKind, MemoryState, Record, Superseded, Tier};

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
    #[inline]
    pub fn key(&self) -> u128 {
        let key = |field: u128, value: &[u8]| xxhash_rust::xxh3::xxh3_128(value) ^ field;
        match *self {
            Self::Scope(None) => 0,
            Self::Scope(Some(scope)) => key(1, scope.as_bytes()),
            Self::Tag(tag) => key(2, tag.as_bytes()),
            Self::Session(session) => key(3, session.as_bytes()),
            Self::Kind(kind) => 4 << 8 | kind as u128,
            Self::Tier(tier) => 5 << 8 | tier as u128,
            Self::Source(source) => key(6, source.as_bytes()),
            Self::Author(author) => key(7, author.as_bytes()),
            Self::SceneFile(file) => key(8, file.as_bytes()),
            Self::Node(path) => key(9, path.as_bytes()),
            Self::Frame(frame) => key(10, &frame.to_le_bytes()),
        }
    }

    /// Visits the labels of a memory.
    pub fn each_of(record: &Record, details: Option<&Details>, mut visit: impl FnMut(Label)) {
        let Record { kind, tier, tags, scope, session, source, author, .. } = record;
        visit(Label::Scope(scope.as_deref()));
        visit(Label::Kind(*kind));
        visit(Label::Tier(*tier));
        tags.iter().for_each(|tag| visit(Label::Tag(tag)));
        session.iter().for_each(|it| visit(Label::Session(it)));
        source.iter().for_each(|it| visit(Label::Source(it)));
        author.iter().for_each(|it| visit(Label::Author(it)));
        if let Some(Details { scene_file, node_paths, frame, .. }) = details {
            scene_file.iter().for_each(|it| visit(Label::SceneFile(it)));
            node_paths.iter().for_each(|path| visit(Label::Node(path)));
            frame.iter().for_each(|&it| visit(Label::Frame(it)));
        }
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

    /// Whether it lets through every memory of `world`.
    pub(crate) fn is_open(&self, world: &World) -> bool {
        self.labels().is_empty()
            && self.state.is_none()
            && self.period().is_none()
            && (self.hidden || !any_has::<Hidden>(world))
            && (self.superseded || !any_has::<Superseded>(world))
    }

    /// The first and last Unix times at which a memory may have been made, if it limits either.
    pub(crate) fn period(&self) -> Option<(f64, f64)> {
        let start = self.since.map(Time::unix);
        let end = self.until.into_iter().chain(self.as_of).map(Time::unix).reduce(f64::min);
        start.or(end).map(|_| (start.unwrap_or(f64::NEG_INFINITY), end.unwrap_or(f64::INFINITY)))
    }
}

/// `C` must be stored in a sparse set.
fn any_has<C: Component>(world: &World) -> bool {
    let set = world.component_id::<C>().and_then(|it| world.storages().sparse_sets.get(it));
    set.is_some_and(|set| !set.is_empty())
}
