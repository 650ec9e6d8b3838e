//! `inspect`. The comments on arguments are the text of `--help`.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Result, ensure};
use clap::Args;
use cortexel::{Builder, PlayOptions, Runtime, parse_setting, sweep::Source};
use cortexel_inspect::{Inspector, Run};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    DONE, Output,
    play::{Watching, is_a_stage},
    progress::Bar,
    show::printable,
    store::{Store, builder},
    sweep::Runs,
};

#[derive(Args)]
pub struct Inspect {
    /// A scene, a stage, transcripts, recordings or a store [default: the store, live]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change a setting (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, Value)>,
    /// Show a second run beside the first
    #[arg(long, value_name = "PATH")]
    compare: Option<PathBuf>,
    /// Change a setting in a second run, by default of the same paths (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set_b: Vec<(String, Value)>,
    /// Serve on this port of 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    runs: Runs,
}

pub fn inspect(inspect: Inspect, store: &Store, output: &Output) -> Result<u8> {
    let Inspect { mut paths, set, compare, set_b, port, no_open, watching, runs } = inspect;
    watching.check(None)?;
    if paths.is_empty() {
        paths.push(store.path()?);
        // A store that was named must be there; the usual one is made, to show what arrives.
        drop(if store.0.is_some() { store.existing()? } else { store.create()? });
    }
    let options = runs.options();
    let stores = paths.iter().chain(&compare).filter(|path| Runtime::is_store(path)).count();
    ensure!(
        stores == 0 || options.exclude.is_empty(),
        "--exclude leaves out transcripts, and cannot apply to a store"
    );
    // Either every run is live or none is, so that all are read at the same time.
    let is_live = paths.len() == 1
        && stores == 1 + compare.iter().len()
        && set.is_empty()
        && set_b.is_empty()
        && runs.preset.is_none()
        && options.until.is_none()
        && watching.trace.is_none();
    if stores > 0 && !is_live {
        let note = "this shows a copy of the store, which later writes and `forget` do not reach";
        let _ = writeln!(io::stderr(), "note: {note}");
    }
    let open = |paths: &[PathBuf], settings: &[_], watching| match is_live {
        true => follow(&paths[0]),
        false => play(paths, settings, &runs, watching),
    };
    let (mut shown, unwatched) = (vec![open(&paths, &set, &watching)?], Watching::default());
    if compare.is_some() || !set_b.is_empty() {
        let paths = compare.map_or(paths, |path| vec![path]);
        shown.push(open(&paths, &[set, set_b].concat(), &unwatched)?);
    }
    let (_runtimes, runs): (Vec<_>, Vec<_>) = shown.into_iter().unzip();
    let inspector = Inspector::new(runs);
    if let Some(file) = &watching.report {
        inspector.write_report(file)?;
        let file = file.to_string_lossy();
        output.print(&json!({"report": file}), || format!("Wrote {}\n", printable(&file)))?;
        return Ok(DONE);
    }

    let server = inspector.serve(port)?;
    output.print(&json!({"url": server.url()}), || format!("{}\n", server.url()))?;
    let _ = writeln!(
        io::stderr(),
        "Serving until Ctrl+C. The address holds the key: keep it to yourself."
    );
    let is_wanted = !no_open && !output.json && io::stdout().is_terminal();
    let _page = is_wanted.then(|| open_in_a_browser(server.url()));
    loop {
        thread::park();
    }
}

/// By way of a private file, since other users can read a command's arguments.
fn open_in_a_browser(url: &str) -> io::Result<NamedTempFile> {
    let mut page = NamedTempFile::with_suffix(".html")?;
    write!(page, r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}">"#)?;
    open::that_detached(page.path()).map(|()| page)
}

fn file(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}

fn follow(store: &Path) -> Result<(Runtime, Run)> {
    let runtime = builder().open_read_only(store)?;
    let run = Run::live(file(store), &runtime)?;
    Ok((runtime, run))
}

/// A world in memory that has played `paths`.
fn play(
    paths: &[PathBuf],
    settings: &[(String, Value)],
    runs: &Runs,
    watching: &Watching,
) -> Result<(Runtime, Run)> {
    let changes = settings.iter().map(|(key, value)| format!("{key}={value}"));
    let name = Vec::from_iter(paths.iter().map(|it| file(it)).chain(changes)).join(" ");
    let options = runs.options();
    let source = match paths {
        [path] if is_a_stage(path, options.until)? => None,
        _ => Some(Source::open(paths)?),
    };
    let chosen =
        settings.iter().cloned().fold(runs.builder(), |it, (key, value)| it.set(key, value));
    let runtime =
        options.threads.into_iter().fold(chosen, Builder::threads).keep_history().in_memory()?;
    let (run, bar) = (Run::finished(name, &runtime)?, Bar::new());
    let progress = |progress| bar.update(progress);
    let options =
        PlayOptions { until: options.until, exclude: options.exclude, progress: Some(&progress) };
    let played = watching.tracing(&runtime, || match source {
        Some(source) => source.play_with(&runtime, &options),
        None => runtime.load_stage(&paths[0]).map(|()| Default::default()),
    })?;
    crate::forecast::mention(&played.skipped);
    Ok((runtime, run))
}
