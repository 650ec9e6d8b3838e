//! Times forecasting and training, and writes out the same work for XGBoost.

use std::{fs, hint::black_box, path::Path};

use anyhow::Result;
use cortexel_cognition::CognitionPlugin;
use cortexel_core::{CorePlugin, Engine, Time};
use cortexel_forecast::{
    Boosting, Example, Features, ForecastPlugin, Head, Model, TrainOptions, simulate,
    trajectory::Trajectories,
};
use serde_json::{Value, json};

use crate::measure::{median, memory_bytes, timed};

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
    let (seconds, _) = timed(|| engine.run(inputs))?;
    Ok(seconds / sessions.sessions().map(|session| session.len()).sum::<usize>() as f64)
}

fn in_xgboosts_words(Boosting { rounds, depth, learning_rate, least_gain }: Boosting) -> Value {
    json!({"rounds": rounds, "max_depth": depth, "eta": learning_rate, "gamma": least_gain})
}

pub fn run(folder: &Path, sessions: u64, seed: u64) -> Result<()> {
    let sessions = Trajectories::new(sessions, seed, 0.5)?;
    let (first_use, built_in) = timed(|| anyhow::Ok(Model::built_in()))?;
    write_model(&folder.join("built_in"), built_in)?;

    let examples = simulate(sessions.inputs(Time::default()))?;
    let held_out = simulate(Trajectories::new(2000, seed + 1, 0.5)?.inputs(Time::default()))?;
    write_table(&folder.join("train"), &examples)?;
    write_table(&folder.join("held_out"), &held_out)?;
    let options = TrainOptions::default();
    let (train, trained) = timed(|| Model::train(&examples, &options))?;
    let peak_bytes = memory_bytes("VmHWM")?;
    write_model(&folder.join("trained"), &trained)?;

    let rows = &held_out[..1000];
    let predict = |row: &Example| _ = black_box(built_in.predict(black_box(&row.features)));
    let predict_all = || {
        rows.iter().for_each(predict);
        anyhow::Ok(())
    };
    let report = json!({
        "names": Features::NAMES[..],
        "heads": Head::all().map(Head::file),
        "levels": in_xgboosts_words(options.levels),
        "risks": in_xgboosts_words(options.risks),
        "first_use": first_use,
        "train": train,
        "peak_bytes": peak_bytes,
        "predict": median(20, || Ok(timed(predict_all)?.0))? / rows.len() as f64,
        "exchange_without": exchange_seconds(&sessions, false)?,
        "exchange_with": exchange_seconds(&sessions, true)?,
    });
    println!("{report}");
    Ok(())
}
