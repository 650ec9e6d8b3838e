//! The tools of an agent in Houdini. A tool plans and validates here, on a thread of the runtime's,
//! and hands [primitives](Plan) to a [`Pump`], which the Python host drains on Houdini's main thread.
//!
//! `docs/houdini-host.md` describes the primitives, and the data in `assets/houdini`.

mod arguments;
mod bridge;
pub mod catalogue;
mod failure;
mod host;
pub mod install;
mod integrity;
pub mod perception;
mod plan;
pub mod policy;
pub mod project;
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

/// The texts of the files at or under a path in `assets/houdini`, by their paths there.
pub fn assets(under: &str) -> std::collections::BTreeMap<String, &'static str> {
    let (mut texts, mut entries) = (std::collections::BTreeMap::new(), Vec::new());
    entries.extend(ASSETS.get_entry(under));
    while let Some(entry) = entries.pop() {
        entries.extend(entry.children().iter().filter(|it| !it.path().ends_with("__pycache__")));
        let text = entry.as_file().and_then(|it| it.contents_utf8());
        texts.extend(text.map(|it| (entry.path().to_string_lossy().replace('\\', "/"), it)));
    }
    texts
}
