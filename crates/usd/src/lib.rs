//! USD files as plain Rust values.
//!
//! [`read_layer`] reads one file by itself, [`read_stage`] composes it with everything that it
//! names, and [`Usda`] writes text. Reading goes through the `openusd` crate.

mod arc_lists;
mod arcs;
mod binary;
mod error;
mod files;
mod floats;
mod leaves;
mod nul_symbol;
mod prim;
mod quirks;
mod read;
mod sublayers;
mod write;

pub use error::UsdError;
pub use nul_symbol::restore_nul;
pub use prim::{Attribute, Layer, Prim, Value};
pub use read::{read_layer, read_stage};
pub use write::{Type, Usda, asset, quoted};
