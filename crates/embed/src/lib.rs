//! Turns text into vectors.

mod encoder;
mod error;
mod hash;
mod linear;
mod minilm;
mod pull;
mod weights;
mod wordpiece;

pub use error::EmbedError;
pub use hash::{HASH_DIMENSION, WordHash, hash_embedding};
pub use minilm::{MiniLm, models_folder};
pub use pull::{Source, pull, pull_into};

/// A way to turn text into vectors. Those of two embedders cannot be compared.
pub trait Embed: Send + Sync {
    /// The length of each vector.
    fn dimension(&self) -> usize;

    /// A unit vector for each text, in order. It does not depend on the other texts.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError>;
}
