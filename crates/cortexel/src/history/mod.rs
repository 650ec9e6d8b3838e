//! A world's past: the world after any input, and what happened to each memory.
//!
//! ```
//! use cortexel::{Runtime, memory::Census};
//!
//! let runtime = Runtime::builder().keep_history().in_memory()?;
//! runtime.deposit("The rim light stays at 5600 K")?;
//! let second = runtime.deposit("Deliver in ACEScg")?;
//!
//! let history = runtime.history()?;
//! let before = history.made_by(second)?.unwrap() - 1;
//! let count = history.read_at(before, |world| world.resource::<Census>().states.total())?;
//! assert_eq!(count, 1);
//! # Ok::<(), cortexel::Error>(())
//! ```

mod changes;
mod index;
mod keeping;
mod lives;
mod past;
mod pool;
mod reel;
mod replica;
mod saved;
mod source;
mod step;

use std::{
    ops::RangeInclusive,
    sync::{Arc, Weak, atomic::Ordering::SeqCst},
};

use bevy_ecs::world::World;
use cortexel_core::{Id, Time};
use serde::Serialize;

pub use self::lives::{Event, Happening, Life, SleepPass, Stretch};
pub(crate) use self::{keeping::Keeping, past::Past};
use crate::{Error, Result, Runtime, runtime::Shared};

/// A runtime's past; see [`Runtime::history`]. It does not keep the runtime open.
///
/// Inputs are numbered from 1, as in a recording, and 0 is the empty world. The first call that
/// needs more than the inputs themselves replays them all once; later calls replay only what is new.
pub struct History(Weak<Shared>);

/// An input that the world accepted, without its content.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PastInput {
    /// Its number.
    pub number: u64,
    /// Its event time.
    pub time: Time,
    /// Its versioned kind, such as `"memory.deposit/1"`.
    pub kind: String,
    /// The entity that took its content.
    pub subject: Option<Id>,
    /// Its body.
    pub body: serde_json::Value,
}

impl Runtime {
    /// The past of a store, from the start of its journal. That of a world in memory starts with
    /// this call, which copies the world, unless it was built to
    /// [keep its history](crate::Builder::keep_history).
    pub fn history(&self) -> Result<History> {
        Keeping::join(&self.shared).map(|()| History(Arc::downgrade(&self.shared)))
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.0.upgrade().inspect(|shared| shared.history.leave());
    }
}

fn closed() -> Error {
    Error::Invalid("the runtime of this history is closed".into())
}

fn outside(at: u64, range: &RangeInclusive<u64>) -> Error {
    let (first, last) = (range.start(), range.end());
    Error::Invalid(format!("input {at} is not in the history, which runs from {first} to {last}"))
}

impl History {
    fn past(&self) -> Result<Arc<Past>> {
        self.0.upgrade().and_then(|shared| shared.history.past()).ok_or_else(closed)
    }

    /// The inputs after which the world can be read.
    pub fn range(&self) -> Result<RangeInclusive<u64>> {
        self.past()?.source.range()
    }

    /// Reads the world as it was after input `at`, without what has been forgotten since.
    /// Such reads take turns, so `read` must not call this or [`warm`](Self::warm).
    pub fn read_at<T>(&self, at: u64, read: impl FnOnce(&World) -> T) -> Result<T> {
        self.past()?.read_at(at, read)
    }

    /// Up to `limit` inputs, from the number `from` or the first that is still kept.
    pub fn inputs(&self, from: u64, limit: usize) -> Result<Vec<PastInput>> {
        let past = self.past()?;
        past.within_range(|range| {
            let after = from.saturating_sub(1).clamp(*range.start(), *range.end());
            past.source.list(after, after.saturating_add(limit as u64).min(*range.end()))
        })
    }

    /// The input that made an entity, unless that was before the history's start.
    pub fn made_by(&self, id: Id) -> Result<Option<u64>> {
        self.past()?.indexed(|index| index.made_by(id))
    }

    /// Every sleep pass, in order.
    pub fn sleeps(&self) -> Result<Vec<SleepPass>> {
        self.past()?.indexed(|index| index.lives().sleeps().to_vec())
    }

    /// The memories that sleep passes had deleted by input `through`, in that order.
    pub fn deleted(&self, through: u64) -> Result<Vec<Id>> {
        self.past()?.indexed(|index| {
            index.lives().deleted.iter().take_while(|it| it.0 <= through).map(|it| it.1).collect()
        })
    }

    /// What happened to a memory up to input `through`. It is empty for any other id.
    pub fn life(&self, id: Id, through: u64) -> Result<Life> {
        self.past()?.indexed(|index| index.lives().of(id, through))
    }

    /// Spreads worlds over the range, so that a seek to any input is short. After a long seek this
    /// happens by itself, on another thread.
    pub fn warm(&self) -> Result<()> {
        self.past()?.warm()
    }

    /// Limits the bytes of inputs that a world in memory keeps, and, separately, those of the
    /// worlds that make seeks short. Sizes are estimates, and the default is 2 GiB.
    pub fn limit_memory(&self, bytes: usize) -> Result<()> {
        self.past().map(|past| past.limit.store(bytes, SeqCst))
    }
}
