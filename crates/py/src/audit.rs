//! The audit, the ledger and agents' health.

use cortexel::audit::{AuditQuery, LedgerEntry};
use pyo3::prelude::*;

use crate::{
    error::{Result, from_json},
    runtime::{Runtime, id},
};

/// The native half of `Auditing`.
#[pyclass(frozen)]
pub struct Auditor(Py<Runtime>);

#[pymethods]
impl Auditor {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn audit(&self, py: Python, query: &str) -> Result<String> {
        let query: AuditQuery = from_json(query)?;
        self.0.get().json(py, |it| Ok(it.audit(&query)?))
    }

    fn health(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.health()?))
    }

    fn ledger(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.ledger()?))
    }

    fn add(&self, py: Python, entry: &str) -> Result<String> {
        let entry = LedgerEntry::from_json(from_json(entry)?);
        self.0.get().call(py, |it| Ok(it.ledger_add(entry)?.to_string()))
    }

    fn remove(&self, py: Python, entry: &str) -> Result<()> {
        let entry = id(entry)?;
        self.0.get().call(py, |it| Ok(it.ledger_remove(entry)?))
    }
}
