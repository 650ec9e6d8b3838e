//! `snapshot.json`: all of working memory at one moment.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::row::{Row, Written};
use crate::{Place, Remark, SourceError, file, python_json};

#[derive(Deserialize)]
struct Snapshot<'a> {
    snapshot_created_at: Option<f64>,
    /// Left as text, so that a bad row spoils no other.
    #[serde(borrow)]
    rows: Vec<&'a RawValue>,
}

/// When the snapshot was taken, and its rows.
pub(crate) fn snapshot(
    path: &Path,
    skipped: &mut Vec<Remark>,
) -> Result<(Option<f64>, Vec<Row>), SourceError> {
    let bytes = file::read(path)?;
    let text = python_json::standard(&bytes);
    let Snapshot { snapshot_created_at: taken, rows: texts } = serde_json::from_slice(&text)
        .map_err(|error| SourceError::Unreadable(Place::file(path).remark(error)))?;

    let (mut place, mut counted) = (Place::file(path).at(1), 0);
    let mut rows = Vec::with_capacity(texts.len());
    for (row, number) in texts.into_iter().zip(1u64..) {
        let start = row.get().as_ptr().addr() - text.as_ptr().addr();
        place.line += memchr::memchr_iter(b'\n', &text[counted..start]).count() as u64;
        counted = start;
        match python_json::parse::<Written>(row.get().as_bytes()) {
            Ok(row) => rows.push(row.mend(place.clone(), taken)),
            Err(reason) => skipped.push(place.remark(format!("row {number}: {reason}"))),
        }
    }
    Ok((taken, rows))
}
