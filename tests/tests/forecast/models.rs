//! Models that are named on opening.

use std::fs;

use cortexel::{PlayOptions, Runtime, Signals, State, forecast::Model, forecasting::save_model};
use tempfile::TempDir;

fn third_state(runtime: &Runtime) -> State {
    let [.., third] = [(); 3].map(|()| runtime.observe("s", None, Signals::default()).unwrap());
    third
}

#[test]
fn a_model_from_files_is_used_and_recorded() {
    let (folder, model) = (TempDir::new().unwrap(), crate::trained().1);
    let (files, recording) = (folder.path().join("model"), folder.path().join("run.jsonl"));
    save_model(&model, &files).unwrap();
    let runtime = Runtime::builder().forecast_model(&files).record(&recording).in_memory().unwrap();
    assert_eq!(
        (runtime.forecast_warning(), runtime.forecast_model().unwrap()),
        (None, model.clone())
    );
    assert_ne!(
        third_state(&runtime).forecast,
        third_state(&Runtime::in_memory().unwrap()).forecast
    );

    let replayed = Runtime::in_memory().unwrap();
    replayed.replay(&[recording], &PlayOptions::default()).unwrap();
    assert_eq!(replayed.state_hash().unwrap(), runtime.state_hash().unwrap());

    // A store takes it, and then no other by this way.
    let store = folder.path().join("store");
    for _ in 0..2 {
        Runtime::builder().forecast_model(&files).open(&store).unwrap();
    }
    save_model(Model::built_in(), &files).unwrap();
    let refusal = Runtime::builder().forecast_model(&files).open(&store).err().unwrap();
    assert!(refusal.to_string().contains("forecast install"), "{refusal}");
    assert_eq!(Runtime::open(&store).unwrap().forecast_model().unwrap(), model);
}

#[test]
fn a_missing_or_wrong_model_leaves_a_warning_and_a_store_as_it_was() {
    let folder = TempDir::new().unwrap();
    let (wrong, store) = (folder.path().join("wrong"), folder.path().join("store"));
    save_model(Model::built_in(), &wrong).unwrap();
    fs::write(wrong.join("energy_5.json"), "{}").unwrap();
    let hash = Runtime::open(&store).unwrap().state_hash().unwrap();
    for (model, word) in [(folder.path().join("missing"), "missing"), (wrong, "energy_5.json")] {
        let runtime = Runtime::builder().forecast_model(&model).in_memory().unwrap();
        assert!(runtime.forecast_warning().unwrap().contains(word));
        assert!(third_state(&runtime).forecast.is_empty());

        let runtime = Runtime::builder().forecast_model(&model).open(&store).unwrap();
        assert!(runtime.forecast_warning().unwrap().contains(word));
        assert_eq!(runtime.state_hash().unwrap(), hash);
    }
    assert_eq!(third_state(&Runtime::open(&store).unwrap()).forecast.len(), 2);
}
