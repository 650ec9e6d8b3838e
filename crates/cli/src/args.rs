//! The command line. These comments are the text of `--help`.

use std::{ffi::OsString, num::NonZero, path::PathBuf};

use clap::{Args, Parser, Subcommand};
use cortexel::{Time, parse_setting};
use serde_json::Value;

use crate::{import, memories, search, upkeep};

/// A runtime for an agent's memory and for the working state of the person beside it
#[derive(Parser)]
#[command(name = "cortexel", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON value on standard output, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's folder; `run` and `replay` write to one only when it is named [default:
    /// cortexel/store in the user's data directory]
    #[arg(long, global = true, env = "CORTEXEL_STORE", value_name = "DIR")]
    pub store: Option<OsString>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a scene, or load a USD stage
    Run(Run),
    /// Replay Claude Code transcripts, Codex rollouts, OpenTelemetry traces, recordings or a store
    Replay(Replay),
    /// Add a memory
    Remember(Box<memories::Remember>),
    /// Find memories
    Recall(Box<search::Recall>),
    /// List memories
    List(Box<search::List>),
    /// Replace a memory's text, and keep the old as history
    Update(memories::Update),
    /// Erase a memory, a session or a project from every file of the store
    Forget(memories::Forget),
    /// Keep a memory from fading
    Pin(memories::Pin),
    /// Let a memory fade again
    Unpin(memories::Unpin),
    /// Bring back a memory that a model has hidden
    Unhide {
        /// A memory's id, or the start of it
        id: String,
    },
    /// Show your estimated state, or correct it
    State(crate::state::State),
    /// Serve the store to an MCP client on standard input and output
    Mcp {
        /// The project whose memories it keeps [default: this folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Serve one Claude Code hook event from standard input
    Hook,
    /// Run a sleep pass now
    Sleep,
    /// Show what the store holds
    Status,
    /// Show or change the store's settings
    Configure(upkeep::Configure),
    /// Bring in a Moneta or SYNAPSE store, a Harlo stage or a colleague's stage
    Import(import::Import),
    /// Write the store as a USD stage, or as Markdown
    Export(upkeep::Export),
    /// Copy the store, even while it is in use
    Backup(upkeep::Backup),
    /// Drop the store's history, and keep its world
    Compact,
    /// Check the store's data, and change nothing
    Doctor(upkeep::Doctor),
}

#[derive(Args)]
pub struct Run {
    /// A .ron scene, or a .usda, .usd or .usdc stage
    pub scene: PathBuf,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub struct Replay {
    /// Files, or folders to search; the format of each file is detected
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Leave out a project: a path, a glob or a folder's name (repeatable)
    #[arg(long, value_name = "PROJECT")]
    pub exclude: Vec<String>,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub struct Play {
    /// Start from a preset: default, moneta or a .ron file of settings
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// Change a setting; this wins over presets, scenes and recordings (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    pub set: Vec<(String, Value)>,
    /// Use at most this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// Stop at this time, such as 2026-03-09T14:30 (UTC unless it has an offset) or Unix seconds
    #[arg(long, value_name = "TIME")]
    pub until: Option<Time>,
    /// Record every input to a file that `replay` turns into the same world
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Write the whole world, with all that is personal in it, as a USD stage
    #[arg(long, value_name = "FILE.usda")]
    pub export: Option<PathBuf>,
    /// Check the 26 cognition invariants at every exchange, and fail if one is broken
    #[arg(long, alias = "check-invariants")]
    pub check: bool,
    /// Show every item of each list, not only the first few
    #[arg(long)]
    pub all: bool,
    /// With --json, add the wall time of a scene's generators
    #[arg(long)]
    pub timings: bool,
}
