//! Hebbian links. Each is kept at both of its ends, so a memory that goes can take all of its own.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{BuiltIn, Id, PersistApp, Tick, Time};
use cortexel_memory::AttendedTogether;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AssociationSettings, likeness::Likenesses};

/// The most links that one memory has.
pub const MOST_ASSOCIATES: usize = 16;
/// In a group of up to this many, every pair is linked at full weight. In a larger one, each is
/// linked to those next to it, and more weakly: attention to everything says little.
const CLOSE_GROUP: usize = 8;
/// A link below this weight counts as gone.
const FAINTEST: f64 = 0.05;
const HEAVIEST: f64 = 10.0;

/// One end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Associate {
    /// The other memory.
    pub id: Id,
    /// Up by one each time that both helped, and down by one when one helped and the other misled.
    #[schemars(range(min = -10, max = 10))]
    pub weight: f64,
    /// When it had that weight.
    pub since: Time,
}

impl Associate {
    /// The weight at `time`.
    pub fn weight_at(&self, time: Time, half_life: f64) -> f64 {
        let weight = self.weight * libm::exp2(-time.since(self.since) / half_life);
        if weight.abs() >= FAINTEST { weight } else { 0.0 }
    }
}

/// A memory's links, oldest first.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet", on_remove = leave_partners)]
#[require(Likenesses)]
pub struct Associates {
    /// At most [`MOST_ASSOCIATES`].
    pub links: Vec<Associate>,
}

impl Associates {
    /// Its links to the memories that are `kept`.
    #[must_use]
    pub fn among(&self, kept: impl Fn(Id) -> bool) -> Self {
        Self { links: self.links.iter().copied().filter(|it| kept(it.id)).collect() }
    }
}

fn leave_partners(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let (Some(&id), Some(own)) = (world.get::<Id>(entity), world.get::<Associates>(entity)) else {
        return;
    };
    for link in own.links.clone() {
        cut(&mut world, link.id, id);
    }
}

/// Removes one end of a link.
fn cut(world: &mut DeferredWorld, from: Id, to: Id) {
    if let Some(mut associates) = from.entity(world).and_then(|it| world.get_mut::<Associates>(it))
    {
        associates.links.retain(|link| link.id != to);
    }
}

/// Adds `gain` to the link between two memories. A full memory gives up its faintest other link.
fn strengthen(world: &mut World, pair: [(Entity, Id); 2], gain: f64, time: Time, half_life: f64) {
    for [(memory, id), (_, other)] in [pair, [pair[1], pair[0]]] {
        let Ok(mut memory) = world.get_entity_mut(memory) else { continue };
        let mut associates = memory.entry::<Associates>().or_default().into_mut();
        let links = &mut associates.links;
        if let Some(link) = links.iter_mut().find(|link| link.id == other) {
            link.weight = (link.weight_at(time, half_life) + gain).clamp(-HEAVIEST, HEAVIEST);
            link.since = link.since.max(time);
            continue;
        }
        let evicted = (links.len() >= MOST_ASSOCIATES).then(|| {
            let weights =
                links.iter().map(|link| link.weight_at(time, half_life).abs()).enumerate();
            links.remove(weights.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0))
        });
        links.push(Associate { id: other, weight: gain, since: time });
        if let Some(evicted) = evicted {
            cut(&mut world.into(), evicted.id, id);
        }
    }
}

fn link_attended(world: &mut World) {
    let groups = std::mem::take(&mut world.resource_mut::<AttendedTogether>().0);
    let &AssociationSettings { enabled: true, half_life_seconds, .. } = world.resource() else {
        return;
    };
    for (time, mut group) in groups {
        // The caller's order may be that of a hash map.
        group.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        group.dedup_by_key(|it| it.0);
        let gain = (CLOSE_GROUP as f64 / group.len() as f64).min(1.0);
        if gain < FAINTEST {
            continue;
        }
        group.sort_by(|a, b| b.1.total_cmp(&a.1));
        let member = |&(id, weight): &(Id, f64)| Some(((id.entity(world)?, id), weight));
        let group = Vec::from_iter(group.iter().filter_map(member));
        for (at, &(one, _)) in group.iter().enumerate().take_while(|(_, it)| it.1 > 0.0) {
            for &(other, weight) in group[at + 1..].iter().take(CLOSE_GROUP - 1) {
                strengthen(world, [one, other], gain.copysign(weight), time, half_life_seconds);
            }
        }
    }
}

pub(super) fn register(app: &mut App) {
    let any = |together: Res<AttendedTogether>| !together.0.is_empty();
    // No other system reads or writes links, so its place among them does not matter.
    let link = link_attended.run_if(any).in_set(BuiltIn::Link);
    app.init_resource::<AttendedTogether>()
        .persist::<Associates>("association.associates", 1)
        .add_systems(Tick, link);
}
