//! The tools that need more than a template, by group.

mod batch;
mod cops;
mod hda;
mod knowledge;
mod material;
mod memory;
mod render;
mod scene;
mod system;
mod tops;
mod usd;

use cortexel::acting::Tool;
use serde_json::Value;

use crate::{Host, Outcome};

/// The call as which a background render runs.
pub(crate) const RENDER_JOB: &str = "synapse_render_job";

/// Performs a tool. The arguments fit its schema, and have their defaults.
type Handler = fn(&Host, &Value) -> Outcome;

const GROUPS: [&[(&str, Handler)]; 11] = [
    batch::HANDLERS,
    cops::HANDLERS,
    hda::HANDLERS,
    knowledge::HANDLERS,
    material::HANDLERS,
    memory::HANDLERS,
    render::HANDLERS,
    scene::HANDLERS,
    system::HANDLERS,
    tops::HANDLERS,
    usd::HANDLERS,
];

pub(crate) fn handler(name: &str) -> Option<Handler> {
    GROUPS.into_iter().flatten().find(|it| it.0 == name).map(|it| it.1)
}

/// Gives a tool what its data cannot say.
pub(crate) fn completed(tool: Tool) -> Tool {
    if tool.name == usd::RENDER_READY {
        return tool.with_steps(|it| Ok(usd::render_steps(it)));
    }
    if tool.name == batch::NAME { tool.with_steps(batch::steps) } else { tool }
}
