//! Rebuilds the built-in model in `assets/forecast`, byte for byte:
//!
//! ```sh
//! cargo run -p cortexel-forecast --example rebuild_model
//! ```
//!
//! With `-- --check` it writes nothing, and fails if the files would change.

mod typed;

use std::{error::Error, fs, path::Path};

use cortexel_core::Time;
use cortexel_forecast::{Model, TrainOptions, simulate, trajectory::Trajectories};

/// Reserved for this model, so that sessions from any other seed are ones it has never seen.
const SEED: u64 = 0x6275_696c_745f_696e;
/// How many sessions with given signals at each persistence.
const GIVEN: [(u64, f64); 5] = [(4000, 0.0), (2000, 0.3), (3000, 0.5), (2000, 0.7), (1000, 0.9)];
/// How many whose signals are measured.
const TYPED: u64 = 3000;

fn main() -> Result<(), Box<dyn Error>> {
    let is_check = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [option] if option == "--check" => true,
        _ => return Err("the only option is --check".into()),
    };
    let start: Time = "2026-03-09T09:00:00Z".parse()?;
    let mut examples = simulate(typed::inputs(TYPED, SEED, start))?;
    for (sessions, persistence) in GIVEN {
        examples.extend(simulate(Trajectories::new(sessions, SEED, persistence)?.inputs(start))?);
    }
    let model = Model::train(&examples, &TrainOptions::default())?;

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../assets/forecast");
    for (name, text) in model.to_json() {
        if !is_check {
            fs::write(folder.join(name), text)?;
        } else if fs::read_to_string(folder.join(&name))? != text {
            return Err(format!("{name} is out of date; run this without --check").into());
        }
    }
    println!("{} trees, {} nodes, from {} windows", model.trees(), model.nodes(), examples.len());
    Ok(())
}
