//! Seeded numbers, vectors and sentences for generators. A scene's hash depends on them, so they
//! come from a fixed hash and not from a library whose stream may change.

use cortexel_core::Id;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const PLACES: [&str; 16] = [
    "alley", "kitchen", "harbour", "forest", "rooftop", "station", "cellar", "market", "bridge",
    "desert", "library", "tunnel", "garden", "hangar", "glacier", "theatre",
];
const THINGS: [&str; 16] = [
    "key light",
    "rim light",
    "fog volume",
    "dome light",
    "hero shader",
    "shadow pass",
    "pyro cache",
    "crowd layer",
    "water surface",
    "camera rig",
    "bounce card",
    "matte painting",
    "hair groom",
    "cloth sim",
    "lens flare",
    "ground plane",
];
const CHANGES: [&str; 8] =
    ["raise", "lower", "soften", "double", "halve", "lock", "animate", "clamp"];
const QUALITIES: [&str; 8] =
    ["exposure", "samples", "density", "roughness", "temperature", "falloff", "scale", "offset"];

pub(super) struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    pub fn of(id: Id) -> Self {
        Self { seed: id.as_u128() as u64, drawn: 0 }
    }

    fn bits(&mut self) -> u64 {
        self.drawn += 1;
        xxh3_64_with_seed(&self.drawn.to_le_bytes(), self.seed)
    }

    /// Uniform in 0..1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.below(words.len() as u64) as usize]
    }

    /// Uniform in a cube about the origin, and never zero.
    pub fn vector(&mut self, dimension: usize) -> Vec<f32> {
        let draws: Vec<u64> = (0..dimension.div_ceil(4)).map(|_| self.bits()).collect();
        let mut vector = vec![0.0; 4 * draws.len()];
        for (values, bits) in vector.as_chunks_mut::<4>().0.iter_mut().zip(draws) {
            *values =
                [0, 16, 32, 48].map(|shift| (f32::from((bits >> shift) as i16) + 0.5) / 32768.0);
        }
        vector.truncate(dimension);
        vector
    }

    /// Something in a shot to talk about.
    pub fn subject(&mut self) -> String {
        format!("{} in {} shot {}", self.pick(&THINGS), self.pick(&PLACES), 10 * self.below(1000))
    }

    pub fn sentence(&mut self, subject: &str) -> String {
        format!("{} the {} of the {subject}", self.pick(&CHANGES), self.pick(&QUALITIES))
    }

    pub fn note(&mut self) -> String {
        let subject = self.subject();
        self.sentence(&subject)
    }
}
