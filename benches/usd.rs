//! Times exporting a world as a USD stage and loading it again; `usd.py` runs this.
//!
//! Arguments: a file of little-endian floats, their dimension, the stage's path and the rounds.

use std::{env, fs, time::Instant};

use anyhow::{Result, bail, ensure};
use cortexel::{ManualClock, NewMemory, Runtime};
use serde_json::json;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [vectors, dimension, stage, rounds] = arguments.as_slice() else {
        bail!("run benches/usd.py instead");
    };
    let floats: Vec<_> =
        fs::read(vectors)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let runtime = Runtime::builder()
        .clock(ManualClock::new(1_780_000_000.0)?)
        .set("memory.auto_sleep", false)
        .in_memory()?;
    runtime.deposit_many(floats.chunks(dimension.parse()?).enumerate().map(|(shot, vector)| {
        NewMemory::new(format!("Shot {shot}: keep the rim light at 5600 K and thin the \"fog\""))
            .embedding(vector)
    }))?;

    let mut exports = Vec::new();
    for _ in 0..rounds.parse()? {
        let start = Instant::now();
        runtime.export(stage, false)?;
        exports.push(start.elapsed().as_secs_f64());
    }
    let (loaded, start) = (Runtime::in_memory()?, Instant::now());
    loaded.load_stage(stage)?;
    let load = start.elapsed().as_secs_f64();
    ensure!(loaded.state_hash()? == runtime.state_hash()?, "the stage holds another world");
    println!("{}", json!({"exports": exports, "load": load}));
    Ok(())
}
