//! What a window holds, and what counts as having followed it.

use cortexel_cognition::{Burnout, Correct, Exchange, Signals, State, history};
use cortexel_core::{Configure, Engine, Envelope, Id, OpenSession};
use cortexel_forecast::{Example, Features, Levels, Model, examples, trajectory::Trajectories};

use crate::{forecast, morning, world_after};

fn session() -> Id {
    Id::named("session", "test")
}

fn turn(number: u64, minute: f64, signals: Signals) -> Envelope {
    let turn = Exchange::new(session().child(number), session(), session());
    Envelope::new(morning().plus(60.0 * minute), Exchange { signals, ..turn })
}

fn opened(inputs: impl IntoIterator<Item = Envelope>) -> Engine {
    let open = Envelope::new(morning(), OpenSession { id: session(), agent: None });
    world_after([open].into_iter().chain(inputs))
}

fn levels(&State { momentum, burnout, energy, burst, .. }: &State) -> Levels {
    Levels { momentum, burnout, energy, burst }
}

#[test]
fn no_target_leaks_into_the_features() {
    let generated = Trajectories::new(25, 2, 0.5).unwrap();
    let crisis =
        Signals { exogenous_red: Some(true), frustration: Some(1.0), ..Signals::default() };
    let mut other_outcomes = 0;
    for signals in generated.sessions().map(Vec::from_iter).filter(|it| it.len() > 12) {
        let at_sixth = |future: &[Signals]| {
            let turns = (0..).zip(signals[..6].iter().chain(future));
            let engine = opened(turns.map(|(number, it)| turn(number, 0.0, it.clone())));
            examples(engine.world()).into_iter().find(|it| it.index == 5).unwrap()
        };
        let (lived, other) = (at_sixth(&signals[6..]), at_sixth(&vec![crisis.clone(); 7]));
        assert_eq!(lived.features, other.features);
        other_outcomes += usize::from(lived.next != other.next && lived.fifth != other.fifth);
    }
    assert!(other_outcomes >= 10);
}

#[test]
fn examples_hold_the_live_features_and_the_true_future() {
    let generated = Trajectories::new(60, 3, 0.6).unwrap();
    let engine = world_after(generated.inputs(morning()));
    let examples = examples(engine.world());
    assert_eq!(examples.len(), generated.sessions().map(|it| it.len() - 3).sum::<usize>());
    for of_session in examples.chunk_by(|a, b| a.session == b.session) {
        let states = history(engine.world(), of_session[0].session);
        for example in of_session {
            // The live forecast was made before any later exchange existed.
            let live = forecast(&engine, example.observation);
            assert_eq!(live, Some(Model::built_in().predict(&example.features)));
            let from = &states[example.index as usize..];
            assert_eq!((example.now, example.next.levels), (levels(&from[0]), levels(&from[1])));
            let is_red = |until: &[State]| until.iter().any(|it| it.burnout == Burnout::Red);
            let fifth = from.get(1..6).map(|until| (levels(&until[4]), is_red(until)));
            assert_eq!(example.fifth.map(|it| (it.levels, it.red)), fifth);
        }
    }
}

fn set(minute: f64, key: &str, value: bool) -> Envelope {
    Envelope::new(morning().plus(60.0 * minute), Configure([(key.into(), value.into())].into()))
}

fn correction(id: Id, minute: f64) -> Envelope {
    let (stream, burnout) = (session(), Some(Burnout::Yellow));
    let correct = Correct { id, stream, momentum: None, burnout, energy: None };
    Envelope::new(morning().plus(60.0 * minute), correct)
}

fn feature(example: &Example, name: &str) -> f32 {
    example.features.0[Features::NAMES.iter().position(|&it| it == name).unwrap()]
}

#[test]
fn nothing_reaches_across_a_night_a_correction_or_being_off() {
    let tone = |frustration| Signals { frustration: Some(frustration), ..Signals::default() };
    let cuts = [
        (1000.0, vec![]),
        (10.0, vec![correction(Id::named("said", ""), 9.0)]),
        (10.0, vec![set(9.0, "cognition.enabled", false), set(9.0, "cognition.enabled", true)]),
    ];
    for (resumed, cut) in cuts {
        let before = (0..8).map(|number| turn(number, number as f64, tone(0.6)));
        let after = (8..10).map(|number| turn(number, resumed + number as f64, tone(0.1)));
        let engine = opened(before.chain(cut).chain(after));
        let present: Vec<_> =
            (0..10).map(|it| forecast(&engine, session().child(it)).is_some()).collect();
        assert_eq!(present, (0..10).map(|it| it >= 2).collect::<Vec<_>>());

        let examples = examples(engine.world());
        let ends: Vec<_> = examples.iter().map(|it| (it.observation, it.fifth.is_some())).collect();
        assert_eq!(ends, [2, 3, 4, 5, 6, 8].map(|it| (session().child(it), it == 2)));
        assert_eq!(feature(&examples[4], "frustration_max"), 0.6);
        assert_eq!(feature(&examples[5], "frustration_max"), 0.1);
    }
}

#[test]
fn a_correction_is_forecast_but_is_not_an_exchange() {
    let (early, late) = (Id::named("said", "early"), Id::named("said", "late"));
    let plain = |number| turn(number, 0.0, Signals::default());
    let engine =
        opened([plain(0), correction(early, 0.0), plain(1), plain(2), correction(late, 0.0)]);
    let observations = [early, session().child(1), session().child(2), late];
    assert_eq!(observations.map(|it| forecast(&engine, it).is_some()), [false, false, true, true]);
}

#[test]
fn there_is_no_forecast_while_either_setting_is_off() {
    for key in ["forecast.enabled", "cognition.enabled"] {
        let plain = |number| turn(number, 0.0, Signals::default());
        let off = [set(0.0, key, false), plain(3), set(0.0, key, true), plain(4)];
        let engine = opened((0..3).map(plain).chain(off));
        let present = [2, 3, 4].map(|it| forecast(&engine, session().child(it)).is_some());
        assert_eq!(present, [true, false, true], "{key}");
    }
}

#[test]
fn extreme_signals_give_finite_features() {
    let (most, velocity) = (Some(u32::MAX), Some(f64::MAX));
    let signals = Signals {
        velocity,
        session_count: most,
        without_break: most,
        tasks: most,
        burst_exchanges: most,
        ..Signals::default()
    };
    let engine = opened((0..5).map(|number| turn(number, 0.0, signals.clone())));
    let values: Vec<_> = examples(engine.world()).iter().flat_map(|it| it.features.0).collect();
    assert!(!values.is_empty() && values.iter().all(|it| it.is_finite()));
}
