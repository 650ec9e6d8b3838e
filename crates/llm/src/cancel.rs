//! Stops a request from another thread.

use std::{convert::Infallible, sync::Arc, time::Duration};

use crossbeam::channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use crate::Error;

/// Cancels the requests that it is given to, for good. Clones share one state.
#[derive(Clone, Debug)]
pub struct Cancel {
    // Nothing is ever sent: dropping the sender wakes every waiter.
    sender: Arc<Mutex<Option<Sender<Infallible>>>>,
    pub(crate) signal: Receiver<Infallible>,
}

impl Default for Cancel {
    fn default() -> Self {
        let (sender, signal) = bounded(0);
        Self { sender: Arc::new(Mutex::new(Some(sender))), signal }
    }
}

impl Cancel {
    /// One that is not yet cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes [`Client::stream`](crate::Client::stream) close its connection and return.
    pub fn cancel(&self) {
        self.sender.lock().take();
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.sender.lock().is_none()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn sleep(&self, time: Duration) -> Result<(), Error> {
        let _ = self.signal.recv_timeout(time);
        self.check()
    }
}
