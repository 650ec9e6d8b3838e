//! Serves a runtime's tools to MCP clients. The servers are the runtime's, and stop with it.

use std::{collections::BTreeMap, io, path::PathBuf};

use cortexel_mcp::{Background, HttpServer, Service};
use pyo3::prelude::*;

use crate::{
    error::{Failure, Result, from_json},
    runtime::Runtime,
};

#[derive(Default)]
pub struct Servers {
    /// By token, since a port may be used again.
    http: BTreeMap<String, HttpServer>,
    stdio: Option<Background>,
}

pub fn failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::InvalidInput => Failure::Argument(error.to_string()),
        _ => Failure::Serving(error),
    }
}

/// A runtime's MCP servers.
#[pyclass(frozen)]
pub struct Mcp(Py<Runtime>);

impl Mcp {
    fn start<T: Send>(
        &self,
        py: Python,
        project: PathBuf,
        allowlist: &str,
        start: impl FnOnce(Service, &mut Servers) -> io::Result<T> + Send,
    ) -> Result<T> {
        self.0.get().call(py, |runtime| {
            let mut service = Service::new(runtime, project);
            service.allowlist = from_json(allowlist)?;
            self.0
                .get()
                .0
                .servers(|it| start(service, it))
                .transpose()
                .map_err(failure)?
                .ok_or(Failure::Unusable("the runtime belongs to another process"))
        })
    }
}

#[pymethods]
impl Mcp {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    /// The new server's address and token.
    fn serve_http(
        &self,
        py: Python,
        project: PathBuf,
        allowlist: &str,
        port: u16,
        advertised: Option<&str>,
    ) -> Result<(String, String)> {
        self.start(py, project, allowlist, |service, servers| {
            let mut server = service.serve_http(port)?;
            advertised.map(|name| server.advertise(name)).transpose()?;
            let (url, token) = (server.url(), server.token().to_owned());
            servers.http.insert(token.clone(), server);
            Ok((url, token))
        })
    }

    fn stop_http(&self, py: Python, token: &str) {
        py.detach(|| drop(self.0.get().0.servers(|it| it.http.remove(token))));
    }

    fn serve_stdio(&self, py: Python, project: PathBuf, allowlist: &str) -> Result<()> {
        self.start(py, project, allowlist, |service, servers| {
            if servers.stdio.is_some() {
                return Err(io::Error::other("standard input is being served already"));
            }
            servers.stdio = Some(service.serve_stdio()?);
            Ok(())
        })
    }

    fn is_serving_stdio(&self, py: Python) -> bool {
        let is_serving = |it: &mut Servers| it.stdio.as_ref().is_some_and(|it| !it.is_finished());
        py.detach(|| self.0.get().0.servers(is_serving).unwrap_or_default())
    }

    /// Stops it, or raises what stopped it.
    fn stop_stdio(&self, py: Python) -> Result<()> {
        py.detach(|| {
            let server = self.0.get().0.servers(|it| it.stdio.take()).flatten();
            server.filter(Background::is_finished).map_or(Ok(()), Background::join).map_err(failure)
        })
    }
}
