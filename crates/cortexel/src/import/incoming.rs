//! A memory of any source, in this world's terms.

use cortexel_core::{Envelope, Id, Time};
use cortexel_import::{Body, Entry, History, Place, Remark, Residence, SourceId};
use cortexel_memory::{
    Adopt, Deposit, Details, Gist, MemoryState, QueuedAttention, Record, Space, Vector,
};

use super::{Parts, synapse};

pub(super) struct Incoming {
    pub id: Id,
    pub place: Place,
    pub record: Record,
    pub details: Details,
    pub gist: Option<Gist>,
    /// A vector of the source's own model, or nothing.
    pub vector: Vec<f64>,
    /// When it was made, if the source says.
    pub created: Option<Time>,
    pub life: Life,
    pub mended: Vec<Remark>,
}

/// The part of a memory that changes with use.
pub(super) struct Life {
    pub utility: f64,
    pub since: Option<Time>,
    pub attended: u64,
    pub floor: f64,
    pub state: MemoryState,
    pub cold_since: Option<Time>,
    pub queued: Option<QueuedAttention>,
    pub superseded: Option<Time>,
}

impl Life {
    fn unused(since: Option<Time>) -> Self {
        let (state, cold_since, queued) = (MemoryState::Volatile, None, None);
        Self {
            utility: 1.0,
            since,
            attended: 0,
            floor: 0.0,
            state,
            cold_since,
            queued,
            superseded: None,
        }
    }

    fn in_moneta(history: History, mut time: impl FnMut(f64) -> Option<Time>) -> Self {
        let state = match history.residence {
            Residence::Volatile => MemoryState::Volatile,
            Residence::Staged => MemoryState::StagedForSync,
            Residence::Consolidated => MemoryState::Consolidated,
        };
        let History { utility, attended, floor, evaluated, cold_since, .. } = history;
        let (since, cold_since) = (evaluated.and_then(&mut time), cold_since.and_then(time));
        Self { utility, since, attended, floor, state, cold_since, queued: None, superseded: None }
    }
}

impl From<Entry> for Incoming {
    fn from(entry: Entry) -> Self {
        let Entry { id: name, place, body, mut vector, history, attention, mut mended } = entry;
        let mut note = |what: String| mended.push(place.remark(format!("{name}: {what}")));
        let (record, mut details, created) = match body {
            Body::Text(payload) => {
                (Record { payload, ..Record::default() }, Details::default(), None)
            }
            Body::Record(record) => synapse::convert(*record, &mut note),
        };
        let id = match &name {
            &SourceId::Moneta(bits) => Id::from_u128(bits),
            SourceId::Synapse(original) => {
                details.original_id = Some(original.clone());
                // SYNAPSE is asked in words, and does not say which model made its vectors.
                let unused = std::mem::take(&mut vector);
                if details.original_vector.is_empty() {
                    details.original_vector = unused;
                }
                Id::named("synapse", original)
            }
        };
        let mut time = |seconds| Time::from_unix(seconds).map_err(|it| note(it.to_string())).ok();
        let mut life = match history {
            Some(history) => Life::in_moneta(history, &mut time),
            None => Life::unused(details.updated.max(created)),
        };
        if life.floor == 0.0 {
            life.floor = record.default_floor();
        }
        for signal in attention {
            let queued = life.queued.get_or_insert_default();
            queued.weight = (queued.weight + signal.weight).clamp(f64::MIN, f64::MAX);
            queued.signals += 1;
            queued.latest = queued.latest.max(time(signal.time).unwrap_or_default());
        }
        Self { id, place, record, details, gist: None, vector, created, life, mended }
    }
}

impl Incoming {
    /// The latest moment that it speaks of.
    pub fn latest(&self) -> Option<Time> {
        let Life { since, cold_since, queued, .. } = self.life;
        self.created.max(since).max(cold_since).max(queued.map(|queued| queued.latest))
    }

    /// Its details, which take in its vector unless search uses that.
    pub fn details_with(&self, is_vector_kept: bool) -> Details {
        let mut details = self.details.clone();
        if !is_vector_kept && details.original_vector.is_empty() {
            details.original_vector.clone_from(&self.vector);
        }
        details
    }

    /// The inputs that adopt it, given its record, details and vector for this world.
    pub fn inputs(
        &self,
        (record, details, vector): (Record, Details, Option<(Vector, Space)>),
        dimension: usize,
        now: Time,
    ) -> impl Iterator<Item = Envelope> + use<> {
        let Life { utility, since, attended, floor, state, cold_since, queued, .. } = self.life;
        // Moneta keeps no time of birth, so the earliest that it does keep stands in.
        let earliest = since.into_iter().chain(cold_since).min();
        let created = self.created.or(earliest).unwrap_or(now);
        let deposit = Deposit { id: self.id, floor, dimension: dimension as u32, sourced: true };
        let since = since.unwrap_or(created);
        let adopt = Adopt { deposit, utility, since, attended, state, cold_since };
        let details = Some(details).filter(|details| *details != Details::default());
        let input = Envelope::new(created, adopt);
        // A deposit needs text, but Moneta and SYNAPSE both hold memories with none.
        let (input, textless) = match Record::check_text(&record.payload) {
            Ok(()) => (input.with(record), None),
            Err(_) => (input, Some(Parts::of(self.id).at(created).with(record))),
        };
        let (vector, maker) = vector.unzip();
        let input = vector.into_iter().fold(input, Envelope::with);
        let input = maker.flatten().into_iter().fold(input, Envelope::with);
        let input = details.into_iter().fold(input, Envelope::with);
        let input = self.gist.clone().into_iter().fold(input, Envelope::with);
        // Attention comes with a new memory only, so no signal is ever queued twice.
        let queued =
            queued.map(|it| Parts::of(self.id).with("memory.queued_attention", it).at(it.latest));
        [Some(input), textless, queued].into_iter().flatten()
    }
}
