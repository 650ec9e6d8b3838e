//! Models in a world: installing, replaying and batching.

use cortexel_core::{Engine, Envelope, InputKinds, state_hash};
use cortexel_forecast::{
    InstallModel, Model, ResetModel, TrainOptions, examples, trajectory::Trajectories,
};

use crate::{forecast, generated, morning, world_after};

fn own_model() -> Model {
    Model::train(&generated(30, 4, 0.5), &TrainOptions::default()).unwrap()
}

/// Sessions, with a model installed part of the way through.
fn inputs(model: &Model) -> Vec<Envelope> {
    let mut inputs: Vec<_> = Trajectories::new(20, 5, 0.5).unwrap().inputs(morning()).collect();
    inputs.insert(210, Envelope::new(morning(), InstallModel(model.clone())));
    inputs
}

#[test]
fn an_installed_model_makes_the_later_forecasts_only() {
    let model = own_model();
    let engine = world_after(inputs(&model));
    assert_eq!(Model::installed(engine.world()), Some(&model));
    let earlier: Vec<_> = inputs(&model)[..210].iter().map(|it| it.input.any_subject()).collect();
    for example in examples(engine.world()) {
        let is_earlier = earlier.contains(&Some(example.observation));
        let [own, built_in] = [&model, Model::built_in()].map(|it| it.predict(&example.features));
        let expected = if is_earlier { built_in } else { own };
        assert_eq!(forecast(&engine, example.observation), Some(expected));
    }
}

#[test]
fn recorded_inputs_give_the_same_world_one_at_a_time() {
    let (model, mut replayed) = (own_model(), world_after([]));
    let kinds = replayed.world().resource::<InputKinds>().clone();
    for Envelope { input, context } in inputs(&model) {
        let input = kinds.decode(input.kind(), input.to_json().unwrap().get()).unwrap();
        replayed.replay(vec![Envelope { input, context }]).unwrap();
    }
    assert_eq!(state_hash(replayed.world()), state_hash(world_after(inputs(&model)).world()));
}

#[test]
fn a_model_is_part_of_the_hash_until_it_is_reset() {
    let reset = || Envelope::new(morning(), ResetModel);
    let hash = |engine: &Engine| state_hash(engine.world());
    let install = Envelope::new(morning(), InstallModel(own_model()));
    let (plain, mut engine) = (world_after([reset()]), world_after([install]));
    assert_ne!(hash(&engine), hash(&plain));
    engine.run(vec![reset()]).unwrap();
    assert_eq!((hash(&engine), Model::of(engine.world())), (hash(&plain), Model::built_in()));
}
