//! Invented vectors and sentences for generators.

use cortexel_forecast::trajectory::Random;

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

fn pick(random: &mut Random, words: &[&'static str]) -> &'static str {
    words[random.below(words.len() as u64) as usize]
}

/// Uniform in a cube about the origin, and never zero.
pub(super) fn vector(random: &mut Random, dimension: usize) -> Vec<f32> {
    let draws: Vec<u64> = (0..dimension.div_ceil(4)).map(|_| random.bits()).collect();
    let mut vector = vec![0.0; 4 * draws.len()];
    for (values, bits) in vector.as_chunks_mut::<4>().0.iter_mut().zip(draws) {
        *values = [0, 16, 32, 48].map(|shift| (f32::from((bits >> shift) as i16) + 0.5) / 32768.0);
    }
    vector.truncate(dimension);
    vector
}

/// Something in a shot to talk about.
pub(super) fn subject(random: &mut Random) -> String {
    format!(
        "{} in {} shot {}",
        pick(random, &THINGS),
        pick(random, &PLACES),
        10 * random.below(1000)
    )
}

pub(super) fn sentence(random: &mut Random, subject: &str) -> String {
    format!("{} the {} of the {subject}", pick(random, &CHANGES), pick(random, &QUALITIES))
}

pub(super) fn note(random: &mut Random) -> String {
    let subject = subject(random);
    sentence(random, &subject)
}
