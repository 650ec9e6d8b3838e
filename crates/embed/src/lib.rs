//! Turns text into vectors.

mod hash;
mod terms;

pub use hash::{HASH_DIMENSION, hash_embedding};
pub use terms::for_each_term;
