//! `mcp`: serves the store's tools to an MCP client.

use std::path::PathBuf;

use anyhow::Result;
use cortexel::{Runtime, operations::Caller};

use crate::{DONE, store::Store};

#[derive(clap::Args)]
pub struct Mcp {
    /// The project whose memories it keeps [default: this folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

pub fn mcp(Mcp { project }: Mcp, store: &Store) -> Result<u8> {
    let project = project.map_or_else(std::env::current_dir, std::path::absolute)?;
    cortexel_mcp::serve(Runtime::open(store.path()?)?, Caller { project })?;
    Ok(DONE)
}
