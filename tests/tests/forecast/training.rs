//! A new model is installed only on merit, and never sees a held-out session.

use cortexel::{
    Id, PlayOptions, Runtime,
    forecast::Model,
    forecasting::{ANCHORS, Source, is_held_out, load_model},
};
use tempfile::TempDir;

use crate::{LENGTH, live, session};

#[test]
fn a_better_model_is_installed_as_an_input_and_an_equal_one_is_not() {
    let folder = TempDir::new().unwrap();
    let (store, out) = (folder.path().join("store"), folder.path().join("model"));
    let runtime = Runtime::builder().wake(false).open(&store).unwrap();
    live(&runtime, 40, None, 8);
    let first = runtime.train_forecast(&Source::World, Some(&out)).unwrap();
    assert!(first.installed && first.gain > 0.02, "{}", first.gain);
    assert_eq!(first.old.warnings.onsets_caught.count, 0);
    assert_eq!(first.new.warnings.onsets_caught.count, first.held_out_sessions);
    assert_eq!(first.buffer.anchors, ANCHORS as u64);
    assert_eq!(first.buffer.kept, first.training_sessions * (LENGTH - 3));
    assert_eq!(load_model(&out).unwrap(), first.model);

    let hash = runtime.state_hash().unwrap();
    let again = runtime.train_forecast(&Source::World, None).unwrap();
    assert_eq!((again.installed, again.gain), (false, 0.0));
    assert_eq!(runtime.state_hash().unwrap(), hash);
    runtime.close().unwrap();

    let replayed = Runtime::in_memory().unwrap();
    replayed.replay(&[&store], &PlayOptions::default()).unwrap();
    assert_eq!(replayed.state_hash().unwrap(), hash);
    assert_eq!(Runtime::open(&store).unwrap().forecast_model().unwrap(), first.model);
}

#[test]
fn what_happens_in_held_out_sessions_never_reaches_the_model() {
    // On one stream, windows and outcomes also cross from one session into the next.
    for stream in [None, Some(Id::named("person", "one"))] {
        let [early, late] = [0, 2].map(|held_out_red| {
            let runtime = Runtime::in_memory().unwrap();
            live(&runtime, 40, stream, held_out_red);
            runtime.train_forecast(&Source::World, None).unwrap()
        });
        // Held-out sessions do decide whether the new risks are taken.
        let levels = [&early, &late].map(|it| it.model.with_risks_of(Model::built_in()).unwrap());
        assert_eq!(levels[0], levels[1]);
        assert_ne!(early.new, late.new);
        let held_out = (0..40).filter(|&it| is_held_out(session(it))).count();
        assert_eq!(early.held_out_sessions, held_out as u64);
    }
}

#[test]
fn a_model_that_fits_only_its_training_sessions_is_not_installed() {
    let runtime = Runtime::in_memory().unwrap();
    live(&runtime, 40, None, LENGTH);
    let training = runtime.train_forecast(&Source::World, None).unwrap();
    assert!(!training.installed && training.gain < 0.0);
    assert_eq!(runtime.forecast_model().unwrap(), *Model::built_in());
}

#[test]
fn too_little_data_is_an_error_and_the_model_stays() {
    let (runtime, model) = (Runtime::in_memory().unwrap(), crate::trained().1);
    runtime.install_forecast_model(&model).unwrap();
    live(&runtime, 4, None, 8);
    let error = runtime.train_forecast(&Source::World, None).unwrap_err();
    assert!(error.to_string().starts_with("too little data to train"), "{error}");
    assert_eq!(runtime.forecast_model().unwrap(), model);
}
