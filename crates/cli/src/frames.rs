//! `frames`. The comments on the arguments are the text of `--help`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use cortexel_frames::{Check, Checker, FrameReport, SequenceReport};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    DONE, FAILED, Output,
    show::{page::printable, units::counted},
};

#[derive(clap::Args)]
pub struct Frames {
    /// EXR or PNG files, or folders of them. Names that differ only in their last number are a sequence
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The frames that each sequence should have, as 1001-1100 or 1001-1100x2
    #[arg(long, value_parser = range, allow_hyphen_values = true)]
    range: Option<[i64; 3]>,
    /// Only these: black, nan, fireflies, clipping, flicker, discontinuity, missing
    #[arg(long, value_delimiter = ',')]
    checks: Vec<Check>,
    /// Change a threshold, as in passing_score=0.9
    #[arg(long, value_name = "NAME=NUMBER", value_parser = threshold)]
    threshold: Vec<(String, Value)>,
    /// Check this layer of each file, and not its beauty
    #[arg(long)]
    layer: Option<String>,
}

#[derive(Serialize)]
struct Judged {
    name: String,
    #[serde(flatten)]
    whole: SequenceReport,
    frames: BTreeMap<i64, FrameReport>,
}

fn range(text: &str) -> Result<[i64; 3], &'static str> {
    let read = || {
        let (ends, step) = text.split_once('x').unwrap_or((text, "1"));
        let dash = 1 + ends.get(1..)?.find('-')?;
        Some([ends[..dash].parse().ok()?, ends[dash + 1..].parse().ok()?, step.parse().ok()?])
    };
    read()
        .filter(|[first, last, step]| first <= last && *step > 0)
        .ok_or("write it as 1-100 or 1-100x2")
}

fn threshold(text: &str) -> Result<(String, Value), &'static str> {
    let read = |(name, value): (&str, &str)| Some((name.to_owned(), value.parse().ok()?));
    text.split_once('=').and_then(read).ok_or("write it as passing_score=0.9")
}

pub fn frames(asked: Frames, output: &Output) -> anyhow::Result<u8> {
    let thresholds = serde_json::from_value(Map::from_iter(asked.threshold).into())?;
    let mut checker = Checker { thresholds, layer: asked.layer, ..Checker::default() };
    checker.thresholds.validate().map_err(|why| anyhow!(why))?;
    if !asked.checks.is_empty() {
        checker.checks = asked.checks;
    }
    let judge = |(name, files): (String, BTreeMap<i64, PathBuf>)| {
        let ends = [files.keys().next(), files.keys().next_back()].map(|it| *it.unwrap_or(&0));
        let range = asked.range.filter(|_| name.contains('#')).unwrap_or([ends[0], ends[1], 1]);
        let frames = checker.files(&files);
        Judged { name, whole: checker.sequence(&frames, range), frames }
    };
    let all = Vec::from_iter(sequences(&asked.paths)?.into_iter().map(judge));
    let passed = all.iter().all(|it| it.whole.passed);
    output.print(&json!({"passed": passed, "sequences": all}), || {
        all.iter().map(account).collect()
    })?;
    Ok(if passed { DONE } else { FAILED })
}

fn account(Judged { name, whole, frames }: &Judged) -> String {
    let verdict = if whole.passed { "passed" } else { "FAILED" };
    let count = counted(frames.len() as u64, "frame");
    let own = frames.iter().flat_map(|(&at, it)| it.issues.iter().map(move |it| (Some(at), it)));
    let mut issues = Vec::from_iter(own.chain(whole.issues.iter().map(|it| (it.frame, it))));
    issues.sort_by_key(|it| it.0);
    let lines = issues.into_iter().map(|(frame, issue)| {
        let frame = frame.filter(|_| name.contains('#')).map(|it| format!("{it}: "));
        format!("  {}{}\n", frame.unwrap_or_default(), printable(&issue.message))
    });
    let is_data = frames.values().any(|it| !it.skipped.is_empty());
    let note = if is_data { "  it is not colour, so only NaN was looked for\n" } else { "" };
    let lines = String::from_iter(lines);
    format!("{}: {verdict}, score {:.2}, {count}\n{lines}{note}", printable(name), whole.score)
}

/// The files, by the name of their sequence and their number.
fn sequences(paths: &[PathBuf]) -> anyhow::Result<BTreeMap<String, BTreeMap<i64, PathBuf>>> {
    let mut all = BTreeMap::<String, BTreeMap<i64, PathBuf>>::new();
    for path in paths {
        let files = if path.is_dir() { images_in(path)? } else { vec![path.clone()] };
        for file in files {
            let (name, number) = numbered(&file).unwrap_or_else(|| (file.display().to_string(), 0));
            match all.entry(name).or_default().insert(number, file.clone()) {
                Some(other) if other != file => {
                    bail!("{} and {} are both frame {number}", other.display(), file.display())
                }
                _ => {}
            }
        }
    }
    Ok(all)
}

fn images_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if !name.starts_with('.') && (name.ends_with(".exr") || name.ends_with(".png")) {
            files.push(entry.path());
        }
    }
    ensure!(!files.is_empty(), "there is no EXR or PNG file in {}", folder.display());
    Ok(files)
}

/// The path with `#` for the last number in its name, and that number.
fn numbered(file: &Path) -> Option<(String, i64)> {
    let name = file.file_name()?.to_str()?;
    let end = name.rfind(|it: char| it.is_ascii_digit())? + 1;
    let mut before = name[..end].trim_end_matches(|it: char| it.is_ascii_digit());
    if before.ends_with(".-") || before.ends_with("_-") {
        before = &before[..before.len() - 1];
    }
    let pattern = file.with_file_name(format!("{before}#{}", &name[end..]));
    Some((pattern.display().to_string(), name[before.len()..end].parse().ok()?))
}
