//! Streams the spans out of a trace document of any size, whatever its envelope.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;

use super::span::{self, Resource, Span};
use crate::{
    json::{self, Flaw, Json},
    shrink::{Lifted, Shrinker},
};

/// Spans are parsed, in parallel, whenever this much of the document has passed.
const BATCH_BYTES: usize = 2 << 20;

/// Any level of an envelope, after its spans were replaced with their ordinals.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    resource: Option<Resource<'a>>,
    #[serde(rename = "resourceSpans", alias = "resource_spans", alias = "batches")]
    #[serde(alias = "scopeSpans", alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    inner: Option<Vec<Envelope<'a>>>,
    /// A query API may put one more object around it.
    #[serde(alias = "result")]
    trace: Option<Box<Envelope<'a>>>,
    spans: Option<Vec<usize>>,
}

/// Each span or flaw, with the number of newlines before it.
type Parsed = Vec<(u64, Result<Span, Flaw>)>;

pub(crate) struct Document {
    shrinker: Shrinker,
    unparsed: usize,
    latest: f64,
    spans: Parsed,
}

impl Document {
    pub fn new(latest: f64) -> Self {
        Self { shrinker: Shrinker::for_trace(), unparsed: 0, latest, spans: Vec::new() }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.shrinker.feed(bytes);
        self.unparsed += bytes.len();
        if self.unparsed >= BATCH_BYTES {
            self.parse_lifted();
        }
    }

    /// The spans that were whole, and what is wrong with the envelope, if anything.
    pub fn finish(mut self) -> (Parsed, Option<Flaw>) {
        self.parse_lifted();
        let Self { shrinker, mut spans, .. } = self;
        let flaw =
            shrinker.finish().and_then(|envelope| name_services(&envelope, &mut spans)).err();
        (spans, flaw)
    }

    fn parse_lifted(&mut self) {
        let latest = self.latest;
        self.unparsed = 0;
        let lifted = self.shrinker.lifted.par_drain(..).with_min_len(64);
        self.spans.par_extend(lifted.map(|Lifted { line, json }| {
            (line, json::utf8(&json).and_then(|text| span::parse(text, latest)))
        }));
    }
}

fn name_services(envelope: &[u8], spans: &mut Parsed) -> Result<(), Flaw> {
    for document in serde_json::Deserializer::from_str(json::utf8(envelope)?).into_iter::<Json>() {
        let document = document.map_err(|error| json::flaw(&error))?;
        let is_list = document.raw().starts_with('[');
        for export in if is_list { document.items() } else { vec![document] } {
            export.parse::<Envelope>().ok_or("not a trace export")?.name(None, spans);
        }
    }
    Ok(())
}

impl Envelope<'_> {
    fn name(&self, outer: Option<&Arc<str>>, spans: &mut Parsed) {
        let own = self.resource.as_ref().and_then(Resource::service);
        let service = own.as_ref().or(outer);
        for &ordinal in self.spans.iter().flatten() {
            if let (Some((_, Ok(span))), Some(service)) = (spans.get_mut(ordinal), service) {
                span.service = Some(service.clone());
            }
        }
        for inner in self.inner.iter().flatten().chain(self.trace.as_deref()) {
            inner.name(service, spans);
        }
    }
}
