//! The registry of delegates.

use pyo3::prelude::*;

use crate::{
    error::{Result, from_json},
    runtime::Runtime,
};

/// A runtime's delegates.
#[pyclass(frozen)]
pub struct Delegates(Py<Runtime>);

#[pymethods]
impl Delegates {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn add(&self, py: Python, delegate: &str) -> Result<()> {
        self.0.get().call(py, |runtime| Ok(runtime.add_delegate(from_json(delegate)?)?))
    }

    fn list(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |runtime| Ok(runtime.delegates(&runtime.present_routing()?)?))
    }

    fn remove(&self, py: Python, name: &str) -> Result<()> {
        self.0.get().call(py, |runtime| Ok(runtime.remove_delegate(name)?))
    }

    fn confirm(&self, py: Python, name: &str) -> Result<String> {
        self.0.get().call(py, |runtime| Ok(runtime.confirm_delegate(name)?))
    }
}
