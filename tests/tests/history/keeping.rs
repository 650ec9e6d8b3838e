//! What a world in memory keeps, and for how long.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    Envelope, Forgetting, Id, NewMemory, Signals,
    core::{Context, Input, InputApp, PersistApp, state_hash},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{HOUR, ever_shows, farm::Farm, hourly, last, script::Script, shows, texts};

#[test]
fn a_history_starts_with_the_call_and_ends_with_the_last_handle() {
    let runtime = hourly().0.in_memory().unwrap();
    let first = runtime.deposit("first").unwrap();
    let (history, other) = (runtime.history().unwrap(), runtime.history().unwrap());
    let second = runtime.deposit("second").unwrap();
    drop(other);
    assert_eq!(history.range().unwrap(), 2..=3);
    assert_eq!(history.read_at(3, texts).unwrap(), ["first", "second"]);
    assert_eq!(history.read_at(2, texts).unwrap(), ["first"]);
    assert_eq!([first, second].map(|id| history.made_by(id).unwrap()), [None, Some(3)]);
    assert_eq!(history.life(first, 3).unwrap().stretches.len(), 1);
    for at in [1, 4, u64::MAX] {
        let error = history.read_at(at, |_| ()).unwrap_err().to_string();
        assert_eq!(error, format!("input {at} is not in the history, which runs from 2 to 3"));
    }

    let [input] = &history.inputs(0, usize::MAX).unwrap()[..] else { panic!("one is kept") };
    assert_eq!(
        (input.number, &input.kind[..], input.subject),
        (3, "memory.deposit/1", Some(second))
    );
    assert_eq!((input.time, &input.body["id"]), (runtime.now(), &second.to_string().into()));
    assert!(history.inputs(4, 9).unwrap().is_empty() && history.inputs(3, 0).unwrap().is_empty());

    drop(history);
    runtime.deposit("third").unwrap();
    let history = runtime.history().unwrap();
    assert_eq!(history.range().unwrap(), 4..=4);
    drop(runtime);
    assert!(history.range().unwrap_err().to_string().contains("closed"));
}

#[test]
fn what_is_forgotten_is_at_no_input() {
    let (builder, clock) = hourly();
    let runtime = builder.set("memory.on_prune", "delete").in_memory().unwrap();
    let early = runtime.deposit("The door code is quokka").unwrap();
    runtime.pin(early, 0.5).unwrap();
    let history = runtime.history().unwrap();
    let mut faded = NewMemory::new("The safe is behind the axolotl");
    faded.record.session = Some("vault".into());
    runtime.deposit(faded).unwrap();
    clock.advance(9.0 * HOUR).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().pruned.len(), 1);
    runtime.observe("vault", Some("Mind the pangolin"), Signals::default()).unwrap();
    runtime.deposit("The fill stays soft").unwrap();
    assert!(["quokka", "axolotl", "pangolin"].iter().all(|word| ever_shows(&history, word)));

    runtime.forget(Forgetting::Session("vault")).unwrap();
    assert!(!ever_shows(&history, "pangolin") && !ever_shows(&history, "axolotl"));
    assert!(ever_shows(&history, "quokka"));
    runtime.forget(early).unwrap();
    assert!(!ever_shows(&history, "quokka") && ever_shows(&history, "fill"));
}

/// Content whose copies can be counted.
#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct Secret {
    #[serde(skip, default = "token")]
    _token: Arc<()>,
}

fn token() -> Arc<()> {
    static TOKEN: std::sync::LazyLock<Arc<()>> = std::sync::LazyLock::new(Arc::default);
    Arc::clone(&TOKEN)
}

#[derive(Serialize, Deserialize)]
struct Confide(Id);

impl Input for Confide {
    const KIND: &'static str = "test.confide/1";

    fn subject(&self) -> Option<Id> {
        Some(self.0)
    }

    fn apply(&self, _: &mut World, _: &Context) {}
}

#[test]
fn no_copy_is_held_once_forget_returns() {
    let plugin = |app: &mut App| {
        app.add_input::<Confide>().persist_content::<Secret>("test.secret", 1);
    };
    let runtime = hourly().0.plugins(plugin).keep_history().in_memory().unwrap();
    let (id, history) = (runtime.deposit("hush").unwrap(), runtime.history().unwrap());
    let copies = || Arc::strong_count(&token()) - 2;
    runtime
        .submit(Envelope::new(runtime.now(), Confide(id)).with(Secret { _token: token() }))
        .unwrap();
    history.read_at(last(&history), |_| ()).unwrap();
    assert_eq!(copies(), 3, "the live world's, the input's and a past world's");
    runtime.forget(id).unwrap();
    assert_eq!(copies(), 0);
}

#[test]
fn the_oldest_inputs_go_when_there_are_too_many() {
    let (builder, clock) = hourly();
    let runtime = builder.plugins(Farm::default()).keep_history().in_memory().unwrap();
    let (history, mut script) = (runtime.history().unwrap(), Script::new(8, &clock));
    let secret = NewMemory::new("The door code is quokka").embedding([1.0; 8]).floor(0.5);
    let secret = runtime.deposit(secret).unwrap();
    history.limit_memory(50_000).unwrap();
    let (mut hashes, began) = (Vec::new(), Instant::now());
    while *history.range().unwrap().start() < 500 {
        (0..50).for_each(|_| script.act(&runtime, true));
        hashes.push((last(&history), runtime.state_hash().unwrap()));
        thread::sleep(Duration::from_millis(10));
        assert!(began.elapsed().as_secs() < 120, "nothing was dropped");
    }
    history.limit_memory(usize::MAX).unwrap();
    let mut checked = 0;
    for &(at, hash) in hashes.iter().rev() {
        match history.read_at(at, state_hash) {
            Ok(found) => {
                assert_eq!(found, hash, "after input {at}");
                checked += 1;
            }
            Err(_) => assert!(at < *history.range().unwrap().start()),
        }
    }
    assert!((1..hashes.len()).contains(&checked));

    let at = last(&history);
    assert!(history.read_at(at, |world| shows(world, "quokka")).unwrap());
    runtime.forget(secret).unwrap();
    assert!(!history.read_at(at, |world| shows(world, "quokka")).unwrap());
}
