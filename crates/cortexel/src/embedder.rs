//! What turns text into vectors, and which of a world's vectors a query may be compared with.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use cortexel_core::{Section, Settings};
use cortexel_embed::{Embed, MiniLm, WordHash, hash_embedding};
use cortexel_memory::{Details, EmbeddedBy, Record, Space, Vector};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Runtime};

/// Texts from which hashing them on the pool pays.
const PARALLEL_HASHING: usize = 256;

/// The `embedder` setting: what gives a vector to text that comes without one.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Embedder {
    /// The built-in hash of words, of 384 dimensions.
    #[default]
    Hash,
    /// all-MiniLM-L6-v2, of 384 dimensions, which `cortexel model pull minilm` installs.
    Minilm,
}

impl Section for Embedder {
    const NAME: &'static str = "embedder";
}

impl From<Embedder> for EmbeddedBy {
    fn from(embedder: Embedder) -> Self {
        match embedder {
            Embedder::Hash => Self::Hash,
            Embedder::Minilm => Self::Minilm,
        }
    }
}

impl Embedder {
    /// The length of every embedder's vectors.
    pub const DIMENSION: usize = cortexel_embed::HASH_DIMENSION;

    /// The vector of `text`.
    pub fn embed(self, text: &str) -> Result<Vector> {
        Ok(Vector::new(self.model()?.embed(&[text])?.pop().unwrap_or_default())?)
    }

    /// The one that some settings name, once its model has been found.
    pub(crate) fn named_in(settings: &Settings) -> Result<Option<Self>> {
        let named = settings.get(Self::NAME).and_then(|name| Self::deserialize(name).ok());
        named.map(|embedder| embedder.model().map(|_| embedder)).transpose()
    }

    /// A model is loaded once for the whole process.
    pub(crate) fn model(self) -> Result<Arc<dyn Embed>> {
        static MINILM: Mutex<Option<Arc<MiniLm>>> = Mutex::new(None);
        Ok(match self {
            Self::Hash => Arc::new(WordHash),
            Self::Minilm => match &mut *MINILM.lock() {
                Some(loaded) => loaded.clone(),
                slot => slot.insert(MiniLm::installed()?.into()).clone(),
            },
        })
    }
}

/// The hash's space, if `vector` is what the hash makes of `text`.
pub(crate) fn hash_of(text: &str, vector: &[f32]) -> Space {
    /// A shorter text has too few terms to fill every value, so most vectors need no trying.
    const SPARSE_BYTES: usize = 400;

    let is_possible = text.len() >= SPARSE_BYTES || vector.contains(&0.0);
    (vector.len() == Embedder::DIMENSION && is_possible && vector == hash_embedding(text))
        .then_some(EmbeddedBy::Hash)
}

/// The text by which a memory is found: its summary if it has no other.
pub(crate) fn words<'a>(record: &'a Record, details: Option<&'a Details>) -> &'a str {
    let summary = details.and_then(|details| details.summary.as_deref());
    summary.filter(|_| record.payload.trim_start().is_empty()).unwrap_or(&record.payload)
}

pub(crate) fn words_of(world: &World, memory: Entity) -> Option<&str> {
    Some(words(world.get(memory)?, world.get(memory)))
}

/// What a caller's query vector is compared with: callers' vectors, or failing any, the embedder's.
pub(crate) fn spaces_of_a_vector_query(world: &World) -> [Space; 2] {
    [None, Some((*world.resource::<Embedder>()).into())]
}

impl Runtime {
    /// The vector that this world's embedder gives each text. It holds no lock on the world.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        texts.iter().try_for_each(|text| Record::check_text(text))?;
        self.embed_with(self.embedder()?, texts)
    }

    pub(crate) fn embed_with(&self, embedder: Embedder, texts: &[&str]) -> Result<Vec<Vector>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let model = embedder.model()?;
        let vectors = match embedder {
            Embedder::Hash if texts.len() < PARALLEL_HASHING => model.embed(texts)?,
            _ => self.pool()?.install(|| model.embed(texts))?,
        };
        vectors.into_iter().map(|values| Ok(Vector::new(values)?)).collect()
    }

    pub(crate) fn embedder(&self) -> Result<Embedder> {
        self.read(|world| *world.resource())
    }
}
