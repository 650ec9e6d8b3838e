//! The tools of an agent in Houdini. A tool plans and validates here, on a thread of the runtime's,
//! and hands [primitives](Plan) to a [`Pump`], which the Python host drains on Houdini's main thread.
//!
//! `docs/houdini-host.md` describes the primitives, and the data in `assets/houdini`.

mod bridge;
pub mod catalogue;
mod failure;
mod host;
mod integrity;
mod plan;
mod pump;
pub mod template;
mod tools;
mod validate;

pub use bridge::{Bridge, Options};
pub use host::Host;
pub use plan::Plan;
pub use pump::Pump;

/// What a tool gives back.
pub type Outcome<T = serde_json::Value> = Result<T, cortexel::acting::ToolFailure>;

static ASSETS: include_dir::Dir =
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../assets/houdini");
