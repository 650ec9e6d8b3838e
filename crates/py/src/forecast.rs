//! Training and judging a runtime's forecast model.

use std::path::PathBuf;

use cortexel::forecasting::{EvalOptions, Source, load_model};
use pyo3::prelude::*;

use crate::{error::Result, runtime::Runtime};

fn source(paths: Vec<PathBuf>) -> Source {
    if paths.is_empty() { Source::World } else { Source::Paths(paths) }
}

#[pyfunction]
pub fn train_forecast(
    py: Python,
    runtime: &Runtime,
    paths: Vec<PathBuf>,
    out: Option<PathBuf>,
) -> Result<String> {
    runtime.json(py, |runtime| Ok(runtime.train_forecast(&source(paths), out.as_deref())?))
}

/// `generated` is a number of sessions, their seed and their persistence. `options` is another
/// model's folder, and whether to score all sessions.
#[pyfunction]
pub fn evaluate_forecast(
    py: Python,
    runtime: &Runtime,
    paths: Vec<PathBuf>,
    generated: Option<(u64, u64, f64)>,
    options: (Option<PathBuf>, bool),
    plot: Option<PathBuf>,
) -> Result<String> {
    runtime.json(py, |runtime| {
        let source = generated.map_or_else(
            || source(paths),
            |(sessions, seed, persistence)| Source::Generated { sessions, seed, persistence },
        );
        let options =
            EvalOptions { model: options.0.map(load_model).transpose()?, all_sessions: options.1 };
        let evaluation = runtime.evaluate_forecast(&source, &options)?;
        plot.iter().try_for_each(|path| evaluation.figure().save(path))?;
        Ok(evaluation)
    })
}

/// With no folder, the built-in model.
#[pyfunction]
pub fn install_forecast(py: Python, runtime: &Runtime, folder: Option<PathBuf>) -> Result<()> {
    runtime.call(py, |runtime| match folder {
        Some(folder) => Ok(runtime.install_forecast_model(&load_model(folder)?)?),
        None => Ok(runtime.reset_forecast_model()?),
    })
}

#[pyfunction]
pub fn export_forecast(py: Python, runtime: &Runtime, folder: PathBuf) -> Result<()> {
    runtime.call(py, |runtime| Ok(runtime.export_forecast_model(folder)?))
}

#[pyfunction]
pub fn forecast_warning(py: Python, runtime: &Runtime) -> Result<Option<String>> {
    runtime.call(py, |runtime| Ok(runtime.forecast_warning()))
}
