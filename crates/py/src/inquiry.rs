//! Patterns, inquiries and boundaries.

use std::path::PathBuf;

use cortexel::{operations::Caller, reflecting::inquiry::Subject};
use pyo3::prelude::*;

use crate::{
    error::{Result, from_json},
    runtime::{Runtime, id},
};

/// The native half of `Inquiring`.
#[pyclass(frozen)]
pub struct Inquirer(Py<Runtime>);

#[pymethods]
impl Inquirer {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn patterns(&self, py: Python, project: Option<PathBuf>) -> Result<String> {
        let caller = project.map(|project| Caller { project });
        self.0.get().json(py, |it| Ok(it.patterns(caller.as_ref())?))
    }

    fn inquiries(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.inquiries()?))
    }

    fn ask(&self, py: Python, project: Option<PathBuf>) -> Result<String> {
        let caller = project.map(|project| Caller { project });
        self.0.get().json(py, |it| Ok(it.ask_inquiry(caller.as_ref())?))
    }

    fn answer(&self, py: Python, inquiry: &str, words: &str) -> Result<String> {
        let inquiry = id(inquiry)?;
        self.0.get().json(py, |it| Ok(it.answer_inquiry(inquiry, words)?))
    }

    fn rule_out_topic(&self, py: Python, topic: &str) -> Result<String> {
        self.0.get().call(py, |it| Ok(it.set_boundary(Subject::Topic(topic))?.to_string()))
    }

    fn rule_out_kind(&self, py: Python, kind: &str) -> Result<String> {
        let kind = cortexel::reflecting::verification::parsed(&from_json(kind)?)
            .map_err(|why| crate::error::Failure::Argument(format!("kind: {why}")))?;
        let kind = Subject::Kind(kind);
        self.0.get().call(py, |it| Ok(it.set_boundary(kind)?.to_string()))
    }

    fn lift(&self, py: Python, boundary: &str) -> Result<()> {
        let boundary = id(boundary)?;
        self.0.get().call(py, |it| Ok(it.lift_boundary(boundary)?))
    }
}
