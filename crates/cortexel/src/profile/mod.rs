//! What the systems cost: a [`Profiler`] for counts, times and metrics, and a [`Trace`] for Perfetto.
//!
//! ```
//! let runtime = cortexel::Runtime::in_memory()?;
//! let profiler = runtime.profiler();
//! runtime.deposit("Deliver in ACEScg")?;
//!
//! let systems = profiler.systems()?.systems;
//! let ingest = systems.iter().find(|system| system.name == "ingest").unwrap();
//! assert!(ingest.runs > 0 && ingest.median.is_some());
//! # Ok::<(), cortexel::Error>(())
//! ```

mod meter;
mod metrics;
mod monitor;
mod outline;
mod queues;
mod sampling;
mod trace;
mod trace_file;

use std::sync::{Arc, Weak};

use serde::Serialize;

use self::meter::Meter;
pub(crate) use self::monitor::Monitor;
pub use self::trace::Trace;
use crate::{Error, Result, Runtime, runtime::Shared};

/// The schedule, with what each system has cost.
#[derive(Clone, Debug, Serialize)]
pub struct Systems {
    /// In order of running. After `ingest` comes a row for each kind of input that it has applied,
    /// in the set `Inputs`; their time is part of its own.
    pub systems: Vec<System>,
    /// Pairs of positions in `systems`, of which the first must run before the second. None
    /// follows from the others.
    pub edges: Vec<(usize, usize)>,
    /// How often the schedule has run.
    pub ticks: u64,
    /// What waits in the world.
    pub queues: Vec<Queue>,
}

/// A system, or a kind of input. Times are in seconds, and include applying its commands.
#[derive(Clone, Debug, Default, Serialize)]
pub struct System {
    /// Unique in its schedule.
    pub name: String,
    /// The sets that hold it, outermost first.
    pub sets: Vec<String>,
    /// Exactly how often it has run.
    pub runs: u64,
    /// The median time of a run, once one has been timed.
    pub median: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// The time of all its runs, estimated from a sample where they are short and many.
    pub total: f64,
    /// Whether it takes the whole world, in which case `reads` and `writes` are empty.
    pub exclusive: bool,
    /// The components and resources that it only reads.
    pub reads: Vec<String>,
    /// Those that it may change in place. Bevy does not know what commands will change.
    pub writes: Vec<String>,
}

/// Something that waits to be worked on.
#[derive(Clone, Debug, Serialize)]
pub struct Queue {
    /// What waits.
    pub name: &'static str,
    /// How many there are now, or were in the last tick.
    pub depth: u64,
    /// The highest depth.
    pub most: u64,
}

/// Keeps a runtime's systems counted and timed; see [`Runtime::profiler`].
#[must_use = "timing stops when this is dropped"]
pub struct Profiler {
    shared: Weak<Shared>,
    monitor: Arc<Monitor>,
    meter: Arc<Meter>,
}

impl Runtime {
    /// Counts and times every system, those of your plugins too, for as long as any profiler
    /// lives. Profilers that live at the same time share one profile. None keeps the runtime open.
    pub fn profiler(&self) -> Profiler {
        let engine = self.shared.engine.read();
        let monitor = Arc::clone(&self.shared.driver.blueprint.monitor);
        Profiler { shared: Arc::downgrade(&self.shared), meter: monitor.open(&engine), monitor }
    }
}

impl Profiler {
    /// The profile so far. It does not wait for a write that is under way.
    pub fn systems(&self) -> Result<Systems> {
        let meter = &self.meter;
        if let Some(engine) = self.shared()?.engine.try_read() {
            meter.queues.look(engine.world());
        }
        let (mut systems, inputs): (Vec<_>, Vec<_>) =
            (meter.systems().collect(), meter.inputs().collect());
        // The kinds of input stand beside `ingest`, and are ordered as it is.
        let (ingest, added) = (meter.outline.ingest, inputs.len());
        let rows = |system: usize| {
            let moved = |is_moved| if is_moved { system + added } else { system };
            moved(system > ingest)..=moved(system >= ingest)
        };
        let edges = meter.outline.edges.iter().flat_map(|&(first, second)| {
            rows(first).flat_map(move |first| rows(second).map(move |second| (first, second)))
        });
        systems.splice(ingest + 1..ingest + 1, inputs);
        let (ticks, queues) = (meter.ticks.get(), meter.queues.list());
        Ok(Systems { systems, edges: edges.collect(), ticks, queues })
    }

    fn shared(&self) -> Result<Arc<Shared>> {
        self.shared.upgrade().ok_or_else(|| Error::Invalid("the runtime is closed".into()))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.monitor.close();
    }
}
