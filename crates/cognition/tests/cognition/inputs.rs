//! Corrections, the off switch, refusals and reads.

use cortexel_cognition::*;
use cortexel_core::{Envelope, Id, InputError, state_hash};
use serde_json::json;

use crate::script::{HOUR, Script, person};

#[test]
fn a_correction_wins_at_once_and_lasts() {
    let mut script = Script::new();
    let fine = Correct { burnout: Some(Burnout::Green), ..script.correction() };
    let states = script.flow(45).rage().push(fine).flow(5).history();
    assert_eq!(states[47].burnout, Burnout::Red);
    assert_eq!(states[48].changes[0].to_string(), "burnout red → green: corrected by the person");
    assert!(states[48..].iter().all(|state| state.burnout == Burnout::Green));
}

#[test]
fn a_correction_for_the_worse_outlasts_calm_prompts_and_the_night_before() {
    let mut script = Script::new();
    let spent = Correct { burnout: Some(Burnout::Red), ..script.correction() };
    let state = script.flow(2).wait(12.0 * HOUR).push(spent).flow(3).last();
    assert_eq!((state.burnout, state.expert), (Burnout::Red, Expert::Restorer));
}

#[test]
fn turning_estimation_off_wins() {
    let off = Script::new().rage().set("enabled", false).last();
    let still_off = Script::new().set("enabled", false).rage().last();
    for state in [off, still_off] {
        assert_eq!(
            (state.estimated, state.burnout, state.frustration),
            (false, Burnout::Green, 0.0)
        );
    }
    let on = Script::new().rage().set("enabled", false).set("enabled", true).flow(1).last();
    assert_eq!((on.estimated, on.burnout, on.index), (true, Burnout::Green, 4));
}

#[test]
fn bad_inputs_are_refused_and_change_nothing() {
    let mut script = Script::new();
    let first = script.exchange();
    let mut engine = script.push(first.clone()).rage().run();
    let before = state_hash(engine.world());

    let (next, correction) = (script.exchange(), script.correction());
    let wording = Some(Wording { repeat: 2.0, ..Wording::default() });
    script
        .push(first.clone())
        .push(Exchange { session: Id::named("session", "missing"), ..next.clone() })
        .push(Exchange { stream: first.id, ..next.clone() })
        .push(Exchange { stream: next.id, ..next.clone() })
        .push(Exchange { wording, ..next })
        .give(Signals { coherence: Some(1.5), ..Signals::default() })
        .give(Signals { velocity: Some(f64::NAN), ..Signals::default() })
        .give(Signals { domain: Some("x".repeat(200)), ..Signals::default() })
        .push(correction)
        .push(Correct { momentum: Some(Momentum::Peak), ..correction })
        .set("energy_decrement_interval", 0)
        .set("burst_detect_coherence", 7);
    let expected = [
        "already in the world",
        "no session has the id",
        "no stream has the id",
        "already in the world",
        "wording.repeat must be between 0 and 1, not 2",
        "coherence must be between 0 and 1, not 1.5",
        "velocity must be a finite number",
        "domain must be at most 128 bytes",
        "a correction needs at least one",
        "correct burnout as well",
        "bad value for cognition.energy_decrement_interval",
        "bad value for cognition.burst_detect_coherence",
    ];
    let refused = engine.run(std::mem::take(&mut script.inputs)).unwrap().refused;
    assert_eq!(refused.len(), expected.len());
    for ((_, error), expected) in refused.iter().zip(expected) {
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert!(matches!(&refused[5].1, InputError::Plugin(error) if error.is::<CognitionError>()));
    assert_eq!(state_hash(engine.world()), before);
}

#[test]
fn the_largest_counts_do_not_overflow() {
    let most = Some(u32::MAX);
    let signals = Signals {
        velocity: Some(f64::MAX),
        session_count: most,
        without_break: most,
        debt: most,
        tasks: most,
        exercise_days: most,
        ..Signals::default()
    };
    let state = Script::new().give(signals).flow(2).last();
    assert_eq!((state.signals.tasks, state.energy), (u32::MAX, Energy::Depleted));
}

#[test]
fn signals_are_read_by_name() {
    let read = serde_json::from_value::<Signals>;
    assert_eq!(read(json!({"sleep": "poor"})).unwrap().sleep, Some(Sleep::Poor));
    for bad in [json!({"consent": true}), json!({"sleep": "POOR"}), json!({"tasks": -1})] {
        assert!(read(bad).is_err());
    }
}

#[test]
fn states_do_not_depend_on_the_stored_words() {
    let (mut with, mut without) = (Script::new(), Script::new());
    let erase = |input: &mut Envelope| input.context.content.clear();
    without.flow(5).rage().inputs.iter_mut().for_each(erase);
    assert_eq!(with.flow(5).rage().history(), without.history());
}

#[test]
fn recent_prompts_are_the_last_few_in_order() {
    let mut script = Script::new();
    let prompts: Vec<_> = (0..10).map(|n| format!("render frame {n}")).collect();
    let engine = prompts.iter().fold(&mut script, |script, prompt| script.say(prompt)).run();
    assert_eq!(recent_prompts(engine.world(), person()), prompts[10 - NEIGHBOURS..]);
}

#[test]
fn changes_are_stored_flat_and_read_back() {
    let changes = Changes(Script::new().flow(6).rage().last().changes);
    let mut stored = json!(changes);
    assert_eq!(stored["rules"], json!(["frustration", "red"]));
    assert_eq!(serde_json::from_value::<Changes>(stored.clone()).unwrap(), changes);
    stored["values"] = json!([]);
    assert!(serde_json::from_value::<Changes>(stored).is_err());
}
