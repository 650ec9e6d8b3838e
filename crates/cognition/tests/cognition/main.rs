//! The crate's tests, in one binary so that they link once.

mod activity;
mod inputs;
mod invariants;
mod reference;
mod script;
mod wording;

use proptest::test_runner::{Config, RngSeed};

/// Seeded, so that a failure repeats and no file of regressions is needed.
fn seeded(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(1);
    Config {
        cases,
        rng_seed,
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Config::default()
    }
}
