//! Reading and writing models. XGBoost itself judges the files in `tests/python/test_xgboost.py`.

use cortexel_core::Id;
use cortexel_forecast::{Features, ForecastError, MAX_DEPTH, Model, trajectory::Random};
use serde_json::{Value, json};

const FILE: &str = "red_risk_5.json";
const TREE: &str = "/learner/gradient_booster/model/trees/0";

/// The built-in model, with one of its files edited.
fn edited(edit: impl FnOnce(&mut Value)) -> Result<Model, ForecastError> {
    let mut files = Model::built_in().to_json();
    let mut json = serde_json::from_str(&files[FILE]).unwrap();
    edit(&mut json);
    files.insert(FILE.into(), json.to_string());
    Model::from_json(&files)
}

fn refusal(pointer: &str, value: Value) -> ForecastError {
    edited(|json| *json.pointer_mut(pointer).unwrap() = value).unwrap_err()
}

#[test]
fn a_model_survives_every_form_of_itself() {
    let model = Model::built_in();
    let mut files = model.to_json();
    files.values_mut().for_each(|text| *text = format!("\u{feff}{text}\r\n"));
    assert_eq!(&Model::from_json(&files).unwrap(), model);
    assert_eq!(
        &postcard::from_bytes::<Model>(&postcard::to_stdvec(model).unwrap()).unwrap(),
        model
    );
    assert_eq!(&serde_json::from_value::<Model>(json!(model)).unwrap(), model);
}

#[test]
fn a_missing_or_cut_file_is_named() {
    let mut files = Model::built_in().to_json();
    let text = files.remove(FILE).unwrap();
    assert_eq!(Model::from_json(&files), Err(ForecastError::MissingFile(FILE.into())));
    for text in ["", "[]", &text[..text.len() / 2], &"[".repeat(100_000)] {
        files.insert(FILE.into(), text.into());
        let error = Model::from_json(&files).unwrap_err();
        assert!(matches!(&error, ForecastError::Malformed { file, .. } if file == FILE), "{error}");
    }
}

#[test]
fn other_features_and_objectives_are_refused() {
    let mut swapped = Features::NAMES;
    swapped.swap(0, 1);
    for names in [&swapped[..], &Features::NAMES[..5], &[]] {
        let error = refusal("/learner/feature_names", json!(names));
        assert!(matches!(error, ForecastError::OtherFeatures { .. }), "{error}");
    }
    for (pointer, value) in [
        ("/learner/objective/name", json!("reg:squarederror")),
        ("/learner/gradient_booster/name", json!("dart")),
        ("/learner/learner_model_param/num_target", json!("2")),
        (&format!("{TREE}/tree_param/size_leaf_vector"), json!("4")),
        (&format!("{TREE}/categories"), json!([1])),
    ] {
        let error = refusal(pointer, value);
        assert!(matches!(error, ForecastError::Unsupported { .. }), "{pointer}: {error}");
    }
}

#[test]
fn unsound_trees_are_refused() {
    let in_tree = [
        ("left_children/0", json!(0)),
        ("left_children/0", json!(2)),
        ("right_children/0", json!(9999)),
        ("right_children/0", json!(-1)),
        ("left_children", json!([])),
        ("default_left", json!([])),
        ("split_indices/0", json!(Features::COUNT)),
        ("split_indices/0", json!(256)),
        ("split_conditions/0", json!(null)),
        ("split_conditions/0", json!(1e300)),
    ];
    let in_learner = [
        ("gradient_booster/model/tree_info/0", json!(1)),
        ("gradient_booster/model/tree_info", json!([])),
        ("learner_model_param/base_score", json!("NaN")),
        ("learner_model_param/base_score", json!("1.5")),
        ("learner_model_param/num_class", json!("3")),
    ];
    for (root, edits) in [(TREE, &in_tree[..]), ("/learner", &in_learner)] {
        for (pointer, value) in edits {
            let error = refusal(&format!("{root}/{pointer}"), value.clone());
            assert!(matches!(error, ForecastError::Malformed { .. }), "{pointer}: {error}");
        }
    }
}

#[test]
fn a_tree_may_be_as_deep_as_the_limit_and_no_deeper() {
    let chain = |depth: usize| {
        let length = 2 * depth as i64 + 1;
        let child = |step| move |at| if at % 2 == 0 && at + 1 < length { at + step } else { -1 };
        edited(|json| {
            let tree = json.pointer_mut(TREE).unwrap();
            tree["left_children"] = (0..length).map(child(1)).collect();
            tree["right_children"] = (0..length).map(child(2)).collect();
            for column in ["split_indices", "split_conditions", "default_left"] {
                tree[column] = json!(vec![0; length as usize]);
            }
        })
    };
    assert!(chain(MAX_DEPTH).is_ok());
    assert!(matches!(chain(MAX_DEPTH + 1), Err(ForecastError::TooLarge { .. })));
}

#[test]
fn damaged_arrays_are_refused_or_still_predict() {
    let (sound, mut random) =
        (postcard::to_stdvec(Model::built_in()).unwrap(), Random::of(Id::WORLD));
    let mut refused = 0;
    for round in 0..400 {
        // Every other round aims at the counts, which come first.
        let (mut bytes, reach) = (sound.clone(), [40, sound.len() as u64][round % 2]);
        bytes[random.below(reach) as usize] = random.bits() as u8;
        match postcard::from_bytes::<Model>(&bytes) {
            Ok(model) => assert!(model.predict(&Features([1.0; _])).fifth.red_risk <= 1.0),
            Err(_) => refused += 1,
        }
    }
    assert!((100..400).contains(&refused));
}
