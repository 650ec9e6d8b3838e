//! The tools for TOP networks.

mod cook;
mod monitor;
mod network;
mod reads;
mod renders;
mod wedge;

use serde_json::Value;

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("houdini_wedge", wedge::cook_wedge),
    ("tops_batch_cook", cook::batch_cook),
    ("tops_cancel_cook", cook::cancel_cook),
    ("tops_configure_scheduler", cook::configure_scheduler),
    ("tops_cook_and_validate", cook::cook_and_validate),
    ("tops_cook_node", cook::cook_node),
    ("tops_diagnose", reads::diagnose),
    ("tops_dirty_node", cook::dirty_node),
    ("tops_generate_items", cook::generate_items),
    ("tops_get_cook_stats", reads::cook_stats),
    ("tops_get_dependency_graph", reads::dependency_graph),
    ("tops_get_work_items", reads::work_items),
    ("tops_monitor_stream", monitor::monitor_stream),
    ("tops_multi_shot", renders::multi_shot),
    ("tops_pipeline_status", reads::pipeline_status),
    ("tops_query_items", reads::query_items),
    ("tops_render_sequence", renders::render_sequence),
    ("tops_setup_wedge", wedge::setup_wedge),
];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of both objects.
fn joined(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}
