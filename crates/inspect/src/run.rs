//! One runtime with its history.

use std::{thread, time::Instant};

use cortexel::{
    Runtime, Time, bevy_ecs::world::World, core::Clock, history::History, inspection::WeakRuntime,
    profile::Profiler,
};
use parking_lot::Mutex;

use crate::{Error, Result, allowance::Allowance};

/// A runtime to look at. It does not keep the runtime open.
pub struct Run {
    pub(crate) name: String,
    pub(crate) is_live: bool,
    pub(crate) history: History,
    pub(crate) profiler: Profiler,
    pub(crate) runtime: WeakRuntime,
    allowance: Mutex<Allowance>,
}

/// A world after one of its inputs.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub world: &'a World,
    /// When utilities are read.
    pub time: Time,
}

impl Run {
    /// A runtime that may take more inputs. Its present is the time on its clock.
    pub fn live(name: impl Into<String>, runtime: &Runtime) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            is_live: true,
            history: runtime.history()?,
            profiler: runtime.profiler(),
            runtime: runtime.downgrade(),
            allowance: Allowance::new(Instant::now()).into(),
        })
    }

    /// A runtime whose work is over. Its present is the time of its last input.
    pub fn finished(name: impl Into<String>, runtime: &Runtime) -> Result<Self> {
        Ok(Self { is_live: false, ..Self::live(name, runtime)? })
    }

    pub(crate) fn runtime(&self) -> Result<Runtime> {
        self.runtime.upgrade().ok_or(Error::Closed)
    }

    pub(crate) fn last(&self) -> Result<u64> {
        Ok(*self.history.range()?.end())
    }

    /// Reads the world after input `at`, or as it is now. `read` must not call the history.
    pub(crate) fn read<T>(&self, at: Option<u64>, read: impl FnOnce(Moment) -> T) -> Result<T> {
        let latest = |world: &World| world.resource::<Clock>().latest;
        let (runtime, last) = (self.runtime()?, self.last()?);
        if let Some(at) = at.filter(|&at| self.is_live || at != last) {
            return Ok(self
                .history
                .read_at(at, |world| read(Moment { world, time: latest(world) }))?);
        }
        // One reader at a time, so that many windows cost the world no more than one.
        let mut allowance = self.allowance.lock();
        thread::sleep(allowance.wait(last, Instant::now()));
        let now = self.is_live.then(|| runtime.now());
        Ok(runtime.read(|world| {
            let began = Instant::now();
            let result = read(Moment { world, time: now.unwrap_or_else(|| latest(world)) });
            allowance.spend(began.elapsed());
            result
        })?)
    }
}
