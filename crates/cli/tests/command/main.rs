//! The `cortexel` binary, run as a user runs it.

mod built_in;
mod follow;
#[cfg(target_os = "linux")]
mod fuzz;
#[cfg(target_os = "linux")]
mod limits;
mod real_sessions;
mod replay;
mod run;
mod saved_forms;
mod store;
mod transcript;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn cortexel(folder: &Path, arguments: &[&str]) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
    command.env_remove("CORTEXEL_STORE");
    let output = command.args(arguments).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Finished { status: output.status.code().unwrap(), stdout, stderr }
}

/// Runs a program in `folder`, which is also its home, with only so much memory to write to,
/// and perhaps only so much CPU time.
#[cfg(target_os = "linux")]
fn capped(
    program: impl AsRef<Path>,
    mebibytes: u64,
    seconds: Option<u64>,
    folder: &Path,
) -> Command {
    let mut command = Command::new("sh");
    let time = seconds.map(|it| format!("ulimit -t {it} && ")).unwrap_or_default();
    let script = format!(r#"{time}ulimit -d {} && exec "$@""#, mebibytes << 10);
    command.args(["-c", &script, "sh"]).arg(program.as_ref()).current_dir(folder);
    command.env("HOME", folder).env_remove("XDG_DATA_HOME").env_remove("CORTEXEL_STORE");
    command
}

#[track_caller]
fn json(folder: &Path, arguments: &[&str]) -> Value {
    let finished = cortexel(folder, &[arguments, &["--json"]].concat());
    assert_eq!((finished.status, finished.stderr.as_str()), (0, ""), "{}", finished.stdout);
    serde_json::from_str(&finished.stdout).unwrap()
}

/// One field of each item in a list of the output.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.get("items").unwrap_or(list).as_array().unwrap().iter().map(|item| &item[field]).collect()
}
