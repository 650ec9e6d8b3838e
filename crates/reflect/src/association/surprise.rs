//! Whether a query matched far worse than this process's usually do.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;

use super::AssociationSettings;
use crate::profile::Thresholds;

/// Before this many queries, nothing is usual.
const FEWEST: u32 = 8;
/// About how many queries are remembered.
const WINDOW: u32 = 100;
/// So that a run of equal queries does not make every other one surprising.
const LEAST_DEVIATION: f64 = 0.05;

/// It is no part of the state: it is never saved or hashed, and no system reads it.
#[derive(Resource, Default)]
pub(super) struct Usual(Mutex<Moments>);

#[derive(Default)]
struct Moments {
    count: u32,
    mean: f64,
    variance: f64,
}

/// Takes the relevance of a text query's best match, and says whether it is surprisingly low.
pub fn note_best_match(world: &World, relevance: f64) -> bool {
    if !world.resource::<AssociationSettings>().enabled {
        return false;
    }
    let mut usual = world.resource::<Usual>().0.lock().unwrap_or_else(PoisonError::into_inner);
    let Moments { count, mean, variance } = *usual;
    let (gap, weight) = (relevance - mean, 1.0 / f64::from(count + 1));
    *usual = Moments {
        count: (count + 1).min(WINDOW),
        mean: mean + weight * gap,
        variance: (1.0 - weight) * (variance + weight * gap * gap),
    };
    count >= FEWEST && -gap > Thresholds::of(world).surprise * variance.sqrt().max(LEAST_DEVIATION)
}
