//! Where a runtime gets the time that it stamps on inputs.

use std::{sync::Arc, time::SystemTime};

use cortexel_core::Time;
use crossbeam::atomic::AtomicCell;

use crate::Result;

/// A clock that moves only when told to. Its clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<AtomicCell<Time>>);

impl ManualClock {
    /// A clock stopped at these Unix seconds.
    pub fn new(seconds: f64) -> Result<Self> {
        Ok(Self(Arc::new(AtomicCell::new(Time::from_unix(seconds)?))))
    }

    /// Moves it to these Unix seconds, forward or back.
    pub fn set(&self, seconds: f64) -> Result<()> {
        self.0.store(Time::from_unix(seconds)?);
        Ok(())
    }

    /// Moves it on by `seconds`.
    pub fn advance(&self, seconds: f64) -> Result<()> {
        self.set(self.now().unix() + seconds)
    }

    /// Its time.
    pub fn now(&self) -> Time {
        self.0.load()
    }
}

pub(crate) fn system_now() -> Time {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Time::default().plus(since_epoch.as_secs_f64())
}
