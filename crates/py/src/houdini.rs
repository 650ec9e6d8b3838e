//! The way between the Python host in Houdini and the tools.

use std::{sync::Arc, time::Duration};

use pyo3::prelude::*;

use crate::{
    callback::with_python,
    error::{Result, from_json},
    runtime::Runtime,
};

/// A runtime's Houdini tools, and their queue for the main thread.
#[pyclass(frozen)]
pub struct Bridge(pub Arc<cortexel_houdini::Bridge>);

#[pymethods]
impl Bridge {
    #[new]
    fn new(py: Python, runtime: &Runtime, options: &str) -> Result<Self> {
        runtime.call(py, |it| Ok(Self(cortexel_houdini::Bridge::attach(it, from_json(options)?)?)))
    }

    /// `wake` is called on a tool's thread whenever a job is queued.
    fn set_waker(&self, wake: Py<PyAny>) {
        self.0.pump.set_waker(move || {
            // The host's own timer takes the job if this fails.
            with_python(|py| wake.call0(py).map_err(|it| it.write_unraisable(py, None)).ok());
        });
    }

    fn next_job(&self, py: Python, seconds: f64) -> Option<(u64, String)> {
        match Duration::try_from_secs_f64(seconds).unwrap_or_default() {
            // Giving up the GIL for no wait could cost a whole switch interval to get it back.
            Duration::ZERO => self.0.pump.next(Duration::ZERO),
            wait => py.detach(|| self.0.pump.next(wait)),
        }
    }

    fn finish_job(&self, number: u64, reply: String) {
        self.0.pump.finish(number, reply);
    }

    fn is_held(&self) -> bool {
        self.0.pump.is_held()
    }

    fn close(&self) {
        self.0.pump.close();
    }
}
