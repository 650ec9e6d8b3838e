//! The protocol of a contender, as `benches/contend.py` describes it.

use std::io;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The seconds that a step took, and what it gave.
pub type Lap = (f64, Value);

/// Answers each line of steps with a line of laps, until the input ends.
pub fn serve<C, S: DeserializeOwned>(
    mut contender: C,
    take: fn(&mut C, S) -> Result<Lap>,
) -> Result<()> {
    for line in io::stdin().lines() {
        let steps: Vec<S> = serde_json::from_str(&line?)?;
        let laps = steps.into_iter().map(|step| take(&mut contender, step));
        println!("{}", serde_json::to_string(&laps.collect::<Result<Vec<_>>>()?)?);
    }
    Ok(())
}
