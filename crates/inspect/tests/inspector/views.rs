use bevy_ecs::prelude::*;
use cortexel::{
    Envelope, Id, Runtime, Scene, Signals,
    bevy_app::App,
    core::{PersistApp, Restore},
};
use cortexel_inspect::{Inspector, Run};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{HOUR, START, view, watched};

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

#[test]
fn a_memory_says_why_it_was_archived_and_is_whole_at_an_earlier_input() {
    let (runtime, clock, inspector) = watched(Runtime::builder());
    let id = runtime.deposit("The fog cache is on the farm").unwrap();
    let born = view(&inspector, "summary", json!({}))["at"].clone();
    clock.advance(2.0 * HOUR).unwrap();
    runtime.signal_attention([(id, 0.25)]).unwrap();
    runtime.run_sleep_pass().unwrap();
    clock.advance(3.0 * HOUR).unwrap();
    runtime.run_sleep_pass().unwrap();

    let detail = view(&inspector, "memory", json!({"id": id}));
    assert_eq!(each(&detail["events"], "what"), ["deposited", "attention", "lifted", "archived"]);
    assert!(detail["why"].as_str().unwrap().contains("its utility was 0.06"), "{}", detail["why"]);
    for point in detail["curve"].as_array().unwrap() {
        let (hours, utility) =
            ((point[0].as_f64().unwrap() - START) / HOUR, point[1].as_f64().unwrap());
        let is = |expected: f64| (utility - expected).abs() < 1e-9;
        assert!(
            (hours <= 2.0 && is(0.5f64.powf(hours)))
                || (hours >= 2.0 && is(0.5f64.powf(hours - 1.0)))
        );
    }
    let then = view(&inspector, "memories", json!({"at": born, "q": "fog"}));
    assert_eq!(
        (&then["items"][0]["state"], &then["items"][0]["utility"]),
        (&json!("volatile"), &json!(1.0))
    );

    runtime.forget(id).unwrap();
    let past = view(&inspector, "memories", json!({"at": born}));
    assert!(!past.to_string().contains("fog"), "{past}");
}

#[test]
fn pages_of_memories_cover_each_once_and_newest_first() {
    let (runtime, _, inspector) = watched(Runtime::builder());
    let ids = runtime.deposit_many((0..450).map(|it| format!("note {it}"))).unwrap();
    let page = |offset| view(&inspector, "memories", json!({"offset": offset, "limit": 1000}));
    let pages = [0, 200, 400, 600].map(page);
    let listed = Value::from_iter(pages.iter().flat_map(|it| each(&it["items"], "id")).cloned());
    assert_eq!(listed, json!(Vec::from_iter(ids.iter().rev())));
}

#[test]
fn a_timeline_keeps_its_totals_and_its_worst_moment_at_any_width() {
    let runtime = Runtime::builder().keep_history().wake(false).in_memory().unwrap();
    let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scenes/studio_day.ron"));
    runtime.run(&scene.unwrap(), &Default::default()).unwrap();
    let (inspector, status) =
        (Inspector::new([Run::finished("day", &runtime).unwrap()]), runtime.status().unwrap());
    for columns in [1, 3, 7, 1000] {
        let timeline = view(&inspector, "timeline", json!({"columns": columns}));
        let sum = |field| {
            each(&timeline["columns"], field).iter().flat_map(|it| it.as_u64()).sum::<u64>()
        };
        let expected = [status.prompts, status.tool_calls, status.tool_errors, status.sleep_passes];
        assert_eq!(["prompts", "calls", "errors", "sleeps"].map(sum), expected);
    }
    let whole = view(&inspector, "timeline", json!({"columns": 1}))["columns"][0].take();
    let worst = view(&inspector, "observation", json!({"id": whole["observation"]}));
    assert_eq!(worst["state"]["burnout"], whole["state"]["burnout"]);
    assert_ne!(worst["state"]["burnout"], "green");
    assert!(
        worst["advice"].is_string()
            && each(&worst["state"]["changes"], "facet").contains(&&json!("burnout"))
    );
}

#[test]
fn a_forecast_stands_beside_what_came_five_exchanges_later() {
    let (runtime, _, inspector) = watched(Runtime::builder());
    let signals = Signals { frustration: Some(0.8), ..Signals::default() };
    let states =
        Vec::from_iter((0..9).map(|_| runtime.observe("s", None, signals.clone()).unwrap()));
    let timeline = view(&inspector, "timeline", json!({}));
    assert_eq!(each(&timeline["columns"], "judged"), [0, 0, 0, 0, 0, 0, 0, 1, 1]);
    assert_eq!(timeline["columns"][7]["expected"]["energy"], json!(states[2].forecast[&5].energy));
    let third = view(&inspector, "observation", json!({"id": states[2].id}));
    assert_eq!(third["outcome"]["5"]["burnout"], json!(states[7].burnout));
}

/// A supervisor's verdict.
#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct Review {
    /// Out of five.
    stars: u8,
}

#[derive(Component)]
#[relationship(relationship_target = Reviews)]
struct Of(Entity);

#[derive(Component)]
#[relationship_target(relationship = Of)]
struct Reviews(Vec<Entity>);

#[test]
fn a_new_plugin_appears_with_no_code_of_the_inspectors() {
    let plugin = |app: &mut App| {
        app.persist::<Review>("dailies.review", 1).persist_link::<Of>("dailies.of");
    };
    let (runtime, _, inspector) = watched(Runtime::builder().plugins(plugin));
    let (memory, id) = (runtime.deposit("Shot 40").unwrap(), Id::named("review", "1"));
    let parts =
        serde_json::from_value(json!({"dailies.review": {"stars": 4}, "dailies.of": memory}));
    runtime.submit(Envelope::new(runtime.now(), Restore { id, parts: parts.unwrap() })).unwrap();

    let kinds = view(&inspector, "kinds", json!({}));
    assert_eq!(each(&kinds["kinds"], "name"), ["dailies", "memory", "world"]);
    let review = view(&inspector, "entity", json!({"id": id}));
    let component = json!({
        "name": "dailies.review", "class": "state", "about": "A supervisor's verdict.",
        "fields": {"stars": "Out of five."}, "value": {"stars": 4},
    });
    assert_eq!(review["components"], json!([component]));
    assert_eq!(review["links"][0]["target"]["label"], "Shot 40");
    let reviewed = view(&inspector, "entity", json!({"id": memory}));
    assert_eq!(reviewed["backlinks"][0]["items"][0]["id"], json!(id));
}

#[test]
fn a_report_has_no_credential_even_where_a_list_cuts_one() {
    let (runtime, ..) = watched(Runtime::builder());
    let key = format!("sk-ant-api03-{}", "aB3dE".repeat(16));
    for before in [0, 95, 375] {
        let text = format!("{} {key} {}", "x".repeat(before), "y ".repeat(200));
        runtime.deposit(text.as_str()).unwrap();
        runtime.observe("s", Some(&text), Signals::default()).unwrap();
    }
    runtime.deposit(format!("\x1b[1m{key}")).unwrap();
    let other = Runtime::in_memory().unwrap();
    let both = [&runtime, &other].map(|it| Run::live("run", it).unwrap());
    let inspector = Inspector::new(both);
    let file = tempfile::NamedTempFile::new().unwrap();
    inspector.write_report(file.path()).unwrap();
    let page = std::fs::read_to_string(file.path()).unwrap();
    assert!(page.contains("[redacted]") && !page.contains("aB3dE"));
}

#[test]
fn a_report_replaces_only_a_report() {
    let (_runtime, _, inspector) = watched(Runtime::builder());
    let folder = tempfile::tempdir().unwrap();
    let [report, site] = ["week.html", "index.html"].map(|name| folder.path().join(name));
    (0..2).for_each(|_| inspector.write_report(&report).unwrap());
    std::fs::write(&site, "<h1>My site</h1>").unwrap();
    assert!(inspector.write_report(&site).is_err());
    assert_eq!(std::fs::read_to_string(site).unwrap(), "<h1>My site</h1>");
}
