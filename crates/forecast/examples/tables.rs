//! Passes tables to and from other tools as JSON; `tests/python/test_xgboost.py` runs this.
//!
//! - `tables examples SESSIONS` prints the features and labels of generated sessions.
//! - `tables predict FOLDER` loads a model, reads rows of features from standard input (`null` for
//!   a missing value), and prints each head's predictions and the model's files, written afresh.

use std::{collections::BTreeMap, env, error::Error, fs, io, path::Path};

use cortexel_core::Time;
use cortexel_forecast::{Features, Head, Model, simulate, trajectory::Trajectories};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let table = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [action, sessions] if action == "examples" => examples(sessions.parse()?)?,
        [action, folder] if action == "predict" => predict(Path::new(folder))?,
        _ => return Err("give `examples SESSIONS` or `predict FOLDER`".into()),
    };
    println!("{table}");
    Ok(())
}

fn by_head(value: impl Fn(Head) -> Value) -> Value {
    Head::all().into_iter().map(|head| (head.file(), value(head))).collect()
}

fn examples(sessions: u64) -> Result<Value> {
    let examples = simulate(Trajectories::new(sessions, 0, 0.5)?.inputs(Time::default()))?;
    Ok(json!({
        "names": Features::NAMES[..],
        "rows": examples.iter().map(|it| it.features).collect::<Vec<_>>(),
        "labels": by_head(|head| examples.iter().map(|it| head.label(it)).collect()),
    }))
}

fn predict(folder: &Path) -> Result<Value> {
    let mut files = BTreeMap::new();
    for head in Head::all() {
        files.insert(head.file(), fs::read_to_string(folder.join(head.file()))?);
    }
    let model = Model::from_json(&files).map_err(|error| error.to_string())?;
    let rows: Vec<[Option<f32>; Features::COUNT]> = serde_json::from_reader(io::stdin().lock())?;
    let rows: Vec<_> =
        rows.iter().map(|row| Features(row.map(|it| it.unwrap_or(f32::NAN)))).collect();
    Ok(json!({
        "predictions": by_head(|head| rows.iter().map(|row| model.predict_head(head, row)).collect()),
        "files": model.to_json(),
    }))
}
