//! The loop of a job: render, score, and plan again for the frames that failed.

use std::{collections::BTreeMap, path::Path};

use cortexel::acting::ToolFailure;
use cortexel_frames::{Check, Checker, FrameReport, SequenceReport};
use serde_json::{Value, json};

use super::{
    frame::{self, NO_IMAGE, Order, Overrides},
    job::{Job, board},
    ready,
    setup::{Setup, slashed},
};
use crate::{Host, Outcome};

const MOST_LISTED: usize = 30;
const FIREFLY_SAMPLES: u64 = 128;
const FLICKER_SAMPLES: u64 = 96;
/// Cures that are only suggested: on some frames they would pop, and on all they are the artist's choice.
const CHANGES_OF_LOOK: [(Check, &str); 2] = [
    (
        Check::Clipping,
        "Lower the camera's exposure by half a stop, and render the whole range again",
    ),
    (Check::Fireflies, "Set the indirect colour limit to 10, and render the whole range again"),
];

struct Rounds<'a> {
    host: &'a Host,
    job: &'a Job,
    checker: Checker,
    round: u64,
    frames: BTreeMap<i64, FrameReport>,
    drafts: Vec<Value>,
    decisions: Vec<String>,
}

/// The samples that the scene has, for the engine that it uses.
pub(super) fn own_samples(setup: &Setup) -> Option<u64> {
    let settings = setup.settings()?;
    let name = if settings.text("engine") == Some("xpu") { "xpu_samples" } else { "cpu_samples" };
    settings.values[name].as_u64()
}

/// The report, however far the job got, and why it did not pass.
pub(super) fn perform(host: &Host, job: &Job) -> (Value, Outcome<()>) {
    let mut checker = Checker::default();
    checker.thresholds.passing_score = job.threshold.unwrap_or(checker.thresholds.passing_score);
    let (frames, drafts, decisions) = Default::default();
    let mut rounds = Rounds { host, job, checker, round: 1, frames, drafts, decisions };
    let ending = rounds.render_drafts().and_then(|()| rounds.render_frames());
    (rounds.report(&ending), ending)
}

impl Rounds<'_> {
    fn render_drafts(&mut self) -> Outcome<()> {
        for (done, overrides) in self.job.drafts.iter().enumerate() {
            let folder = super::scratch_folder()?;
            self.show("draft", done, self.job.drafts.len());
            let report =
                self.render(self.job.range[0], &folder.path().join("draft.exr"), overrides)?;
            self.drafts.push(json!(report));
            // A draft is meant to be noisy, so only what more samples cannot cure stops it.
            if let Some(issue) = report.issues.iter().find(|it| it.check.is_fatal()) {
                let why = format!("draft {} failed: {}", done + 1, issue.message);
                return Err(ToolFailure::new("RenderFailed", why));
            }
        }
        Ok(())
    }

    fn render_frames(&mut self) -> Outcome<()> {
        let (job, [first, _, step]) = (self.job, self.job.range);
        let number = |at: usize| first + at as i64 * step;
        let mut used = vec![job.overrides.clone(); job.files.len()];
        let mut due = Vec::from_iter(0..used.len());
        loop {
            for (done, &at) in due.iter().enumerate() {
                self.show("final", done, due.len());
                let report = self.render(number(at), &job.files[at], &used[at])?;
                self.frames.insert(number(at), report);
            }
            self.show("final", due.len(), due.len());
            let whole = self.verdict();
            due.clear();
            // With a threshold, reaching it is the aim; without, mending whatever can be mended.
            if self.round < job.rounds && !(whole.passed && job.threshold.is_some()) {
                let mut faults = BTreeMap::<i64, Vec<Check>>::new();
                let own = self
                    .frames
                    .iter()
                    .flat_map(|(&at, it)| it.issues.iter().map(move |it| (at, it)));
                for (frame, issue) in
                    own.chain(whole.issues.iter().filter_map(|it| Some((it.frame?, it))))
                {
                    faults.entry(frame).or_default().push(issue.check);
                }
                for (frame, checks) in faults {
                    let at = ((frame - first) / step) as usize;
                    let mended = mended(&job.setup, &used[at], &checks);
                    let action = if mended != used[at] || checks.contains(&Check::Unreadable) {
                        due.push(at);
                        format!("it is rendered again with {}", mended.to_json())
                    } else if checks.contains(&Check::Clipping) {
                        "less exposure would change the look, so it is left as it is".to_owned()
                    } else {
                        "no setting here would mend that".to_owned()
                    };
                    self.decisions.push(format!("Frame {frame} has {}: {action}", json!(checks)));
                    used[at] = mended;
                }
            }
            if due.is_empty() {
                let why =
                    format!("the frames did not pass their checks, with score {:.2}", whole.score);
                return if whole.passed {
                    Ok(())
                } else {
                    Err(ToolFailure::new("RenderFailed", why))
                };
            }
            // The artist has been editing meanwhile.
            ready::assess(self.host, &job.setup, None)?.required()?;
            self.round += 1;
        }
    }

    fn show(&self, pass: &str, done: usize, total: usize) {
        let progress = json!({"round": self.round, "pass": pass, "done": done, "total": total});
        board(self.host).lock().shown["progress"] = progress;
    }

    /// A frame with no image is one that failed. Any other failure ends the job.
    fn render(&self, frame: i64, file: &Path, overrides: &Overrides) -> Outcome<FrameReport> {
        let board = board(self.host);
        let order = Order { frame: frame as f64, file, overrides, patience: self.job.patience };
        let (report, preview) = match frame::render(self.host, &self.job.setup, &order) {
            Ok(image) => (self.checker.frame(&image), image.preview(frame::PREVIEW)),
            Err(failure)
                if [NO_IMAGE, "OperationFailed"].contains(&failure.error_type.as_str()) =>
            {
                (FrameReport::unreadable(failure.message), None)
            }
            Err(failure) => return Err(failure),
        };
        // A draft's file is about to go.
        let path = self.job.files.iter().any(|it| it == file).then(|| slashed(file));
        let mut board = board.lock();
        board.preview = preview;
        board.shown["last_frame"] =
            json!({"frame": frame, "path": path, "score": report.score, "issues": report.issues});
        Ok(report)
    }

    fn verdict(&self) -> SequenceReport {
        self.checker.sequence(&self.frames, self.job.range)
    }

    fn report(&self, ending: &Outcome<()>) -> Value {
        let (job, whole) = (self.job, self.verdict());
        let flawed = Vec::from_iter(self.frames.iter().filter(|it| !it.1.issues.is_empty()));
        let listed = flawed.iter().take(MOST_LISTED);
        let listed = listed
            .map(|(frame, it)| json!({"frame": frame, "score": it.score, "issues": it.issues}));
        let written = Vec::from_iter(self.frames.values().filter(|it| !it.has(Check::Unreadable)));
        let size = |it: &&FrameReport| [it.width as u64, it.height as u64];
        let is_sized =
            job.overrides.size.is_none_or(|wanted| written.iter().all(|it| size(it) == wanted));
        let is_found = |check| self.frames.values().any(|it| it.has(check));
        let suggestions = CHANGES_OF_LOOK.iter().filter(|it| is_found(it.0)).map(|it| it.1);
        let longest = flawed.len().max(whole.issues.len()).max(self.decisions.len());
        json!({
            "success": ending.is_ok(),
            "error": ending.as_ref().err().map(|it| &it.message),
            "iterations": self.round,
            "plan": job.plan(),
            "prediction": {
                "files": job.files.len(),
                "first_file": job.files.first().map(|it| slashed(it)),
                "last_file": job.files.last().map(|it| slashed(it)),
                "size": job.overrides.size,
            },
            "verification": {
                "files": written.len(),
                "size": written.first().map(size),
                "as_predicted": written.len() == job.files.len() && is_sized,
            },
            "evaluation": {
                "passed": whole.passed,
                "score": whole.score,
                "frames_with_issues": flawed.len(),
                "frames": Vec::from_iter(listed),
                "sequence_issues": Vec::from_iter(whole.issues.iter().take(MOST_LISTED)),
                "drafts": self.drafts,
            },
            "decisions": Vec::from_iter(self.decisions.iter().take(MOST_LISTED)),
            "suggestions": Vec::from_iter(suggestions),
            "truncated": longest > MOST_LISTED,
        })
    }
}

/// The overrides that may cure these faults. None changes the look, or lowers the quality.
fn mended(setup: &Setup, used: &Overrides, faults: &[Check]) -> Overrides {
    let mut next = used.clone();
    let least = [(Check::Fireflies, FIREFLY_SAMPLES), (Check::Flicker, FLICKER_SAMPLES)];
    let least = least.into_iter().find(|it| faults.contains(&it.0)).map(|it| it.1);
    if let (Some(least), Some(own)) = (least, own_samples(setup)) {
        let had = used.samples.unwrap_or(own);
        next.samples = Some(if had < least { least } else { had.saturating_mul(2) });
    }
    next
}
