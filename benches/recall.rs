//! Cortexel's side of `recall.py` and `approximate.py`, which start it.
//!
//! It fills a [`Runtime`] as its argument says and prints one line. Then it answers each line of
//! JSON on its input with the times and results of those queries.

use std::{collections::HashMap, io, path::PathBuf, time::Instant};

use anyhow::{Result, ensure};
use cortexel::{Id, ManualClock, NewMemory, Query, Runtime};
use cortexel_index::Kernel;
use serde::{Deserialize, Serialize};

const HALF_LIFE_SECONDS: f64 = 21_600.0;

#[derive(Deserialize)]
struct Setup {
    /// A file of little-endian `f32`s, row after row.
    vectors: PathBuf,
    dimension: usize,
    /// The rows are deposited in this many equal parts, evenly over `half_lives`.
    cohorts: usize,
    half_lives: f64,
    utility_weight: f64,
}

#[derive(Deserialize)]
struct Request {
    queries: Vec<f32>,
    per_call: usize,
    k: usize,
    /// For calls of one query.
    approximate: bool,
}

#[derive(Default, Serialize)]
struct Reply {
    /// One entry for each call.
    seconds: Vec<f64>,
    /// One entry for each query.
    rows: Vec<Vec<usize>>,
}

struct Bench {
    runtime: Runtime,
    dimension: usize,
    row_of: HashMap<Id, usize>,
}

impl Bench {
    fn fill(setup: &Setup) -> Result<Self> {
        let bytes = std::fs::read(&setup.vectors)?;
        let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let vectors: Vec<_> = values.chunks(setup.dimension).collect();
        ensure!(vectors.len().is_multiple_of(setup.cohorts), "the cohorts must be of one size");

        let clock = ManualClock::new(1_780_000_000.0)?;
        let runtime = Runtime::builder()
            .clock(clock.clone())
            .set("memory.half_life_seconds", HALF_LIFE_SECONDS)
            .set("recall.utility_weight", setup.utility_weight)
            .in_memory()?;
        let mut ids = Vec::new();
        for cohort in vectors.chunks(vectors.len() / setup.cohorts) {
            clock.advance(HALF_LIFE_SECONDS * setup.half_lives / setup.cohorts as f64)?;
            let memories = (ids.len()..)
                .zip(cohort)
                .map(|(row, vector)| NewMemory::new(format!("Memory {row}")).embedding(*vector));
            ids.extend(runtime.deposit_many(memories)?);
        }
        Ok(Self { runtime, dimension: setup.dimension, row_of: ids.into_iter().zip(0..).collect() })
    }

    fn answer(&self, request: &Request) -> Result<Reply> {
        let mut reply = Reply::default();
        for queries in request.queries.chunks(request.per_call * self.dimension) {
            let start = Instant::now();
            let found = match request.per_call {
                1 if request.approximate => {
                    vec![self.runtime.query(Query::Approximate(queries), request.k)?]
                }
                1 => vec![self.runtime.query(queries, request.k)?],
                _ => self.runtime.query_many(queries, self.dimension, request.k)?,
            };
            reply.seconds.push(start.elapsed().as_secs_f64());
            for hits in found {
                reply.rows.push(hits.iter().map(|hit| self.row_of[&hit.id]).collect());
            }
        }
        Ok(reply)
    }
}

fn main() -> Result<()> {
    // `cargo bench` and `cargo test` pass flags, or nothing.
    let Some(setup) = std::env::args().nth(1).filter(|argument| argument.starts_with('{')) else {
        eprintln!("Run this benchmark with `python benches/recall.py`.");
        return Ok(());
    };
    let bench = Bench::fill(&serde_json::from_str(&setup)?)?;
    println!("{} memories, {} kernel", bench.row_of.len(), Kernel::best().name());
    for line in io::stdin().lines() {
        let reply = bench.answer(&serde_json::from_str(&line?)?)?;
        println!("{}", serde_json::to_string(&reply)?);
    }
    Ok(())
}
