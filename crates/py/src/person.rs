//! The person's profile, and their biometric samples.

use std::path::PathBuf;

use cortexel::reflecting::profile::Answers;
use pyo3::prelude::*;

use crate::{
    error::{Result, from_json},
    runtime::Runtime,
};

/// The native half of `Calibrating`.
#[pyclass(frozen)]
pub struct Person(Py<Runtime>);

#[pymethods]
impl Person {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn profile(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.profile()?))
    }

    fn intake(&self, py: Python, answers: &str) -> Result<String> {
        let answers = Answers::from_map(&from_json(answers)?)?;
        self.0.get().json(py, |it| Ok(it.intake(&answers)?))
    }

    fn intake_file(&self, py: Python, path: PathBuf) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.intake(&Answers::from_file(&path)?)?))
    }

    fn recalibrate(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.recalibrate()?))
    }

    fn restore(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.restore_profile()?))
    }

    fn add_samples(&self, py: Python, samples: &str) -> Result<String> {
        let samples: Vec<_> = from_json(samples)?;
        self.0.get().json(py, |it| Ok(it.add_biometrics(&samples)?))
    }

    fn add_file(&self, py: Python, path: PathBuf) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.add_biometrics_file(&path)?))
    }

    fn body_load(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.body_load()?))
    }

    fn erase(&self, py: Python) -> Result<usize> {
        self.0.get().call(py, |it| Ok(it.erase_biometrics()?))
    }
}
