//! The probe of a runtime's worlds, which is idle until a profiler opens.

use std::{
    ptr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy_ecs::world::World;
use cortexel_core::{Engine, Lane, Probe};
use parking_lot::Mutex;

use super::meter::Meter;

/// Every engine that a runtime builds has this, since a store may put any of them in the place of
/// the live one. It watches whichever is in that place, and so no replica.
#[derive(Default)]
pub(crate) struct Monitor {
    /// The address of the live engine while a profiler is open, and otherwise 0.
    watched: AtomicUsize,
    profilers: Mutex<usize>,
    meter: OnceLock<Arc<Meter>>,
}

impl Monitor {
    /// Counts a profiler in. The borrow of the live engine shows that no tick is running.
    pub(super) fn open(&self, engine: &Engine) -> Arc<Meter> {
        let meter = self.meter.get_or_init(|| Arc::new(Meter::new(engine)));
        let mut profilers = self.profilers.lock();
        if *profilers == 0 {
            meter.restart();
            self.watched.store(ptr::from_ref(engine).addr(), Relaxed);
        }
        *profilers += 1;
        Arc::clone(meter)
    }

    pub(super) fn close(&self) {
        let mut profilers = self.profilers.lock();
        *profilers -= 1;
        if *profilers == 0 {
            self.watched.store(0, Relaxed);
        }
    }
}

impl Probe for Monitor {
    fn watches(&self, engine: &Engine) -> bool {
        self.watched.load(Relaxed) == ptr::from_ref(engine).addr()
    }

    fn tick_starts(&self, waiting: usize, lane: Lane) {
        self.meter.get().inspect(|meter| meter.tick_starts(waiting as u64, lane));
    }

    fn tick_ends(&self, world: &World, waiting: usize) {
        self.meter.get().inspect(|meter| meter.tick_ends(world, waiting as u64));
    }

    fn system_starts(&self, position: usize) -> bool {
        self.meter.get().is_some_and(|meter| meter.system_starts(position))
    }

    fn input_starts(&self, world: &World, kind: &'static str, lane: Lane) -> bool {
        self.meter.get().is_some_and(|meter| meter.input_starts(world, kind, lane))
    }

    fn step_ends(&self) {
        self.meter.get().inspect(|meter| meter.step_ends());
    }
}
