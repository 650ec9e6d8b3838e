//! Turns, and handles to them.

use std::time::Duration;

use cortexel::{
    llm::Key,
    turns::{self, TurnOptions},
};
use pyo3::prelude::*;

use crate::{
    acting::Asker,
    error::{Result, from_json, to_json},
    handle::require_process,
    runtime::Runtime,
};

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// A handle to a turn.
#[pyclass(frozen)]
pub struct Turn(turns::Turn, u32);

#[pymethods]
impl Turn {
    fn id(&self) -> String {
        self.0.id().to_string()
    }

    fn cancel(&self, py: Python) -> Result<bool> {
        require_process(self.1).map(|()| py.detach(|| self.0.cancel()))
    }

    fn call_off(&self) -> Result<bool> {
        require_process(self.1).map(|()| self.0.call_off())
    }

    fn wait(&self, py: Python, seconds: f64) -> bool {
        py.detach(|| self.0.wait(duration(seconds)))
    }

    fn events_after(&self, py: Python, seen: usize, seconds: f64) -> Result<String> {
        py.detach(|| to_json(&self.0.events_after(seen, duration(seconds))))
    }

    fn result(&self, py: Python) -> Result<String> {
        py.detach(|| to_json(&self.0.result()))
    }
}

/// A runtime's conversations.
#[pyclass(frozen)]
pub struct Conversations(Py<Runtime>);

#[pymethods]
impl Conversations {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn submit(
        &self,
        py: Python,
        texts: (String, String, String),
        delegate: Option<String>,
        key: Option<&str>,
        asker: &str,
    ) -> Result<Turn> {
        let (prompt, system, context) = texts;
        let options =
            TurnOptions { system, context, delegate, key: key.map(Key::new), ..chat(asker)? };
        self.0
            .get()
            .call(py, |runtime| Ok(Turn(runtime.submit_turn(prompt, options)?, std::process::id())))
    }

    fn notify(&self, py: Python, notice: &str, asker: &str) -> Result<()> {
        let session = chat(asker)?.requester.session;
        self.0.get().call(py, |runtime| {
            runtime.notify(&session, notice);
            Ok(())
        })
    }

    fn clear(&self, py: Python, asker: &str) -> Result<()> {
        let session = chat(asker)?.requester.session;
        self.0.get().call(py, |runtime| {
            runtime.clear_conversation(&session);
            Ok(())
        })
    }
}

fn chat(asker: &str) -> Result<TurnOptions> {
    let usual = |project| TurnOptions::chat(project).requester;
    Ok(TurnOptions::new(from_json::<Asker>(asker)?.over(usual)))
}
