//! `mcp`: serves the store's tools, or a running host's, to MCP clients.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use cortexel::Runtime;
use cortexel_mcp::Service;

use crate::{DONE, store::Store};

#[derive(clap::Args)]
pub struct Mcp {
    /// The project whose memories it keeps [default: this folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Serve over HTTP on this machine, and print the address and token
    #[arg(long)]
    http: bool,
    /// The port for --http [default: any free one]
    #[arg(long, value_name = "N", requires = "http")]
    port: Option<u16>,
    /// Relay to the tools of a running host; of several, the one whose project holds this folder
    #[arg(long, value_name = "NAME", conflicts_with_all = ["http", "project"])]
    attach: Option<Option<String>>,
}

pub fn mcp(Mcp { project, http, port, attach }: Mcp, store: &Store) -> Result<u8> {
    if let Some(name) = attach {
        cortexel_mcp::attach(name.as_deref())?;
        return Ok(DONE);
    }
    let project = project.map_or_else(std::env::current_dir, std::path::absolute)?;
    let runtime = Runtime::open(store.path()?)?;
    let service = Service::new(&runtime, project);
    if http {
        let server = service.serve_http(port.unwrap_or(0))?;
        writeln!(std::io::stdout(), "url: {}\ntoken: {}", server.url(), server.token())?;
        server.join()?;
    } else {
        service.serve_stdio()?.join()?;
    }
    runtime.close()?;
    Ok(DONE)
}
