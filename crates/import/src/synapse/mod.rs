//! SYNAPSE's `memory.jsonl`.

mod key;
mod lines;
mod record;

pub(crate) use lines::{ENCRYPTED, read};
pub use record::{Link, Record};
