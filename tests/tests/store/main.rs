//! The store: what it keeps, what it erases, and what it survives.

mod child;
mod crashes;
mod damage;
mod forgetting;
mod format;
mod keeping;
mod layers;
mod sharing;
mod simulation;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use cortexel::{Builder, NewMemory, PlayOptions, Runtime, Severity, StateHash};

const START: f64 = 1_780_000_000.0;
const HOUR: f64 = 3600.0;

/// More inputs than fill one file of the cache.
const MANY: usize = 4200;

/// No thread writes behind the test's back.
fn quiet() -> Builder {
    Runtime::builder().wake(false)
}

fn open(path: &Path) -> Runtime {
    quiet().open(path).unwrap()
}

fn vector(text: &str) -> Vec<f32> {
    let bits = cortexel::Id::named("vector", text).as_u128().to_le_bytes();
    bits.iter().map(|&byte| f32::from(byte) - 127.3).collect()
}

/// A memory with a short vector of its own, which keeps unoptimised tests quick.
fn note(text: &str) -> NewMemory {
    NewMemory::new(text).embedding(vector(text))
}

fn fill(runtime: &Runtime, count: usize) {
    runtime.deposit_many((0..count).map(|number| note(&format!("filler {number}")))).unwrap();
}

/// Every file in a folder, with its bytes. Another process reads them, since closing a file here
/// would drop this process's SQLite locks on it.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files(&path));
        } else {
            let bytes = std::process::Command::new("cat").arg(&path).output().unwrap().stdout;
            all.insert(path, bytes);
        }
    }
    all
}

fn holders(files: &BTreeMap<PathBuf, Vec<u8>>, needle: &[u8]) -> Vec<PathBuf> {
    let holding = files.iter().filter(|(_, bytes)| memchr::memmem::find(bytes, needle).is_some());
    holding.map(|(path, _)| path.clone()).collect()
}

fn vector_bytes(text: &str) -> Vec<u8> {
    vector(text).iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn replayed_hash(store: &Path) -> StateHash {
    let runtime = quiet().in_memory().unwrap();
    assert_eq!(runtime.replay(&[store], &PlayOptions::default()).unwrap().skipped, []);
    runtime.state_hash().unwrap()
}

#[track_caller]
fn assert_no_worse_than(severity: Severity, store: &Path) {
    let diagnosis = quiet().doctor(store).unwrap();
    assert!(diagnosis.worst() <= severity, "{diagnosis:#?}");
}
