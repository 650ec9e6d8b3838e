//! Sweeps and diffs, each run without the GIL.

use std::{num::NonZero, ops::ControlFlow, path::PathBuf};

use cortexel::{
    Builder, Runtime, Settings, Time,
    sweep::{self, Grid, Options, Source, Table},
};
use parking_lot::Mutex;
use pyo3::prelude::*;
use serde::Deserialize;

use crate::error::{Failure, Result, from_json, to_json};

/// What all runs share: `until`, `exclude` and `threads`.
type Limits = (Option<f64>, Vec<String>, Option<NonZero<usize>>);

#[derive(Deserialize)]
struct Start {
    preset: Option<String>,
    settings: Settings,
}

impl Start {
    fn builder(&self) -> Builder {
        let builder = self.preset.iter().fold(Runtime::builder(), Builder::preset);
        self.settings.iter().fold(builder, |it, (key, value)| it.set(key, value.clone()))
    }
}

fn options<'a>((until, exclude, threads): Limits) -> Result<Options<'a>> {
    Ok(Options { until: until.map(Time::from_unix).transpose()?, exclude, threads, progress: None })
}

/// The points of a grid that has been found sound.
#[pyfunction]
pub fn grid_points(py: Python, axes: &str, start: &str) -> Result<String> {
    let (grid, start) = (Grid::new(from_json(axes)?)?, from_json::<Start>(start)?);
    py.detach(|| grid.validate(&|| start.builder()))?;
    to_json(&grid.points())
}

#[pyfunction]
pub fn sweep_points(
    py: Python,
    paths: Vec<PathBuf>,
    keys: Vec<String>,
    points: &str,
    start: &str,
    limits: Limits,
) -> PyResult<String> {
    let (points, start) = (from_json::<Vec<Settings>>(points)?, from_json::<Start>(start)?);
    let (caller, interrupt) = (std::thread::current().id(), Mutex::new(None));
    // The caller's thread plays points too, and looks for Ctrl+C between them.
    let progress = |_| {
        let is_caller = std::thread::current().id() == caller;
        match is_caller.then(|| Python::attach(|py| py.check_signals())) {
            Some(Err(error)) => {
                *interrupt.lock() = Some(error);
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        }
    };
    let options = Options { progress: Some(&progress), ..options(limits)? };
    let table = py.detach(|| {
        let source = Source::open(&paths)?;
        to_json(&sweep::sweep_points(&source, keys, &points, &|| start.builder(), &options)?)
    });
    interrupt.lock().take().map_or_else(|| Ok(table?), Err)
}

#[pyfunction]
pub fn sweep_csv(table: &str) -> Result<Vec<u8>> {
    let mut csv = Vec::new();
    let written = from_json::<Table>(table)?.write_csv(&mut csv);
    written.map(|()| csv).map_err(|error| Failure::Argument(error.to_string()))
}

#[pyfunction]
pub fn sweep_svg(table: &str) -> Result<String> {
    Ok(from_json::<Table>(table)?.figure().to_svg())
}

#[pyfunction]
pub fn diff(
    py: Python,
    paths: [Vec<PathBuf>; 2],
    starts: &str,
    limits: Limits,
    limit: usize,
) -> Result<String> {
    let ([a, b], options) = (from_json::<[Start; 2]>(starts)?, options(limits)?);
    py.detach(|| {
        let (first, second) = (Source::open(&paths[0])?, Source::open(&paths[1])?);
        to_json(&sweep::diff([(&first, a.builder()), (&second, b.builder())], &options, limit)?)
    })
}
