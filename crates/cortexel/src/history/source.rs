//! Where past inputs come from.

use std::{ops::RangeInclusive, sync::Weak};

use bevy_ecs::world::World;
use cortexel_core::{Engine, Outcome};

use super::{
    PastInput, closed,
    reel::Reel,
    step::{Body, Step},
};
use crate::{Error, Result, runtime::Shared, store::Store};

pub(super) enum Source {
    Memory(Box<Reel>),
    Store(Weak<Shared>),
}

/// The store is held for one short read at a time, so that its runtime can close between them.
fn with_store<T>(shared: &Weak<Shared>, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    read(shared.upgrade().ok_or_else(closed)?.store.as_ref().ok_or_else(closed)?)
}

impl Source {
    pub fn range(&self) -> Result<RangeInclusive<u64>> {
        match self {
            Self::Memory(reel) => reel.range(),
            Self::Store(shared) => with_store(shared, Store::past_range),
        }
    }

    /// Brings a new engine to input `start`, which is the first of the range.
    pub fn load(&self, engine: &mut Engine, start: u64, with_content: bool) -> Result<()> {
        match self {
            Self::Memory(reel) => reel.load(engine.world_mut(), start, with_content),
            Self::Store(shared) => {
                with_store(shared, |store| store.load_base(engine, start, with_content))
            }
        }
    }

    pub fn list(&self, after: u64, through: u64) -> Result<Vec<PastInput>> {
        match self {
            Self::Memory(reel) => reel.list(after, through),
            Self::Store(shared) => with_store(shared, |store| store.list_past(after, through)),
        }
    }

    /// The inputs after `after`, up to `through`, for `world` to replay.
    pub fn steps(
        &self,
        world: &World,
        (after, through): (u64, u64),
        with_content: bool,
    ) -> Result<Vec<Step>> {
        match self {
            Self::Memory(reel) => reel.steps(world, (after, through), with_content),
            Self::Store(shared) => {
                let inputs =
                    with_store(shared, |store| store.read_past(after, through, with_content))?;
                let steps = inputs.into_iter().zip(after + 1..).filter_map(|(input, number)| {
                    input.map(|it| Step { number, body: Body::Own(it.input), context: it.context })
                });
                Ok(steps.collect())
            }
        }
    }

    /// Fails if a world refused what it once accepted.
    pub fn require_accepted(&self, outcome: &Outcome, after: u64) -> Result<()> {
        let Some((at, error)) = outcome.refused.first() else { return Ok(()) };
        // Without one of a store's plugins, an input may lack what it refers to.
        if let Self::Store(shared) = self
            && with_store(shared, Store::has_other_plugins)?
        {
            return Ok(());
        }
        Err(Error::Invalid(format!("input {} no longer applies: {error}", after + 1 + *at as u64)))
    }
}
