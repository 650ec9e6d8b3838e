//! Memories and hits. A field becomes a Python object only when it is read.

use cortexel::memory::Explanation;
use pyo3::{prelude::*, types::PyString};
use serde::Serialize;

use crate::error::to_json;

fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (to_json(value)?,))
}

/// A copy of one memory, as it was when it was read.
#[pyclass(frozen, subclass, eq, module = "cortexel")]
#[derive(PartialEq)]
pub struct Memory(pub cortexel::Memory);

#[pymethods]
impl Memory {
    /// Its id.
    #[getter]
    fn id(&self) -> String {
        self.0.id.to_string()
    }

    /// Its text.
    #[getter]
    fn payload(&self) -> &str {
        &self.0.payload
    }

    /// Its utility, from 0 to 1.
    #[getter]
    fn utility(&self) -> f64 {
        self.0.utility
    }

    /// How many signals of attention it has taken.
    #[getter]
    fn attended_count(&self) -> u64 {
        self.0.attended_count
    }

    /// Its utility never falls below this.
    #[getter]
    fn protected_floor(&self) -> f64 {
        self.0.protected_floor
    }

    /// "volatile", "staged_for_sync", "consolidated" or "archived".
    #[getter]
    fn state(&self) -> &'static str {
        self.0.state.name()
    }

    /// Its labels.
    #[getter]
    fn tags(&self) -> Vec<String> {
        self.0.tags.clone()
    }

    /// Its project, or None if it is global.
    #[getter]
    fn scope(&self) -> Option<&str> {
        self.0.scope.as_deref()
    }

    /// The session in which it arose.
    #[getter]
    fn session(&self) -> Option<&str> {
        self.0.session.as_deref()
    }

    /// When it was deposited, in Unix seconds.
    #[getter]
    fn created(&self) -> f64 {
        self.0.created.unix()
    }

    /// The id of the earlier memory that it repeats, once a sleep pass has merged them.
    #[getter]
    fn merged_into(&self) -> Option<String> {
        self.0.merged_into.map(|id| id.to_string())
    }

    /// Every field, as `cortexel list --json` gives it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0)
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        let (class, memory) = (this.get_type().name()?, &this.get().0);
        let start =
            PyString::new(this.py(), &memory.payload[..memory.payload.floor_char_boundary(60)]);
        Ok(format!("<{class} {} {} {}>", memory.id, memory.state.name(), start.repr()?))
    }
}

/// A recalled memory, with its score.
#[pyclass(frozen, extends = Memory, module = "cortexel")]
pub struct Hit {
    /// Its relevance, lowered by fading.
    #[pyo3(get)]
    score: f64,
    /// The cosine for a vector query; for text, how well the words match, from 0 to 1.
    #[pyo3(get)]
    relevance: f64,
    explanation: Option<Explanation>,
}

#[pymethods]
impl Hit {
    /// The parts of a text query's relevance: (words + neighbours + meaning) * date.
    /// One that a link brought back has `association` instead.
    #[getter]
    fn explanation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.explanation)
    }
}

pub fn hits(py: Python, hits: Vec<cortexel::Hit>) -> PyResult<Vec<Py<Hit>>> {
    let convert = |cortexel::Hit { memory, score, relevance, explanation }| {
        Py::new(
            py,
            PyClassInitializer::from(Memory(memory)).add_subclass(Hit {
                score,
                relevance,
                explanation,
            }),
        )
    };
    hits.into_iter().map(convert).collect()
}
