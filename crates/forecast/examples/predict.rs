//! Loads the model in a folder, reads rows of features as JSON from standard input (`null` for a
//! missing value), and prints each head's predictions and the model's files, written afresh.
//! `tests/python/test_xgboost.py` runs this.

use std::{collections::BTreeMap, env, error::Error, fs, io, path::Path};

use cortexel_forecast::{Features, Head, Model};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let folder = env::args().nth(1).ok_or("name a model's folder")?;
    println!("{}", predict(Path::new(&folder))?);
    Ok(())
}

fn by_head(value: impl Fn(Head) -> Value) -> Value {
    Head::all().into_iter().map(|head| (head.file(), value(head))).collect()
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
