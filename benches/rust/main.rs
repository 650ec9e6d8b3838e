//! The Rust side of the benchmarks, which `benches/run.py` starts.
//!
//! It is one executable because each optimised link takes minutes.

mod forecast;
mod gate;
mod measure;
mod overlay;
mod rows;
mod runtime;
mod seek;
mod soak;
mod sqlite;
mod steps;

use std::{num::NonZero, path::PathBuf};

use anyhow::Result;
use clap::Parser;

/// The Rust side of the benchmarks. Run `python benches/run.py`, which starts it.
#[derive(Parser)]
enum Command {
    /// Name the search kernel that this CPU gets.
    Kernel,
    /// Time the steps on standard input, on a runtime.
    Runtime,
    /// Time the steps on standard input, on bare SQLite.
    Sqlite,
    /// Train and forecast, and leave the examples and the models in a folder.
    Forecast { folder: PathBuf, sessions: u64, seed: u64 },
    /// Give the CPU time of a tool call, for 1 to 1,000 agents.
    Gate { calls: usize, repeats: usize },
    /// Give what the inspector costs a running world.
    Overhead { repeats: usize, workloads: Vec<String> },
    /// Time each of the inspector's views.
    Views { memories: usize, repeats: usize },
    /// Seek in the history of `mixed`, `store` or a scene; or give the cost of `keeping` one.
    Seek { workload: String, turns: u64, history_gib: usize },
    /// Work for a simulated year, in memory or on a new store.
    Soak { rounds_a_day: NonZero<usize>, seed: u64, store: Option<PathBuf> },
}

fn main() -> Result<()> {
    // `cargo bench` adds this flag.
    match Command::parse_from(std::env::args().filter(|it| it != "--bench")) {
        Command::Kernel => {
            measure::report("The search kernel", cortexel_index::Kernel::best().name());
            Ok(())
        }
        Command::Runtime => steps::serve(runtime::Contender::default(), runtime::Contender::take),
        Command::Sqlite => steps::serve(sqlite::Contender::default(), sqlite::Contender::take),
        Command::Forecast { folder, sessions, seed } => forecast::run(&folder, sessions, seed),
        Command::Gate { calls, repeats } => gate::run(calls, repeats),
        Command::Overhead { repeats, workloads } => overlay::overhead(repeats, &workloads),
        Command::Views { memories, repeats } => overlay::views(memories, repeats),
        Command::Soak { rounds_a_day, seed, store } => {
            soak::run(store.as_deref(), rounds_a_day.get(), seed)
        }
        Command::Seek { workload, turns, .. } if workload == "keeping" => seek::keeping(turns),
        Command::Seek { workload, turns, history_gib } => {
            seek::seeking(&workload, turns, history_gib << 30)
        }
    }
}
