//! The session's one render job.
//!
//! A tool that has been approved leaves the job on the board, and returns. The job is a call
//! of another agent's, so the first goes on editing, and the record has the job's real outcome.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use cortexel::{
    NewMemory,
    acting::{Call, Step, ToolFailure},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    frame::{self, Overrides},
    intent, ready, rounds,
    setup::Setup,
};
use crate::{Host, Outcome, failure::invalid, tools::RENDER_JOB};

const GLANCE: Duration = Duration::from_millis(2);
const MOST_FRAMES: i64 = 10_000;
const DRAFT_SAMPLES: u64 = 4;

/// What a job is to do.
pub(super) struct Job {
    pub setup: Setup,
    pub range: [i64; 3],
    pub files: Vec<PathBuf>,
    pub overrides: Overrides,
    /// Cheaper renders of the first frame, which must be sound before the real one.
    pub drafts: Vec<Overrides>,
    pub rounds: u64,
    /// The score that the whole must reach, if not the usual one.
    pub threshold: Option<f64>,
    pub patience: Duration,
    pub warnings: Value,
}

#[derive(Default)]
pub(super) struct Board {
    /// A job that its call has yet to take.
    waiting: Option<Job>,
    call: Option<Call>,
    /// When the job that is running began.
    began: Option<Instant>,
    /// The fields of the status.
    pub shown: Value,
    pub preview: Option<Vec<u8>>,
}

pub(super) fn board(host: &Host) -> Arc<Mutex<Board>> {
    host.bridge.part()
}

impl Job {
    /// One round, with nothing changed. With no `range`, of the present frame.
    fn checked(
        host: &Host,
        rop: &Value,
        range: Option<[i64; 3]>,
        arguments: &Value,
    ) -> Outcome<Self> {
        let present = || {
            Ok::<_, ToolFailure>(Setup::of_rop(host, rop, Value::Null)?.frames[0].round() as i64)
        };
        let [first, last, step] = match range {
            Some(range) => range,
            None => present().map(|it| [it, it, 1])?,
        };
        if last < first || step < 1 {
            return Err(invalid(format!("from {first} to {last} by {step} is no frames")));
        }
        if last.checked_sub(first).is_none_or(|it| it / step >= MOST_FRAMES) {
            return Err(invalid(format!("one job renders at most {MOST_FRAMES} frames")));
        }
        let frames = Vec::from_iter((first..=last).step_by(step as usize));
        let setup = Setup::of_rop(host, rop, json!(frames))?;
        Ok(Self {
            warnings: ready::assess(host, &setup, None)?.required()?.warnings(),
            files: setup.files()?,
            setup,
            range: [first, last, step],
            overrides: Overrides::default(),
            drafts: Vec::new(),
            rounds: 1,
            threshold: None,
            patience: frame::patience(arguments),
        })
    }

    pub fn plan(&self) -> Value {
        let [first, last, step] = self.range;
        json!({
            "rop": self.setup.rop_path(),
            "start_frame": first,
            "end_frame": last,
            "step": step,
            "overrides": self.overrides.to_json(),
            "drafts": Vec::from_iter(self.drafts.iter().map(Overrides::to_json)),
            "max_iterations": self.rounds,
            "warnings": self.warnings,
        })
    }
}

pub(super) fn sequence(host: &Host, arguments: &Value) -> Outcome {
    let whole = |name: &str| arguments[name].as_f64().unwrap_or_default() as i64;
    let range = ["start_frame", "end_frame", "step"].map(whole);
    let job = Job::checked(host, &arguments["rop"], Some(range), arguments)?;
    let retries = if arguments["auto_fix"] == true { whole("max_retries") } else { 0 };
    start(host, Job { rounds: 1 + retries.unsigned_abs(), ..job })
}

pub(super) fn autonomous(host: &Host, arguments: &Value) -> Outcome {
    let intent = intent::parse(arguments["intent"].as_str().unwrap_or_default())?;
    let rop = json!(intent.rop);
    let own = Setup::of_rop(host, &rop, Value::Null)?.own_range();
    let range = intent.range.or(own.map(|it| it.map(|end| end.round() as i64)));
    let job = Job::checked(host, &rop, range, arguments)?;
    let draft_samples = job.setup.settings().filter(|_| intent.is_draft).map(|_| DRAFT_SAMPLES);
    let overrides = Overrides {
        size: intent.size,
        scale: (intent.is_draft && intent.size.is_none()).then_some(50),
        samples: intent.samples.or(draft_samples),
        ..Overrides::default()
    };
    let rounds = arguments["max_iterations"].as_f64().unwrap_or(1.0) as u64;
    start(
        host,
        Job { overrides, rounds, threshold: arguments["quality_threshold"].as_f64(), ..job },
    )
}

pub(super) fn progressive(host: &Host, arguments: &Value) -> Outcome {
    let job = Job::checked(host, &arguments["rop_path"], None, arguments)?;
    let size = job.setup.size([0, 1].map(|at| arguments["resolution"][at].as_u64()))?;
    let overrides =
        Overrides { size, samples: arguments["samples"].as_u64(), ..Overrides::default() };
    let full = overrides.samples.or_else(|| rounds::own_samples(&job.setup));
    let draft = |part: u64| Overrides {
        size: size.map(|it| it.map(|side| side.div_ceil(part))),
        scale: size.is_none().then_some(100 / part),
        samples: full.map(|it| it.div_ceil(part)),
        ..Overrides::default()
    };
    start(host, Job { drafts: vec![draft(4), draft(2)], overrides, ..job })
}

fn start(host: &Host, job: Job) -> Outcome {
    if job.overrides.samples.is_some() && job.setup.settings().is_none() {
        return Err(invalid(
            "samples can be set only where a Karma Render Settings LOP feeds the ROP",
        ));
    }
    let (shared, plan) = (board(host), job.plan());
    let call = {
        let mut board = shared.lock();
        if board.call.is_some() {
            let advice = "a render job is running; wait for it, or use synapse_render_cancel";
            return Err(ToolFailure::new("Busy", advice));
        }
        let call = submit(host, &job)?;
        (board.waiting, board.call) = (Some(job), Some(call.clone()));
        call
    };
    while shared.lock().waiting.is_some() {
        let ended = call.wait(GLANCE);
        let mut board = shared.lock();
        if (ended.is_some() || host.call.is_cancelled()) && board.waiting.take().is_some() {
            board.call = None;
            let failure = ended.and_then(Result::err).map(|it| it.failure);
            return Err(failure.unwrap_or(ToolFailure::new("Cancelled", "the job did not begin")));
        }
    }
    let next = "it goes on in the background; see synapse_render_farm_status";
    Ok(json!({"status": "started", "job": call.id().to_string(), "plan": plan, "next": next}))
}

fn submit(host: &Host, job: &Job) -> Outcome<Call> {
    let step =
        Step { tool: RENDER_JOB.to_owned(), arguments: json!({"rop": job.setup.rop_path()}) };
    Ok(host.call.hand_over(&step, format!("{} (render)", host.call.requester().agent))?)
}

/// The job's call. It fails unless the render passed.
pub(super) fn run(host: &Host, _: &Value) -> Outcome {
    struct Running(Arc<Mutex<Board>>);

    impl Drop for Running {
        fn drop(&mut self) {
            let mut board = self.0.lock();
            (board.began, board.call) = (None, None);
        }
    }

    let (shared, began) = (board(host), Instant::now());
    let job = {
        let mut board = shared.lock();
        let is_ours = board.call.as_ref().is_some_and(|it| it.id() == host.call.id());
        let unasked = || invalid("start a job with synapse_render_sequence, which asks the artist");
        let job = board.waiting.take_if(|_| is_ours).ok_or_else(unasked)?;
        board.shown =
            json!({"job": host.call.id().to_string(), "state": "running", "plan": job.plan()});
        (board.began, board.preview) = (Some(began), None);
        job
    };
    let _running = Running(Arc::clone(&shared));
    let (mut report, ending) = rounds::perform(host, &job);
    report["total_time_seconds"] = json!(began.elapsed().as_secs_f64());
    let state = match &ending {
        Ok(()) => "passed",
        Err(failure) if failure.error_type == "Cancelled" => "cancelled",
        Err(_) => "failed",
    };
    let [first, last, _] = job.range;
    let mut summary = format!(
        "Render of {}, frames {first} to {last}: {state} in round {}, with score {:.2}.",
        job.setup.rop_path(),
        report["iterations"],
        report["evaluation"]["score"].as_f64().unwrap_or_default(),
    );
    let decisions = report["decisions"].as_array().into_iter().flatten().take(5);
    let told = decisions
        .filter_map(Value::as_str)
        .chain(ending.as_ref().err().map(|it| it.message.as_str()));
    summary.extend(told.map(|it| format!(" {it}.")));
    if state != "cancelled" {
        match remember(host, &summary) {
            Ok(id) => report["memory"] = id,
            Err(failure) => report["memory_error"] = json!(failure.message),
        }
    }
    let shown = &mut shared.lock().shown;
    (shown["state"], shown["summary"], shown["report"]) =
        (json!(state), json!(summary), report.clone());
    ending.map(|()| report)
}

fn remember(host: &Host, summary: &str) -> Outcome {
    let mut memory = NewMemory::new(summary);
    memory.record.scope = Some(host.call.requester().project.display().to_string());
    memory.record.tags = vec!["render".to_owned()];
    let ids = host.runtime()?.remember([memory])?;
    Ok(json!(ids.first().map(ToString::to_string)))
}

/// It never waits for the main thread.
pub(super) fn status(host: &Host, arguments: &Value) -> Outcome {
    let shared = board(host);
    let board = shared.lock();
    let mut shown =
        if board.shown.is_null() { json!({"state": "idle"}) } else { board.shown.clone() };
    shown["running"] = json!(board.began.is_some());
    if let Some(began) = board.began {
        shown["elapsed_seconds"] = json!(began.elapsed().as_secs_f64());
    }
    if let Some(preview) = board.preview.as_ref().filter(|_| arguments["preview"] == true) {
        shown["image"] = super::image("png", preview);
    }
    Ok(shown)
}

pub(super) fn cancel(host: &Host, _: &Value) -> Outcome {
    let call = board(host).lock().call.clone();
    Ok(match call.inspect(|it| _ = it.cancel()) {
        Some(_) => json!({"cancelled": true, "note": "a frame that has begun is still finished"}),
        None => json!({"cancelled": false, "note": "no render job is running"}),
    })
}
