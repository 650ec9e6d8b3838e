//! Claims, verifiers written in Python, safeguards and the barrier.

use std::time::Duration;

use cortexel::reflecting::verification::NewClaim;
use pyo3::prelude::*;

use crate::{
    acting::{Call, invoke},
    error::{Result, from_json, to_json},
    runtime::{Runtime, id},
};

/// The native half of `Verifying`.
#[pyclass(frozen)]
pub struct Claims(Py<Runtime>);

#[pymethods]
impl Claims {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn claim(&self, py: Python, claim: &str, call: Option<Py<Call>>) -> Result<String> {
        let claim = NewClaim { call: call.map(|it| it.get().0.clone()), ..from_json(claim)? };
        self.0.get().json(py, |it| Ok(it.claim(claim)?))
    }

    fn get(&self, py: Python, claim: &str) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.get_claim(id(claim)?)?))
    }

    fn list(&self, py: Python, resolved: bool) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.claims(resolved)?))
    }

    fn judge(&self, py: Python, claim: &str, judgement: &str) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.judge(id(claim)?, named(judgement)?)?))
    }

    fn revise(&self, py: Python, claim: &str, answer: &str) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.revise(id(claim)?, answer)?))
    }

    fn retire(&self, py: Python, claim: &str) -> Result<()> {
        self.0.get().call(py, |it| Ok(it.retire_reflex(id(claim)?)?))
    }

    fn trust(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.trust()?))
    }

    fn register(&self, py: Python, verifier: Py<PyAny>, seconds: f64) -> Result<()> {
        let timeout = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let verify = move |question| {
            let question = to_json(&question).map_err(|_| "the claim is not JSON")?;
            let verdict = invoke(&verifier, (question,))
                .map_err(|it| format!("{}: {}", it.error_type, it.message))?;
            cortexel::reflecting::verification::parsed(&verdict)
        };
        self.0.get().call(py, |it| Ok(it.register_verifier(timeout, verify)?))
    }

    fn unregister(&self, py: Python) -> Result<()> {
        self.0.get().call(py, |it| Ok(it.unregister_verifier()?))
    }

    fn add_safeguard(&self, py: Python, safeguard: &str) -> Result<String> {
        self.0.get().call(py, |it| Ok(it.add_safeguard(named(safeguard)?)?.to_string()))
    }

    fn doubt_about_tool(&self, py: Python, tool: &str) -> Result<Option<String>> {
        self.0.get().call(py, |it| Ok(it.doubt_about_tool(tool)))
    }

    fn lift_safeguard(&self, py: Python, safeguard: &str) -> Result<()> {
        self.0.get().call(py, |it| Ok(it.lift_safeguard(id(safeguard)?)?))
    }

    fn safeguards(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.safeguards()?))
    }

    fn keep_output(&self, py: Python, output: &str, scope: Option<&str>) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.keep_output(output, scope)?))
    }
}

/// Like `from_json`, with the field at fault in the message.
fn named<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    cortexel::reflecting::verification::parsed(&from_json(json)?)
        .map_err(crate::error::Failure::Argument)
}
