//! A Houdini session's policy, project and assets.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use cortexel_houdini::{
    install::RUNNING_PACKAGE,
    policy,
    project::{self, Project},
};
use pyo3::prelude::*;
use serde_json::json;

use crate::{
    error::{Result, to_json},
    runtime::Runtime,
};

/// What a studio has fixed.
#[pyclass(frozen)]
pub struct Policy(policy::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(py: Python, plugin: Option<PathBuf>) -> Result<Self> {
        Ok(Self(py.detach(|| policy::Policy::find(plugin.as_deref()))?))
    }

    fn describe(&self) -> String {
        let fields = json!({
            "path": self.0.path.as_ref().map(|it| it.to_string_lossy()),
            "fixes_models": self.0.models().is_some(),
            "only_tools": self.0.only_tools,
            "denied_tools": self.0.denied_tools,
            "state_tracking": self.0.state_tracking,
            "mcp": self.0.mcp != Some(false),
            "websocket": self.0.websocket != Some(false),
        });
        fields.to_string()
    }

    fn project(&self, py: Python, job: PathBuf) -> Result<String> {
        py.detach(|| to_json(&Project::of(&job, env::current_dir().ok().as_deref(), &self.0)?))
    }

    fn prepare(&self, py: Python, runtime: &Runtime, store: PathBuf) -> Result<()> {
        runtime.call(py, |it| Ok(project::prepare(it, &store, &self.0)?))
    }

    fn enforce(&self, py: Python, runtime: &Runtime) -> Result<()> {
        runtime.call(py, |it| Ok(project::enforce(it, &self.0)?))
    }
}

#[pyfunction]
pub fn missing_key(py: Python, runtime: &Runtime) -> Result<Option<(String, String)>> {
    runtime.call(py, |it| Ok(project::missing_key(it)?))
}

#[pyfunction]
pub fn changed_stages(py: Python, folder: PathBuf, store: PathBuf) -> Result<Vec<PathBuf>> {
    Ok(py.detach(|| project::changed_stages(&folder, &store))?)
}

#[pyfunction]
pub fn take_in_stage(py: Python, runtime: &Runtime, stage: PathBuf, store: PathBuf) -> Result<u64> {
    runtime.call(py, |it| Ok(project::take_in_stage(it, &stage, &store)?))
}

#[pyfunction]
pub fn houdini_assets(under: &str) -> BTreeMap<String, &'static str> {
    cortexel_houdini::assets(under)
}

/// Tells `cortexel houdini install` which package it is running from.
pub fn note_running_package(py: Python) {
    let file = py.import("cortexel").and_then(|it| it.getattr("__file__")?.extract::<PathBuf>());
    if let Some(folder) = file.ok().as_deref().and_then(Path::parent) {
        RUNNING_PACKAGE.get_or_init(|| folder.to_owned());
    }
}
