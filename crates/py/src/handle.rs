//! A runtime that can be closed, and that a forked child cannot misuse.

use std::{
    path::{Path, PathBuf},
    process,
};

use cortexel::{Builder, Runtime};
use cortexel_inspect::{Inspector, Run, Server};
use parking_lot::{Mutex, RwLock};

use crate::{
    error::{Failure, Result},
    mcp::Servers,
};

const FORKED: &str = "a runtime cannot be used after a fork, nor can a store that was open during \
    one; close it before forking, or start processes with multiprocessing's \"spawn\" method";

/// The stores that are open, and by which process. SQLite's record of its locks survives a fork
/// and the locks do not, so a child that opened one of these would write unprotected.
static OPEN: Mutex<Vec<(PathBuf, u32)>> = Mutex::new(Vec::new());

pub struct Handle {
    runtime: RwLock<Option<Runtime>>,
    inspector: Mutex<Option<Server>>,
    servers: Mutex<Servers>,
    store: Option<PathBuf>,
    process: u32,
}

/// Is called in a child just forked.
#[pyo3::pyfunction]
pub fn after_fork() {
    cortexel::Presence::leave_to_the_parent();
}

/// Refuses to go on in a child of `maker`, the process that made a handle.
pub fn require_process(maker: u32) -> Result<()> {
    if process::id() == maker { Ok(()) } else { Err(Failure::Unusable(FORKED)) }
}

impl Handle {
    pub fn open(builder: Builder, path: Option<&Path>) -> Result<Self> {
        let (process, real) = (process::id(), || path?.canonicalize().ok());
        if real()
            .is_some_and(|real| OPEN.lock().iter().any(|(its, by)| *its == real && *by != process))
        {
            return Err(Failure::Unusable(FORKED));
        }
        let runtime = match path {
            Some(path) => builder.open(path)?,
            None => builder.in_memory()?,
        };
        let store = real();
        OPEN.lock().extend(store.clone().map(|store| (store, process)));
        let (inspector, servers) = Default::default();
        Ok(Self { runtime: Some(runtime).into(), inspector, servers, store, process })
    }

    pub fn with<T>(&self, work: impl FnOnce(&Runtime) -> Result<T>) -> Result<T> {
        require_process(self.process)?;
        // Recursively, since a tool's check may use the runtime while another thread waits to close it.
        work(
            self.runtime
                .read_recursive()
                .as_ref()
                .ok_or(Failure::Unusable("the runtime is closed"))?,
        )
    }

    fn inspector(&self, runtime: &Runtime) -> Result<Inspector> {
        let folder = self.store.as_ref().and_then(|path| path.file_name());
        let name = folder.map_or("In memory".into(), |it| it.to_string_lossy());
        Ok(Inspector::new([Run::live(name, runtime).map_err(Failure::Inspector)?]))
    }

    /// The address of the runtime's one inspector, which this starts if need be.
    pub fn inspect(&self, port: u16) -> Result<String> {
        self.with(|runtime| {
            let mut slot = self.inspector.lock();
            let server = slot.take().map_or_else(
                || self.inspector(runtime)?.serve(port).map_err(Failure::Inspector),
                Ok,
            )?;
            Ok(slot.insert(server).url().to_owned())
        })
    }

    pub fn write_report(&self, path: &Path) -> Result<()> {
        self.with(|runtime| self.inspector(runtime)?.write_report(path).map_err(Failure::Inspector))
    }

    /// Stops the inspector at `url`, or with `None` any.
    pub fn stop_inspecting(&self, url: Option<&str>) {
        if process::id() == self.process {
            self.inspector.lock().take_if(|server| url.is_none_or(|url| url == server.url()));
        }
    }

    /// Works on the MCP servers. A forked child has none.
    pub fn servers<T>(&self, work: impl FnOnce(&mut Servers) -> T) -> Option<T> {
        (process::id() == self.process).then(|| work(&mut self.servers.lock()))
    }

    /// Waits for the calls under way. In a forked child it does nothing.
    pub fn close(&self) -> Result<()> {
        let runtime = (process::id() == self.process).then(|| self.runtime.write().take());
        let Some(runtime) = runtime.flatten() else { return Ok(()) };
        self.stop_inspecting(None);
        drop(self.servers(std::mem::take));
        let closed = runtime.close();
        let mut open = OPEN.lock();
        if let Some(at) = open.iter().position(|(its, _)| Some(its) == self.store.as_ref()) {
            open.swap_remove(at);
        }
        Ok(closed?)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _ = self.close();
        // What is left is a parent's, whose threads are not here and whose files are still its own.
        std::mem::forget((self.runtime.get_mut().take(), self.inspector.get_mut().take()));
        std::mem::forget(std::mem::take(self.servers.get_mut()));
    }
}
