//! `sweep`. The comments on arguments are the text of `--help`.

use std::{
    fs::File,
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use console::{Alignment, measure_text_width, pad_str, style};
use cortexel::{
    Builder, Time,
    sweep::{self, Grid, Options, Source, Table, parse_axis, plain},
};
use serde_json::Value;

use crate::{
    DONE, Output,
    progress::Bar,
    show::{page::Page, printable, units},
    store::{Store, builder},
    upkeep::has_extension,
};

#[derive(Args)]
pub struct Sweep {
    /// A .ron scene, or transcripts, folders of them, recordings or a store
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A setting and the values to try, which may be ranges: 1..5, 0.5..0.9:0.1, 600..9600:x2.
    /// Repeat it to try every combination
    #[arg(long, visible_alias = "grid", required = true, value_name = "KEY=V1,V2")]
    #[arg(value_parser = parse_axis)]
    set: Vec<(String, Vec<Value>)>,
    /// Write every column as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the columns that vary
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    runs: Runs,
}

/// What all the runs of a sweep or a diff share.
#[derive(Args)]
pub struct Runs {
    /// Start from a preset: default, moneta or a .ron file of settings
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// Stop at this time, such as 2026-03-09T14:30 (UTC unless it has an offset) or Unix seconds
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Leave out a project: a path, a glob or a folder's name (repeatable)
    #[arg(long, value_name = "PROJECT")]
    exclude: Vec<String>,
    /// Use at most this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

impl Runs {
    pub fn builder(&self) -> Builder {
        self.preset.iter().fold(builder(), Builder::preset)
    }

    pub fn options<'a>(&self) -> Options<'a> {
        let (until, threads) = (self.until, self.threads);
        Options { until, threads, exclude: self.exclude.clone(), progress: None }
    }
}

pub fn sweep(
    Sweep { paths, set, csv, plot, runs }: Sweep,
    _: &Store,
    output: &Output,
) -> Result<u8> {
    let grid = Grid::new(set)?;
    ensure!(plot.iter().all(|file| has_extension(file, &["svg"])), "--plot needs a .svg file");
    csv.iter().chain(&plot).try_for_each(|file| require_a_place(file, &paths))?;
    let table = {
        let progress = Bar::new().until_done();
        let options = Options { progress: Some(&progress), ..runs.options() };
        sweep::sweep(&Source::open(&paths)?, &grid, &|| runs.builder(), &options)?
    };
    if let Some(path) = csv {
        let written = File::create(&path).and_then(|file| table.write_csv(file));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    plot.iter().try_for_each(|path| table.figure().save(path))?;
    output.print(&table, || shown(&table)).map(|()| DONE)
}

/// Checked first, so that a slip in a name loses neither the work nor the source.
pub fn require_a_place(file: &Path, sources: &[PathBuf]) -> Result<()> {
    let (name, real) = (file.display(), file.canonicalize().ok());
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "cannot write {name}: its folder does not exist");
    ensure!(!file.is_dir(), "cannot write {name}: it is a folder");
    let is_read = |source: PathBuf| {
        // An earlier sweep's results may lie among the transcripts.
        real.as_ref()
            .is_some_and(|it| it.starts_with(source) && !has_extension(it, &["csv", "svg"]))
    };
    let mut sources = sources.iter().flat_map(|source| source.canonicalize());
    ensure!(!sources.any(is_read), "{name} cannot be both replayed and written to");
    Ok(())
}

pub fn measure(value: f64, name: &str) -> String {
    if name == "mean_utility" { format!("{value:.3}") } else { units::number(value as u64) }
}

fn shown(table: &Table) -> String {
    let column = |name: &str, cells: Vec<String>| [vec![printable(name)], cells].concat();
    let settings = table.keys.iter().map(|key| {
        column(key, table.rows.iter().map(|row| printable(&plain(row.setting(key)))).collect())
    });
    let measures = table.telling_columns().into_iter().map(|(name, values)| {
        column(name, values.into_iter().map(|it| measure(it, name)).collect())
    });
    let hashes = table.rows.iter().map(|row| format!("{:.10}", row.state_hash)).collect();
    let columns = Vec::from_iter(settings.chain(measures).chain([column("state_hash", hashes)]));
    let widest = |cells: &Vec<String>| cells.iter().map(|it| measure_text_width(it)).max();
    let widths = Vec::from_iter(columns.iter().map(|cells| widest(cells).unwrap_or(0)));

    let mut page = Page::new(true);
    for row in 0..=table.rows.len() {
        let cells = columns.iter().zip(&widths);
        let cells = cells.map(|(it, &width)| pad_str(&it[row], width, Alignment::Right, None));
        let line = style(Vec::from_iter(cells).join("  "));
        page.line(if row == 0 { line.bold() } else { line }.to_string());
    }
    if table.is_flat() && table.rows.len() > 1 {
        page.line("\nNo measure varies. The hashes cover the settings too.");
    }
    table.notes.iter().for_each(|note| page.line(format!("\nnote: {}", printable(note))));
    page.finish()
}
