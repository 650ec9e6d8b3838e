//! The world as a USD stage, and back; `docs/usd.md` describes the format.
//!
//! Attributes follow from the descriptions of persistent types, so a new component needs no code
//! here.

mod cells;
mod cold;
mod entity;
mod export;
mod facts;
mod folder;
mod gather;
mod gist;
pub(crate) mod layers;
mod load;
mod memories;
mod render;
mod schema;
mod shape;
mod survey;
mod vocabulary;

pub use export::Exported;
pub use schema::UsdSchema;
pub(crate) use {
    cold::{ColdTier, Compare},
    folder::require_ours,
};

/// The version of the stage's layout. A stage of a later one is refused.
const FORMAT_VERSION: i128 = 1;
