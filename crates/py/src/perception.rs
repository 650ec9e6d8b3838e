//! What PDG's handlers call. Nothing here waits or gives up the GIL, but to start, to stop and
//! to read the store.

use std::sync::Arc;

use cortexel::perception::FailedItem;
use cortexel_houdini::perception::{Event, Inbox};
use pyo3::{prelude::*, types::PyString};

use crate::{
    error::{Result, from_json, to_json},
    houdini::Bridge,
    runtime::Runtime,
};

/// Records one Houdini's scene changes and cooks.
#[pyclass(frozen)]
pub struct Perceiver(cortexel_houdini::perception::Perception);

#[pymethods]
impl Perceiver {
    #[new]
    fn new(
        py: Python,
        runtime: &Runtime,
        bridge: &Bridge,
        session: String,
        project: String,
    ) -> Result<Self> {
        let start = cortexel_houdini::perception::Perception::start;
        runtime.call(py, |it| Ok(Self(start(it, &bridge.0, session, project)?)))
    }

    fn watch(&self, path: String) -> NodeWatch {
        NodeWatch { inbox: Arc::clone(&self.0.inbox), number: self.0.inbox.watch(path) }
    }

    /// `event` is JSON.
    fn hip_changed(&self, event: &str, path: &Bound<PyString>) -> Result<()> {
        self.0.inbox.hip_changed(from_json(event)?, &path.to_string_lossy());
        Ok(())
    }

    fn leave_scene(&self) {
        self.0.inbox.leave_scene();
    }

    fn drop_forgotten(&self, py: Python, runtime: &Runtime) -> Result<()> {
        runtime.call(py, |it| Ok(self.0.inbox.drop_forgotten(it)?))
    }

    fn cooks(&self) -> Result<String> {
        to_json(&self.0.inbox.cooks())
    }

    fn failures_since(&self, number: u64) -> Result<String> {
        to_json(&self.0.inbox.failures_since(number))
    }

    #[staticmethod]
    fn recorded(py: Python, runtime: &Runtime, session: &str, most: usize) -> Result<String> {
        runtime.json(py, |it| Ok(cortexel_houdini::perception::recorded(it, session, most)?))
    }

    fn stop(&self, py: Python) {
        py.detach(|| self.0.stop());
    }
}

/// Takes the events of one TOP node, from any thread.
#[pyclass(frozen)]
pub struct NodeWatch {
    inbox: Arc<Inbox>,
    number: u64,
}

impl NodeWatch {
    fn tell(&self, event: Event) {
        self.inbox.tell(self.number, event);
    }
}

#[pymethods]
impl NodeWatch {
    fn started(&self) {
        self.tell(Event::Started);
    }

    fn completed(&self) {
        self.tell(Event::Completed);
    }

    fn items(&self, change: i64) {
        self.tell(Event::Items(change));
    }

    fn done(&self, item: i64) {
        self.tell(Event::Done(item));
    }

    fn cancelled(&self, item: i64) {
        self.tell(Event::Cancelled(item));
    }

    fn wants_log(&self) -> bool {
        self.inbox.wants_log(self.number)
    }

    fn failed(&self, item: i64, frame: Option<f64>, log: &Bound<PyString>) {
        self.tell(Event::Failed(FailedItem { item, frame }, log.to_string_lossy().into()));
    }

    fn error(&self, message: &Bound<PyString>) {
        self.tell(Event::Error(message.to_string_lossy().into()));
    }

    fn found(&self, items: u64) {
        self.tell(Event::Found(items));
    }

    fn caught_up(&self, is_cooking: bool) {
        self.tell(Event::CaughtUp { is_cooking });
    }

    fn rename(&self, path: String) {
        self.inbox.rename(self.number, path);
    }

    fn close(&self) {
        self.inbox.unwatch(self.number);
    }
}
