//! The tools for images. Effects are Copernicus graphs, kept in `templates/cops_*.json`.

mod effects;
mod images;
mod networks;

use serde_json::{Value, json};

use super::{
    Handler,
    scene::{items, text},
};
use crate::{Host, Outcome, failure::invalid};

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("cops_create_network", networks::create_network),
    ("cops_create_node", networks::create_node),
    ("cops_connect", networks::connect),
    ("cops_set_opencl", networks::set_opencl),
    ("cops_to_materialx", networks::to_materialx),
    ("cops_read_layer_info", images::read_layer_info),
    ("cops_analyze_render", images::analyze_render),
    ("cops_temporal_analysis", images::temporal_analysis),
    ("cops_batch_cook", images::batch_cook),
    ("cops_composite_aovs", effects::composite_aovs),
    ("cops_slap_comp", effects::slap_comp),
    ("cops_create_solver", |host, it| effects::build(host, "solver", it)),
    ("cops_procedural_texture", effects::procedural_texture),
    ("cops_growth_propagation", |host, it| effects::build(host, "growth", it)),
    ("cops_reaction_diffusion", |host, it| effects::build(host, "reaction_diffusion", it)),
    ("cops_stylize", effects::stylize),
    ("cops_wetmap", |host, it| effects::build(host, "wetmap", it)),
    ("cops_bake_textures", effects::bake_textures),
    ("cops_stamp_scatter", effects::stamp_scatter),
];

const COPERNICUS: &str = "Cop";
const LEGACY: &str = "Cop2";

fn described(host: &Host, node: &Value) -> Outcome {
    host.ask(json!({"op": "describe", "node": node}))
}

/// The description of `node`, whose category must be one of `categories`.
fn node_of(host: &Host, node: &Value, categories: &[&str], what: &str) -> Outcome {
    let found = described(host, node)?;
    let (path, category) = (text(&found["path"]), text(&found["category"]));
    if !categories.contains(&category) {
        return Err(invalid(format!(
            "{path} is a {category}/{}, not {what}",
            text(&found["type"])
        )));
    }
    Ok(found)
}

fn image_node(host: &Host, node: &Value) -> Outcome {
    node_of(host, node, &[COPERNICUS, LEGACY], "an image node (a COP)")
}

fn network_of(node: &Value) -> &str {
    text(&node["path"]).rsplit_once('/').map_or("", |it| it.0)
}
