//! A headless runtime for an agent's memory and for the working state of the person beside it.
//!
//! A [`Runtime`] holds one `bevy_ecs` world and is safe to share between threads.
//!
//! ```
//! use cortexel::{ManualClock, NewMemory, Runtime, Signals};
//!
//! let clock = ManualClock::new(1_780_000_000.0)?;
//! let runtime = Runtime::builder().clock(clock.clone()).in_memory()?;
//!
//! let id = runtime.deposit("The hero's rim light stays at 5600 K")?;
//! runtime.deposit(NewMemory::new("Deliver in ACEScg").floor(0.9))?;
//!
//! clock.advance(6.0 * 3600.0)?;
//! let hits = runtime.query("how warm is the rim light?", 1)?;
//! assert_eq!(hits[0].id, id);
//! assert!((hits[0].utility - 0.5).abs() < 1e-9);
//!
//! let state = runtime.observe("shot 40", Some("Make the fill softer"), Signals::default())?;
//! assert_eq!(state.burnout.name(), "green");
//! # Ok::<(), cortexel::Error>(())
//! ```
//!
//! `examples/plugin.rs` adds a plugin with its own input, component and system.

pub mod acting;
pub mod audit;
mod builder;
mod clock;
pub mod delegates;
mod embedder;
mod error;
pub mod forecasting;
mod forget;
pub mod history;
mod import;
pub mod inspection;
mod markdown;
mod memories;
mod observe;
pub mod operations;
mod perceive;
mod play;
pub mod plot;
mod plugins;
mod pools;
mod preset;
pub mod profile;
mod recall;
mod recording;
mod reembed;
pub mod reflecting;
mod replay;
pub mod report;
mod runtime;
mod scene;
mod secrets;
mod stage;
mod store;
pub mod sweep;
mod text_file;
pub mod turns;
mod waker;
mod writer;

pub use bevy_app;
pub use bevy_ecs;
pub use cortexel_agent as agent;
pub use cortexel_cognition as cognition;
pub use cortexel_core as core;
pub use cortexel_embed as embed;
pub use cortexel_forecast as forecast;
pub use cortexel_llm as llm;
pub use cortexel_memory as memory;
pub use cortexel_perception as perception;
pub use cortexel_reflect as reflect;

pub use builder::Builder;
pub use clock::ManualClock;
pub use cortexel_cognition::{Signals, State};
pub use cortexel_core::{Envelope, Id, Settings, StateHash, Time};
pub use cortexel_import::SourceError;
pub use cortexel_memory::{Filter, Hit, Memory, MemoryState, Record, SleepReport};
pub use cortexel_store::{Presence, StoreError};
pub use cortexel_usd::UsdError;
pub use embedder::Embedder;
pub use error::{Error, Position, Result};
pub use forget::{Forgetting, Forgotten};
pub use import::{
    ImportFormat, ImportOptions, ImportReport, ImportSource, Mismatch, Parity, VectorCounts,
    Vectors,
};
pub use memories::NewMemory;
pub use observe::{Correction, person};
pub use perceive::{Percept, redact};
pub use play::{PlayOptions, Played, Progress, Recalled, Skipped, Timing};
pub use plugins::CortexelPlugins;
pub use preset::parse_setting;
pub use recall::{Query, Search, within_budget};
pub use reembed::VectorCensus;
pub use runtime::Runtime;
pub use scene::{SampleScene, Scene};
pub use stage::{Exported, UsdSchema};
pub use store::{Compacted, Diagnosis, Finding, Severity, StoreStatus, default_store};
pub use text_file::{MOST_TEXT_BYTES, read_text};
