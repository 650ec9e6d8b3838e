//! Times forecasting and training; `forecast.py` runs this, and gives XGBoost the same work.
//!
//! Arguments: a folder for the examples and the built-in model, and the number of sessions.

use std::{env, fs, hint::black_box, path::Path, time::Instant};

use anyhow::{Result, bail};
use cortexel_cognition::CognitionPlugin;
use cortexel_core::{CorePlugin, Engine, Time};
use cortexel_forecast::{
    Boosting, Example, Features, ForecastPlugin, Head, Model, TrainOptions, simulate,
    trajectory::Trajectories,
};
use serde_json::{Value, json};

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64())
}

fn fastest<T>(work: impl Fn() -> T) -> f64 {
    (0..20).map(|_| timed(&work).1).fold(f64::MAX, f64::min)
}

/// Each example's features and then its labels, as floats; an unknown label is NaN.
fn write_table(path: &Path, examples: &[Example]) -> Result<()> {
    let row = |it: &Example| {
        let labels = Head::all().map(|head| head.label(it).map_or(f32::NAN, f32::from));
        it.features.0.into_iter().chain(labels)
    };
    Ok(fs::write(
        path,
        examples.iter().flat_map(row).flat_map(f32::to_le_bytes).collect::<Vec<_>>(),
    )?)
}

fn write_model(folder: &Path, model: &Model) -> Result<()> {
    fs::create_dir_all(folder)?;
    Ok(model.to_json().iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

/// The seconds for each exchange, with all the sessions under way at once.
fn exchange_seconds(sessions: &Trajectories, with_forecasts: bool) -> Result<f64> {
    let mut app = bevy_app::App::new();
    app.add_plugins((CorePlugin, CognitionPlugin));
    if with_forecasts {
        app.add_plugins(ForecastPlugin);
    }
    let (mut engine, inputs) = (Engine::new(app)?, sessions.inputs(Time::default()).collect());
    let (outcome, seconds) = timed(|| engine.run(inputs));
    outcome?;
    Ok(seconds / sessions.sessions().map(|session| session.len()).sum::<usize>() as f64)
}

fn in_xgboosts_words(Boosting { rounds, depth, learning_rate, least_gain }: Boosting) -> Value {
    json!({"rounds": rounds, "max_depth": depth, "eta": learning_rate, "gamma": least_gain})
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [folder, sessions] = arguments.as_slice() else { bail!("run benches/forecast.py instead") };
    let (folder, sessions) = (Path::new(folder), Trajectories::new(sessions.parse()?, 1, 0.5)?);
    let (built_in, first_use) = timed(Model::built_in);
    write_model(&folder.join("built_in"), built_in)?;

    let examples = simulate(sessions.inputs(Time::default()))?;
    let held_out = simulate(Trajectories::new(2000, 2, 0.5)?.inputs(Time::default()))?;
    write_table(&folder.join("train"), &examples)?;
    write_table(&folder.join("held_out"), &held_out)?;
    let options = TrainOptions::default();
    let (trained, train) = timed(|| Model::train(&examples, &options));
    write_model(&folder.join("trained"), &trained?)?;

    let rows = &held_out[..1000];
    let predict = |row: &Example| _ = black_box(built_in.predict(black_box(&row.features)));
    let report = json!({
        "names": Features::NAMES[..],
        "heads": Head::all().map(Head::file),
        "levels": in_xgboosts_words(options.levels),
        "risks": in_xgboosts_words(options.risks),
        "first_use": first_use,
        "train": train,
        "predict": fastest(|| rows.iter().for_each(predict)) / rows.len() as f64,
        "exchange_without": exchange_seconds(&sessions, false)?,
        "exchange_with": exchange_seconds(&sessions, true)?,
    });
    println!("{report}");
    Ok(())
}
