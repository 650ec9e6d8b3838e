//! A user's own plugins, and what the schedule promises them.

use std::sync::{Arc, Mutex};

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    CortexelPlugins, Envelope, Error, Runtime, Signals,
    core::{Context, Engine, EngineError, Input, InputApp, InputError, Phase, Tick},
};
use serde::{Deserialize, Serialize};
use tracing::{Subscriber, span};
use tracing_subscriber::{Layer, layer, prelude::*, registry::LookupSpan};

#[derive(Serialize, Deserialize)]
struct Bump {}

#[derive(Resource, Default)]
struct Bumps(u32);

impl Input for Bump {
    const KIND: &'static str = "test.bump/1";

    fn apply(&self, world: &mut World, _: &Context) {
        world.resource_mut::<Bumps>().0 += 1;
    }
}

fn bumps(app: &mut App) {
    app.init_resource::<Bumps>().add_input::<Bump>();
}

#[test]
fn an_input_needs_its_plugin_and_a_believable_time() {
    let bump = |runtime: &Runtime, ahead| {
        runtime.submit(Envelope::new(runtime.now().plus(ahead), Bump {}))
    };
    let without = Runtime::in_memory().unwrap();
    assert!(matches!(bump(&without, 0.0), Err(Error::Input(InputError::Unregistered(_)))));
    let with = Runtime::builder().plugins(bumps).in_memory().unwrap();
    bump(&with, 0.0).unwrap();
    assert!(matches!(bump(&with, 1e9), Err(Error::Future(_))));
    assert_eq!(with.read(|world| world.resource::<Bumps>().0).unwrap(), 1);
}

#[test]
fn systems_in_no_definite_order_are_refused() {
    fn double(mut bumps: ResMut<Bumps>) {
        bumps.0 *= 2;
    }
    fn increment(mut bumps: ResMut<Bumps>) {
        bumps.0 += 1;
    }
    let ambiguous = |app: &mut App| {
        app.add_systems(Tick, (double, increment).in_set(Phase::Reflect));
    };
    let error = Runtime::builder().plugins((bumps, ambiguous)).in_memory().err().unwrap();
    assert!(
        matches!(&error, Error::Engine(EngineError::Schedule(text)) if text.contains("double")),
        "{error}"
    );
}

#[test]
fn a_panic_names_its_input_and_stops_writes_but_not_reads() {
    fn fragile(bumps: Res<Bumps>) {
        assert!(bumps.0 == 0, "cannot bear a bump");
    }
    let plugin = |app: &mut App| {
        app.add_systems(Tick, fragile.in_set(Phase::Reflect));
    };
    let runtime = Runtime::builder().plugins((bumps, plugin)).in_memory().unwrap();
    let id = runtime.deposit("note").unwrap();
    let message = runtime.submit(Envelope::new(runtime.now(), Bump {})).unwrap_err().to_string();
    assert!(message.contains("test.bump/1") && message.contains("cannot bear a bump"), "{message}");
    assert!(matches!(runtime.deposit("more"), Err(Error::Engine(EngineError::Panicked { .. }))));
    assert_eq!(runtime.query("note", 1).unwrap()[0].id, id);
}

#[derive(Clone, Default)]
struct Entered(Arc<Mutex<Vec<String>>>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Entered {
    fn on_new_span(
        &self,
        attributes: &span::Attributes,
        id: &span::Id,
        context: layer::Context<S>,
    ) {
        context.span(id).unwrap().extensions_mut().insert(attributes.values().to_string());
    }

    fn on_enter(&self, id: &span::Id, context: layer::Context<S>) {
        let span = context.span(id).unwrap();
        if span.name() == "system" {
            self.0.lock().unwrap().extend(span.extensions().get::<String>().cloned());
        }
    }
}

#[test]
fn every_system_runs_in_a_span_with_its_name() {
    let entered = Entered::default();
    // Global, since other tests' threads would otherwise switch the shared call sites off.
    tracing_subscriber::registry().with(entered.clone()).init();
    let builder = Runtime::builder().preset("moneta").set("association.enabled", true);
    let (runtime, clock) = crate::on_manual_clock(builder);
    let twins = runtime.deposit_many(["said twice"; 2]).unwrap();
    runtime.signal_attention(twins.into_iter().map(|id| (id, 0.1))).unwrap();
    runtime.deposit_many((0..9).map(|it| format!("note {it}"))).unwrap();
    runtime.observe("session", Some("hello"), Signals::default()).unwrap();
    clock.advance(1e6).unwrap();
    runtime.run_sleep_pass().unwrap();
    Runtime::builder()
        .check_invariants()
        .in_memory()
        .unwrap()
        .observe("s", None, Signals::default())
        .unwrap();
    let note = serde_json::json!({"message": "stored through the gate"});
    runtime.call_tool("store", note, &cortexel::acting::Requester::host("/")).unwrap();
    for scene in std::fs::read_dir(crate::in_repository("scenes/reflection")).unwrap() {
        let scene = cortexel::Scene::load(scene.unwrap().path()).unwrap();
        let runtime = Runtime::in_memory().unwrap();
        runtime.run(&scene, &Default::default()).unwrap();
        runtime.observe("s", None, Signals::default()).unwrap();
    }

    let mut app = App::empty();
    app.add_plugins(CortexelPlugins);
    let engine = Engine::new(app).unwrap();
    let names = engine.schedule().systems().unwrap().map(|(_, system)| system.name().to_string());
    let ours: Vec<_> = names.filter(|name| name.starts_with("cortexel")).collect();
    assert!(ours.len() > 15);
    let entered = entered.0.lock().unwrap().clone();
    for name in ours {
        assert!(entered.iter().any(|span| span.contains(&name)), "{name}");
    }
}
