//! Time and memory, and the figures that `run.py` reads.

use std::{fs, hint::black_box, time::Instant};

use anyhow::{Context, Result};
use serde_json::json;

/// The seconds that `work` takes, and what it gives.
pub fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(f64, T), E> {
    let began = Instant::now();
    let result = black_box(work()?);
    Ok((began.elapsed().as_secs_f64(), result))
}

/// The middle one of `repeats` measurements.
pub fn median(repeats: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut values = (0..repeats).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    values.sort_by(f64::total_cmp);
    values.get(repeats / 2).copied().context("there must be at least one repeat")
}

/// A figure of this process's memory, by its name in Linux's `/proc/self/status`.
pub fn memory_bytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status").context("memory is measured on Linux")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(value.context("no such figure")?.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

/// Prints a figure that has no target.
pub fn report(case: &str, measured: &str) {
    println!("{}", json!({"case": case, "measured": measured}));
}

/// Prints a figure, with its target and whether that is met.
pub fn judge(case: &str, measured: &str, target: &str, met: bool) {
    println!("{}", json!({"case": case, "measured": measured, "target": target, "met": met}));
}
