//! A call's way from request to end.

use std::time::Duration;

use cortexel::{
    Runtime,
    acting::{Allowlist, Ending, Gate, MOST_ARGUMENT_BYTES, Origin, Progress, Tool, Verdict},
    agent::{Chain, Check, Decision, Provenance, digest},
};
use serde_json::json;

use crate::workshop::{Workshop, asker, error_type, eventually};

const LONG: Duration = Duration::from_secs(600);

pub fn records(runtime: &Runtime) -> Vec<Provenance> {
    let read = |world: &_| {
        let length = Chain::id().get::<Chain>(world).map_or(0, |it| it.length);
        (0..length).map(|it| Provenance::id_at(it).get(world).cloned().unwrap()).collect()
    };
    runtime.read(read).unwrap()
}

fn outcomes(runtime: &Runtime) -> Vec<String> {
    records(runtime).iter().map(|it| format!("{} {}", it.tool, it.outcome)).collect()
}

#[test]
fn bad_calls_get_errors_that_say_why_and_the_runtime_goes_on() {
    let shop = Workshop::new();
    let schema = json!({"properties": {"size": {"type": "number"}}, "required": ["size"]});
    let is_positive = |it: &serde_json::Value| {
        (it["size"].as_f64() > Some(0.0)).then_some(()).ok_or("too small".into())
    };
    shop.add(shop.tool("make_box", Gate::Inform).with_schema(schema).with_verifier(is_positive));
    shop.add(Tool::new("broken", "Fail.", Gate::Inform, |_, _| panic!("no licence")));
    for (tool, arguments, error_type, words) in [
        ("make_bx", json!({}), "ToolNotRegistered", "nearest are make_box"),
        ("make_box", json!({}), "InvalidArguments", "\"size\" is a required"),
        ("make_box", json!({"size": "big"}), "InvalidArguments", "size is not of type \"number\""),
        ("make_box", json!([1]), "InvalidArguments", "JSON object"),
        ("make_box", json!({"size": 0}), "Unverified", "too small"),
        ("make_box", json!({"size": 1, "x": "x".repeat(MOST_ARGUMENT_BYTES)}), "TooLarge", "limit"),
        ("batch", json!({"steps": ["broken", "make_box"]}), "InvalidArguments", "step 2: "),
        ("batch", json!({"steps": ["broken", "nothing"]}), "ToolNotRegistered", "step 2: "),
        ("store", json!({"text": "a"}), "InvalidArguments", "unknown field `text`"),
        ("broken", json!({}), "Panic", "no licence"),
    ] {
        let error =
            shop.runtime.call_tool(tool, arguments, &asker(Origin::Mcp)).unwrap_err().to_json();
        assert_eq!(error["error_type"], error_type, "{error}");
        assert!(error["error"].as_str().unwrap().contains(words), "{error}");
    }
    assert!(shop.ran().is_empty());
    assert!(shop.runtime.call_tool("make_box", json!({"size": 1}), &asker(Origin::Mcp)).is_ok());
}

#[test]
fn a_bad_definition_is_refused() {
    let shop = Workshop::new();
    let remote = json!({"properties": {"a": {"$ref": "file:///nothing.json"}}});
    for tool in [
        shop.tool("make box", Gate::Inform),
        shop.tool("recall", Gate::Inform),
        shop.tool("override", Gate::Inform),
        shop.tool("a", Gate::Inform).with_schema(json!({"type": "array"})),
        shop.tool("a", Gate::Inform).with_schema(json!({"required": 3})),
        shop.tool("a", Gate::Inform).with_schema(remote),
    ] {
        assert!(shop.runtime.register_tool(tool).is_err());
    }
    assert!(shop.runtime.unregister_tool("recall").is_err());
}

#[test]
fn an_agent_changes_one_thing_at_a_time_and_what_left_the_queue_never_runs() {
    let shop =
        Workshop::new().with(&[("a", Gate::Inform), ("b", Gate::Inform), ("look", Gate::None)]);
    let mut hasty = shop.tool("hasty", Gate::Inform);
    hasty.timeout = Duration::from_millis(20);
    shop.add(hasty);
    let (held, release) = shop.occupy(LONG);
    let [b, cancelled, hasty, a] = ["b", "a", "hasty", "a"].map(|it| shop.submit(it));
    assert_eq!(b.progress(), Progress::Queued);
    assert!(shop.submit("look").result().is_ok());
    let mut other = asker(Origin::Host);
    other.agent = "other".into();
    assert!(shop.runtime.call_tool("b", json!({}), &other).is_ok());

    assert!(cancelled.cancel() && !cancelled.cancel());
    assert!(hasty.result().unwrap_err().to_string().contains("never will"));
    drop(release);
    assert!([held, b, a].iter().all(|it| it.result().is_ok()));
    assert_eq!(shop.ran(), ["hold", "look", "b", "b", "a"]);
}

#[test]
fn a_tool_that_hangs_times_out_and_frees_its_agent() {
    let shop = Workshop::new().with(&[("edit", Gate::Inform)]);
    let (hung, _release) = shop.occupy(Duration::from_secs(1));
    assert!(shop.submit("edit").result().is_ok());
    assert_eq!(hung.result().unwrap_err().ending, Ending::TimedOut);
    assert_eq!(outcomes(&shop.runtime), ["hold timed_out", "edit done"]);
}

#[test]
fn a_cancelled_tool_keeps_its_agent_and_its_record_says_what_it_did() {
    let shop = Workshop::new().with(&[("edit", Gate::Inform)]);
    let (held, release) = shop.occupy(LONG);
    assert!(held.cancel());
    assert_eq!(error_type(&held), "Cancelled");
    let next = shop.submit("edit");
    assert_eq!(next.progress(), Progress::Queued);
    drop(release);
    next.result().unwrap();
    assert_eq!(outcomes(&shop.runtime), ["hold done", "edit done"]);
}

#[test]
fn a_batch_is_asked_for_once_and_each_step_is_recorded() {
    let shop = Workshop::new().with(&[
        ("edit", Gate::Inform),
        ("look", Gate::None),
        ("render", Gate::Approve),
    ]);
    let submit = |steps| shop.runtime.submit_call("batch", steps, &asker(Origin::Socket)).unwrap();
    let arguments = json!({"steps": ["edit", "look", "render"], "a": 1});
    let batch = submit(arguments);
    assert_eq!(shop.runtime.approvals().unwrap()[0].level, Gate::Approve);
    assert!(shop.ran().is_empty());
    shop.runtime.answer(batch.id(), Verdict::Approve, None).unwrap();
    assert_eq!(batch.result().unwrap(), json!([true, true, true]));

    let [edit, render, whole] = &records(&shop.runtime)[..] else { panic!() };
    assert_eq!([&edit.parent, &render.parent], [&whole.call; 2]);
    assert_eq!(
        [&render.origin, &render.consent, &whole.origin, &whole.consent],
        ["batch", "batch", "socket", "approval"]
    );
    assert_eq!([&render.approved_by, &whole.approved_by], [&cortexel::acting::person_name(); 2]);
    // From `sha256sum`, of {"a":1,"steps":["edit","look","render"]}.
    assert_eq!(
        whole.payload_digest,
        "828b446f38e71ca49ceeacfa1d7c8f23e2112fd302bc0763353000010e7f07ce"
    );
    assert_eq!(whole.result_digest, digest(&json!([true, true, true])));

    let too_much = submit(json!({"steps": vec!["render"; 4]}));
    assert_eq!(error_type(&too_much), "TooIrreversible");
    let failed = shop.runtime.read(|it| too_much.id().get::<Decision>(it).unwrap().failed.clone());
    assert_eq!(failed.unwrap(), [Check::Consent, Check::Reversibility]);
}

#[test]
fn a_worker_sees_and_reaches_only_its_allowlist_and_its_paths() {
    let shop = Workshop::new().with(&[
        ("look", Gate::None),
        ("untargeted", Gate::Inform),
        ("render", Gate::Approve),
    ]);
    let mut edit = shop.tool("edit", Gate::Inform);
    edit.targets = vec!["node".into()];
    shop.add(edit);
    let mut worker = asker(Origin::Autonomy);
    let shown = |it: &_| shop.runtime.tools_shown_to(it).iter().any(|tool| tool.name == "render");
    assert!(!shown(&worker) && shown(&asker(Origin::Host)));

    worker.within = vec!["/obj/fx/".into()];
    for (allowlist, tool, node, expected) in [
        (None, "edit", "/obj/fx/sim", None),
        (None, "edit", "/obj/fx2", Some("OutOfScope")),
        (None, "edit", "/obj/fx/../hero", Some("OutOfScope")),
        (None, "untargeted", "/obj/fx", Some("OutOfScope")),
        (None, "render", "/obj/fx", Some("NotAllowed")),
        (Some(Allowlist::Strict), "look", "/obj", None),
        (Some(Allowlist::Strict), "edit", "/obj/fx", Some("NotAllowed")),
        (Some(Allowlist::Only(vec!["edit".into()])), "look", "/obj/fx", Some("NotAllowed")),
    ] {
        worker.allowlist = allowlist;
        let result = shop.runtime.call_tool(tool, json!({"node": node}), &worker);
        assert_eq!(
            result.err().map(|it| it.failure.error_type).as_deref(),
            expected,
            "{tool} {node}"
        );
    }
}

#[test]
fn unlisted_tools_are_found_by_their_words() {
    let shop = Workshop::new();
    for (name, about) in
        [("bake_textures", "Bake maps from a model."), ("cook_node", "Start cooking.")]
    {
        let mut tool = shop.tool(name, Gate::Inform);
        (tool.listed, tool.description) = (false, about.into());
        shop.add(tool);
    }
    let (runtime, requester) = (&shop.runtime, asker(Origin::Mcp));
    let shown = Vec::from_iter(runtime.tools_shown_to(&requester).iter().map(|it| it.name.clone()));
    assert!(shown.ends_with(&["batch", "find_tools", "use_tool"].map(String::from)));
    let found =
        runtime.call_tool("find_tools", json!({"query": "Texture map"}), &requester).unwrap();
    assert_eq!(found["tools"].as_array().unwrap().len(), 1);
    runtime.call_tool("use_tool", json!({"name": found["tools"][0]["name"]}), &requester).unwrap();
    assert_eq!(shop.ran(), ["bake_textures"]);
}

#[test]
fn a_suspended_agent_waits_without_timing_out() {
    let shop = Workshop::new();
    let mut edit = shop.tool("edit", Gate::Inform);
    edit.timeout = Duration::from_millis(500);
    shop.add(edit);
    assert!(shop.runtime.suspend("assistant").is_err());
    shop.submit("nothing");
    shop.runtime.suspend("assistant").unwrap();
    let call = shop.submit("edit");
    assert!(call.wait(Duration::from_millis(700)).is_none() && shop.ran().is_empty());
    shop.runtime.resume("assistant").unwrap();
    eventually(|| call.done());
    assert_eq!(shop.ran(), ["edit"]);
}

#[test]
fn a_recording_replays_to_the_same_hash_and_runs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let tools = [("edit", Gate::Inform), ("render", Gate::Approve)];
    let live = Workshop::opened(|it| it.record(&path).in_memory()).with(&tools);
    live.submit("edit").result().unwrap();
    let [approved, rejected, _waiting] = [(); 3].map(|()| live.submit("render"));
    live.runtime.answer(approved.id(), Verdict::ApproveForSession, None).unwrap();
    live.runtime.answer(rejected.id(), Verdict::Reject, Some("too slow")).unwrap();
    approved.result().unwrap();

    let again = Workshop::new().with(&tools);
    again.runtime.replay(&[&path], &Default::default()).unwrap();
    assert_eq!(again.runtime.state_hash().unwrap(), live.runtime.state_hash().unwrap());
    assert!(again.ran().is_empty() && again.runtime.approvals().unwrap().is_empty());
    assert_eq!(again.submit("render").progress(), Progress::AwaitingApproval);
}

#[test]
fn a_loaded_stage_grants_nothing_and_resumes_no_call() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.usda");
    let tools = [("edit", Gate::Inform), ("render", Gate::Approve)];
    let live = Workshop::new().with(&tools);
    let (_, _release) = live.occupy(LONG);
    let (_queued, waiting) = (live.submit("edit"), live.submit("render"));
    live.runtime.export(&path, true).unwrap();

    let loaded = Workshop::new().with(&tools);
    loaded.runtime.load_stage(&path).unwrap();
    assert_eq!(loaded.runtime.state_hash().unwrap(), live.runtime.state_hash().unwrap());
    assert!(loaded.runtime.answer(waiting.id(), Verdict::Approve, None).is_err());
    loaded.submit("edit").result().unwrap();
    assert_eq!(loaded.ran(), ["edit"]);
    assert!(outcomes(&loaded.runtime).contains(&"hold unknown".to_owned()));
}
