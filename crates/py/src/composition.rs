//! Facts.

use cortexel::reflecting::composition::{FactQuery, Proof, Statement};
use pyo3::prelude::*;
use serde_json::Value;

use crate::{
    error::{Result, from_json},
    runtime::Runtime,
};

/// The native half of `Composing`.
#[pyclass(frozen)]
pub struct Composer(Py<Runtime>);

#[pymethods]
impl Composer {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn state(&self, py: Python, statements: &str) -> Result<String> {
        let statements: Vec<Value> = from_json(statements)?;
        let statements = statements.iter().map(Statement::from_json);
        let statements = statements.collect::<cortexel::Result<Vec<_>>>()?;
        self.0.get().json(py, |it| Ok(it.state_facts(&statements)?))
    }

    fn facts(&self, py: Python, query: &str) -> Result<String> {
        let query: FactQuery = from_json(query)?;
        self.0.get().json(py, |it| Ok(it.facts(&query)?))
    }

    fn proof(&self, py: Python, subject: &str, key: &str, scope: Option<String>) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.fact_proof(&scope, subject, key)?))
    }

    #[staticmethod]
    fn check(proof: &str, root: &str) -> Result<bool> {
        Ok(from_json::<Proof>(proof)?.leads_to(root))
    }
}
