//! How like each of its associates a memory's code has grown, under its masks.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use cortexel_index::{Masks, SparseCode};
use cortexel_memory::{EmbeddedBy, Reembeddings, vector_of};

/// The ones that a link moves, for each unit of its weight and of the profile's alpha.
const ONES_PER_ALPHA: f64 = 400.0;

/// The last answer of [`likenesses`] with its question, since a code takes microseconds to make.
#[derive(Component, Default)]
#[component(storage = "SparseSet")]
pub(super) struct Likenesses(Mutex<Answer>);

#[derive(Default)]
struct Answer {
    reembeddings: u64,
    pulls: Vec<(Entity, f64)>,
    likenesses: Vec<f64>,
}

/// For each of `partners`, given with its link's weight, from 0 to 1: how many ones its code shares
/// with the effective code of `memory`, as a share of a full mask.
pub(super) fn likenesses(
    world: &World,
    memory: Entity,
    partners: impl Iterator<Item = (Entity, f64)>,
    alpha: f64,
) -> Vec<f64> {
    let pulls = Vec::from_iter(partners.map(|(it, weight)| (it, weight * alpha * ONES_PER_ALPHA)));
    let Some(cache) = world.get::<Likenesses>(memory) else {
        return work_out(world, memory, &pulls);
    };
    let mut last = cache.0.lock().unwrap_or_else(PoisonError::into_inner);
    let reembeddings = world.resource::<Reembeddings>().0;
    if last.reembeddings != reembeddings || last.pulls != pulls {
        *last = Answer { reembeddings, likenesses: work_out(world, memory, &pulls), pulls };
    }
    last.likenesses.clone()
}

fn work_out(world: &World, memory: Entity, pulls: &[(Entity, f64)]) -> Vec<f64> {
    // The codes of two models' vectors have nothing to do with each other.
    let code = |of: Entity| {
        let is_comparable = world.get::<EmbeddedBy>(of) == world.get::<EmbeddedBy>(memory);
        let vector = vector_of(world, of).filter(|_| is_comparable);
        vector.and_then(|it| SparseCode::of(it).ok()).unwrap_or(SparseCode([0; _]))
    };
    let (base, others) = (code(memory), Vec::from_iter(pulls.iter().map(|it| (code(it.0), it.1))));
    let effective = Masks::learn(&base, &others).over(&base);
    let share = |other| f64::from(effective.shared(other)) / Masks::MOST_ONES as f64;
    others.iter().map(|(other, _)| share(other).min(1.0)).collect()
}
