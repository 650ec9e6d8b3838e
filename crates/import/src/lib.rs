//! Reads the stores of Moneta, SYNAPSE and Harlo into plain records. It never writes.
//!
//! [`Source::detect`] finds what a path holds. A damaged line or row becomes a [`Remark`] and the
//! rest is read; a file that cannot be read at all is a [`SourceError`].

mod detect;
mod error;
mod file;
pub mod harlo;
mod memories;
mod moneta;
mod python_json;
mod remark;
pub mod samples;
pub mod synapse;

pub use detect::{MemoryFiles, Source};
pub use error::SourceError;
pub use memories::{Attention, Body, Entry, History, Memories, Residence, SourceId};
pub use remark::{Place, Remark};
