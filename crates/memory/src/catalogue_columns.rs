//! The catalogue's packed columns. Each answers for 64 documents at a time.

use cortexel_index::RowMask;

/// Documents in one word of a [`RowMask`].
const RUN: usize = 64;

/// The documents that have one label: a list while they are few, then a bit for each document.
pub(crate) enum Holders {
    Few(Vec<u32>),
    Many(RowMask),
}

impl Default for Holders {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl Holders {
    /// Adds a document that is later than all the others.
    pub fn push(&mut self, document: u32) {
        match self {
            Self::Many(all) => all.set(document as usize, true),
            Self::Few(list) => {
                list.push(document);
                // From here on the bits take less room than the list.
                if list.len() >= RUN.max(document as usize / 32) {
                    let mut all = RowMask::new();
                    self.add_to(&mut all);
                    *self = Self::Many(all);
                }
            }
        }
    }

    /// Adds or removes any document.
    pub fn set(&mut self, document: u32, holds: bool) {
        match self {
            Self::Many(all) => all.set(document as usize, holds),
            Self::Few(list) => {
                list.retain(|&it| it != document);
                list.extend(holds.then_some(document));
            }
        }
    }

    pub fn add_to(&self, set: &mut RowMask) {
        match self {
            Self::Few(list) => list.iter().for_each(|&it| set.set(it as usize, true)),
            Self::Many(all) => set.unite(all),
        }
    }
}

/// A time for some documents. Times mostly rise with the documents, so the earliest and latest of
/// a run usually settle all of it.
#[derive(Default)]
pub(crate) struct Times {
    spans: Vec<(f64, f64)>,
    times: Vec<[f64; RUN]>,
}

impl Times {
    pub fn set(&mut self, document: usize, time: f64) {
        let run = document / RUN;
        if run >= self.spans.len() {
            self.spans.resize(run + 1, (f64::INFINITY, f64::NEG_INFINITY));
            self.times.resize(run + 1, [0.0; RUN]);
        }
        let (earliest, latest) = self.spans[run];
        self.spans[run] = (earliest.min(time), latest.max(time));
        self.times[run][document % RUN] = time;
    }

    /// Narrows `documents`, which must all have a time, to those in `start..=end`.
    pub fn keep_within(&self, documents: &mut RowMask, start: f64, end: f64) {
        documents.retain_runs(|run| match self.spans[run] {
            (earliest, latest) if start <= earliest && latest <= end => u64::MAX,
            (earliest, latest) if latest < start || end < earliest => 0,
            _ => self.times[run]
                .iter()
                .rev()
                .fold(0, |bits, &time| bits << 1 | u64::from((start <= time) & (time <= end))),
        });
    }
}

/// A number for each document, kept as one set for each binary digit, so that a sum over any set
/// of documents is a few population counts.
#[derive(Default)]
pub(crate) struct Summable(Vec<RowMask>);

impl Summable {
    /// Gives a document its number, once.
    pub fn set(&mut self, document: usize, number: u64) {
        let digits = (u64::BITS - number.leading_zeros()) as usize;
        self.0.resize(self.0.len().max(digits), RowMask::new());
        for (digit, set) in self.0[..digits].iter_mut().enumerate() {
            set.set(document, number >> digit & 1 == 1);
        }
    }

    pub fn sum(&self, documents: &RowMask) -> u64 {
        let digits = self.0.iter().enumerate();
        digits.map(|(digit, set)| (set.count_shared(documents) as u64) << digit).sum()
    }
}

/// Which row of the search columns each document has. Both follow deposit order, so this is a few
/// long stretches.
#[derive(Default)]
pub(crate) struct Placement {
    stretches: Vec<Stretch>,
}

struct Stretch {
    document: usize,
    row: usize,
    len: usize,
}

impl Placement {
    pub fn push(&mut self, document: usize, row: usize) {
        match self.stretches.last_mut() {
            Some(last) if (last.document + last.len, last.row + last.len) == (document, row) => {
                last.len += 1;
            }
            _ => self.stretches.push(Stretch { document, row, len: 1 }),
        }
    }

    /// The rows, out of `rows`, that `documents` have or once had.
    pub fn rows_of(&self, documents: &RowMask, rows: usize) -> RowMask {
        let mut mask = RowMask::excluding(rows);
        for &Stretch { document, row, len } in &self.stretches {
            mask.unite_moved(documents, document..document + len, row);
        }
        mask
    }
}
