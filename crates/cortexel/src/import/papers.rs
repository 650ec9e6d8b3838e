//! Ledger entries, records of calls and recommendations, of SYNAPSE or of a colleague.

use bevy_ecs::world::World;
use cortexel_agent::{
    Chain, DepositVerdict, Fields, ImportRecommendation, ImportRecord, LedgerEntry, Provenance,
    Recommendation, Recommendations, Recommended, Urgency, digest, object_text,
};
use cortexel_core::{Envelope, Erased, Id, Time};
use cortexel_import::{
    Place, SourceError,
    synapse::{Paper, PaperFiles},
};
use foldhash::HashSet;
use serde_json::Value;

use super::{ImportReport, Load, Parity, Target};
use crate::{Result, Skipped, audit::each};

#[derive(Default)]
pub(super) struct Papers {
    ledger: Vec<LedgerEntry>,
    records: Vec<Provenance>,
    history: Vec<Recommended>,
}

impl Papers {
    /// Fails if they are `alone` and none can be read.
    pub fn read(files: &PaperFiles, alone: bool, report: &mut ImportReport) -> Result<Self> {
        let found = files.read();
        let mut skipped = found.skipped;
        let mut papers = Self::default();
        let mut keep = |place: Place, result: Result<(), String>| {
            skipped.extend(result.err().map(|why| place.remark(why)));
        };
        for Paper { place, fields } in found.ledger {
            keep(place, papers.add_entry(LedgerEntry::from_fields(fields)));
        }
        for Paper { place, fields } in found.provenance {
            keep(place, record(fields).map(|it| papers.records.push(it)));
        }
        for Paper { place, fields } in found.history {
            keep(place, recommended(&fields).map(|it| papers.history.push(it)));
        }
        papers.history.sort_by_key(|it| it.time);
        let count = papers.ledger.len() + papers.records.len() + papers.history.len();
        if alone && count == 0 && !skipped.is_empty() {
            return Err(SourceError::Unreadable(skipped.swap_remove(0)).into());
        }
        report.skipped.extend(skipped.iter().map(Skipped::from));
        report.mended.extend(found.mended.iter().map(Skipped::from));
        Ok(papers)
    }

    pub fn add_entry(&mut self, entry: LedgerEntry) -> Result<(), String> {
        entry.validate().map(|()| self.ledger.push(entry)).map_err(|error| error.to_string())
    }
}

/// A time as Python writes it: seconds, or ISO 8601.
fn time(json: Option<&String>) -> Option<Time> {
    match serde_json::from_str(json?).ok()? {
        Value::String(text) => text.parse().or_else(|_| format!("{text}Z").parse()).ok(),
        other => Time::from_unix(other.as_f64()?).ok(),
    }
}

/// A field that is text moves to its place. Any other stays in `extra`, as do `ts` and `outcome`,
/// which ours spell differently.
fn record(mut extra: Fields) -> Result<Provenance, String> {
    let time = time(extra.get("ts")).unwrap_or_default();
    let outcome = match extra.get("outcome").map(String::as_str) {
        Some(r#""ok""#) => "done",
        Some(r#""error""#) => "failed",
        _ => "unknown",
    };
    let mut take = |name| {
        let text = extra.get(name).and_then(|json| serde_json::from_str::<String>(json).ok());
        text.filter(|text| !text.is_empty())
            .inspect(|_| drop(extra.remove(name)))
            .unwrap_or_default()
    };
    let record = Provenance {
        time,
        call: take("op_id"),
        tool: take("op"),
        session: take("session"),
        parent: take("parent"),
        origin: take("origin"),
        payload_digest: take("payload_digest"),
        result_digest: take("result_digest"),
        error_type: take("error_type"),
        outcome: outcome.to_owned(),
        extra,
        ..Provenance::default()
    };
    if record.call.is_empty() { Err("it has no op_id".to_owned()) } else { Ok(record) }
}

/// What tells an imported record from another, wherever it stands in a chain.
fn identity(record: &Provenance) -> String {
    let (index, consent, previous, hash) = Default::default();
    digest(&Provenance { index, consent, previous, hash, ..record.clone() })
}

fn recommended(fields: &Fields) -> Result<Recommended, String> {
    let time = time(fields.get("timestamp")).ok_or("its timestamp is not a time")?;
    let given = fields.get("recommendation").and_then(|it| serde_json::from_str::<Value>(it).ok());
    let given = given.filter(|it| it["kind"].is_string()).ok_or("it has no recommendation")?;
    let text = |name: &str| given[name].as_str().unwrap_or_default().to_owned();
    let recommendation = Recommendation {
        kind: text("kind"),
        target: text("target"),
        rationale: text("rationale"),
        confidence: given["confidence"].as_f64().unwrap_or_default(),
        severity: serde_json::from_value(given["severity"].clone()).unwrap_or(Urgency::Info),
        evidence: given["evidence"].to_string(),
    };
    Ok(Recommended { time, recommendation, original: object_text(fields) })
}

fn imported_records(world: &World) -> HashSet<String> {
    let imported = each::<Provenance>(world).into_iter().filter(|it| it.1.is_imported());
    imported.map(|it| identity(it.1)).collect()
}

fn history(world: &World) -> Recommendations {
    Chain::id().get(world).cloned().unwrap_or_default()
}

impl Load for Papers {
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>> {
        let &Target { world, now, .. } = target;
        let (mut inputs, mut seen) = (Vec::new(), HashSet::default());
        for entry in &self.ledger {
            let id = entry.id();
            if !seen.insert(id) {
                report.already_present += 1;
            } else if target.is_new(id, report) {
                report.ledger_entries += 1;
                inputs.push(DepositVerdict::of(entry.clone(), now));
            }
        }
        let mut held = imported_records(world);
        for record in &self.records {
            if held.insert(identity(record)) {
                report.provenance_records += 1;
                inputs.push(Envelope::new(now, ImportRecord(record.clone())));
            } else {
                report.already_present += 1;
            }
        }

        // Merged first, so that only what the bounded history will keep is added.
        let (held, mut too_old) = (history(world), 0);
        let mut merged = held.clone();
        for line in &self.history {
            let is_repeat = merged.history.contains(line);
            report.already_present += u64::from(is_repeat);
            let is_late = merged.is_full() && merged.history[0].time >= line.time;
            too_old += u64::from(!is_repeat && is_late);
            if !is_repeat && !is_late {
                too_old +=
                    u64::from(merged.is_full() && !held.history.contains(&merged.history[0]));
                merged.insert(line.clone());
            }
        }
        for line in merged.history.into_iter().filter(|it| !held.history.contains(it)) {
            report.recommendations += 1;
            inputs.push(Envelope::new(now, ImportRecommendation(line)));
        }
        report.note_count("Not imported: recommendations older than the latest 500", too_old);
        Ok(inputs)
    }

    fn verify(&self, world: &World, _: &HashSet<Id>) -> Result<Parity> {
        let mut parity = Parity::default();
        for entry in &self.ledger {
            let id = entry.id();
            let found = id.get::<LedgerEntry>(world);
            if id.get::<Erased>(world).is_none() {
                parity.compare(id, "present", true, found.is_some());
                let given = |it: &LedgerEntry| LedgerEntry { blank: Vec::new(), ..it.clone() };
                found.inspect(|found| parity.compare_fields(id, &given(entry), &given(found)));
            }
        }
        let held = imported_records(world);
        for record in &self.records {
            parity.compare(Chain::id(), &record.call, true, held.contains(&identity(record)));
        }
        let held = history(world);
        let is_in_reach = |it: &&Recommended| !held.is_full() || it.time > held.history[0].time;
        for line in self.history.iter().filter(is_in_reach) {
            parity.compare(Chain::id(), &line.original, true, held.history.contains(line));
        }
        Ok(parity)
    }
}
