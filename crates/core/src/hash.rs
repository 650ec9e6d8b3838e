//! The state hash.

use std::fmt;

use bevy_ecs::world::World;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{Description, Descriptions};

/// A fingerprint of everything persistent in a world. It detects accidents, not forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateHash(u128);

impl fmt::Display for StateHash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl Serialize for StateHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Hashes the world. Values are hashed one by one and summed, so their order cannot matter.
pub fn state_hash(world: &World) -> StateHash {
    StateHash::of_some(world, |_| true)
}

impl StateHash {
    /// The part of [`state_hash`] that comes from the chosen types.
    pub fn of_some(world: &World, is_chosen: impl Fn(&Description) -> bool) -> Self {
        let (mut sum, mut bytes) = (0u128, Vec::new());
        for description in world.resource::<Descriptions>().iter().filter(|it| is_chosen(it)) {
            let seed = xxh3_64(description.name.as_bytes()) ^ u64::from(description.version);
            description.each(world, &mut |id, value| {
                bytes.clear();
                bytes.extend_from_slice(&id.as_u128().to_le_bytes());
                description
                    .to_bytes(value, &mut bytes)
                    .expect("a persistent type keeps the rules of `Stored`");
                sum = sum.wrapping_add(xxh3_128_with_seed(&bytes, seed));
            });
        }
        Self(sum)
    }
}
