//! Gives every parser damaged input, and a world whatever the parser accepts.
//!
//! A child process does the work under a memory cap, so that a panic on any thread, an abort or a
//! hang is a failure that names its target and seed. `docs/testing.md` says how to run it for longer.

mod files;
mod mutate;
mod protocols;
mod targets;
mod tools;
mod world;

use std::{
    env, fs, panic,
    path::{Path, PathBuf},
    process::{self, Stdio},
    thread,
    time::{Duration, Instant},
};

use self::targets::{TARGETS, Target};
use crate::{capped, repository};

/// Names the child's folder.
const CHILD: &str = "CORTEXEL_FUZZ_CHILD";
/// Above the largest image that may be read.
const MEMORY_MIB: u64 = 4096;
/// How long one input may take before it counts as a hang.
const PATIENCE: Duration = Duration::from_secs(90);

/// Whether an input was accepted. A refusal is as good; a fault is a panic.
type Verdict = anyhow::Result<()>;

/// One input, also as a file in a folder of its own.
struct Case<'a> {
    bytes: &'a [u8],
    path: &'a Path,
    folder: &'a Path,
    /// Whether it is a sample as it stands, which must be accepted however busy the machine is.
    is_sound: bool,
}

impl Case<'_> {
    fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes).into_owned()
    }
}

fn variable(name: &str, otherwise: u64) -> u64 {
    env::var(name).map_or(otherwise, |it| it.parse().expect(name))
}

/// Inputs that once showed a fault.
fn kept_for(target: &Target) -> PathBuf {
    repository().join("tests/data/fuzz/found").join(target.name)
}

fn fuzz(target: &Target, scratch: &Path) {
    let (folder, began) = (scratch.join("case"), Instant::now());
    let run = |label: String, bytes: &[u8]| {
        fs::write(scratch.join("input"), bytes).unwrap();
        fs::write(scratch.join("label"), format!("{}/{label}", target.name)).unwrap();
        let (_, path) = (fs::remove_dir_all(&folder), folder.join(target.file));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        (target.run)(&Case { bytes, path: &path, folder: &folder, is_sound: label == "sample" })
    };
    let samples = (target.samples)();
    // Otherwise the mutants would never get past the first check.
    run("sample".into(), &samples[0]).unwrap();
    for kept in fs::read_dir(kept_for(target)).into_iter().flatten().map(Result::unwrap) {
        let _ = run(kept.file_name().into_string().unwrap(), &fs::read(kept.path()).unwrap());
    }
    let count = target.inputs * variable("CORTEXEL_FUZZ", 1);
    let first = variable("CORTEXEL_TEST_SEED", 0);
    let is_accepted =
        |seed: &u64| run(format!("seed-{seed}"), &mutate::mutant(&samples, *seed)).is_ok();
    let accepted = (first..first + count).filter(is_accepted).count();
    let seconds = began.elapsed().as_secs_f64();
    eprintln!("{:<16} {count:>7} inputs, {accepted:>7} accepted, {seconds:>5.1} s", target.name);
}

fn be_the_child(scratch: &Path) {
    // The runtime and the servers catch panics, which would hide them.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(101);
    }));
    let only = env::var("CORTEXEL_FUZZ_TARGETS").ok();
    let named = |name| TARGETS.iter().find(|it| it.name == name).expect("no such target");
    match &only {
        Some(names) => names.split(',').map(named).for_each(|it| fuzz(it, scratch)),
        None => TARGETS.iter().for_each(|it| fuzz(it, scratch)),
    }
}

#[test]
fn no_input_panics_aborts_or_hangs() {
    if let Some(scratch) = env::var_os(CHILD) {
        return be_the_child(scratch.as_ref());
    }
    let folder = tempfile::tempdir().unwrap();
    let (scratch, log) = (folder.path(), folder.path().join("log"));
    let mut child = capped(env::current_exe().unwrap(), MEMORY_MIB, None, scratch);
    child.args([thread::current().name().unwrap(), "--exact", "--nocapture"]).env(CHILD, scratch);
    child.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap());
    let mut child = child.spawn().unwrap();
    let label = || fs::read_to_string(scratch.join("label")).unwrap_or_default();
    let mut latest = (label(), Instant::now());
    let fault = loop {
        match child.try_wait().unwrap() {
            Some(status) => break (!status.success()).then(|| status.to_string()),
            None if label() != latest.0 => latest = (label(), Instant::now()),
            None if latest.1.elapsed() > PATIENCE => {
                child.kill().and_then(|()| child.wait()).unwrap();
                break Some("a hang".to_owned());
            }
            None => {}
        }
        thread::sleep(Duration::from_millis(100));
    };
    // Without what the commands said of their bad arguments.
    let log = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
    let counts = Vec::from_iter(log.lines().filter(|it| it.contains(" inputs, ")));
    println!("{}", counts.join("\n"));
    if let Some(fault) = fault {
        let saved = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz").join(label());
        fs::create_dir_all(saved.parent().unwrap()).unwrap();
        fs::copy(scratch.join("input"), &saved).unwrap();
        let last_words = &log[log.floor_char_boundary(log.len().saturating_sub(6000))..];
        panic!("{last_words}\n{} ended in {fault}; the input is {}", label(), saved.display());
    }
    assert!(!counts.is_empty(), "the child ran no target: {log}");
}
