//! The built-in embedder: signed feature hashing of words. It needs no model and gives the same
//! vector on every machine.

use cortexel_text::for_each_term;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Embed, EmbedError};

/// The length of a [`hash_embedding`].
pub const HASH_DIMENSION: usize = 384;

/// Each term takes one slot in each band, so two terms that collide in one differ in the rest.
const BANDS: usize = 4;
const BAND_WIDTH: usize = HASH_DIMENSION / BANDS;

/// The embedder that needs no model. See [`hash_embedding`].
#[derive(Clone, Copy, Debug, Default)]
pub struct WordHash;

impl Embed for WordHash {
    fn dimension(&self) -> usize {
        HASH_DIMENSION
    }

    /// Runs on the rayon pool that it is called in, or else on the caller's thread.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(match rayon::current_thread_index() {
            Some(_) => texts.par_iter().copied().map(hash_embedding).collect(),
            None => texts.iter().copied().map(hash_embedding).collect(),
        })
    }
}

/// A unit vector whose cosine with another measures the terms that their texts share.
pub fn hash_embedding(text: &str) -> Vec<f32> {
    let mut terms = Vec::new();
    for_each_term(text, |term| terms.push(xxh3_64(term.as_bytes())));
    terms.sort_unstable();

    let mut vector = vec![0.0; HASH_DIMENSION];
    for repeats in terms.chunk_by(PartialEq::eq) {
        add(&mut vector, repeats[0], (repeats.len() as f32).sqrt());
    }
    if vector.iter().all(|&value| value == 0.0) {
        // Text with no term, such as an emoji, still matches itself.
        add(&mut vector, xxh3_64(text.trim().to_lowercase().as_bytes()), 1.0);
    }
    let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|value| *value /= norm);
    vector
}

fn add(vector: &mut [f32], hash: u64, weight: f32) {
    for (number, band) in vector.chunks_mut(BAND_WIDTH).enumerate() {
        let bits = usize::from((hash >> (16 * number)) as u16);
        band[(bits >> 1) % BAND_WIDTH] += if bits & 1 == 0 { weight } else { -weight };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cosine(a: &str, b: &str) -> f32 {
        hash_embedding(a).iter().zip(hash_embedding(b)).map(|(a, b)| a * b).sum()
    }

    #[test]
    fn shared_words_give_a_high_cosine_and_others_a_low_one() {
        let note = "The rim light on the hero is too warm";
        assert!(cosine(note, "warm rim lights") > 0.6);
        assert!(cosine(note, "The invoice for March is overdue").abs() < 0.15);
    }

    #[test]
    fn a_pool_gives_the_same_vectors_in_the_same_order() {
        let texts = Vec::from_iter((0..300).map(|shot| format!("fog in shot {shot}")));
        let texts = Vec::from_iter(texts.iter().map(String::as_str));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let embed = || WordHash.embed(&texts).unwrap();
        assert_eq!(pool.install(embed), embed());
    }

    #[test]
    fn text_without_terms_matches_itself() {
        for text in ["🎬", "to be or to be", "?!"] {
            assert!((cosine(text, text) - 1.0).abs() < 1e-6, "{text}");
        }
    }
}
