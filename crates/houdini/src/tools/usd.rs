//! The usd tools.

mod arguments;
mod assemble;
mod chain;
mod graph;
mod members;
mod network;
mod prims;
mod reads;
mod shot;

pub(super) use arguments::{identifier, prim_pattern, refuse_given, texts};
pub(super) use chain::Tip;
pub(super) use shot::{RENDER_READY, render_steps};

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_stage_info", reads::stage_info),
    ("houdini_query_prims", reads::query_prims),
    ("houdini_get_usd_attribute", reads::attribute),
    ("houdini_set_usd_attribute", prims::set_attribute),
    ("houdini_create_usd_prim", prims::create),
    ("houdini_modify_usd_prim", prims::modify),
    ("houdini_reference_usd", prims::reference),
    ("houdini_set_payload_loadstate", prims::set_load_state),
    ("houdini_create_point_instancer", prims::point_instancer),
    ("houdini_manage_variant_set", members::variant_set),
    ("houdini_manage_collection", members::collection),
    ("houdini_configure_light_linking", members::light_linking),
    ("synapse_validate_ordering", network::validate_ordering),
    ("synapse_inspect_stage", network::inspect),
    ("synapse_solaris_assemble_chain", assemble::assemble),
    ("synapse_solaris_build_graph", graph::build),
    ("synapse_solaris_shotsetup_karma_xpu", shot::set_up),
    (RENDER_READY, shot::render_ready),
];

/// A file of `assets/houdini/lops`.
pub(super) fn asset(name: &str) -> &'static str {
    let file = crate::ASSETS.get_file(format!("lops/{name}"));
    file.and_then(|it| it.contents_utf8()).unwrap_or_default()
}

/// A tool's `result`, with the fields of `more`.
pub(super) fn with(mut result: serde_json::Value, more: serde_json::Value) -> serde_json::Value {
    if let (Some(fields), serde_json::Value::Object(more)) = (result.as_object_mut(), more) {
        fields.extend(more);
    }
    result
}
