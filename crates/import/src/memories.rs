//! One list of memories from all the files of a store.

use std::{collections::hash_map, fmt, path::Path};

use foldhash::HashMap;

use crate::{
    MemoryFiles, Place, Remark, SourceError,
    moneta::{self, Row},
    synapse,
};

/// A memory's id in its own store.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SourceId {
    /// The bits of a UUID.
    Moneta(u128),
    /// Usually `mem_` and 12 hex digits.
    Synapse(String),
}

impl fmt::Display for SourceId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Moneta(bits) => write!(formatter, "{bits:032x}"),
            Self::Synapse(id) => formatter.write_str(id),
        }
    }
}

/// What a memory says.
#[derive(Clone, Debug)]
pub enum Body {
    /// Moneta's payload.
    Text(String),
    /// SYNAPSE's record.
    Record(Box<synapse::Record>),
}

/// Where Moneta held a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// In working memory.
    Volatile,
    /// On its way to the cold tier.
    Staged,
    /// In the cold tier.
    Consolidated,
}

/// A memory's life in Moneta.
#[derive(Clone, Copy, Debug)]
pub struct History {
    /// Its utility at `evaluated`, in 0..=1.
    pub utility: f64,
    /// When that was, in Unix seconds.
    pub evaluated: Option<f64>,
    /// The signals of attention that it has taken.
    pub attended: u64,
    /// Its protected floor, in 0..=1.
    pub floor: f64,
    /// Where it is.
    pub residence: Residence,
    /// When it was written to the cold tier.
    pub cold_since: Option<f64>,
}

/// A signal that Moneta had not yet applied.
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// Its weight.
    pub weight: f64,
    /// When it was given, in Unix seconds.
    pub time: f64,
}

/// One memory, from every file that holds it.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its id.
    pub id: SourceId,
    /// Where its body was read.
    pub place: Place,
    /// What it says.
    pub body: Body,
    /// Its vector in Moneta, which has a direction and fits `f32`; otherwise empty.
    pub vector: Vec<f64>,
    /// Its life in Moneta, if it had one.
    pub history: Option<History>,
    /// The attention that waits for it.
    pub attention: Vec<Attention>,
    /// The values that had to be changed.
    pub mended: Vec<Remark>,
}

impl Entry {
    fn of_record(place: Place, record: synapse::Record) -> Self {
        let id = SourceId::Synapse(record.id.clone());
        let (vector, history, attention, mended) = Default::default();
        Self { id, place, body: Body::Record(record.into()), vector, history, attention, mended }
    }

    /// SYNAPSE on Moneta keeps a whole record as the payload, and knows it by the id inside.
    fn of_row(Row { id, place, payload, vector, history, mended }: Row) -> Self {
        let (id, body) = match synapse::Record::from_payload(&payload) {
            Some(record) => (SourceId::Synapse(record.id.clone()), Body::Record(record.into())),
            None => (id, Body::Text(payload)),
        };
        Self { id, place, body, vector, history, attention: Vec::new(), mended }
    }

    /// Keeps what only an older copy of this memory knew.
    fn inherit(&mut self, older: Self) {
        if let (Some(history), Some(older)) = (&mut self.history, older.history) {
            history.cold_since = history.cold_since.or(older.cold_since);
        } else if self.history.is_none() {
            (self.history, self.mended) = (older.history, older.mended);
        }
        if self.vector.is_empty() {
            self.vector = older.vector;
        }
    }
}

/// Everything that a store holds.
#[derive(Debug, Default)]
pub struct Memories {
    /// Each memory once, in the store's own order.
    pub entries: Vec<Entry>,
    /// The lines, rows and prims that could not be read.
    pub skipped: Vec<Remark>,
    /// Signals for memories that the store no longer has.
    pub stray_attention: u64,
}

impl MemoryFiles {
    /// Reads the store. Of two copies of a memory, a line beats the snapshot, which beats the cold
    /// tier; within one of those the later wins. `key_file` is read only if a line is encrypted.
    pub fn read(&self, key_file: Option<&Path>) -> Result<Memories, SourceError> {
        let (mut skipped, mut merged) = (Vec::new(), Merged::default());
        let records = self.records.as_ref().map(|it| synapse::read(it, key_file, &mut skipped));
        let records = records.transpose()?.unwrap_or_default();
        let snapshot = self.snapshot.as_ref().map(|it| moneta::snapshot(it, &mut skipped));
        let (taken, rows) = snapshot.transpose()?.unwrap_or_default();
        let mut cold = Vec::new();
        for path in &self.cold_logs {
            cold.extend(moneta::cold_log(path, &mut skipped)?);
        }
        for path in &self.layers {
            cold.extend(moneta::layer(path, &mut skipped)?);
        }

        let cold_count = cold.len();
        let mut aliases = HashMap::default();
        for (number, row) in cold.into_iter().chain(rows).enumerate() {
            let known_as = row.id.clone();
            let index = merged.add(Entry::of_row(row), number < cold_count);
            aliases.insert(known_as, index);
        }
        for (place, record) in records {
            merged.add(Entry::of_record(place, record), false);
        }

        let mut stray_attention = 0;
        let signals = self.wal.as_ref().map(|path| moneta::wal(path, taken, &mut skipped));
        for (id, attention) in signals.transpose()?.unwrap_or_default() {
            match aliases.get(&id).or_else(|| merged.indices.get(&id)) {
                Some(&index) => merged.entries[index].1.attention.push(attention),
                None => stray_attention += 1,
            }
        }
        if merged.entries.is_empty() && !skipped.is_empty() {
            return Err(SourceError::Unreadable(skipped.swap_remove(0)));
        }
        Ok(Memories { entries: merged.in_order(), skipped, stray_attention })
    }
}

/// Entries with their rank, each replaced by any later copy.
#[derive(Default)]
struct Merged {
    entries: Vec<(Option<usize>, Entry)>,
    indices: HashMap<SourceId, usize>,
    added: usize,
}

impl Merged {
    fn add(&mut self, entry: Entry, is_cold: bool) -> usize {
        self.added += 1;
        // Moneta breaks ties by the order of its snapshot, not of its layers.
        let rank = (!is_cold).then_some(self.added);
        match self.indices.entry(entry.id.clone()) {
            hash_map::Entry::Occupied(index) => {
                let (held_rank, held) = &mut self.entries[*index.get()];
                let older = std::mem::replace(held, entry);
                held.inherit(older);
                *held_rank = held_rank.or(rank);
                *index.get()
            }
            hash_map::Entry::Vacant(index) => {
                self.entries.push((rank, entry));
                *index.insert(self.entries.len() - 1)
            }
        }
    }

    fn in_order(mut self) -> Vec<Entry> {
        self.entries.sort_by_cached_key(|&(rank, _)| rank);
        self.entries.into_iter().map(|(_, entry)| entry).collect()
    }
}
