//! The profile: what answers mean, what it changes, and that it is kept.

use cortexel::{
    PlayOptions, Runtime, Scene,
    reflect::profile::{Calibrate, Thresholds, Traits},
    reflecting::profile::{Answers, CheckIn, QUESTIONS},
};

fn check_in(enabled: bool) -> CheckIn {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/reflection/profile.ron");
    let runtime = Runtime::builder().set("profile.enabled", enabled).in_memory().unwrap();
    let played = runtime.run(&Scene::load(path).unwrap(), &PlayOptions::default());
    played.unwrap().check_ins.remove(0)
}

#[test]
fn without_the_profile_a_strained_person_is_not_asked() {
    let (on, off) = (check_in(true), check_in(false));
    assert!(on.depleted && on.coaching.iter().any(|it| it.contains("stay calm")));
    assert!(!off.depleted && off.coaching.is_empty());
}

#[test]
fn a_mean_of_zero_is_zero_and_a_skip_keeps_the_usual() {
    let runtime = Runtime::in_memory().unwrap();
    let thresholds = |answers| {
        runtime.intake(&Answers(answers)).unwrap();
        let it = runtime.read(Thresholds::of).unwrap();
        [it.surprise, it.reconstruction, it.hebbian_alpha, it.apophenia_offset]
    };
    assert_eq!(thresholds([Some(0.0); 6]), [1.5, 0.15, 0.005, 0.0]);
    assert_eq!(thresholds([Some(1.0); 6]), [2.5, 0.45, 0.02, 0.0]);
    assert_eq!(thresholds([None, None, None, Some(0.0), None, None]), [2.0, 0.3, 0.01, 0.05]);
}

#[test]
fn own_words_are_read_with_their_denials() {
    let cases = [
        (0, "Step by step.", Some(0.0)),
        (0, "not step by step, I connect things", Some(1.0)),
        (1, "details rather than the overall shape", Some(1.0)),
        (2, "It depends", Some(0.5)),
        (3, "I can’t focus", Some(0.0)),
        (3, "I don't panic but get sharper", Some(1.0)),
        (5, "big picture first, then the details", Some(0.0)),
        (4, "4.", Some(0.75)),
        (4, "I don't know", None),
    ];
    for (question, answer, score) in cases {
        assert_eq!(QUESTIONS[question].score(answer), Ok(score), "{answer}");
    }
    for answer in ["0", "6", "NaN", "purple"] {
        assert!(QUESTIONS[3].score(answer).unwrap_err().starts_with("pressure:"), "{answer}");
    }
}

#[test]
fn a_trait_out_of_range_names_itself_and_changes_nothing() {
    let runtime = Runtime::in_memory().unwrap();
    let before = runtime.state_hash().unwrap();
    let set = Calibrate::Set(Traits { stress: Some(f64::NAN), ..Traits::default() });
    let error = runtime.submit(cortexel::Envelope::new(runtime.now(), set)).unwrap_err();
    assert!(error.to_string().contains("stress"));
    assert_eq!(runtime.state_hash().unwrap(), before);
}
