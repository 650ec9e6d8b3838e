//! What SYNAPSE keeps beside its memories: its ledger, its provenance and its history of health.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::{Value, value::RawValue};

use crate::{Place, Remark, file, python_json};

/// The files of one `.synapse` folder, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PaperFiles {
    /// One for each entry of the ledger.
    pub ledger: Vec<PathBuf>,
    /// One for each mutating call.
    pub provenance: Vec<PathBuf>,
    /// The lines of recommendations.
    pub history: Option<PathBuf>,
}

/// One JSON object.
#[derive(Clone, Debug)]
pub struct Paper {
    /// Where it stands.
    pub place: Place,
    /// Its members, each as compact JSON with sorted keys and its numbers as they were written.
    pub fields: BTreeMap<String, String>,
}

/// What the files hold.
#[derive(Debug, Default)]
pub struct Papers {
    /// The ledger's entries.
    pub ledger: Vec<Paper>,
    /// The records of calls.
    pub provenance: Vec<Paper>,
    /// The recommendations.
    pub history: Vec<Paper>,
    /// What could not be read.
    pub skipped: Vec<Remark>,
    /// What held values that JSON cannot.
    pub mended: Vec<Remark>,
}

impl PaperFiles {
    /// Reads them all. A file or line that is broken is skipped.
    pub fn read(&self) -> Papers {
        let mut papers = Papers::default();
        papers.ledger = self.ledger.iter().filter_map(|path| papers.whole(path)).collect();
        papers.provenance = self.provenance.iter().filter_map(|path| papers.whole(path)).collect();
        if let Some(path) = &self.history
            && let Some(bytes) = papers.bytes(path)
        {
            let lines = file::lines(path, &bytes);
            papers.history = lines.filter_map(|(place, line)| papers.paper(place, line)).collect();
        }
        papers
    }
}

impl Papers {
    fn bytes(&mut self, path: &Path) -> Option<Vec<u8>> {
        file::read(path).map_err(|error| self.skipped.push(Place::file(path).remark(error))).ok()
    }

    fn whole(&mut self, path: &Path) -> Option<Paper> {
        let bytes = self.bytes(path)?;
        self.paper(Place::file(path), &bytes)
    }

    fn paper(&mut self, place: Place, bytes: &[u8]) -> Option<Paper> {
        let standard = python_json::standard(bytes);
        // Read as a value first, which words the error and bounds the depth.
        let fields = python_json::parse::<serde_json::Map<String, Value>>(&standard)
            .and_then(|_| members(&standard).map_err(|error| error.to_string()));
        let fields = fields.map_err(|why| self.skipped.push(place.remark(why))).ok()?;
        if *standard != *bytes {
            let why = "NaN became null, an infinity 1e308, or half a surrogate pair U+FFFD";
            self.mended.push(place.remark(why));
        }
        Some(Paper { place, fields })
    }
}

fn members(object: &[u8]) -> serde_json::Result<BTreeMap<String, String>> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(object)?;
    members.into_iter().map(|(key, value)| Ok((key, compact(value)?))).collect()
}

/// One spelling for a value. A `Value` would round a long number.
fn compact(value: &RawValue) -> serde_json::Result<String> {
    let text = value.get();
    Ok(match text.as_bytes().first() {
        Some(b'{') => {
            let all = members(text.as_bytes())?.into_iter();
            let all = all.map(|(key, json)| format!("{}:{json}", Value::String(key)));
            format!("{{{}}}", Vec::from_iter(all).join(","))
        }
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(compact);
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(","))
        }
        Some(b'"') => serde_json::from_str::<Value>(text)?.to_string(),
        _ => text.to_owned(),
    })
}
