//! The world as a USD stage, and back.

mod bad_input;
mod cold_tier;
mod files;
mod overrides;
mod plugin;
mod round_trip;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use cortexel::{Builder, Id, ManualClock, PlayOptions, Runtime, Scene};
use tempfile::{TempDir, tempdir};

/// 2026-05-28T20:26:40Z.
const START: f64 = 1_780_000_000.0;
const DAY: f64 = 86_400.0;
const HARD_TEXT: &str = "\"a\" 'b' \"\"\" ''' \\n\\ \n\r\n\t灯台 🎬 \0 ␀ ␛ \x1bab # @x@ }";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn builder() -> (Builder, ManualClock) {
    let clock = ManualClock::new(START).unwrap();
    (Runtime::builder().clock(clock.clone()).set("memory.auto_sleep", false), clock)
}

fn runtime() -> (Runtime, ManualClock) {
    let (builder, clock) = builder();
    (builder.in_memory().unwrap(), clock)
}

fn studio_day() -> Runtime {
    let runtime = Runtime::builder().wake(false).in_memory().unwrap();
    let scene = Scene::load(in_repository("scenes/studio_day.ron")).unwrap();
    runtime.run(&scene, &PlayOptions::default()).unwrap();
    runtime
}

/// Attends to a new memory and lets it fade for three days, which sends it to the cold tier.
fn consolidate(runtime: &Runtime, clock: &ManualClock, text: &str) -> Id {
    let id = runtime.deposit(text).unwrap();
    runtime.signal_attention([(id, 0.1); 3]).unwrap();
    runtime.run_sleep_pass().unwrap();
    clock.advance(3.0 * DAY).unwrap();
    assert_eq!(runtime.run_sleep_pass().unwrap().staged, [id]);
    id
}

fn exported(runtime: &Runtime, personal: bool) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let root = folder.path().join("world.usda");
    runtime.export(&root, personal).unwrap();
    (folder, root)
}

fn load(path: &Path) -> cortexel::Result<Runtime> {
    let runtime = Runtime::builder().clock(ManualClock::new(START)?).in_memory()?;
    runtime.load_stage(path).map(|()| runtime)
}

/// Writes `shot.usda`, a stronger layer over `world.usda`, with `body` inside its world prim.
fn stronger_layer(folder: &TempDir, body: &str) -> PathBuf {
    let path = folder.path().join("shot.usda");
    let head = "#usda 1.0\n(subLayers = [@./world.usda@])";
    fs::write(&path, format!("{head}\nover \"Cortexel\" {{\n{body}\n}}\n")).unwrap();
    path
}

fn in_memories(body: &str) -> String {
    format!("over \"Memories\" {{\n{body}\n}}")
}

/// The text of every file under a folder, by its path there.
fn texts(folder: &Path) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = texts(&entry.path()).into_iter();
            all.extend(inner.map(|(path, text)| (format!("{name}/{path}"), text)));
        } else {
            all.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    all
}

fn is_anywhere(folder: &Path, text: &str) -> bool {
    texts(folder).values().any(|file| file.contains(text))
}
