//! What an evaluation scores, and what it says about it.

use std::num::NonZero;

use cortexel::{
    PlayOptions, Runtime, Scene,
    forecasting::{EvalOptions, Origin, Source},
};

use crate::{live, trained};

fn scene(step: &str) -> Scene {
    Scene::parse("test.ron", &format!("(start: \"2026-03-09 09:00\", script: [{step}])")).unwrap()
}

#[test]
fn the_built_in_model_warns_of_red_in_generated_sessions() {
    let runtime = Runtime::in_memory().unwrap();
    let [independent, drifting] = [0.0, 0.5].map(|persistence| {
        let source = Source::Generated { sessions: 1_000, seed: 0, persistence };
        runtime.evaluate_forecast(&source, &EvalOptions::default()).unwrap().sets.remove(0).scores
    });
    let warnings = independent.warnings;
    assert!(warnings.onsets_caught.ratio() >= Some(0.7), "{warnings:?}");
    assert!(warnings.precision.ratio() >= Some(0.75), "{warnings:?}");
    // A drift into crisis comes unannounced, so there the warnings fall short of those shares.
    for scores in [independent, drifting] {
        assert!(scores.calibration.brier < scores.calibration.brier_of_base_rate);
    }
}

#[test]
fn a_trained_model_is_scored_on_held_out_sessions_unless_it_is_said() {
    let (runtime, _) = trained();
    let judge = |all_sessions| {
        let options = EvalOptions { all_sessions, ..EvalOptions::default() };
        runtime.evaluate_forecast(&Source::World, &options).unwrap().sets.remove(0)
    };
    let (fair, all) = (judge(false), judge(true));
    assert_eq!((fair.sessions + fair.left_out, fair.maybe_trained_on), (40, 0));
    assert_eq!((all.sessions, all.maybe_trained_on), (40, fair.left_out));
    assert_eq!(fair.scores.forecasts * 40, all.scores.forecasts * fair.sessions);
    assert!(fair.left_out > 20 && all.notes[0].contains("may have been trained on"));
}

#[test]
fn generated_sessions_in_a_world_are_scored_apart_from_its_own() {
    let runtime = Runtime::in_memory().unwrap();
    live(&runtime, 3, None, 8);
    let generated = scene("Trajectories(count: 7, profiles: [normal, deep_work])");
    runtime.run(&generated, &PlayOptions::default()).unwrap();
    let sets = runtime.evaluate_forecast(&Source::World, &EvalOptions::default()).unwrap().sets;
    let sizes = Vec::from_iter(sets.iter().map(|set| (set.origin, set.sessions)));
    assert_eq!(sizes, [(Origin::Recorded, 3), (Origin::Synthetic, 7)]);
}

#[test]
fn generated_sessions_do_not_depend_on_the_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let builder = Runtime::builder().threads(NonZero::new(threads).unwrap());
        let runtime = builder.check_invariants().in_memory().unwrap();
        let generated = scene("Trajectories(count: 200, persistence: 0.6)");
        runtime.run(&generated, &PlayOptions::default()).unwrap();
        let check = runtime.report(0).unwrap().invariants.unwrap();
        assert!(check.checked > 5_000 && check.broken == 0);
        runtime.state_hash().unwrap()
    });
    assert_eq!(one, three);
}
