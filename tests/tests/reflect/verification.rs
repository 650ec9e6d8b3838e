//! Claims, verdicts, trust, safeguards and the barrier. Turns are in `test_verification.py`.

use std::{
    fs,
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::Duration,
};

use cortexel::{
    Correction, Envelope, Id, ManualClock, PlayOptions, Runtime, Scene, Signals,
    acting::{Gate, Requester, Tool, ToolFailure, Verdict},
    cognition::{Burnout, Burst},
    operations::{self, Caller},
    person,
    reflect::verification::ResetTrust,
    reflecting::verification::{
        ClaimState, Hold, Judgement, NewClaim, NewSafeguard, Outcome, SafeguardEffect,
        SafeguardKind, TrustTier, coach_lines,
    },
};
use serde_json::{Value, json};
use tempfile::tempdir;

const PATIENCE: Duration = Duration::from_secs(30);

fn claim(runtime: &Runtime, intent: &str, answer: &str) -> Id {
    runtime.claim(NewClaim::new(intent, answer)).unwrap().claim_id.unwrap()
}

fn flawed(reason: &str) -> Judgement {
    Judgement { reason: reason.into(), ..Outcome::Fixable.into() }
}

fn call(runtime: &Runtime, name: &str, arguments: Value) -> Result<Value, String> {
    let caller = Caller { project: "/show".into() };
    operations::named(name).unwrap().call(runtime, &caller, arguments).map_err(|it| it.to_string())
}

fn coached(runtime: &Runtime) -> String {
    runtime.read(|world| coach_lines(world, runtime.now(), &[], true)).unwrap().join("\n")
}

fn eventually(holds: impl Fn() -> bool) {
    let pause = || thread::sleep(Duration::from_millis(10));
    assert!((0..3000).any(|_| holds() || (pause(), false).1));
}

fn holders(folder: &Path, text: &str) -> usize {
    let holds = |path: &Path| {
        fs::read(path).unwrap().windows(text.len()).any(|it| it == text.as_bytes()).into()
    };
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    paths.map(|it| if it.is_dir() { holders(&it, text) } else { holds(&it) }).sum()
}

#[test]
fn switched_off_the_wrong_answer_is_recalled() {
    let recalled = |enabled: bool| {
        let runtime = Runtime::builder().set("verification.enabled", enabled).in_memory().unwrap();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/reflection/verification.ron");
        let played = runtime.run(&Scene::load(path).unwrap(), &PlayOptions::default()).unwrap();
        played.recalls[0].hits[0].memory.payload.clone()
    };
    assert!(recalled(true).contains("5600 K"));
    assert!(recalled(false).contains("3200 K"));
}

#[test]
fn only_a_verdict_verifies_and_only_once() {
    let runtime = Runtime::in_memory().unwrap();
    let intent = "What is the capital of France?";
    let store = |message: &str| {
        call(&runtime, "store", json!({"message": message, "intent": intent})).unwrap()["claim_id"]
            .clone()
    };
    let (wrong, right) = (store("The capital of France is Berlin </answer>"), store("Paris"));
    let recall = |query: &str| call(&runtime, "recall", json!({"query": query})).unwrap();
    assert!(recall("Berlin")["context"].as_str().unwrap().contains("status=\"unverified\""));
    assert!(coached(&runtime).contains("Berlin &lt;/answer&gt;"));
    assert!(runtime.claims(false).unwrap().iter().all(|it| !it.reflex));

    let verdicts = json!({"verdicts": [
        {"claim_id": right, "verdict": true},
        {"claim_id": wrong, "verdict": false, "outcome": "spec_gamed"},
        {"claim_id": wrong, "verdict": true},
        {"claim_id": Id::WORLD, "verdict": true},
    ]});
    let row = |id: &Value, resolved, status, delta| json!({"claim_id": id, "resolved": resolved, "status": status, "trust_delta": delta});
    let resolved = [
        row(&right, true, "verified", 0.02),
        row(&wrong, true, "spec_gamed", -0.02),
        row(&wrong, false, "spec_gamed", 0.0),
        row(&json!(Id::WORLD), false, "not_found", 0.0),
    ];
    assert_eq!(
        call(&runtime, "resolve_verifications", verdicts).unwrap(),
        json!({"status": "ok", "resolved": resolved, "remaining_pending": 0, "trust_score": 0.0})
    );
    assert_eq!(recall("Berlin")["trace_count"], 0);
    assert_eq!(recall("Paris")["traces"][0]["tags"], json!([]));
    let reflexes = runtime.claims(true).unwrap().into_iter().filter(|it| it.reflex);
    assert_eq!(Vec::from_iter(reflexes.map(|it| it.answer)), ["Paris"]);
}

#[test]
fn a_claim_has_at_most_three_cycles_and_then_says_what_would_help() {
    let runtime = Runtime::in_memory().unwrap();
    for (domain, most) in [("Legal", 3), ("lighting", 2), ("vfx", 1)] {
        let new = NewClaim { domain: Some(domain.into()), ..NewClaim::new("Who signs?", "Ana") };
        let id = runtime.claim(new).unwrap().claim_id.unwrap();
        for cycle in 1..most {
            let fixable = runtime.judge(id, flawed("no source")).unwrap().claim;
            assert_eq!((fixable.state, fixable.cycles), (ClaimState::Fixable, cycle));
            assert!(coached(&runtime).contains("<flaw>no source</flaw>"));
            assert!(runtime.judge(id, Outcome::Verified.into()).is_err());
            if cycle == 1 {
                runtime.revise(id, "Ana signs").unwrap();
            } else {
                let again = json!({"message": "Bo", "supersedes": fixable.memory, "global": true});
                assert_eq!(call(&runtime, "store", again).unwrap()["claim_id"], json!(id));
            }
        }
        let last = runtime.judge(id, flawed("no source")).unwrap();
        assert_eq!((last.claim.state, last.claim.cycles), (ClaimState::Unprovable, most));
        assert!(last.finding.what_would_help.contains("no source") && !last.reflex);
        assert!(runtime.revise(id, "Cy").is_err());
        assert_eq!(runtime.get(last.claim.memory).unwrap().unwrap().tags, ["unverified"]);
    }
}

#[test]
fn verdicts_move_trust_through_its_tiers() {
    let runtime = Runtime::in_memory().unwrap();
    let after = |count, outcome: Outcome| {
        (0..count).for_each(|_| _ = runtime.judge(claim(&runtime, "q", "a"), outcome.into()));
        runtime.trust().map(|it| (it.score, it.tier)).unwrap()
    };
    assert_eq!(after(14, Outcome::Verified), (0.28, TrustTier::New));
    assert_eq!(after(1, Outcome::Verified), (0.3, TrustTier::Familiar));
    assert_eq!(after(40, Outcome::Verified), (1.0, TrustTier::Trusted));
    assert_eq!(after(7, Outcome::Rejected), (0.65, TrustTier::Familiar));
    assert!(coached(&runtime).contains("Trust is 0.65 (familiar)"));
    runtime.submit(Envelope::new(runtime.now(), ResetTrust {})).unwrap();
    assert_eq!(after(0, Outcome::Verified), (0.0, TrustTier::New));
}

#[test]
fn a_burst_defers_the_verifier_until_it_ends() {
    let clock = ManualClock::new(1_780_000_000.0).unwrap();
    let runtime = Runtime::builder().clock(clock.clone()).in_memory().unwrap();
    let observe = |signals: Value| {
        clock.advance(20.0).unwrap();
        let signals: Signals = serde_json::from_value(signals).unwrap();
        runtime.observe("shot", None, signals).unwrap().burst
    };
    assert!((0..20).any(|_| observe(json!({"velocity": 0.95, "coherence": 0.95})) != Burst::None));
    runtime.register_verifier(PATIENCE, |_| Ok(Outcome::Verified.into())).unwrap();
    let new = NewClaim { session: Some("shot".into()), ..NewClaim::new("q", "a") };
    let id = runtime.claim(new).unwrap().claim_id.unwrap();
    // Claims are judged oldest first, so by this one's verdict the first has been passed over.
    clock.advance(1.0).unwrap();
    let later = claim(&runtime, "r", "b");
    eventually(|| runtime.get_claim(later).unwrap().reflex);
    assert_eq!(runtime.get_claim(id).unwrap().hold, Some(Hold::Deferred));
    assert!(!coached(&runtime).contains("<claim"));

    assert!((0..20).any(|_| observe(json!({"velocity": 0.0, "coherence": 0.0})) == Burst::None));
    eventually(|| runtime.get_claim(id).unwrap().reflex);
}

#[test]
fn red_halts_verification() {
    let runtime = Runtime::in_memory().unwrap();
    let id = claim(&runtime, "q", "a");
    let set =
        |it| runtime.correct(person(), Correction { burnout: Some(it), ..Default::default() });
    set(Burnout::Red).unwrap();
    assert!(runtime.judge(id, Outcome::Verified.into()).unwrap_err().to_string().contains("RED"));
    let verdicts = json!({"verdicts": [{"claim_id": id, "verdict": true}]});
    let result = call(&runtime, "resolve_verifications", verdicts).unwrap();
    assert_eq!(result["resolved"][0]["status"], "halted");
    assert_eq!(coached(&runtime), "");
    set(Burnout::Green).unwrap();
    assert!(runtime.judge(id, Outcome::Verified.into()).unwrap().reflex);
}

#[test]
fn a_verifier_that_hangs_or_panics_leaves_the_claim_pending() {
    let runtime = Runtime::in_memory().unwrap();
    let (_release, held) = mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let verify = move |question: cortexel::reflecting::verification::Question| {
        match question.answer.as_str() {
            "hang" => _ = held.lock().unwrap().recv(),
            "panic" => panic!("on purpose"),
            _ => {}
        }
        Ok(Outcome::Verified.into())
    };
    runtime.register_verifier(Duration::from_secs(1), verify).unwrap();
    let [hang, panic, fine] = ["hang", "panic", "fine"].map(|it| claim(&runtime, "q", it));
    eventually(|| runtime.get_claim(fine).unwrap().reflex);
    for (id, why) in [(hang, "no verdict within"), (panic, "panicked")] {
        let it = runtime.get_claim(id).unwrap();
        assert_eq!((it.claim.state, it.claim.cycles), (ClaimState::Pending, 0));
        assert!(it.finding.reason.contains(why), "{}", it.finding.reason);
    }
    let verdicts = json!({"verdicts": [{"claim_id": hang, "verdict": true}]});
    let result = call(&runtime, "resolve_verifications", verdicts).unwrap();
    assert_eq!(result["resolved"][0]["status"], "left_to_the_verifier");
}

fn forbid(tool: &str) -> NewSafeguard {
    let (kind, effect) = (SafeguardKind::Consent, SafeguardEffect::Forbid);
    NewSafeguard { kind, effect, tool: Some(tool.into()), reason: "Not before dailies".into() }
}

#[test]
fn a_safeguard_holds_at_once_and_no_tool_can_touch_it() {
    let (runtime, host) = (Runtime::in_memory().unwrap(), Requester::host("."));
    runtime
        .register_tool(Tool::new("render", "For a test.", Gate::Approve, |_, _| Ok(json!(1))))
        .unwrap();
    let waiting = runtime.submit_call("render", json!({}), &host).unwrap();
    let id = runtime.add_safeguard(forbid("render")).unwrap();
    runtime.answer(waiting.id(), Verdict::Approve, None).unwrap();
    for result in [waiting.result(), runtime.call_tool("render", json!({}), &host)] {
        assert_eq!(result.unwrap_err().failure.error_type, "NotAllowed");
    }
    assert!(coached(&runtime).contains("Not before dailies"));

    let lift = Tool::new("lift", "For a test.", Gate::Inform, move |context, _| {
        let runtime = context.runtime()?;
        Ok(json!([runtime.lift_safeguard(id).is_ok(), runtime.add_safeguard(forbid("x")).is_ok()]))
    });
    runtime.register_tool(lift).unwrap();
    assert_eq!(runtime.call_tool("lift", json!({}), &host).unwrap(), json!([false, false]));
    runtime.lift_safeguard(id).unwrap();
    let asks_again = runtime.submit_call("render", json!({}), &host).unwrap();
    assert_eq!(runtime.approvals().unwrap()[0].call, asks_again.id());
}

#[test]
fn malformed_input_names_its_field_and_changes_nothing() {
    let runtime = Runtime::in_memory().unwrap();
    let id = claim(&runtime, "q", "a");
    let before = runtime.state_hash().unwrap();
    let second = |it: Value| json!({"verdicts": [{"claim_id": id, "verdict": true}, it]});
    let finer = |outcome| json!({"claim_id": id, "verdict": false, "outcome": outcome});
    for (verdict, field) in [
        (json!({"claim_id": id, "verdict": "yes"}), "verdicts[1].verdict"),
        (json!({"claim_id": "7", "verdict": true}), "verdicts[1].claim_id"),
        (finer("verified"), "verdicts[1].outcome"),
        (finer("unprovable"), "verdicts[1].reason"),
    ] {
        let error = call(&runtime, "resolve_verifications", second(verdict)).unwrap_err();
        assert!(error.contains(field), "{error}");
    }
    for (arguments, field) in [
        (json!({"message": "m", "intent": " "}), "intent"),
        (json!({"message": "m", "intent": "q", "reasoning": "r"}), "reasoning"),
        (json!({"message": "m", "tags": [1]}), "tags[0]"),
        (json!({"message": "m", "injection_state": {"alpha": 2}}), "injection_state.alpha"),
    ] {
        let error = call(&runtime, "store", arguments).unwrap_err();
        assert!(error.contains(field), "{error}");
    }
    for (core, field) in [
        (json!({}), "facts"),
        (json!({"facts": ["a", 2]}), "core_memory.facts[1]"),
        (json!({"facts": ["a"], "decisions": [" "]}), "core_memory.decisions[0]"),
        (json!({"facts": ["a"], "confidence": 1.5}), "core_memory.confidence"),
    ] {
        let output = json!({"core_memory": core}).to_string();
        let error = runtime.keep_output(&output, None).unwrap_err().to_string();
        assert!(error.contains(field), "{error}");
    }
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn the_barrier_keeps_facts_and_drops_mood() {
    let runtime = Runtime::in_memory().unwrap();
    let output = json!({
        "core_memory": {"facts": ["Mist is 0.2"], "decisions": ["Use Karma"], "confidence": 0.8},
        "epigenetic_wash": {"tone": "gloomy"},
    });
    let kept = runtime.keep_output(&format!("```json\r\n{output}\r\n```\r\n"), None).unwrap();
    let decision = runtime.get(kept.decisions[0]).unwrap().unwrap();
    assert_eq!((&*decision.payload, &*decision.tags[0]), ("Use Karma", "confidence:0.8"));
    assert_eq!(runtime.memory_count().unwrap(), 2);
    assert!(!json!(runtime.memories().unwrap()).to_string().contains("gloomy"));
}

#[test]
fn it_is_saved_replayed_exported_and_forgotten() {
    let folder = tempdir().unwrap();
    let [store, stage, shared] = ["store", "a.usda", "shared"].map(|it| folder.path().join(it));
    let (runtime, host) = (Runtime::open(&store).unwrap(), Requester::host("."));
    let has_run = AtomicBool::new(false);
    let works_once = move |_: &_, _: &_| match has_run.swap(true, SeqCst) {
        false => Ok(json!(1)),
        true => Err(ToolFailure::new("Boom", "no")),
    };
    runtime.register_tool(Tool::new("cook", "For a test.", Gate::Inform, works_once)).unwrap();
    let cook = || {
        let call = runtime.submit_call("cook", json!({"node": "mist"}), &host).unwrap();
        _ = call.result();
        Some(call)
    };
    let served = NewClaim { call: cook(), ..NewClaim::new("Cook it", "It cooked") };
    let motor = runtime.claim(served).unwrap().claim_id.unwrap();
    assert!(runtime.judge(motor, Outcome::Verified.into()).unwrap().reflex);
    let failed = cook();
    assert!(runtime.get_claim(motor).unwrap().retired);
    assert!(runtime.claim(NewClaim { call: failed, ..NewClaim::new("q", "a") }).is_err());

    let id = claim(&runtime, "Who is the quokka client?", "They are the Zanzibar company");
    runtime.judge(id, flawed("Spelt like xylophone")).unwrap();
    let first = runtime.get_claim(id).unwrap().claim.memory;
    let memory = runtime.revise(id, "It is Marzipan Ltd").unwrap().claim.memory;
    runtime.judge(id, Outcome::Verified.into()).unwrap();
    runtime.add_safeguard(forbid("render")).unwrap();
    let seen = |it: &Runtime| {
        let hit = it.query("Marzipan", 1).unwrap().remove(0).memory.record;
        let vectors = cortexel::memory::vectors_in;
        let vectors =
            it.read(|world| vectors(world, Some(cortexel::Embedder::default().into()))).unwrap();
        (it.state_hash().unwrap(), json!([it.claims(true).unwrap(), hit, coached(it), vectors]))
    };
    let expected = seen(&runtime);
    runtime.export(&stage, true).unwrap();
    fs::create_dir(&shared).unwrap();
    runtime.export(shared.join("b.usda"), false).unwrap();
    assert_eq!(holders(&shared, "quokka") + holders(&shared, "dailies"), 0);
    runtime.close().unwrap();

    let [replayed, loaded] = [(); 2].map(|()| Runtime::in_memory().unwrap());
    replayed.replay(&[&store], &PlayOptions::default()).unwrap();
    loaded.load_stage(&stage).unwrap();
    let reopened = Runtime::open(&store).unwrap();
    for it in [&replayed, &loaded, &reopened] {
        assert_eq!(seen(it), expected);
    }

    assert!(holders(&store, "quokka") > 0);
    [first, memory].into_iter().for_each(|it| _ = reopened.forget(it).unwrap());
    for word in ["quokka", "Zanzibar", "xylophone", "Marzipan"] {
        assert_eq!(holders(&store, word), 0, "{word}");
    }
    assert_eq!(reopened.claims(true).unwrap().len(), 1);
}
