//! Imports, against stores that Moneta, SYNAPSE and Harlo wrote.

mod colleague;
mod detection;
mod encryption;
mod harlo;
mod moneta;
mod synapse;
mod vectors;

use std::{
    fs,
    path::{Path, PathBuf},
};

use cortexel::{Builder, Id, ImportOptions, ImportReport, ManualClock, Runtime};
use serde_json::Value;
use tempfile::TempDir;

/// When the queries of `moneta_store_expected.json` were asked.
const NOW: f64 = 1_780_154_800.0;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data/imports").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(data(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn built(builder: Builder) -> Runtime {
    builder.clock(ManualClock::new(NOW).unwrap()).in_memory().unwrap()
}

fn runtime() -> Runtime {
    built(Runtime::builder())
}

fn verifying() -> ImportOptions {
    ImportOptions { verify: true, ..ImportOptions::default() }
}

/// Imports, and requires that the world reads back as the source.
#[track_caller]
fn import_with(runtime: &Runtime, path: impl AsRef<Path>, options: ImportOptions) -> ImportReport {
    let report = runtime.import(path, &ImportOptions { verify: true, ..options }).unwrap();
    assert_eq!(report.parity.as_ref().unwrap().mismatches, []);
    report
}

#[track_caller]
fn import(runtime: &Runtime, path: impl AsRef<Path>) -> ImportReport {
    import_with(runtime, path, ImportOptions::default())
}

/// The message of an import that fails, and so must change nothing.
#[track_caller]
fn refusal(runtime: &Runtime, path: impl AsRef<Path>, options: ImportOptions) -> String {
    let before = runtime.state_hash().unwrap();
    let message = runtime.import(path, &options).unwrap_err().to_string();
    assert_eq!(runtime.state_hash().unwrap(), before);
    message
}

/// Added, already present, forgotten and skipped.
fn counts(report: &ImportReport) -> [u64; 4] {
    [report.added, report.already_present, report.forgotten, report.skipped.len() as u64]
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn copy(from: &Path, to: &Path, change: &impl Fn(String) -> String) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to, change);
        } else {
            fs::write(to, change(fs::read_to_string(from).unwrap())).unwrap();
        }
    }
}

/// A copy of a reference store, with `change` made to each file.
fn changed(name: &str, change: impl Fn(String) -> String) -> TempDir {
    let folder = TempDir::new().unwrap();
    copy(&data(name), folder.path(), &change);
    folder
}
