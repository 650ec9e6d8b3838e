//! A Houdini session's policy, project and assets.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use cortexel::Id;
use cortexel_houdini::{
    install::RUNNING_PACKAGE,
    policy,
    project::{self, Project},
};
use pyo3::prelude::*;
use serde_json::json;

use crate::{
    error::{Result, from_json, to_json},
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

    fn project(&self, py: Python, job: PathBuf, started_in: Option<PathBuf>) -> Result<String> {
        py.detach(|| {
            project::make_room(&self.0)?;
            to_json(&Project::of(&job, started_in.as_deref(), &self.0)?)
        })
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

/// What a session does to its project's store. Ids go in and out as JSON.
#[pyclass(frozen)]
pub struct ProjectStore(Py<Runtime>, PathBuf);

#[pymethods]
impl ProjectStore {
    #[new]
    fn new(runtime: Py<Runtime>, store: PathBuf) -> Self {
        Self(runtime, store)
    }

    fn choose(&self, py: Python, settings: &str, everywhere: bool) -> Result<()> {
        let settings = from_json(settings)?;
        self.0.get().call(py, |it| Ok(project::choose(it, &self.1, &settings, everywhere)?))
    }

    fn publish(&self, py: Python, stage: PathBuf) -> Result<String> {
        self.0.get().json(py, |it| Ok(project::publish(it, &stage, &self.1)?))
    }

    fn outdated_stages(&self, py: Python) -> Result<Vec<PathBuf>> {
        self.0.get().call(py, |it| Ok(project::outdated_stages(it, &self.1)?))
    }

    fn forgotten_among(&self, py: Python, ids: &str) -> Result<String> {
        self.0.get().json(py, |it| Ok(it.forgotten_among(from_json::<Vec<Id>>(ids)?)?))
    }

    fn owns_call(&self, py: Python, id: &str) -> Result<bool> {
        self.0.get().call(py, |it| Ok(it.owns_call(from_json(id)?)))
    }

    fn call_off_calls(&self, py: Python) -> Result<()> {
        self.0.get().call(py, |it| {
            it.call_off_calls();
            Ok(())
        })
    }

    fn end_called_off_calls(&self, py: Python) -> Result<()> {
        self.0.get().call(py, |it| {
            it.end_called_off_calls();
            Ok(())
        })
    }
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
