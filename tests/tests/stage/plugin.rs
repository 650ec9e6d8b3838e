//! A plugin's types go to USD and back with no code for it.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    Envelope, Time,
    core::{PersistApp, Restore},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct Job {
    seeds: Vec<u64>,
    gamma: f32,
    tiles: Vec<Vec<(i32, bool)>>,
    passes: BTreeMap<String, Option<Outcome>>,
    retries: Option<Vec<String>>,
    steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
enum Outcome {
    Waiting,
    Done(f64),
    Failed { frame: i64, log: String },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Step {
    name: String,
    then: Vec<Step>,
}

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct Urgent;

#[derive(Resource, Clone, Serialize, Deserialize, JsonSchema)]
struct Farm {
    pools: Vec<String>,
    limit: Option<u32>,
}

impl Default for Farm {
    fn default() -> Self {
        Self { pools: vec!["gpu".to_owned()], limit: Some(8) }
    }
}

fn with_plugin() -> Runtime {
    let plugin = |app: &mut App| {
        app.persist::<Job>("job", 2).persist::<Urgent>("job.urgent", 1);
        app.persist_resource::<Farm>("farm", 1);
    };
    builder().0.plugins(plugin).in_memory().unwrap()
}

fn restore(runtime: &Runtime, id: Id, parts: Value) {
    let restore = Restore { id, parts: serde_json::from_value(parts).unwrap() };
    runtime.submit(Envelope::new(Time::default(), restore)).unwrap();
}

#[test]
fn types_of_every_shape_come_back() {
    let runtime = with_plugin();
    let leaf = |name| json!({"name": name, "then": []});
    let job = json!({
        "seeds": [0, u64::MAX],
        "gamma": 2.2,
        "tiles": [[], [[-1, true], [2, false]], [[3, true]]],
        "passes": {
            "a b": {"Failed": {"frame": -3, "log": HARD_TEXT}},
            "beauty": {"Done": 1.5},
            "depth": null,
            "fog": "Waiting",
        },
        "retries": [],
        "steps": [{"name": "sim", "then": [{"name": "cache", "then": [leaf("mesh")]}]}, leaf("comp")],
    });
    restore(&runtime, Id::named("job", "full"), json!({"job": job, "job.urgent": null}));
    let bare = json!({"seeds": [], "gamma": 1, "tiles": [], "passes": {}, "steps": []});
    restore(&runtime, Id::named("job", "bare"), json!({"job": bare}));
    restore(&runtime, Id::WORLD, json!({"farm": {"pools": [], "limit": null}}));

    let (folder, root) = exported(&runtime, false);
    assert!(is_anywhere(folder.path(), r#"token[] job:passes = ["Failed", "Done", "Waiting"]"#));
    let loaded = with_plugin();
    loaded.load_stage(&root).unwrap();
    assert_eq!(loaded.state_hash().unwrap(), runtime.state_hash().unwrap());
    assert!(runtime.usd_schema().unwrap().generated_schema.contains("class CortexelJob"));
    assert!(load(&root).err().unwrap().to_string().contains("add its plugin"));
}
