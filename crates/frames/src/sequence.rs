//! The checks of a sequence, which need only a small report on each frame.

use std::{collections::BTreeMap, path::PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::{Check, Checker, FrameReport, Issue};

/// Changes are measured against at least this brightness, so that noise in the dark is none.
const DIMMEST: f64 = 0.01;
/// A jump is this many times the change just before and after it, which a fade or a pan is not.
const SUDDEN: f64 = 3.0;
/// Flicker is severe at twice the brightness, or half.
const MILD_FLICKER: std::ops::Range<f64> = -0.5..1.0;

/// The verdict on a sequence.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SequenceReport {
    /// Whether it has the passing score, and neither it nor a frame has a fatal issue. Some
    /// frames may be empty, as before an effect begins, but not all.
    pub passed: bool,
    /// The mean of the frames' scores, less a tenth for each issue here, down to half.
    pub score: f64,
    /// The defects between frames.
    pub issues: Vec<Issue>,
}

type Numbered<'a> = (i64, &'a FrameReport);

impl Checker {
    /// Judges numbered files, with one image in memory for each core.
    pub fn files(&self, files: &BTreeMap<i64, PathBuf>) -> BTreeMap<i64, FrameReport> {
        let judged = |path| self.file(path).unwrap_or_else(FrameReport::unreadable);
        files.par_iter().map(|(&number, path)| (number, judged(path))).collect()
    }

    /// Judges frames as a sequence that should have every `step`th number from `first` to `last`.
    pub fn sequence(
        &self,
        frames: &BTreeMap<i64, FrameReport>,
        [first, last, step]: [i64; 3],
    ) -> SequenceReport {
        let step = step.max(1);
        let mut issues = gaps(frames.keys().copied(), [first, last, step]);
        // A black or empty frame has been reported once already.
        let is_blank = |it: &FrameReport| it.has(Check::Black) || it.has(Check::Empty);
        let sound = frames.iter().filter(|it| !it.1.thumbnail.is_empty() && !is_blank(it.1));
        let sound = Vec::from_iter(sound.map(|(&number, report)| (number, report)));
        for run in sound.chunk_by(|one, next| next.0.saturating_sub(one.0) == step) {
            issues.extend(self.changes(run));
        }
        issues.retain(|it| self.checks.contains(&it.check));
        issues.sort_by_key(|it| it.frame);

        let mean = frames.values().map(|it| it.score).sum::<f64>() / frames.len().max(1) as f64;
        let score = mean * (1.0 - 0.1 * issues.len() as f64).max(0.5);
        let mut all = frames.values().flat_map(|it| &it.issues).chain(&issues);
        let is_all_empty = frames.values().all(|it| it.has(Check::Empty));
        let fails =
            |it: &Issue| if it.check == Check::Empty { is_all_empty } else { it.is_fatal() };
        let passed = score >= self.thresholds.passing_score && !all.any(fails);
        SequenceReport { passed, score, issues }
    }

    /// Flicker and discontinuities among consecutive frames.
    fn changes(&self, run: &[Numbered]) -> Vec<Issue> {
        let brightness = |at: usize| run[at].1.measures.brightness;
        // Both are of the step that ends at a frame, and 0 beyond the run.
        let is_step = |at: usize| (1..run.len()).contains(&at);
        let rise = |at| if is_step(at) { brightness(at) - brightness(at - 1) } else { 0.0 };
        let change = |at| if is_step(at) { difference(run[at - 1].1, run[at].1) } else { 0.0 };
        let flicker = |at: usize| {
            let (there, back) = (rise(at), rise(at + 1));
            if there * back >= 0.0 {
                return None;
            }
            let is_turn_of_fade = rise(at - 1) / there > 0.5 && rise(at + 2) / back > 0.5;
            let usual = ((brightness(at - 1) + brightness(at + 1)) / 2.0).max(DIMMEST);
            let size = there.abs().min(back.abs()) / usual;
            (size > self.thresholds.flicker && !is_turn_of_fade).then_some(size.copysign(there))
        };
        let found = (1..run.len()).filter_map(|at| {
            let ((_, before), (number, now)) = (run[at - 1], run[at]);
            let jump = change(at) / brightness(at - 1).max(brightness(at)).max(DIMMEST);
            let is_sudden = change(at) > SUDDEN * change(at - 1).max(change(at + 1));
            let (check, message) = if (before.width, before.height) != (now.width, now.height) {
                (Check::Discontinuity, format!("the size changes to {}x{}", now.width, now.height))
            } else if let Some(size) = flicker(at) {
                (Check::Flicker, format!("brightness flickers by {:+.0}%", size * 100.0))
            } else if jump > self.thresholds.discontinuity && is_sudden {
                (Check::Discontinuity, format!("the picture jumps by {:.0}%", jump * 100.0))
            } else {
                return None;
            };
            let severe = flicker(at).is_some_and(|it| !MILD_FLICKER.contains(&it));
            Some(Issue { check, frame: Some(number), message, severe })
        });
        found.collect()
    }
}

fn difference(one: &FrameReport, other: &FrameReport) -> f64 {
    let cells = one.thumbnail.iter().zip(&other.thumbnail);
    cells.map(|(a, b)| f64::from((a - b).abs())).sum::<f64>() / one.thumbnail.len() as f64
}

/// One issue for each run of missing frames, without walking a range that may be huge.
fn gaps(present: impl Iterator<Item = i64>, range: [i64; 3]) -> Vec<Issue> {
    let [first, last, step] = range.map(i128::from);
    let end = first + ((last - first).div_euclid(step) + 1) * step;
    let wanted = |it: &i128| (first..end).contains(it) && (it - first) % step == 0;
    let (mut issues, mut next) = (Vec::new(), first);
    for number in present.map(i128::from).filter(wanted).chain([end]) {
        if number > next {
            let message = match number - step {
                to if to == next => format!("frame {next} is missing"),
                to => format!("frames {next} to {to} are missing"),
            };
            let frame = Some(next as i64);
            issues.push(Issue { check: Check::Missing, frame, message, severe: false });
        }
        next = number + step;
    }
    issues
}
