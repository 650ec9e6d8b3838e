//! Training: what it learns, what it refuses, and that it repeats.

use cortexel_cognition::Energy;
use cortexel_forecast::{Boosting, Example, ForecastError, Model, TrainOptions};

use crate::{accuracy::gains, generated};

#[test]
fn a_model_learns_and_is_the_same_on_any_number_of_threads() {
    let examples = generated(300, 6, 0.0);
    let [model, other] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Model::train(&examples, &TrainOptions::default())).unwrap()
    });
    assert_eq!(model.to_json(), other.to_json());
    let unseen = generated(300, 7, 0.0).into_iter().map(|it| (it, model.predict(&it.features)));
    let [next, fifth] = gains(unseen);
    assert!(next > 4.0 && fifth > 15.0, "{next}, {fifth}");
}

#[test]
fn the_heavier_of_two_contradictory_outcomes_wins() {
    let example = generated(1, 8, 0.0)[0];
    for (weight, expected) in
        [(3.0, Energy::High), (0.3, Energy::Depleted), (0.0, Energy::Depleted)]
    {
        let pair = [(Energy::High, weight), (Energy::Depleted, 1.0)].map(|(energy, weight)| {
            let mut next = example.next;
            next.levels.energy = energy;
            Example { next, fifth: Some(next), weight, ..example }
        });
        let model = Model::train(&pair.repeat(100), &TrainOptions::default()).unwrap();
        let outlook = model.predict(&example.features).fifth;
        // These examples have no RED at all, which must give a small risk and not a NaN.
        assert!(outlook.energy == expected && outlook.red_risk < 0.01, "{outlook:?}");
    }
}

#[test]
fn too_little_data_and_bad_options_are_refused() {
    let (examples, options) = (generated(20, 9, 0.0), TrainOptions::default());
    let weighing = |weight| examples.iter().map(|&it| Example { weight, ..it }).collect::<Vec<_>>();
    for few in [&[][..], &examples[..50], &weighing(0.0)] {
        assert!(matches!(Model::train(few, &options), Err(ForecastError::TooLittleData { .. })));
    }
    let is_out_of_range = |examples: &[Example], risks| {
        let result = Model::train(examples, &TrainOptions { risks, ..options });
        matches!(result, Err(ForecastError::OutOfRange { .. }))
    };
    for weight in [-1.0, f32::NAN, f32::INFINITY] {
        assert!(is_out_of_range(&weighing(weight), options.risks));
    }
    for risks in [
        Boosting { rounds: 0, ..options.risks },
        Boosting { depth: 99, ..options.risks },
        Boosting { learning_rate: f32::NAN, ..options.risks },
        Boosting { least_gain: -1.0, ..options.risks },
    ] {
        assert!(is_out_of_range(&examples, risks));
    }
}
