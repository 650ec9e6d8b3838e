//! Serves a runtime's [tools](cortexel::acting) to MCP clients, on standard input and output or
//! over streamable HTTP. Every call goes through the gate, and a client states only a tool's name
//! and its arguments.

mod advert;
mod connection;
mod http;
mod relay;
mod shape;
mod stream;

use std::path::PathBuf;

use cortexel::{Runtime, acting::Allowlist, inspection::WeakRuntime};
pub use cortexel_loopback::Background;

pub use self::{http::HttpServer, relay::attach};

const THREAD: &str = "cortexel-mcp";
/// Calls that may be put to the gate at once. One that waits takes up no thread.
const WORKERS: usize = 64;

/// What clients are offered. It does not keep the runtime open.
#[derive(Clone)]
pub struct Service {
    runtime: WeakRuntime,
    /// The folder whose memories clients see.
    pub project: PathBuf,
    /// The tools that they may ask for, or all.
    pub allowlist: Option<Allowlist>,
}

impl Service {
    /// Every tool of `runtime`, for work in `project`.
    pub fn new(runtime: &Runtime, project: impl Into<PathBuf>) -> Self {
        Self { runtime: runtime.downgrade(), project: project.into(), allowlist: None }
    }
}
