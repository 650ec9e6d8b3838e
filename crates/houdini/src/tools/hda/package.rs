//! Builds, exposes and documents an asset in one mutation.

use serde_json::{Value, json};

use super::{definition, help, items, promotion, text};
use crate::{
    Host, Outcome,
    failure::{invalid, missing},
    template,
};

/// The subnet is only a draft. An instance of the saved type takes its place, so that the artist
/// is left with what the file really holds.
pub(super) fn package(host: &Host, arguments: &Value) -> Outcome {
    let (name, inputs) = (text(&arguments["name"]), items(&arguments["inputs"]));
    let nodes = items(&arguments["nodes"]);
    if nodes.is_empty() {
        return Err(invalid("an asset with no nodes would do nothing; give its nodes"));
    }
    let mut define = definition(host, &json!("@draft"), name, &arguments["save_path"])?;
    let instance = name.replace("::", "_");
    let mut plan = template::named(
        "hda_draft",
        &json!({"category": arguments["category"], "name": instance, "inputs": inputs}),
    )?;

    let mut names = Vec::<String>::new();
    for node in nodes {
        let stem = text(&node["type"]).replace("::", "_");
        let numbered = || (1..).map(|at| format!("{stem}{at}")).find(|it| !names.contains(it));
        let name = node["name"].as_str().map(str::to_owned).or_else(numbered).unwrap_or_default();
        if names.contains(&name) || inputs.iter().any(|it| *it == name) {
            return Err(invalid(format!("two nodes or inputs are called {name:?}")));
        }
        plan.push(json!({
            "op": "create", "id": format!("in:{name}"), "parent": "@draft",
            "type": node["type"], "name": name, "parms": node["parms"],
        }));
        names.push(name);
    }
    let inner = |name: &str| match names.iter().any(|it| it == name) {
        true => Ok(format!("@in:{name}")),
        false => Err(missing("node", name, "this asset", names.iter().map(String::as_str))),
    };

    let mut feeds = Vec::new();
    for wire in items(&arguments["connections"]) {
        let at = wire[2].as_str().map_or(Ok(0), str::parse::<usize>).map_err(|_| {
            invalid(format!("a connection is [source, target, input number], unlike {wire}"))
        })?;
        let target = inner(text(&wire[1]))?;
        match inputs.iter().position(|it| *it == wire[0]) {
            Some(input) => feeds.push(json!({"input": input, "child": target, "at": at})),
            None => _ = plan.connect(&inner(text(&wire[0]))?, &target, at),
        }
    }
    let is_fed = |at: usize| feeds.iter().any(|it| it["input"] == at);
    let unwired = Vec::from_iter((0..inputs.len()).filter(|&at| !is_fed(at)).map(|at| &inputs[at]));
    let last = inner(names.last().map_or("", String::as_str))?;
    let shown = json!({"category": arguments["category"], "last": last});
    plan.ops.extend(template::named("hda_output", &shown)?.ops);

    (define["id"], define["instance"]) = ("asset".into(), instance.into());
    (define["min_inputs"], define["max_inputs"]) = (0.into(), inputs.len().into());
    define["feeds"] = feeds.into();
    let wishes = items(&arguments["promoted_parms"]).iter();
    let wishes = wishes.map(|it| promotion(&it["node"], &it["parm"], it));
    let promote = wishes.collect::<Outcome<Vec<_>>>()?;
    let page =
        help::page(&define, &json!({"summary": arguments["description"], "inputs": inputs}))?;
    plan.push(define)
        .push(json!({"op": "edit_asset", "node": "@asset", "promote": promote, "help": page}))
        .push(json!({"op": "delete", "id": "gone", "node": "@draft"}));

    let mut result = host.mutate(plan)?;
    (result["nodes"], result["unwired_inputs"]) = (json!(names), json!(unwired));
    Ok(result)
}
