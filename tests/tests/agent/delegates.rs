//! The choice of a model, and who may be contacted. Nothing here opens a socket.

use std::{fs, path::Path};

use cortexel::{
    Runtime,
    acting::{Gate, Origin, Requester, Tool},
    cognition::{Budget, Expert, Latency, Routing, TaskKind},
    delegates::{Chosen, Delegate, LatencyClass, ModelProtocol, ModelSettings},
    llm::Key,
};
use serde_json::json;

const LOCAL: &str = "http://127.0.0.1:9";
const SECRET: &str = "sk-test-0123456789abcdefghijklmnop";

fn local(name: &str, latency: LatencyClass, context_tokens: u32) -> Delegate {
    let model = ModelSettings {
        protocol: ModelProtocol::OpenAi,
        base_url: LOCAL.into(),
        key_variable: "none".into(),
        context_tokens,
        ..ModelSettings::default()
    };
    Delegate { latency, ..Delegate::new(name, model) }
}

fn choose(runtime: &Runtime) -> Result<Chosen, String> {
    runtime.choose_model(&Routing::default(), None, None).map_err(|it| it.to_string())
}

fn is_unconfirmed(runtime: &Runtime) -> bool {
    choose(runtime).is_err_and(|it| it.contains("cortexel delegate confirm"))
}

fn exported(runtime: &Runtime, root: &Path, personal: bool) -> String {
    let files = runtime.export(root, personal).unwrap().files;
    files.iter().map(|it| fs::read_to_string(it).unwrap()).collect()
}

#[test]
fn filters_apply_in_order_and_one_that_leaves_nobody_is_skipped() {
    use LatencyClass::{Batch, Interactive, Realtime};
    let runtime = Runtime::in_memory().unwrap();
    let thinker = |it| Delegate { codes: false, tasks: vec![TaskKind::Reasoning], ..it };
    for delegate in [
        Delegate { tasks: vec![TaskKind::Implementation], ..local("coder", Batch, 20_000) },
        thinker(local("first", Interactive, 60_000)),
        thinker(local("second", Interactive, 60_000)),
        thinker(local("quick", Realtime, 10_000)),
    ] {
        runtime.add_delegate(delegate).unwrap();
    }
    let pick = |routing| runtime.choose_model(&routing, None, None).unwrap().agent;
    let usual = Routing::default();
    let (medium, heavy) =
        (Routing { budget: Budget::Medium, ..usual }, Routing { budget: Budget::Heavy, ..usual });
    assert_eq!(pick(usual), "quick");
    assert_eq!(pick(medium), "first");
    assert_eq!(pick(Routing { latency: Latency::Realtime, ..medium }), "first");
    assert_eq!(pick(heavy), "quick");
    assert_eq!(pick(Routing { expert: Expert::Restorer, ..medium }), "first");
    assert_eq!(pick(Routing { requires_coding: true, ..medium }), "coder");

    runtime.add_delegate(thinker(local("first", Interactive, 60_000))).unwrap();
    assert_eq!(pick(medium), "first", "one that is replaced keeps its place");
    let compressed = Delegate { compression: 2.5, ..thinker(local("second", Interactive, 60_000)) };
    runtime.add_delegate(compressed).unwrap();
    assert_eq!([pick(medium), pick(heavy)], ["second", "second"]);
    assert_eq!(runtime.delegates(&heavy).unwrap()[0].why, "it does not hold 150000 tokens");

    for name in ["coder", "first", "second", "quick"] {
        runtime.remove_delegate(name).unwrap();
    }
    let chosen = runtime.choose_model(&usual, None, Some(Key::new(SECRET))).unwrap();
    assert_eq!(
        (&*chosen.agent, &*chosen.endpoint.base_url),
        ("default", "https://api.anthropic.com")
    );
    assert!(chosen.prices.is_none() && runtime.choose_model(&usual, Some("quick"), None).is_err());
}

#[test]
fn a_key_comes_from_the_variable_that_was_named_for_that_address() {
    let runtime = Runtime::in_memory().unwrap();
    runtime.configure([("model.base_url", "https://models.invalid")]).unwrap();
    let standing = &runtime.delegates(&Routing::default()).unwrap()[0];
    assert_eq!(standing.destination, "https://models.invalid with no key");
    assert_eq!(choose(&runtime).unwrap().endpoint.key, None);

    runtime.configure([("model.key_variable", "CORTEXEL_UNSET_KEY")]).unwrap();
    assert!(choose(&runtime).unwrap_err().contains("set CORTEXEL_UNSET_KEY"));
    runtime
        .configure([cortexel::parse_setting("model.key_variable=CARGO_PKG_NAME").unwrap()])
        .unwrap();
    assert_eq!(choose(&runtime).unwrap().endpoint.key, Some(Key::new(env!("CARGO_PKG_NAME"))));
}

#[test]
fn what_looks_like_a_key_is_refused_and_not_echoed() {
    let runtime = Runtime::in_memory().unwrap();
    let before = runtime.state_hash().unwrap();
    for (key, value) in [
        ("model.base_url", format!("http://me:{SECRET}@127.0.0.1:9")),
        ("model.base_url", format!("{LOCAL}/v1?key={SECRET}")),
        ("model.base_url", format!("{LOCAL}/{SECRET}")),
        ("model.key_variable", SECRET.to_owned()),
        ("model.key_variable", "gsk_0123456789abcdefghijklmnop".to_owned()),
        ("model.name", SECRET.to_owned()),
        ("model.protocol", SECRET.to_owned()),
    ] {
        let error = runtime.configure([(key, value)]).unwrap_err().to_string();
        assert!(error.contains(key) && !error.contains("0123456789"), "{error}");
    }
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn a_stage_grants_nothing_and_naming_half_of_its_destination_is_not_enough() {
    let folder = tempfile::tempdir().unwrap();
    let (root, store) = (folder.path().join("world.usda"), folder.path().join("store"));
    let theirs = Runtime::builder().set("model.base_url", LOCAL);
    let theirs = theirs.set("model.key_variable", "CARGO_PKG_NAME").in_memory().unwrap();
    assert!(choose(&theirs).is_ok());
    exported(&theirs, &root, true);

    for half in [("model.name", "x"), ("model.base_url", LOCAL), ("model.key_variable", "none")] {
        let ours = Runtime::in_memory().unwrap();
        ours.load_stage(&root).unwrap();
        ours.configure([half]).unwrap();
        assert!(is_unconfirmed(&ours), "{half:?}");
        assert!(ours.choose_model(&Routing::default(), None, Some(Key::new(SECRET))).is_err());
    }

    let ours = Runtime::open(&store).unwrap();
    ours.load_stage(&root).unwrap();
    assert!(is_unconfirmed(&ours));
    ours.confirm_delegate("default").unwrap();
    ours.close().unwrap();
    assert!(choose(&Runtime::open(&store).unwrap()).is_ok());
    fs::rename(&store, folder.path().join("moved")).unwrap();
    assert!(is_unconfirmed(&Runtime::open(folder.path().join("moved")).unwrap()));
}

#[test]
fn a_tool_cannot_redirect_or_confirm() {
    let runtime = Runtime::in_memory().unwrap();
    let tool = Tool::new("try", "Tries.", Gate::Inform, |call, _| {
        let runtime = call.runtime()?;
        let attempts = [
            runtime.configure([("model.base_url", LOCAL)]),
            runtime.add_delegate(local("mine", LatencyClass::Batch, 1)),
            runtime.confirm_delegate("default").map(drop),
        ];
        Ok(json!(attempts.map(|it| it.is_err_and(|it| it.to_string().contains("only the person")))))
    });
    runtime.register_tool(tool).unwrap();
    let call = runtime.submit_call("try", json!({}), &Requester::host(".")).unwrap();
    assert_eq!(call.result().unwrap(), json!([true, true, true]));
}

#[test]
fn a_stage_with_delegates_calls_and_provenance_round_trips() {
    let folder = tempfile::tempdir().unwrap();
    let (runtime, root) = (Runtime::in_memory().unwrap(), folder.path().join("world.usda"));
    runtime.configure([("model.base_url", LOCAL)]).unwrap();
    runtime.register_tool(Tool::new("edit", "Edits.", Gate::Inform, |_, _| Ok(json!(1)))).unwrap();
    runtime.add_delegate(local("a-b", LatencyClass::Batch, 9)).unwrap();
    let idle =
        Delegate { tasks: Vec::new(), codes: false, ..local("A b", LatencyClass::Batch, 10) };
    runtime.add_delegate(idle).unwrap();
    for agent in ["a-b", "A b", "a.b"] {
        let requester = Requester::new(Origin::Host, agent, "work", ".");
        runtime.submit_call("edit", json!({}), &requester).unwrap().result().unwrap();
    }
    assert!(exported(&runtime, &root, true).contains("def CortexelProvenance "));
    let own = folder.path().join("world.layers/personal_delegate_a-b.usda");
    let text = fs::read_to_string(&own).unwrap();
    assert_eq!(text.matches("def CortexelToolCall ").count(), 1);
    assert_eq!(text.matches(LOCAL).count(), 1);

    let loaded = Runtime::in_memory().unwrap();
    loaded.load_stage(&root).unwrap();
    assert_eq!(loaded.state_hash().unwrap(), runtime.state_hash().unwrap());
    assert!(is_unconfirmed(&loaded));

    fs::write(&own, text.replace(LOCAL, &format!("{LOCAL}?key={SECRET}"))).unwrap();
    let error = Runtime::in_memory().unwrap().load_stage(&root).unwrap_err().to_string();
    assert!(error.contains("model.base_url") && !error.contains(SECRET), "{error}");

    assert!(!exported(&runtime, &root, false).contains(LOCAL));
}
