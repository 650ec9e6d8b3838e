//! Serves Houdini's tools in SYNAPSE's WebSocket protocol.

use std::path::PathBuf;

use cortexel_socket::Server;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::{error::Result, mcp::failure, runtime::Runtime};

/// A running server.
#[pyclass(frozen)]
pub struct SocketServer {
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    token: String,
    running: Mutex<Option<Server>>,
}

#[pymethods]
impl SocketServer {
    #[new]
    fn new(
        py: Python,
        runtime: &Runtime,
        project: PathBuf,
        port: u16,
        token: Option<String>,
    ) -> Result<Self> {
        runtime.call(py, |runtime| {
            let translate = cortexel_houdini::catalogue::from_the_wire;
            let server = cortexel_socket::serve(runtime, project, port, token, translate)
                .map_err(failure)?;
            Ok(Self {
                url: server.url.clone(),
                token: server.token.clone(),
                running: Some(server).into(),
            })
        })
    }

    fn close(&self, py: Python) {
        py.detach(|| drop(self.running.lock().take()));
    }
}

impl Drop for SocketServer {
    fn drop(&mut self) {
        // Its thread may be waiting for the GIL, to wake the pump.
        crate::callback::with_python(|py| self.close(py));
    }
}
