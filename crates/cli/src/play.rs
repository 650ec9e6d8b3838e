//! `run` and `replay`. The comments on arguments are the text of `--help`.

use std::{
    collections::HashSet,
    io::{self, Write},
    num::NonZero,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use cortexel::{
    Builder, PlayOptions, Played, Runtime, Scene, Skipped, Time, Timing, parse_setting,
    profile::Trace, report::Report,
};
use cortexel_inspect::Inspector;
use serde::Serialize;
use serde_json::Value;

use crate::{
    DONE, FAILED, Output, WRONG_USAGE,
    progress::Bar,
    show,
    store::{Store, builder},
    sweep::require_a_place,
    upkeep::has_extension,
};

const SHOWN_TO_A_PERSON: usize = 8;
const SHOWN_IN_JSON: usize = 100;

#[derive(Args)]
pub struct Run {
    /// A .ron scene, a built-in one such as studio_day, or a .usda, .usd or .usdc stage
    pub scene: PathBuf,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub struct Replay {
    /// Files, or folders to search; the format of each file is detected
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Leave out a project: a path, a glob or a folder's name (repeatable)
    #[arg(long, value_name = "PROJECT")]
    pub exclude: Vec<String>,
    /// Keep taking in transcripts as they are written, until Ctrl+C; needs --store
    #[arg(long, conflicts_with_all = ["until", "export", "check", "all", "timings", "report", "trace"])]
    pub follow: bool,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub struct Play {
    /// Start from a preset: default, moneta or a .ron file of settings
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// Change a setting; this wins over presets, scenes and recordings (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    pub set: Vec<(String, Value)>,
    /// Forecast with the XGBoost JSON model in this folder
    #[arg(long, value_name = "DIR")]
    pub forecast_model: Option<PathBuf>,
    /// Use at most this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// Stop at this time, such as 2026-03-09T14:30 (UTC unless it has an offset) or Unix seconds
    #[arg(long, value_name = "TIME")]
    pub until: Option<Time>,
    /// Record every input to a file that `replay` turns into the same world
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Write the whole world, with all that is personal in it, as a USD stage
    #[arg(long, value_name = "FILE.usda")]
    pub export: Option<PathBuf>,
    /// Check the 26 cognition invariants at every exchange, and fail if one is broken
    #[arg(long, alias = "check-invariants")]
    pub check: bool,
    /// Show every item of each list, not only the first few
    #[arg(long)]
    pub all: bool,
    /// With --json, add the wall time of a scene's generators
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub watching: Watching,
}

#[derive(Args, Default)]
pub struct Watching {
    /// Write the inspector's page as one file that opens offline
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write the time that each system took, for Perfetto
    #[arg(long, value_name = "FILE.json")]
    pub trace: Option<PathBuf>,
}

impl Watching {
    /// Refuses, before the work, a file that could not be written after it.
    pub fn check(&self, recording: Option<&PathBuf>) -> Result<()> {
        if let Some(file) = &self.report {
            ensure!(has_extension(file, &["html", "htm"]), "--report needs a .html file");
            Inspector::check_report_path(file)?;
        }
        let files = [self.report.as_ref(), self.trace.as_ref(), recording].into_iter().flatten();
        let (mut seen, places) = (HashSet::new(), files.flat_map(std::path::absolute));
        for file in places {
            ensure!(seen.insert(file.clone()), "{} is named for two outputs", file.display());
        }
        self.report.iter().chain(&self.trace).try_for_each(|file| require_a_place(file, &[]))
    }

    pub fn tracing<T>(
        &self,
        runtime: &Runtime,
        work: impl FnOnce() -> cortexel::Result<T>,
    ) -> Result<T> {
        let trace = self.trace.as_ref().map(|path| runtime.trace(path)).transpose()?;
        let result = work()?;
        if trace.as_ref().is_some_and(Trace::is_full) {
            let _ = writeln!(io::stderr(), "warning: the trace reached its limit, and ends early");
        }
        trace.map_or(Ok(()), Trace::finish)?;
        Ok(result)
    }
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    played: &'a Played,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<&'a [Timing]>,
}

pub fn is_a_stage(path: &Path, until: Option<Time>) -> Result<bool> {
    let is_one = has_extension(path, &["usda", "usd", "usdc"]);
    ensure!(!is_one || until.is_none(), "a stage is one moment, so --until does not apply");
    Ok(is_one)
}

pub fn run(Run { scene, play }: Run, store: &Store, output: &Output) -> Result<u8> {
    if is_a_stage(&scene, play.until)? {
        // Tried in memory first, so that a broken stage makes no store.
        if store.0.is_some() {
            builder().in_memory()?.load_stage(&scene)?;
        }
        let title = scene.display().to_string();
        return perform(play, &title, store, output, |runtime, _| {
            runtime.load_stage(&scene).map(|()| Played::default())
        });
    }
    let scene = Scene::load(scene)?;
    perform(play, scene.name(), store, output, |runtime, options| runtime.run(&scene, &options))
}

pub fn replay(
    Replay { paths, exclude, follow, play }: Replay,
    mut store: Store,
    output: &Output,
) -> Result<u8> {
    if follow {
        return keep_following(&paths, exclude, &play, &store, output);
    }
    // A store that is replayed is left unchanged, even if CORTEXEL_STORE names it.
    let named = store.0.as_ref().and_then(|path| path.canonicalize().ok());
    store.0.take_if(|_| {
        paths.iter().any(|path| Runtime::is_store(path) && path.canonicalize().ok() == named)
    });
    perform(play, "", &store, output, |runtime, options| {
        runtime.replay(&paths, &PlayOptions { exclude, ..options })
    })
}

/// It has no signal handler: each update is on disk when it is shown, so any end is a clean one.
fn keep_following(
    paths: &[PathBuf],
    exclude: Vec<String>,
    play: &Play,
    store: &Store,
    output: &Output,
) -> Result<u8> {
    let refuse = |message: &str| {
        let _ = writeln!(io::stderr(), "error: {message}");
        output.print(&serde_json::json!({ "error": message }), String::new).map(|()| WRONG_USAGE)
    };
    let Some(folder) = &store.0 else {
        return refuse(
            "--follow needs a store to write to: add --store DIR, or set CORTEXEL_STORE",
        );
    };
    if output.json {
        return refuse("--follow never ends, so it has no result for --json; use `status --json`");
    }
    // Checked first, so that a slip in a name makes no store.
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let runtime = open(Runtime::builder(), play, store)?;
    let say = |line: String| drop(writeln!(io::stderr(), "{}", show::printable(&line)));
    say(format!("Following into {}; Ctrl+C stops", folder.display()));
    let options = PlayOptions { exclude, ..PlayOptions::default() };
    runtime.follow(paths, &options, &AtomicBool::new(false), |update| {
        for Skipped { file, line, reason } in &update.skipped {
            let line = if *line == 0 { String::new() } else { format!(":{line}") };
            say(format!("skipped {file}{line}: {reason}"));
        }
        let counts = [
            (update.new_exchanges, "exchange", "exchanges"),
            (update.new_tool_calls, "tool call", "tool calls"),
            (update.new_memories, "memory", "memories"),
        ];
        let named = |(count, one, many)| format!("{count} {}", if count == 1 { one } else { many });
        let added = Vec::from_iter(counts.into_iter().filter(|it| it.0 > 0).map(named));
        if !added.is_empty() {
            say(format!("{:.19}Z  added {}", runtime.now().to_string(), added.join(", ")));
        }
    })?;
    Ok(DONE)
}

fn perform(
    play: Play,
    title: &str,
    store: &Store,
    output: &Output,
    work: impl FnOnce(&Runtime, PlayOptions) -> cortexel::Result<Played>,
) -> Result<u8> {
    ensure!(
        play.export.iter().all(|file| has_extension(file, &["usda"])),
        "--export needs a .usda file"
    );
    play.watching.check(play.record.as_ref())?;
    let report = play.watching.report.as_ref();
    let runtime = open(report.iter().fold(builder(), |it, _| it.keep_history()), &play, store)?;
    let name = if title.is_empty() { "Replay" } else { title };
    let watched = report.map(|_| cortexel_inspect::Run::finished(name, &runtime)).transpose()?;
    let played = {
        let bar = Bar::new();
        let progress = |progress| bar.update(progress);
        let options =
            PlayOptions { until: play.until, progress: Some(&progress), ..Default::default() };
        play.watching.tracing(&runtime, || work(&runtime, options))?
    };
    if let Some(file) = &play.export {
        runtime.export(file, true)?;
    }
    report.map_or(Ok(()), |file| Inspector::new(watched).write_report(file))?;
    let limit = match (play.all, output.json) {
        (true, _) => usize::MAX,
        (false, true) => SHOWN_IN_JSON,
        (false, false) => SHOWN_TO_A_PERSON,
    };
    let report = runtime.report(limit)?;
    let timings = play.timings.then_some(played.timings.as_slice());
    let json = Json { report: &report, played: &played, timings };
    output.print(&json, || show::account(title, &report, &played, limit))?;
    if store.0.is_none() {
        // The process is about to end, and freeing a large world piece by piece only delays that.
        std::mem::forget(runtime);
    }
    Ok(if report.invariants.is_some_and(|check| check.broken > 0) { FAILED } else { DONE })
}

fn open(mut builder: Builder, play: &Play, store: &Store) -> Result<Runtime> {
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
    if let Some(folder) = &play.forecast_model {
        builder = builder.forecast_model(folder);
    }
    let runtime = match &store.0 {
        Some(path) => builder.open(path)?,
        None => builder.in_memory()?,
    };
    if let Some(warning) = runtime.forecast_warning() {
        let _ = writeln!(io::stderr(), "warning: {}", show::printable(&warning));
    }
    Ok(runtime)
}
