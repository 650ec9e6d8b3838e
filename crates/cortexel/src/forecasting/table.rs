//! Windows and their outcomes, for training a model elsewhere.

use std::collections::BTreeMap;

use cortexel_forecast::{Features, Head};
use serde::Serialize;

use super::{Source, is_held_out};
use crate::{Result, Runtime};

/// One row for each window.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The name of each feature.
    pub names: &'static [&'static str],
    /// The features.
    pub rows: Vec<Features>,
    /// Whether the row's session is one that `eval` scores on.
    pub held_out: Vec<bool>,
    /// Each head's labels under the name of its file; `None` where the outcome is unknown.
    pub labels: BTreeMap<String, Vec<Option<u8>>>,
}

impl Runtime {
    /// The windows of `source`.
    pub fn forecast_table(&self, source: &Source) -> Result<Table> {
        let corpus = self.corpus(source)?;
        let examples = || corpus.cases.iter().map(|case| &case.example);
        let labels = |head: Head| (head.file(), examples().map(|it| head.label(it)).collect());
        Ok(Table {
            names: &Features::NAMES[..],
            rows: examples().map(|it| it.features).collect(),
            held_out: examples().map(|it| is_held_out(it.session)).collect(),
            labels: Head::all().map(labels).into(),
        })
    }
}
