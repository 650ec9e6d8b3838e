//! Reads Claude Code, Codex and OpenTelemetry recordings into one stream of events.
//!
//! ```no_run
//! use cortexel_transcript::{EventKind, Options, read};
//!
//! let reading = read(&["transcripts".into()], &Options::default())?;
//! for event in &reading.events {
//!     if let EventKind::Keep { text, .. } = &event.kind {
//!         println!("{}:{}: {text}", reading.files[event.file].path.display(), event.line);
//!     }
//! }
//! # Ok::<(), cortexel_transcript::ReadError>(())
//! ```
//!
//! Each line or span is parsed on its own, on any thread, into a small record without the tool
//! output. A format's module then puts its records in order as a draft, which is where the formats
//! end: finding turns, choosing what to keep and merging are the same for all of them.
//!
//! A [`Tail`] gives the same events while the files are being written, and a [`Watch`] tells it
//! where to look.

#![forbid(unsafe_code)]

mod cast;
mod claude;
mod codex;
mod detect;
mod draft;
mod error;
mod event;
mod exclude;
mod find;
mod growing;
mod json;
mod lines;
mod merge;
mod options;
mod otel;
mod read;
mod reading;
mod redact;
mod scan;
mod shrink;
mod tail;
mod text;
mod thin;
mod tool;
mod transcript;
mod turns;
mod watch;
mod worth;

pub use error::ReadError;
pub use event::{Event, EventKind, KeepKind, Key, ModelCall, Outcome, Tokens, ToolEnd, ToolStart};
pub use options::Options;
pub use read::read;
pub use reading::{Format, Reading, Session, Skipped, SourceFile, SubAgent};
pub use redact::{REDACTED, redact};
pub use tail::Tail;
pub use text::{EXCERPT_LIMIT, KEEP_LIMIT, PROMPT_LIMIT, TARGET_LIMIT};
pub use watch::Watch;
