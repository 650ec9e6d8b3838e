//! Runs a server on a thread of its own, and stops it promptly.

use std::{
    io,
    thread::{self, JoinHandle},
};

use tokio::sync::oneshot;

/// A running server. Dropping it stops it, and drops every task that it began.
pub struct Background(Option<(oneshot::Sender<()>, JoinHandle<io::Result<()>>)>);

impl Background {
    /// Runs `server` on a thread called `name`, with at most `workers` blocking jobs at once.
    pub fn spawn(
        name: &str,
        workers: usize,
        server: impl Future<Output = io::Result<()>> + Send + 'static,
    ) -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let tasks = builder.enable_all().max_blocking_threads(workers).build()?;
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let result = tasks.block_on(async {
                tokio::select! { result = server => result, _ = stopped => Ok(()) }
            });
            // A long job must not hold up whoever is closing.
            tasks.shutdown_background();
            result
        })?;
        Ok(Self(Some((stop, thread))))
    }

    /// Whether it has ended by itself.
    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(|(_, thread)| thread.is_finished())
    }

    /// Waits until it ends by itself.
    pub fn join(mut self) -> io::Result<()> {
        let Some((_stop, thread)) = self.0.take() else { return Ok(()) };
        thread.join().unwrap_or_else(|_| Err(io::Error::other("the server panicked")))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
