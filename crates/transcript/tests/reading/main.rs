//! The crate's behaviour, through `read` and `redact`.

mod claude;
mod codex;
mod damage;
mod files;
mod recorded;
mod redaction;
mod support;
mod tail;
mod traces;
mod worth;
