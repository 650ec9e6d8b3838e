//! Shares entities out among layers.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use cortexel_core::{ActsFor, AgentInfo, Id, Time};
use foldhash::HashMap;

use super::gather::Copied;
use crate::Runtime;

/// The most entities in one layer. The protected layer has its quota instead.
const ROTATION: usize = 50_000;
const DAY_SECONDS: i64 = 86_400;
pub(crate) const PERSONAL_LAYER: &str = "personal";
pub(crate) const WORKING_LAYER: &str = "cortex_working";

/// A run of layers, in order of strength.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Protected,
    Personal,
    /// By priority in the registry, which is how USD then ranks their opinions.
    Delegate(usize, String),
    /// The other agents, by name.
    Agents(String),
    Working,
    /// By the UTC day since the epoch.
    Dated(Reverse<i64>),
}

impl Place {
    pub fn dated(time: Time) -> Self {
        Self::Dated(Reverse(time.timestamp().as_second() / DAY_SECONDS))
    }

    fn is_personal(&self) -> bool {
        matches!(self, Self::Personal | Self::Delegate(..) | Self::Agents(_))
    }

    fn name(&self) -> String {
        match self {
            Self::Protected => cortexel_memory::PROTECTED_LAYER.to_owned(),
            Self::Personal => PERSONAL_LAYER.to_owned(),
            Self::Delegate(_, name) | Self::Agents(name) => format!("personal_delegate_{name}"),
            Self::Working => WORKING_LAYER.to_owned(),
            Self::Dated(Reverse(day)) => {
                let start = Time::default().plus((day * DAY_SECONDS) as f64);
                cortexel_memory::dated_layer(start)
            }
        }
    }
}

/// The places of what is personal.
pub(super) struct PersonalPlaces(HashMap<Id, (usize, String)>);

impl PersonalPlaces {
    pub fn of(world: &World) -> Self {
        let ranked = cortexel_agent::registry(world).into_iter().enumerate();
        let named = ranked.map(|(rank, (id, delegate))| {
            // No cleaned name has `--`, so no two delegates share a file, whoever else is added.
            let name = cleaned(&delegate.name);
            let is_own = name == delegate.name && id == Runtime::agent_id(&name);
            (id, (rank, if is_own { name } else { format!("{name}--{id}") }))
        });
        Self(named.collect())
    }

    /// A delegate and its work are in its own layer, and another agent's in that of its name.
    pub fn place(&self, world: &World, entity: EntityRef) -> Place {
        let agent = entity.get::<ActsFor>().map(|it| it.0);
        let id = world.get::<Id>(agent.unwrap_or(entity.id()));
        if let Some((rank, name)) = id.and_then(|id| self.0.get(id)) {
            return Place::Delegate(*rank, name.clone());
        }
        let name = agent.and_then(|it| world.get::<AgentInfo>(it)).map(|it| cleaned(&it.name));
        let is_free = |name: &String| !name.is_empty() && self.0.values().all(|it| it.1 != *name);
        name.filter(is_free).map_or(Place::Personal, Place::Agents)
    }
}

/// Keeps what any file system allows, and no digit after `_`, which would read as a rotation.
fn cleaned(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(40);
    name
}

/// Whether `name` is that of a protected or dated layer.
pub(super) fn is_cold(name: &str) -> bool {
    let is_date =
        |it: &str| it.len() >= 10 && it.bytes().all(|it| it.is_ascii_digit() || it == b'_');
    name == Place::Protected.name() || name.strip_prefix("cortex_").is_some_and(is_date)
}

/// One file to write.
pub(super) struct Layer<'a> {
    /// Without `.usda`.
    pub name: String,
    pub entities: Vec<&'a Copied>,
}

/// The sublayers, strongest first, each in order of kind.
pub(super) fn sublayers(entities: &[Copied]) -> Vec<Layer<'_>> {
    let mut sorted: Vec<_> = entities.iter().collect();
    sorted.sort_unstable_by_key(|&it| (&it.place, it.kind, it.sample, it.order, it.id));
    let mut layers = Vec::new();
    for run in sorted.chunk_by(|a, b| a.place == b.place) {
        let limit = if run[0].place == Place::Protected { usize::MAX } else { ROTATION };
        layers.extend(rotated(&run[0].place.name(), run, limit).into_iter().rev());
    }
    layers
}

/// The layers of vectors, in deposit order so that a change of state moves none.
pub(super) fn vector_layers(entities: &[Copied]) -> Vec<Layer<'_>> {
    let mut sorted: Vec<_> = entities.iter().filter(|it| it.vector.is_some()).collect();
    sorted.sort_unstable_by_key(|it| (it.order.1, it.id));
    let (personal, shared): (Vec<_>, _) = sorted.into_iter().partition(|it| it.place.is_personal());
    let mut layers = rotated("vectors", &shared, ROTATION);
    layers.extend(rotated("personal_vectors", &personal, ROTATION));
    layers
}

/// Whether two neighbours are time samples of one prim.
pub(super) fn share_a_prim(a: &&Copied, b: &&Copied) -> bool {
    a.sample.zip(b.sample).is_some_and(|(a, b)| a.0 == b.0)
}

fn rotated<'a>(name: &str, entities: &[&'a Copied], limit: usize) -> Vec<Layer<'a>> {
    let prims: Vec<_> = entities.chunk_by(share_a_prim).collect();
    let layer = |(number, prims): (usize, &[&[&'a Copied]])| Layer {
        name: if number == 0 { name.to_owned() } else { format!("{name}_{number:03}") },
        entities: prims.concat(),
    };
    prims.chunks(limit).enumerate().map(layer).collect()
}
