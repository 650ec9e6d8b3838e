//! Takes Houdini's events from any thread, and gives them to the runtime from a thread of its own.

mod drain;
mod inbox;
mod node;
mod recorded;

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

use cortexel::Runtime;
use parking_lot::Mutex;

pub(crate) use inbox::end_of_log;
pub use inbox::{CookView, Failure, Inbox};
pub use node::Event;
pub use recorded::recorded;

use crate::Bridge;

/// Records what reaches a session's [`Inbox`], until it is stopped or dropped.
pub struct Perception {
    /// Where handlers leave their events.
    pub inbox: Arc<Inbox>,
    drain: Mutex<Option<JoinHandle<()>>>,
}

impl Perception {
    /// Starts to record in the session with this name. A bridge has one perception at a time.
    pub fn start(
        runtime: &Runtime,
        bridge: &Bridge,
        session: String,
        project: String,
    ) -> cortexel::Result<Self> {
        let inbox = bridge.part::<Inbox>();
        if !inbox.open(Runtime::session_id(&session)) {
            return Err(cortexel::Error::Invalid("this Houdini is already being watched".into()));
        }
        let perception = Self { inbox: Arc::clone(&inbox), drain: Mutex::default() };
        let runtime = runtime.downgrade();
        let drain = thread::Builder::new()
            .name("cortexel-cooks".into())
            .spawn(move || drain::run(&inbox, &|| runtime.upgrade(), &session, &project))
            .map_err(|it| cortexel::Error::Invalid(format!("cooks cannot be watched: {it}")))?;
        *perception.drain.lock() = Some(drain);
        Ok(perception)
    }

    /// Records what is left, and waits for the thread to end.
    pub fn stop(&self) {
        if let Some(drain) = self.drain.lock().take() {
            self.inbox.close();
            // A panic there has been printed, and nothing is left to undo.
            _ = drain.join();
        }
    }
}

impl Drop for Perception {
    fn drop(&mut self) {
        // With no wait, since whoever drops it may hold a lock that a write needs.
        if self.drain.get_mut().is_some() {
            self.inbox.close();
        }
    }
}
