//! A memory as a caller sees it at one moment.

use std::ops::Deref;

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};
use serde::Serialize;

use crate::{
    Attended, Citation, ColdSince, Deposited, Details, Gist, MemorySettings, MemoryState,
    MergedInto, Record, Repeats, Superseded, Utility,
};

/// The cold layer of the memories that have a floor.
pub const PROTECTED_LAYER: &str = "cortex_protected";

/// The cold layer of the memories that were consolidated on the UTC day of `time`.
pub fn dated_layer(time: Time) -> String {
    time.timestamp().strftime("cortex_%Y_%m_%d").to_string()
}

/// A copy of one memory. It derefs to its [`Record`], so `memory.payload` is the text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Memory {
    /// Its id.
    pub id: Id,
    /// Its text and labels.
    #[serde(flatten)]
    pub record: Record,
    /// Its utility at the time of reading.
    pub utility: f64,
    /// How many signals of attention it has taken.
    pub attended_count: u64,
    /// Its utility never falls below this.
    pub protected_floor: f64,
    /// Where it is.
    pub state: MemoryState,
    /// When it was deposited.
    pub created: Time,
    /// When it was chosen for the cold tier.
    pub cold_since: Option<Time>,
    /// When a newer memory replaced it.
    pub superseded: Option<Time>,
    /// Whether it is hidden from recall.
    pub hidden: bool,
    /// The earlier memory that it repeats, once a sleep pass has merged them.
    pub merged_into: Option<Id>,
    /// How many later memories were merged into it.
    pub repeats: usize,
    /// The place in a recording from which it was taken.
    pub citation: Option<Citation>,
    /// Its place in a scene, its reasons and its links.
    pub details: Option<Box<Details>>,
    /// The short form that a caller gave it.
    pub gist: Option<String>,
}

impl Memory {
    /// Reads the memory `entity` as it is at `now`.
    pub fn read(world: &World, entity: Entity, now: Time) -> Option<Self> {
        let memory = world.get_entity(entity).ok()?;
        let utility = memory.get::<Utility>()?;
        Some(Self {
            id: *memory.get()?,
            record: memory.get().cloned().unwrap_or_default(),
            utility: utility.at(now, world.resource::<MemorySettings>().half_life_seconds),
            attended_count: memory.get::<Attended>()?.count,
            protected_floor: utility.floor,
            state: MemoryState::of(memory)?,
            created: memory.get::<Deposited>()?.created,
            cold_since: memory.get::<ColdSince>().map(|cold| cold.time),
            superseded: memory.get::<Superseded>().map(|it| it.time),
            hidden: memory.contains::<crate::Hidden>(),
            merged_into: memory.get::<MergedInto>().and_then(|it| world.get(it.0).copied()),
            repeats: memory.get::<Repeats>().map_or(0, Repeats::len),
            citation: memory.get().cloned(),
            details: memory.get().cloned().map(Box::new),
            gist: memory.get::<Gist>().map(|gist| gist.text.clone()),
        })
    }

    /// The cold layer that holds it: the protected one if it has a floor, else that of the UTC
    /// day on which it was consolidated.
    pub fn layer(&self) -> Option<String> {
        if self.protected_floor > 0.0 {
            return Some(PROTECTED_LAYER.to_owned());
        }
        self.cold_since.map(dated_layer)
    }
}

impl AsRef<str> for Memory {
    fn as_ref(&self) -> &str {
        &self.payload
    }
}

impl Deref for Memory {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

/// The entity of every memory, in deposit order.
pub fn in_deposit_order(world: &World) -> impl DoubleEndedIterator<Item = Entity> + use<> {
    let mut all = Vec::new();
    if let Some(mut query) = world.try_query::<(&Deposited, Entity)>() {
        all.extend(query.iter(world).map(|(deposited, entity)| (deposited.ordinal, entity)));
    }
    all.sort_unstable_by_key(|&(ordinal, _)| ordinal);
    all.into_iter().map(|(_, entity)| entity)
}

/// Every memory in deposit order, each read as the iterator reaches it.
pub fn memories(world: &World, now: Time) -> impl DoubleEndedIterator<Item = Memory> {
    in_deposit_order(world).filter_map(move |entity| Memory::read(world, entity, now))
}
