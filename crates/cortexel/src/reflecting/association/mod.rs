//! Association: the part that reads words. Recall's part is in `recall.rs`.

mod repeats;
mod wording;

use cortexel_core::{Id, InputError};
use cortexel_memory::{Deposited, Memory, with_its_group};
use cortexel_reflect::association::{AssociationSummary, summary};

pub(crate) use self::repeats::with_repeats_noted;
use crate::{Result, Runtime};

impl Runtime {
    /// How many links and merges there are, and the strongest links.
    pub fn associations(&self) -> Result<AssociationSummary> {
        self.read(|world| summary(world, self.now()))
    }

    /// A memory and all that are merged with it, each with its own labels, oldest first.
    pub fn merged_with(&self, id: Id) -> Result<Vec<Memory>> {
        self.read(|world| {
            let memory = id.entity(world).filter(|&it| world.get::<Deposited>(it).is_some());
            let memory = memory.ok_or(InputError::Unknown { what: "memory", id })?;
            let mut group = with_its_group(world, memory);
            group.sort_unstable_by_key(|&it| world.get::<Deposited>(it).map(|it| it.ordinal));
            Ok(group.into_iter().filter_map(|it| Memory::read(world, it, self.now())).collect())
        })?
    }
}
