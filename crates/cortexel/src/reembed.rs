//! Changing settings, and giving memories the vectors of a new embedder.

use std::ops::ControlFlow;

use bevy_ecs::prelude::*;
use cortexel_core::{Clock, Configure, Envelope, Id};
use cortexel_memory::{
    Census, EmbeddedBy, Record, Reembed, in_deposit_order, vector_of, vectors_in,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Embedder, Error, Progress, Result, Runtime,
    acting::require_the_person,
    delegates::{ModelSettings, redirects},
    embedder::{hash_of, words_of},
    runtime::Shared,
};

/// Memories embedded between two writes, which is the most that an interruption loses.
const STEP: usize = 128;

/// Whose vectors a world has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct VectorCensus {
    /// What embeds new text.
    pub embedder: Embedder,
    /// The length of every vector.
    pub dimension: Option<usize>,
    /// Memories with a vector of that embedder.
    pub embedded: usize,
    /// Memories with a caller's own vector, which no embedder replaces.
    pub own: usize,
    /// Memories that a change of embedder has not reached yet. Words still find them.
    pub waiting: usize,
}

impl VectorCensus {
    pub(crate) fn of(world: &World) -> Self {
        let embedder = *world.resource::<Embedder>();
        let [own, hashed, minilm] = [None, Some(EmbeddedBy::Hash), Some(EmbeddedBy::Minilm)]
            .map(|it| vectors_in(world, it));
        let (embedded, waiting) =
            if embedder == Embedder::Hash { (hashed, minilm) } else { (minilm, hashed) };
        Self { embedder, dimension: cortexel_memory::dimension(world), embedded, own, waiting }
    }
}

/// The memories that have another embedder's vector, or none where this one's would be of use.
fn waiting(world: &World, embedder: Embedder) -> Vec<Id> {
    let all = world.resource::<Census>().states.total() as usize;
    if cortexel_memory::dimension(world) != Some(Embedder::DIMENSION)
        || vectors_in(world, Some(embedder.into())) == all
    {
        return Vec::new();
    }
    let is_waiting = |&memory: &Entity| match world.get::<EmbeddedBy>(memory) {
        Some(&maker) => maker != embedder.into(),
        None => {
            let has_text = words_of(world, memory).is_some_and(|it| Record::check_text(it).is_ok());
            embedder != Embedder::Hash && has_text && vector_of(world, memory).is_none()
        }
    };
    in_deposit_order(world).filter(is_waiting).filter_map(|it| world.get(it).copied()).collect()
}

impl Shared {
    /// Format 1 did not record what made a vector, and had one embedder, which is quick to try.
    pub(crate) fn label_hashed_vectors(&self) -> Result<()> {
        self.write(|writer| {
            let world = writer.world();
            if vectors_in(world, None) == 0 {
                return Ok(());
            }
            let time = world.resource::<Clock>().latest;
            let label = |memory: Entity| {
                let maker = hash_of(words_of(world, memory)?, vector_of(world, memory)?)?;
                Some(Envelope::new(time, Reembed { id: *world.get(memory)? }).with(maker))
            };
            let bare = in_deposit_order(world).filter(|&it| world.get::<EmbeddedBy>(it).is_none());
            let labels = bare.filter_map(label).collect();
            writer.offer_recorded(labels).map(drop)
        })
    }
}

impl Runtime {
    /// Changes some settings, all or none, and keeps the rest. Naming an `embedder` also embeds
    /// every memory that waits for it; see [`configure_with`](Self::configure_with).
    pub fn configure(
        &self,
        changes: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Result<()> {
        self.configure_with(changes, |_| ControlFlow::Continue(()))
    }

    /// Like [`configure`](Self::configure), and tells `progress` how far embedding has come. The
    /// world stays in use meanwhile. After a break or a crash, the same call goes on from there.
    pub fn configure_with(
        &self,
        changes: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let changes = changes.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let embedder = Embedder::named_in(&changes)?;
        let length = self.read(cortexel_memory::dimension)?.filter(|&it| it != Embedder::DIMENSION);
        if let (Some(length), Some(Embedder::Minilm)) = (length, embedder) {
            return Err(Error::Invalid(format!(
                "this world's vectors have {length} dimensions, so it cannot hold MiniLM's; export \
                 it, and import that into a new store with --reembed"
            )));
        }
        let is_redirected = redirects(&changes);
        if is_redirected {
            require_the_person("change where a model's requests go")?;
        }
        let (before, after) = self.write(|writer| {
            let before = writer.world().resource::<ModelSettings>().clone();
            writer.configure(Configure(changes.clone()))?;
            Ok((before, writer.world().resource::<ModelSettings>().clone()))
        })?;
        if is_redirected {
            self.confirm_named(&changes, &before, &after)?;
        }
        embedder.map_or(Ok(()), |embedder| self.reembed(embedder, progress))
    }

    pub(crate) fn reembed(
        &self,
        embedder: Embedder,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let ids = self.read(|world| waiting(world, embedder))?;
        let total = ids.len() as u64;
        for (ids, done) in ids.chunks(STEP).zip((0..).step_by(STEP)) {
            if progress(Progress { stage: "embedding", done, total }).is_break() {
                return Ok(());
            }
            // Meanwhile a memory may have been forgotten, or embedded by another process.
            let text_of = |world: &World, id: Id| {
                let memory = id.entity(world)?;
                let is_done = world.get::<EmbeddedBy>(memory) == Some(&embedder.into());
                Some((id, words_of(world, memory).filter(|_| !is_done)?.to_owned()))
            };
            let (ids, texts): (Vec<_>, Vec<_>) =
                self.read(|world| ids.iter().filter_map(|&id| text_of(world, id)).unzip())?;
            let vectors =
                self.embed_with(embedder, &Vec::from_iter(texts.iter().map(|it| &**it)))?;
            let is_still_wanted = self.shared.write(|writer| {
                if *writer.world().resource::<Embedder>() != embedder {
                    return Ok(false);
                }
                // Nothing happens in the world, so its clock stays.
                let time = writer.world().resource::<Clock>().latest;
                let input = |(id, vector)| {
                    Envelope::new(time, Reembed { id })
                        .with(vector)
                        .with(EmbeddedBy::from(embedder))
                };
                writer.offer_recorded(ids.into_iter().zip(vectors).map(input).collect())?;
                Ok(true)
            })?;
            if !is_still_wanted {
                return Ok(());
            }
        }
        let _ = progress(Progress { stage: "embedding", done: total, total });
        Ok(())
    }
}
