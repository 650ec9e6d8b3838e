//! The command line. These comments are the text of `--help`.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::{built_in, import, memories, play, search, upkeep};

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
    Run(play::Run),
    /// Replay Claude Code transcripts, Codex rollouts, OpenTelemetry traces, recordings or a store
    Replay(play::Replay),
    /// See a world in a browser, live or at any past input
    Inspect(crate::inspect::Inspect),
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
    /// Bring back a memory that was hidden or superseded
    Unhide {
        /// A memory's id, or the start of it
        id: String,
    },
    /// Show your estimated state, or correct it
    State(crate::state::State),
    /// Show recurring themes, times of strain, escalation and growth, with their evidence
    Patterns,
    /// See and answer questions about those patterns, or rule subjects out
    Inquiry(crate::inquiry::Inquiry),
    /// Answer six questions that set your thresholds, or show, reset or restore them
    Intake(crate::person::Intake),
    /// Add or erase biometric samples, or show the load that they give
    Biometrics(crate::person::Biometrics),
    /// Talk to a model that has the memory tools
    Chat(crate::chat::Chat),
    /// Add, list or remove the models among which a turn is routed
    Delegate(crate::delegate::Delegate),
    /// Answer the tool calls that wait for you, in any program on this store
    Approve(crate::approve::Approve),
    /// Hold an agent's calls and turns
    Suspend {
        /// The agent's name
        agent: String,
    },
    /// Let a suspended agent go on
    Resume {
        /// The agent's name
        agent: String,
    },
    /// Show what agents changed, and check that the record is whole
    Audit(crate::audit::Audit),
    /// Assert facts from several sources, and see which wins
    Fact(crate::fact::Fact),
    /// Add or list curated verdicts
    Ledger(crate::ledger::Ledger),
    /// Make, judge or list claims, and show the trust score
    Claim(crate::verification::Claim),
    /// Forbid a tool or warn models, until you lift it
    Safeguard(crate::verification::Safeguard),
    /// Show how well agents' calls go, and what to do about it
    Health(crate::health::Health),
    /// Check rendered frames for black, NaN, fireflies, clipping, flicker and gaps
    Frames(crate::frames::Frames),
    /// Serve the store's tools to an MCP client
    Mcp(crate::mcp::Mcp),
    /// Serve one Claude Code hook event from standard input
    Hook,
    /// Install or remove the Houdini plugin, or find a project's store
    Houdini(crate::houdini::Houdini),
    /// List the tools that a model is given
    Tools,
    /// Call one of those tools
    Call {
        /// Its name
        tool: String,
        /// Its arguments, as a JSON object
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Install or list the models that embed text
    Model(crate::model::Model),
    /// Train, judge and install the model that forecasts states
    Forecast(crate::forecast::Forecast),
    /// Play a scene or recordings over a grid of settings
    Sweep(crate::sweep::Sweep),
    /// Show the first input at which two runs part
    Diff(crate::diff::Diff),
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
    /// List the built-in scenes, or write one out to edit
    Sample(built_in::Sample),
    /// Write the USD schema of exported stages to a folder
    Schema(built_in::Schema),
    /// Print a script that completes commands in your shell
    Completions(built_in::Completions),
}
