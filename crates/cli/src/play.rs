//! `run` and `replay`.

use anyhow::Result;
use cortexel::{PlayOptions, Played, Runtime, Scene, Timing, report::Report};
use serde::Serialize;

use crate::{
    DONE, FAILED, Output,
    args::{Play, Replay, Run},
    progress::Bar,
    show,
};

const SHOWN_TO_A_PERSON: usize = 8;
const SHOWN_IN_JSON: usize = 100;

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    played: &'a Played,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<&'a [Timing]>,
}

pub fn run(Run { scene, play }: Run, output: &Output) -> Result<u8> {
    let scene = Scene::load(scene)?;
    perform(play, scene.name(), output, |runtime, options| runtime.run(&scene, &options))
}

pub fn replay(Replay { paths, exclude, play }: Replay, output: &Output) -> Result<u8> {
    perform(play, "", output, |runtime, options| {
        runtime.replay(&paths, &PlayOptions { exclude, ..options })
    })
}

fn perform(
    play: Play,
    title: &str,
    output: &Output,
    work: impl FnOnce(&Runtime, PlayOptions) -> cortexel::Result<Played>,
) -> Result<u8> {
    let runtime = open(&play)?;
    let played = {
        let bar = Bar::new();
        let progress = |progress| bar.update(progress);
        work(
            &runtime,
            PlayOptions { until: play.until, progress: Some(&progress), ..Default::default() },
        )?
    };
    let limit = match (play.all, output.json) {
        (true, _) => usize::MAX,
        (false, true) => SHOWN_IN_JSON,
        (false, false) => SHOWN_TO_A_PERSON,
    };
    let report = runtime.report(limit)?;
    let timings = play.timings.then_some(played.timings.as_slice());
    let json = Json { report: &report, played: &played, timings };
    output.print(&json, || show::account(title, &report, &played, limit))?;
    Ok(if report.invariants.is_some_and(|check| check.broken > 0) { FAILED } else { DONE })
}

fn open(play: &Play) -> Result<Runtime> {
    let mut builder = Runtime::builder();
    if let Some(preset) = &play.preset {
        builder = builder.preset(preset);
    }
    for (key, value) in &play.set {
        builder = builder.set(key, value.clone());
    }
    if let Some(threads) = play.threads {
        builder = builder.threads(threads);
    }
    if let Some(path) = &play.record {
        builder = builder.record(path);
    }
    if play.check {
        builder = builder.check_invariants();
    }
    Ok(builder.in_memory()?)
}
