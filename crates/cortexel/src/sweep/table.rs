//! The result of a sweep.

use std::io;

use cortexel_core::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Measures;

/// One point of a sweep, and how its run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The point.
    pub settings: Settings,
    /// The world at the end.
    #[serde(flatten)]
    pub measures: Measures,
    /// That world's [`state_hash`](crate::Runtime::state_hash), which covers its settings too.
    pub state_hash: String,
}

/// The rows of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The grid's settings, in the order given.
    pub keys: Vec<String>,
    /// One for each point, in the grid's order.
    pub rows: Vec<Row>,
    /// What a reader must know, such as that a setting cannot act on this source.
    pub notes: Vec<String>,
}

/// A value as a person would type it.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Row {
    /// The point's value of `key`.
    pub fn setting(&self, key: &str) -> &Value {
        self.settings.get(key).unwrap_or(&Value::Null)
    }
}

impl Table {
    /// The measures that differ between rows, each with its value in every row. If none does, it
    /// is those that are not zero.
    pub fn telling_columns(&self) -> Vec<(&'static str, Vec<f64>)> {
        let names = Measures::default().columns().into_iter().enumerate();
        let all = names.map(|(at, (name, _))| {
            (name, Vec::from_iter(self.rows.iter().map(|row| row.measures.columns()[at].1)))
        });
        let is_flat = self.is_flat();
        all.filter(|(_, values)| {
            values.iter().any(|&it| it != if is_flat { 0.0 } else { values[0] })
        })
        .collect()
    }

    /// Whether every row has the same measures.
    pub fn is_flat(&self) -> bool {
        self.rows.windows(2).all(|pair| pair[0].measures == pair[1].measures)
    }

    /// Writes every column as CSV, in which no cell is a formula to a spreadsheet.
    pub fn write_csv(&self, output: impl io::Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(output);
        let names = Measures::default().columns().map(|(name, _)| name);
        let header = self.keys.iter().map(String::as_str).chain(names).chain(["state_hash"]);
        csv.write_record(header.map(inert))?;
        for row in &self.rows {
            let settings = self.keys.iter().map(|key| match row.setting(key) {
                Value::String(text) => inert(text),
                other => other.to_string(),
            });
            let measures = row.measures.columns().map(|(_, value)| value.to_string());
            csv.write_record(settings.chain(measures).chain([inert(&row.state_hash)]))?;
        }
        csv.flush()
    }
}

fn inert(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
