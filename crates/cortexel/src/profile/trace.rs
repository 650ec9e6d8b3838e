//! A trace of every tick, for Perfetto.

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
};

use super::{
    Profiler,
    trace_file::{self, TraceFile},
};
use crate::{Error, Result, Runtime};

/// A trace that is being written; see [`Runtime::trace`]. Dropping it finishes the file.
#[must_use = "the trace ends when this is dropped"]
pub struct Trace {
    /// Until it is finished.
    profiler: Option<Profiler>,
    path: PathBuf,
}

impl Runtime {
    /// Writes each tick from now on, with its phases, systems and kinds of input, as Chrome Trace
    /// Event JSON, up to [`Trace::LIMIT`]. The file holds no text or id from any input. An earlier
    /// trace at `path` is replaced; any other file there is an error.
    pub fn trace(&self, path: impl AsRef<Path>) -> Result<Trace> {
        self.trace_up_to(path, Trace::LIMIT)
    }

    /// Like [`trace`](Self::trace), with a limit of your own, of at least 1,024 bytes.
    pub fn trace_up_to(&self, path: impl AsRef<Path>, bytes: u64) -> Result<Trace> {
        if bytes < 1024 {
            return Err(Error::Invalid(format!("a trace needs 1024 bytes or more, not {bytes}")));
        }
        let (path, profiler) = (path.as_ref().to_owned(), self.profiler());
        {
            let (meter, mut timed) = (&profiler.meter, profiler.meter.timed.lock());
            if timed.trace.is_some() {
                let message = "the runtime is being traced already; finish that trace first";
                return Err(Error::Invalid(message.into()));
            }
            let (file, now) = (trace_file::create(&path)?, meter.now());
            timed.trace = Some(TraceFile::new(file, bytes, now, &meter.outline, &meter.kinds));
            meter.is_traced.store(true, Relaxed);
        }
        Ok(Trace { profiler: Some(profiler), path })
    }
}

impl Trace {
    /// The most bytes of a trace: 256 MiB. The ticks that follow are left out.
    pub const LIMIT: u64 = 256 << 20;

    /// Whether the file has reached its limit, so that later ticks are missing from it.
    pub fn is_full(&self) -> bool {
        let is_full = |it: &Profiler| it.meter.timed.lock().trace.as_ref().map(TraceFile::is_full);
        self.profiler.as_ref().and_then(is_full).unwrap_or_default()
    }

    /// Completes the file, and reports any failure to write it.
    pub fn finish(mut self) -> Result<()> {
        self.stop()
    }

    fn stop(&mut self) -> Result<()> {
        let file = self.profiler.take().and_then(|profiler| {
            let mut timed = profiler.meter.timed.lock();
            profiler.meter.is_traced.store(false, Relaxed);
            timed.trace.take()
        });
        file.map_or(Ok(()), TraceFile::finish).map_err(Error::io("write a trace to", &self.path))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::warn!(%error, "the trace is incomplete");
        }
    }
}
