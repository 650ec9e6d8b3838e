//! The journal: every accepted input, in sequence, without its content.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Database, Result, StoreError, database::unsigned};

/// One input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry<'a> {
    /// Its place, from 1 and without gaps.
    pub seq: u64,
    /// Its event time in Unix seconds.
    pub time: f64,
    /// Its versioned kind.
    pub kind: &'a str,
    /// Its body as JSON.
    pub body: &'a str,
}

/// Chains the parts, so that none can change, move or swap with another unnoticed.
pub(crate) fn checksum(seq: u64, parts: &[&[u8]]) -> u64 {
    parts.iter().fold(seq, |sum, part| xxh3_64_with_seed(part, sum))
}

impl<'a> Entry<'a> {
    fn checksum(&self) -> u64 {
        checksum(self.seq, &[&self.time.to_le_bytes(), self.kind.as_bytes(), self.body.as_bytes()])
    }

    fn read(row: &'a rusqlite::Row) -> Result<Self> {
        let (kind, body) = (row.get_ref(2)?.as_str()?, row.get_ref(3)?.as_str()?);
        let entry = Self { seq: unsigned(row, 0)?, time: row.get(1)?, kind, body };
        let is_sound = entry.checksum() == unsigned(row, 4)?;
        is_sound.then_some(entry).ok_or_else(|| StoreError::checksum("input", entry.seq))
    }
}

impl Database {
    /// The number of the last input, or 0.
    pub fn head(&self) -> Result<u64> {
        let mut last =
            self.connection.prepare_cached("SELECT coalesce(max(seq), 0) FROM journal")?;
        Ok(last.query_row([], |row| unsigned(row, 0))?)
    }

    /// Adds an input, within a write transaction.
    pub fn append(&self, entry: &Entry) -> Result<()> {
        let Entry { seq, time, kind, body } = *entry;
        let values = params![seq as i64, time, kind, body, entry.checksum() as i64];
        self.run("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Visits the inputs after `after`, up to `through`. Every one of them must be there.
    pub fn entries<E: From<StoreError>>(
        &self,
        after: u64,
        through: u64,
        mut visit: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let sql = "SELECT seq, time, kind, body, checksum FROM journal WHERE seq > ? AND seq <= ?";
        let missing = |seq| StoreError::Damaged(format!("input {seq} is missing")).into();
        let mut last = after;
        self.each_row(sql, [after as i64, through as i64], |row| {
            let entry = Entry::read(row)?;
            last += 1;
            if entry.seq == last { visit(entry) } else { Err(missing(last)) }
        })?;
        if last < through { Err(missing(last + 1)) } else { Ok(()) }
    }
}
