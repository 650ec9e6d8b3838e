//! What association has learnt, for the inspector and for `coach`. It holds no one's words.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};
use cortexel_memory::MergedInto;
use serde::Serialize;

use super::{Associates, AssociationSettings};

const STRONGEST: usize = 20;

/// The links and merges of a world at one moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AssociationSummary {
    /// The setting.
    pub enabled: bool,
    /// How many pairs of memories helped together.
    pub links: usize,
    /// How many pairs had one help and the other mislead.
    pub rivalries: usize,
    /// How many memories are merged into another.
    pub merged: usize,
    /// The heaviest links, heaviest first.
    pub strongest: Vec<Pair>,
}

/// Two linked memories.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pair {
    /// Their ids.
    pub memories: [Id; 2],
    /// The link's weight.
    pub weight: f64,
}

/// Each link once, unless it has faded away.
fn each_pair(world: &World, now: Time, mut visit: impl FnMut(Pair)) {
    let half_life = world.resource::<AssociationSettings>().half_life_seconds;
    let Some(mut linked) = world.try_query::<(&Id, &Associates)>() else { return };
    for (&id, associates) in linked.iter(world) {
        let links = associates.links.iter().filter(|link| id < link.id);
        let pairs =
            links.map(|it| Pair { memories: [id, it.id], weight: it.weight_at(now, half_life) });
        pairs.filter(|pair| pair.weight != 0.0).for_each(&mut visit);
    }
}

/// Counts the links and merges as of `now`.
pub fn summary(world: &World, now: Time) -> AssociationSummary {
    let (mut strongest, mut rivalries) = (Vec::new(), 0);
    each_pair(
        world,
        now,
        |pair| if pair.weight > 0.0 { strongest.push(pair) } else { rivalries += 1 },
    );
    let links = strongest.len();
    strongest
        .sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then(a.memories.cmp(&b.memories)));
    strongest.truncate(STRONGEST);
    let merged = world.try_query::<&MergedInto>().map_or(0, |mut it| it.iter(world).count());
    let enabled = world.resource::<AssociationSettings>().enabled;
    AssociationSummary { enabled, links, rivalries, merged, strongest }
}

/// What `coach` should tell a model, once recall can bring memories back through links.
pub fn coach_lines(world: &World, now: Time) -> Vec<String> {
    const ADVICE: &str = "A recalled memory with `via` was found through its link to that one, not \
        by its words. Name memories that helped together in one signal_attention.";
    let &AssociationSettings { enabled, half_life_seconds, .. } = world.resource();
    let holds =
        |it: &Associates| it.links.iter().any(|it| it.weight_at(now, half_life_seconds) > 0.0);
    let linked = world.try_query::<&Associates>().filter(|_| enabled);
    Vec::from_iter(
        linked.is_some_and(|mut it| it.iter(world).any(holds)).then(|| ADVICE.to_owned()),
    )
}
