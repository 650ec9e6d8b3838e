//! Calls Python from a thread of ours.

use std::{mem, thread};

use pyo3::{prelude::*, types::PyTuple};

/// Before 3.14, an interpreter that is shutting down ends each thread that asks for the GIL by
/// unwinding it, and dropping a Python object on the way out crashes the process. Later versions
/// leave such a thread hanging, as this does.
struct HangIfEnded;

impl Drop for HangIfEnded {
    fn drop(&mut self) {
        while !thread::panicking() {
            thread::park();
        }
    }
}

/// Runs `call` with the GIL, unless Python is shutting down.
pub fn with_python<T>(call: impl FnOnce(Python) -> T) -> Option<T> {
    Python::try_attach(|py| {
        let guard = HangIfEnded;
        let result = call(py);
        mem::forget(guard);
        result
    })
}

/// Calls a function that may run for long. The arguments are borrowed, so that unwinding reaches
/// the guard before any of them is dropped.
pub fn call_at_length<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    let guard = HangIfEnded;
    let result = function.call1(arguments);
    mem::forget(guard);
    result
}
