//! Claude Code transcripts: one JSON record per line.

mod person;
mod record;
mod thread;

pub(crate) use record::parse;
pub(crate) use thread::Assembler;

use crate::{Key, draft::native};

fn session_key(id: &str) -> Key {
    native("claude session", id)
}
