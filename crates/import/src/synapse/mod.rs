//! SYNAPSE's `memory.jsonl`, and the files beside it.

mod key;
mod lines;
mod papers;
mod record;

pub(crate) use lines::{ENCRYPTED, read};
pub use papers::{Paper, PaperFiles, Papers};
pub use record::{Link, Record};
