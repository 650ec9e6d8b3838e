//! Wakes a live world at its next deadline, and sleeps otherwise.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use cortexel_core::{Time, Timers};
use cortexel_memory::MemorySettings;
use crossbeam::{
    atomic::AtomicCell,
    channel::{self, Receiver, RecvTimeoutError, Sender},
};
use parking_lot::Mutex;

use crate::{Result, runtime::Shared};

/// The thread starts with the first deadline, and ends with the runtime.
#[derive(Default)]
pub(crate) struct Waker {
    /// `Some(None)` once it has been stopped, or could not start.
    thread: Mutex<Option<Option<(Sender<()>, JoinHandle<()>)>>>,
    /// When the thread will look at the world unasked.
    alarm: Arc<AtomicCell<Option<Time>>>,
}

impl Waker {
    /// Makes sure that the thread looks at the world by its next deadline.
    pub fn watch(&self, shared: &Arc<Shared>) {
        if shared.driver.never_wakes {
            return;
        }
        let Some(deadline) = Timers::next_deadline(shared.engine.read().world()) else { return };
        if self.alarm.load().is_some_and(|alarm| alarm <= deadline) {
            return;
        }
        // Without the thread, what is due still runs before the next write.
        let mut slot = self.thread.lock();
        let thread = slot.get_or_insert_with(|| {
            let (sender, receiver) = channel::bounded(1);
            let (shared, alarm) = (Arc::clone(shared), Arc::clone(&self.alarm));
            let builder = thread::Builder::new().name("cortexel-waker".to_owned());
            Some((sender, builder.spawn(move || run(&shared, &alarm, &receiver)).ok()?))
        });
        if let Some((sender, _)) = thread {
            // A full channel already holds the same message.
            let _ = sender.try_send(());
        }
    }

    pub fn stop(&self) {
        let running = self.thread.lock().replace(None);
        if let Some(Some((sender, thread))) = running {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn run(shared: &Shared, alarm: &AtomicCell<Option<Time>>, nudges: &Receiver<()>) {
    loop {
        // Cleared first, so that a write during the look below sends a nudge.
        alarm.store(None);
        let deadline = wake(shared).unwrap_or_else(|error| {
            tracing::warn!(%error, "an automatic sleep pass failed");
            None
        });
        alarm.store(deadline);
        let nudge = match deadline {
            Some(time) => nudges.recv_timeout(Duration::from_secs_f64(time.since(shared.now()))),
            None => nudges.recv().map_err(RecvTimeoutError::from),
        };
        if nudge == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

/// Applies what is due, and returns the next deadline.
fn wake(shared: &Shared) -> Result<Option<Time>> {
    loop {
        let deadline = {
            let engine = shared.engine.read();
            // Reads count as activity, though they leave no trace in the world.
            let idle = engine.world().resource::<MemorySettings>().idle_seconds;
            let quiet = shared.last_read.load().map(|read| read.plus(idle)).unwrap_or_default();
            Timers::next_deadline(engine.world()).map(|deadline| deadline.max(quiet))
        };
        if deadline.is_none_or(|deadline| deadline > shared.now()) {
            return Ok(deadline);
        }
        shared.write(|writer| {
            writer.apply(Vec::from_iter(Timers::due(writer.world(), writer.now)))
        })?;
        shared.consolidate();
    }
}
