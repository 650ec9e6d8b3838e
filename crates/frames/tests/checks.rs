//! Real defects are found, and what only resembles one is not.

use std::{collections::BTreeMap, fs};

use cortexel_frames::{Check, Checker, Error, FrameReport, Image, describe};

const SIDE: usize = 64;

fn image(light: impl Fn(usize, usize) -> f32) -> Image {
    let samples = Vec::from_iter((0..SIDE * SIDE).map(|at| light(at % SIDE, at / SIDE)));
    Image::from_samples(SIDE, SIDE, &samples).unwrap()
}

fn judged(light: impl Fn(usize, usize) -> f32) -> FrameReport {
    Checker::default().frame(&image(light))
}

fn found(light: impl Fn(usize, usize) -> f32) -> Vec<Check> {
    judged(light).issues.iter().map(|it| it.check).collect()
}

fn between(levels: &[f32]) -> Vec<(Check, i64)> {
    let frames = BTreeMap::from_iter((1..).zip(levels.iter().map(|&it| judged(|_, _| it))));
    let issues = Checker::default().sequence(&frames, [1, levels.len() as i64, 1]).issues;
    issues.iter().map(|it| (it.check, it.frame.unwrap())).collect()
}

#[test]
fn black_and_nan_fail_whatever_the_score() {
    for report in [judged(|_, _| 0.0), judged(|x, y| if x + y == 0 { f32::NAN } else { 0.3 })] {
        assert_eq!((report.score, report.passed), (0.75, false));
    }
    assert_eq!(found(|x, _| if x == 0 { f32::NEG_INFINITY } else { 0.3 }), [Check::Nan]);
    assert_eq!(found(|_, _| 0.004), []);
}

#[test]
fn a_severe_issue_fails_whatever_the_score() {
    let spots = |apart| move |x, y| if x % apart == 0 && y % apart == 0 { 40.0 } else { 0.2 };
    let white = |rows| move |_, y| if y < rows { 1.0 } else { 0.2 };
    for (mild, severe) in
        [(judged(spots(16)), judged(spots(7))), (judged(white(8)), judged(white(64)))]
    {
        assert_eq!([mild, severe].map(|it| (it.score, it.passed)), [(0.75, true), (0.75, false)]);
    }
    for (flash, passes) in [(0.3, true), (0.9, false), (0.05, false)] {
        let frames = BTreeMap::from_iter((1..).zip([0.2, flash, 0.2].map(|it| judged(|_, _| it))));
        let report = Checker::default().sequence(&frames, [1, 3, 1]);
        assert_eq!((report.score, report.passed), (0.9, passes), "{flash}");
    }
}

#[test]
fn fireflies_are_many_lone_peaks() {
    let spots = |side| move |x, y| if x % 16 < side && y % 16 < side { 40.0 } else { 0.2 };
    assert_eq!(judged(spots(1)).measures.fireflies, 16);
    assert_eq!(judged(spots(2)).measures.fireflies, 16, "spread by the pixel filter");
    assert_eq!(found(spots(2)), [Check::Fireflies]);
    assert_eq!(found(spots(4)), [], "a row of lamps");
    assert_eq!(found(|x, y| if (x, y) == (9, 9) { 5e4 } else { 0.2 }), [], "a distant sun");
    assert_eq!(found(|x, y| if x == y || x == 20 { 9.0 } else { 0.2 }), [], "bright wires");
}

#[test]
fn light_above_one_is_not_clipping() {
    assert_eq!(found(|x, _| x as f32), []);
    assert_eq!(found(|_, y| if y < 30 { 6.0 } else { 0.2 }), []);
    assert_eq!(found(|x, _| (x as f32 / 40.0).min(1.0)), [Check::Clipping]);
    assert_eq!(found(|x, _| (x as f32 * 2e3).min(65504.0)), [Check::Clipping]);
}

#[test]
fn a_fade_is_neither_flicker_nor_a_jump() {
    assert_eq!(between(&[0.01, 0.2, 0.4, 0.6, 0.8]), []);
    assert_eq!(between(&[0.6, 0.4, 0.2, 0.02, 0.2, 0.4]), []);
    assert_eq!(between(&[0.3, 0.3, 0.6, 0.3, 0.3]), [(Check::Flicker, 3)]);
    assert_eq!(between(&[0.3, 0.2, 0.3, 0.2, 0.3]).len(), 3);
    assert_eq!(between(&[0.2, 0.2, 0.8, 0.8]), [(Check::Discontinuity, 3)]);
}

#[test]
fn a_gap_of_any_length_is_one_issue() {
    let frames = BTreeMap::from([1, 5].map(|it| (it, judged(|_, _| 0.3))));
    let report = Checker::default().sequence(&frames, [1, i64::MAX, 2]);
    assert_eq!(Vec::from_iter(report.issues.iter().map(|it| it.frame)), [Some(3), Some(7)]);
    assert_eq!((report.score, report.passed), (0.8, false));
}

#[test]
fn a_file_reads_back_and_no_start_of_it_does() {
    let folder = tempfile::tempdir().unwrap();
    let (exr, png) = (folder.path().join("a.exr"), folder.path().join("a.png"));
    exr::prelude::write_rgb_file(&exr, 8, 8, |_, _| (0.25_f32, 0.25_f32, 0.25_f32)).unwrap();
    fs::write(&png, image(|_, _| 0.25).preview(8).unwrap()).unwrap();
    for path in [exr, png] {
        assert_eq!(describe(&path).unwrap().width, 8);
        let report = Checker::default().file(&path).unwrap();
        assert!((report.measures.brightness - 0.25).abs() < 0.003);
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            assert!(matches!(Image::open(&path), Err(Error::Damaged(_) | Error::NotAnImage)));
        }
    }
}
