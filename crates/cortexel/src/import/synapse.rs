//! Where each field of a SYNAPSE record goes.

use cortexel_core::Time;
use cortexel_import::synapse;
use cortexel_memory::{Details, Link, Record};
use serde::de::DeserializeOwned;

/// The record, its details and when it was made. `note` is told of each value that is changed.
pub(super) fn convert(
    source: synapse::Record,
    note: &mut impl FnMut(String),
) -> (Record, Details, Option<Time>) {
    let record = Record {
        payload: source.content,
        kind: named(source.memory_type),
        tier: named(source.tier),
        tags: source.tags,
        source: source.source.or_else(|| Some("user".to_owned())),
        author: if_set(source.agent_id),
        ..Record::default()
    };
    let link = |link: synapse::Link| Link {
        target: link.target_id,
        kind: named(link.link_type),
        reason: link.reason,
        created: time(&link.created_at, note),
        bidirectional: link.bidirectional,
    };
    let details = Details {
        summary: if_set(source.summary),
        keywords: source.keywords,
        links: source.links.into_iter().map(link).collect(),
        scene_file: if_set(source.hip_file),
        scene_version: Some(whole(source.hip_version, note)).filter(|&version| version != 0),
        node_paths: source.node_paths,
        frame: source.frame.map(|frame| whole(frame, note)),
        frame_range: source.frame_range.map(|range| range.map(|frame| whole(frame, note))),
        reasons: Vec::from_iter(if_set(source.reasoning)),
        alternatives: source.alternatives,
        status: if_set(source.status),
        uri: if_set(source.ref_uri),
        confidence: source.confidence.or(Some(1.0)),
        updated: time(&source.updated_at, note),
        original_id: Some(source.id),
        folded: source.is_consolidated,
        folded_into: source.consolidated_into,
        original_vector: source.embedding.into_iter().collect::<Option<_>>().unwrap_or_else(|| {
            note("its embedding was not finite and was dropped".to_owned());
            Vec::new()
        }),
    };
    (record, details, time(&source.created_at, note))
}

fn if_set(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// SYNAPSE's names, which the reader has checked, are also ours.
fn named<T: DeserializeOwned + Default>(name: String) -> T {
    serde_json::from_value(name.into()).unwrap_or_default()
}

fn time(text: &str, note: &mut impl FnMut(String)) -> Option<Time> {
    let parsed = (!text.is_empty()).then(|| text.parse::<Time>())?;
    parsed.map_err(|_| note(format!("{text:?} is not a time and was dropped"))).ok()
}

fn whole(number: f64, note: &mut impl FnMut(String)) -> i64 {
    let rounded = number.round() as i64;
    if rounded as f64 != number {
        note(format!("{number:?} was rounded to {rounded}"));
    }
    rounded
}
