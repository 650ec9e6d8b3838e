//! Equal inputs give an equal world, however they are batched, threaded or replayed.

use std::num::NonZero;

use bevy_app::App;
use cortexel::{
    CortexelPlugins, Envelope, Id, PlayOptions, Record, Runtime, Scene, Settings, Signals, Time,
    cognition::{Exchange, Wording},
    core::{self, CallOutcome, Configure, EndToolCall, Engine, OpenSession, StartToolCall},
    memory::{Deposit, SetFloor, SignalAttention, Sleep, Vector},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::{START, in_repository};

/// What to do, to which of a few things, how much, and how long after the last input.
type Choice = (u8, u8, f64, f64);

fn inputs(choices: &[Choice]) -> Vec<Envelope> {
    let mut time = Time::from_unix(START).unwrap();
    let settings = |key: &str, value: f64| Configure(Settings::from([(key.into(), value.into())]));
    let mut all = vec![Envelope::new(time, settings("memory.max_entities", 6.0))];
    all.extend(
        (0..3).map(|n| Envelope::new(time, OpenSession { id: Id::named("s", [n]), agent: None })),
    );
    for (number, &(what, which, amount, gap)) in choices.iter().enumerate() {
        time = time.plus(gap);
        let (session, memory, call) =
            (Id::named("s", [which % 3]), Id::named("m", [which]), Id::named("c", [which]));
        all.push(match what {
            0..=2 => Envelope::new(
                time,
                Deposit { id: memory, floor: 0.0, dimension: 2, sourced: false },
            )
            .with(Record { payload: format!("note {number}"), ..Record::default() })
            .with(Vector::new([1.0, amount as f32]).unwrap()),
            3 | 4 => {
                Envelope::new(time, SignalAttention { weights: vec![(memory, amount - 0.2); 2] })
            }
            5 => Envelope::new(time, SetFloor { id: memory, floor: (amount - 0.5).max(0.0) }),
            6 => Envelope::new(time, Sleep {}),
            7 => Envelope::new(time, settings("memory.half_life_seconds", 60.0 + 3000.0 * amount)),
            8 | 9 => Envelope::new(
                time,
                StartToolCall { id: call, session, agent: None, name: "cook".into() },
            ),
            10 | 11 => {
                let outcome = if amount < 0.7 { CallOutcome::Failed } else { CallOutcome::Ok };
                Envelope::new(time, EndToolCall { id: call, outcome })
            }
            _ => {
                let stream = if which < 12 { session } else { cortexel::person() };
                let wording = Some(Wording { frustration: amount, ..Wording::default() });
                let exchange = Exchange::new(session.child(number as u64), session, stream);
                Envelope::new(time, Exchange { wording, ..exchange })
            }
        });
    }
    all
}

fn engine() -> Engine {
    let mut app = App::empty();
    app.add_plugins(CortexelPlugins);
    Engine::new(app).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_batching_and_a_replay_give_one_hash(
        choices in vec((0..16u8, 0..24u8, 0.0..1.0, prop_oneof![0.0..2.0, -50.0..4000.0]), 50..200),
        cuts in vec(1..12usize, 1..8),
    ) {
        let mut whole = engine();
        let accepted = whole.run(inputs(&choices)).unwrap().accepted;

        let (mut cut, mut waiting) = (engine(), inputs(&choices).into_iter().peekable());
        for &length in cuts.iter().cycle() {
            if waiting.peek().is_none() {
                break;
            }
            cut.run(waiting.by_ref().take(length).collect()).unwrap();
        }
        let mut replayed = engine();
        prop_assert!(replayed.replay(accepted).unwrap().refused.is_empty());

        let hash = core::state_hash(whole.world());
        prop_assert_eq!(core::state_hash(cut.world()), hash);
        prop_assert_eq!(core::state_hash(replayed.world()), hash);
    }
}

#[test]
fn a_scene_has_its_committed_hash_on_any_thread_count_and_from_its_recording() {
    let scene = Scene::load(in_repository("tests/data/pinned.ron")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("run.jsonl");
    let pinned = std::fs::read_to_string(in_repository("tests/data/pinned.hash")).unwrap();
    for threads in [1, 2] {
        let builder = || Runtime::builder().threads(NonZero::new(threads).unwrap());
        let run = builder().record(&recording).in_memory().unwrap();
        run.run(&scene, &PlayOptions::default()).unwrap();
        assert_eq!(run.state_hash().unwrap().to_string(), pinned.trim());

        let replay = builder().in_memory().unwrap();
        assert_eq!(replay.replay(&[&recording], &PlayOptions::default()).unwrap().skipped, []);
        assert_eq!(replay.state_hash().unwrap().to_string(), pinned.trim());
    }
}

#[test]
fn live_calls_replay_to_the_same_hash_and_every_call_moves_it() {
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("live.jsonl");
    let live = Runtime::builder().preset("moneta").record(&recording).in_memory().unwrap();
    let mut hashes = vec![live.state_hash().unwrap()];
    let mut note = || hashes.push(live.state_hash().unwrap());
    let id = live.deposit("quote \" newline \n NUL \0 光 🎬").unwrap();
    note();
    live.signal_attention([(id, 0.1)]).unwrap();
    note();
    live.observe("session", Some("Soften the fill"), Signals::default()).unwrap();
    note();
    live.run_sleep_pass().unwrap();
    note();
    live.query("newline", 3).unwrap();
    assert!(hashes.windows(2).all(|pair| pair[0] != pair[1]));

    let replay = Runtime::in_memory().unwrap();
    replay.replay(&[&recording], &PlayOptions::default()).unwrap();
    assert_eq!(Some(&replay.state_hash().unwrap()), hashes.last());
    assert_eq!(replay.get(id).unwrap().unwrap().payload, live.get(id).unwrap().unwrap().payload);
}
