//! Codex rollouts: one JSON record per line, wrapped in `{timestamp, type, payload}` or, in the
//! oldest files, bare.

mod output;
mod record;
mod thread;

pub(crate) use record::{WRAPPERS, parse};
pub(crate) use thread::Assembler;
