//! Seeded numbers for generators. A scene's hash depends on them, so they come from a fixed hash
//! and not from a library whose stream may change.

use cortexel_core::Id;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A stream of numbers that follows from an id, the same on every machine.
#[derive(Clone, Debug)]
pub struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    /// The stream of `id`.
    pub fn of(id: Id) -> Self {
        Self { seed: id.as_u128() as u64, drawn: 0 }
    }

    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        xxh3_64_with_seed(&self.drawn.to_le_bytes(), self.seed)
    }

    /// Uniform in 0..1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..limit`, or 0 if that is empty.
    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit.max(1)
    }

    /// Uniform in `low..=high`.
    pub(super) fn between(&mut self, (low, high): (u32, u32)) -> u32 {
        low + self.below(u64::from(high - low) + 1) as u32
    }

    /// One of some choices, which must not be empty, in proportion to its weight.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[(T, f64)]) -> T {
        let mut left = self.unit() * choices.iter().map(|choice| choice.1).sum::<f64>();
        let chosen = choices.iter().find(|choice| {
            left -= choice.1;
            left < 0.0
        });
        chosen.unwrap_or(&choices[0]).0
    }
}
