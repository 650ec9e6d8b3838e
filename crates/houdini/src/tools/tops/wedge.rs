//! Wedges: work items that each carry one value of every attribute.

use serde_json::{Map, Value, json};

use super::{
    cook::{Manner, cook, require_idle},
    joined, list,
    network::Network,
    text,
};
use crate::{
    Host, Outcome, Plan,
    failure::{invalid, missing},
    template,
};

const MOST_VARIATIONS: usize = 1000;
// Tokens of the menus for an attribute's type, and for how its values are given.
const FLOAT: &str = "0";
const INTEGER: &str = "2";
const STRING: &str = "4";
const VALUE_LIST: &str = "2";

pub(super) struct Attribute {
    pub name: String,
    /// All text, all integers or all floats.
    pub values: Vec<Value>,
    /// The parameter that a job gives the value to.
    pub target: Option<String>,
}

/// The primitive that makes a wedge. A `None` leaves the attribute in that place as it is.
pub(super) fn wedge(parent: &str, name: &str, attributes: &[Option<Attribute>]) -> Outcome {
    let each = |part: &dyn Fn(&Attribute) -> Value| {
        Value::from_iter(attributes.iter().map(|it| it.as_ref().map(part)))
    };
    let kind = |it: &Attribute| match &it.values {
        all if all.iter().all(Value::is_string) => STRING,
        all if all.iter().all(Value::is_i64) => INTEGER,
        _ => FLOAT,
    };
    let values_of = |wanted| each(&|it| json!((kind(it) == wanted).then_some(&it.values)));
    let values = json!({
        "parent": parent, "name": name, "attributes": attributes.len(),
        "variations": attributes.iter().flatten().map(|it| it.values.len()).max(),
        "names": each(&|it| json!(it.name)), "counts": each(&|it| json!(it.values.len())),
        "kinds": each(&|it| json!(kind(it))), "lists": each(&|_| json!(VALUE_LIST)),
        "pushes": each(&|it| json!(it.target.as_ref().map(|_| true))),
        "targets": each(&|it| json!(it.target)),
        "floats": values_of(FLOAT), "ints": values_of(INTEGER), "strings": values_of(STRING),
    });
    let mut op = template::named("tops_wedge", &values)?.ops.remove(0);
    let mut parms = Map::new();
    for (name, value) in op["parms"].as_object().into_iter().flatten() {
        number_instances(name, value, &mut parms);
    }
    op["parms"] = parms.into();
    Ok(op)
}

/// A name with `#` takes a list, with a value for each instance of its multiparm.
fn number_instances(name: &str, value: &Value, parms: &mut Map<String, Value>) {
    if name.contains('#') {
        for (value, number) in list(value).iter().zip(1..) {
            number_instances(&name.replacen('#', &number.to_string(), 1), value, parms);
        }
    } else if !value.is_null() {
        parms.insert(name.to_owned(), value.clone());
    }
}

/// The paths of a parameter's components, once it is known that `value` could be set on it.
pub(super) fn channels(host: &Host, node: &str, parm: &str, value: &Value) -> Outcome<Vec<String>> {
    host.validate(&Plan::from([json!({"op": "set", "node": node, "parms": {parm: value}})]))?;
    let found = host.ask(json!({"op": "channels", "node": node, "parm": parm}))?;
    Ok(list(&found).iter().map(|it| text(&it["path"]).to_owned()).collect())
}

/// Like [`channels`] for a caller's own parameter. It takes only numbers, since a job would run
/// text that it was given for a script.
pub(super) fn numeric_channels(host: &Host, path: &str, values: &[Value]) -> Outcome<Vec<String>> {
    let (node, parm) = path.rsplit_once('/').unwrap_or_default();
    if node.is_empty() || !values.iter().all(Value::is_number) {
        let example = "a parameter's whole path, such as /obj/geo1/tx, and numbers for it";
        return Err(invalid(format!("{path:?} cannot be varied: give {example}")));
    }
    channels(host, node, parm, &json!(0))
}

fn values_of(given: &Value) -> Outcome<Vec<Value>> {
    let range = (given["start"].as_f64(), given["end"].as_f64(), given["steps"].as_u64());
    let values = match (given["values"].as_array(), range) {
        (Some(values), (None, None, None)) => values.clone(),
        (None, (Some(start), Some(end), Some(steps))) => {
            let at = |step| start + (end - start) * step as f64 / (steps - 1).max(1) as f64;
            (0..steps).map(|step| json!(at(step))).collect()
        }
        _ => return Err(invalid("an attribute has either values, or start, end and steps")),
    };
    let is_text = given["type"] == "string" || values.iter().any(Value::is_string);
    let convert = |it: &Value| match text(&given["type"]) {
        "string" | "" if is_text => it.as_str().map(Value::from),
        "int" => it.as_f64().map(|it| json!(it.round() as i64)),
        _ => it.as_f64().map(Value::from),
    };
    let converted = values.iter().map(convert).collect::<Option<_>>();
    converted.ok_or_else(|| invalid(format!("the values of {} do not fit its type", given["name"])))
}

pub(super) fn setup_wedge(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::at(host, &arguments["topnet_path"])?;
    let given = list(&arguments["attributes"]);
    let ranges: Vec<_> = given.iter().map(values_of).collect::<Outcome<_>>()?;
    let count = ranges.iter().fold(1, |count: usize, it| count.saturating_mul(it.len()));
    if count > MOST_VARIATIONS {
        return Err(invalid(format!(
            "that makes {count} variations; the most is {MOST_VARIATIONS}"
        )));
    }
    let (mut attributes, mut run) = (Vec::<Option<Attribute>>::new(), count);
    for (given, range) in given.iter().zip(&ranges) {
        let name = text(&given["name"]).to_owned();
        if attributes.iter().flatten().any(|it| it.name == name) {
            return Err(invalid(format!("two attributes are called {name}")));
        }
        let target = match given["parm"].as_str() {
            Some(path) => match <[String; 1]>::try_from(numeric_channels(host, path, range)?) {
                Ok([only]) => Some(only),
                Err(all) => return Err(invalid(format!("name one of {}", all.join(", ")))),
            },
            None => None,
        };
        // Every combination, with the last attribute changing fastest.
        run /= range.len();
        let values = (0..count).map(|at| range[at / run % range.len()].clone()).collect();
        attributes.push(Some(Attribute { name, values, target }));
    }
    let made = host.mutate([wedge(&network.path, text(&arguments["wedge_name"]), &attributes)?])?;
    Ok(joined(json!({"wedge_node": made["nodes"]["wedge"], "total_variations": count}), made))
}

pub(super) fn cook_wedge(host: &Host, arguments: &Value) -> Outcome {
    let network = Network::around(host, &arguments["node"])?;
    let (targets, kind) = (network.targets()?, wedge("", "", &[])?["type"].take());
    let feeding = network.upstream(&targets, usize::MAX);
    let Some(found) = feeding.iter().find(|it| kind == it.family()) else {
        return Err(invalid("no wedge feeds that node; make one with tops_setup_wedge"));
    };
    match (arguments["parm"].as_str(), arguments["values"].as_array()) {
        (None, None) => {}
        (Some(name), Some(values)) => {
            require_idle(host, &targets)?;
            let read = template::named("tops_wedge_names", &json!({"node": found.path}))?;
            let names = host.ask_all(read)?.remove(0);
            let names = Vec::from_iter(list(&names).iter().map(|it| text(&it["value"])));
            if !names.contains(&name) {
                return Err(missing("wedge attribute", name, &found.path, names));
            }
            let values = Vec::from_iter(values.iter().map(|it| json!(it.as_f64())));
            let changed = || Attribute { name: name.into(), values: values.clone(), target: None };
            let attributes = Vec::from_iter(names.iter().map(|it| (*it == name).then(changed)));
            let parms = wedge("", "", &attributes)?["parms"].take();
            host.mutate([json!({"op": "set", "node": found.path, "parms": parms})])?;
            host.ask(json!({"op": "top_act", "action": "dirty", "nodes": [found.path]}))?;
        }
        _ => return Err(invalid("parm and values go together")),
    }
    let cooked = cook(host, &network, &targets, Manner::of(arguments))?;
    Ok(joined(json!({"node": arguments["node"], "wedge_node": found.path}), cooked))
}
