//! What an import did.

use cortexel_import::Remark;
use serde::Serialize;

use super::Parity;
use crate::Skipped;

/// The kind of source that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportFormat {
    /// A Moneta store.
    Moneta,
    /// A SYNAPSE store, with either backend.
    Synapse,
    /// A Harlo stage, whose records are exchanges and not memories.
    Harlo,
    /// A stage that Cortexel exported.
    Cortexel,
}

/// How the memories that were added can be searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct VectorCounts {
    /// By the vector that they came with.
    pub kept: u64,
    /// By this world's embedding of their text.
    pub embedded: u64,
    /// Not at all: no vector of this world's model was to be had.
    pub missing: u64,
}

/// What an import did, or in a dry run would do.
#[derive(Clone, Debug, Serialize)]
pub struct ImportReport {
    /// The kind of source.
    pub format: ImportFormat,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// Memories or exchanges added.
    pub added: u64,
    /// Entries added to the ledger.
    pub ledger_entries: u64,
    /// Opinions of facts added.
    pub facts: u64,
    /// Records of calls added to the chain.
    pub provenance_records: u64,
    /// Recommendations added to the history of health.
    pub recommendations: u64,
    /// Records whose id the world already had. They were left as they are.
    pub already_present: u64,
    /// Records that the world once had and has erased. They were left out.
    pub forgotten: u64,
    /// How many of those added have a floor.
    pub protected: u64,
    /// Signals of attention queued for the next sleep pass.
    pub attention_queued: u64,
    /// How those added can be searched.
    pub vectors: VectorCounts,
    /// The session that took a Harlo stage's exchanges.
    pub session: Option<String>,
    /// What could not be read.
    pub skipped: Vec<Skipped>,
    /// The values of added records that had to be changed.
    pub mended: Vec<Skipped>,
    /// Whatever else the user should know, in sentences.
    pub notes: Vec<String>,
    /// The result of [`verify`](super::ImportOptions::verify).
    pub parity: Option<Parity>,
    /// The ids that the world did not have before. A dry run has none.
    #[serde(skip)]
    pub new_ids: Vec<crate::Id>,
}

impl ImportReport {
    pub(super) fn new(format: ImportFormat, skipped: &[Remark]) -> Self {
        Self {
            format,
            dry_run: false,
            added: 0,
            ledger_entries: 0,
            facts: 0,
            provenance_records: 0,
            recommendations: 0,
            already_present: 0,
            forgotten: 0,
            protected: 0,
            attention_queued: 0,
            vectors: VectorCounts::default(),
            session: None,
            skipped: skipped.iter().map(Skipped::from).collect(),
            mended: Vec::new(),
            notes: Vec::new(),
            parity: None,
            new_ids: Vec::new(),
        }
    }

    /// Adds `count` after a note, unless there is nothing to count.
    pub(super) fn note_count(&mut self, what: &str, count: u64) {
        if count > 0 {
            self.notes.push(format!("{what}: {count}."));
        }
    }
}

impl From<&Remark> for Skipped {
    fn from(Remark { place, reason }: &Remark) -> Self {
        Self::new(&*place.file, place.line, reason)
    }
}
