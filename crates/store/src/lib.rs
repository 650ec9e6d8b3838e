//! A crash-safe journal that several processes share, in one SQLite database, with a disposable
//! cache of search columns beside it.
//!
//! This crate keeps bytes and knows nothing of the world that they describe. `docs/store.md` has
//! the layout and the reasons for it.

mod cache;
mod content;
mod database;
mod error;
mod folder;
mod journal;
mod network;
mod presence;
mod segment;
mod snapshot;
mod upkeep;

pub use cache::{Bucket, Cache, CacheHealth, SEQS_PER_BUCKET};
pub use content::{Content, Subject};
pub use database::{Access, Database, FORMAT, State};
pub use error::{Result, StoreError};
pub use folder::{Folder, Lock, Task};
pub use journal::Entry;
pub use presence::Presence;
pub use segment::Segment;
