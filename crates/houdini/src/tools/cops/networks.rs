//! Networks, single nodes and wires, in Copernicus and in legacy COP2.

use serde_json::{Value, json};

use super::{COPERNICUS, LEGACY, described, image_node, items, network_of, node_of, text};
use crate::{Host, Outcome, failure::invalid, template};

pub(super) fn create_network(host: &Host, arguments: &Value) -> Outcome {
    let mut plan = template::named("cops_legacy_network", arguments)?;
    for (kind, at) in items(&arguments["initial_nodes"]).iter().zip(1..) {
        let id = format!("node{at}");
        plan.push(json!({"op": "create", "id": id, "parent": "@network", "type": kind}));
    }
    let mut result = host.mutate(plan)?;
    result["path"] = result["nodes"]["network"].clone();
    Ok(result)
}

pub(super) fn create_node(host: &Host, arguments: &Value) -> Outcome {
    let parent = described(host, &arguments["parent"])?;
    if ![COPERNICUS, LEGACY].contains(&text(&parent["holds"])) {
        let path = text(&parent["path"]);
        return Err(invalid(format!("{path} holds no image nodes; use cops_create_copnet first")));
    }
    let (kind, name) = (&arguments["type"], &arguments["name"]);
    host.mutate([json!({"op": "create", "parent": parent["path"], "type": kind, "name": name})])
}

pub(super) fn connect(host: &Host, arguments: &Value) -> Outcome {
    let source = image_node(host, &arguments["source"])?["path"].take();
    let target = image_node(host, &arguments["target"])?["path"].take();
    let mut result = host.mutate([json!({
        "op": "connect", "source": source, "output": arguments["source_output"],
        "target": target, "input": arguments["target_input"],
    })])?;
    (result["source"], result["target"]) = (source, target);
    Ok(result)
}

pub(super) fn set_opencl(host: &Host, arguments: &Value) -> Outcome {
    node_of(host, &arguments["node"], &[COPERNICUS], "a Copernicus node")?;
    host.mutate(template::named("cops_opencl", arguments)?)
}

pub(super) fn to_materialx(host: &Host, arguments: &Value) -> Outcome {
    let image = image_node(host, &arguments["cop_path"])?;
    let what = "a shader node, such as an mtlxstandard_surface";
    let shader = node_of(host, &arguments["material_node"], &["Vop"], what)?;
    let mut values = arguments.clone();
    if image["category"] == LEGACY && !matches!(values["plane"].take().as_str(), None | Some("C")) {
        return Err(invalid("of a legacy image node, only the plane C can be a texture"));
    }
    (values["images"], values["shaders"]) = (network_of(&image).into(), network_of(&shader).into());
    host.mutate(template::named("cops_to_materialx", &values)?)
}
