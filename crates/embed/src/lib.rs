//! Turns text into vectors.

mod hash;

pub use hash::{HASH_DIMENSION, hash_embedding};
