//! Moneta's two logs of JSON lines: attention, and the cold tier when USD is off.

use std::path::Path;

use serde::{Deserialize, de::DeserializeOwned};

use super::row::{Row, Written, source_id};
use crate::{Attention, Place, Remark, SourceError, SourceId, file, python_json};

#[derive(Deserialize)]
struct Signal {
    entity_id: String,
    weight: f64,
    timestamp: f64,
}

#[derive(Deserialize)]
struct Batch {
    authored_at: Option<f64>,
    entries: Vec<Written>,
}

/// The signals that a snapshot `taken` then had not applied.
pub(crate) fn wal(
    path: &Path,
    taken: Option<f64>,
    skipped: &mut Vec<Remark>,
) -> Result<Vec<(SourceId, Attention)>, SourceError> {
    let signals = each_line::<Signal>(path, skipped)?.into_iter().map(|(_, signal)| signal);
    let pending = signals.filter(|signal| taken.is_none_or(|taken| signal.timestamp > taken));
    let read = |Signal { entity_id, weight, timestamp }| {
        (source_id(&entity_id), Attention { weight, time: timestamp })
    };
    Ok(pending.map(read).collect())
}

pub(crate) fn cold_log(path: &Path, skipped: &mut Vec<Remark>) -> Result<Vec<Row>, SourceError> {
    let rows = |(place, Batch { authored_at, entries }): (Place, Batch)| {
        entries.into_iter().map(move |entry| entry.mend_cold(place.clone(), authored_at))
    };
    Ok(each_line(path, skipped)?.into_iter().flat_map(rows).collect())
}

fn each_line<T: DeserializeOwned>(
    path: &Path,
    skipped: &mut Vec<Remark>,
) -> Result<Vec<(Place, T)>, SourceError> {
    let mut values = Vec::new();
    for (place, line) in file::lines(path, &file::read(path)?) {
        match python_json::parse(line) {
            Ok(value) => values.push((place, value)),
            Err(reason) => skipped.push(place.remark(reason)),
        }
    }
    Ok(values)
}
