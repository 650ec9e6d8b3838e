//! Content: the words and the vector that came with an input. It is stored once, apart from the
//! journal and the snapshots, so that erasing it is one overwrite.

use std::collections::HashMap;

use rusqlite::params;

use crate::{Database, Result, StoreError, database::unsigned, journal::checksum};

/// The id of the entity to which content belongs.
pub type Subject = [u8; 16];

const ERASED: Subject = [0; 16];

/// What came with one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Content<'a> {
    /// The input.
    pub seq: u64,
    /// The entity.
    pub subject: Subject,
    /// Everything but the vector, encoded by the caller.
    pub words: &'a [u8],
    /// Whether there is a vector too.
    pub has_vector: bool,
}

impl<'a> Content<'a> {
    fn checksum(&self) -> [u8; 8] {
        checksum(self.seq, &[&self.subject, &[self.has_vector.into()], self.words]).to_le_bytes()
    }

    /// The row's content, unless it was erased.
    fn read(row: &'a rusqlite::Row) -> Result<Option<Self>> {
        let (seq, subject, sum) = (unsigned(row, 0)?, row.get(1)?, row.get::<_, [u8; 8]>(4)?);
        let content =
            Self { seq, subject, has_vector: row.get(2)?, words: row.get_ref(3)?.as_blob()? };
        match subject {
            ERASED if sum == [0; 8] => Ok(None),
            _ if sum == content.checksum() => Ok(Some(content)),
            _ => Err(StoreError::checksum("the content of input", seq)),
        }
    }
}

fn read_vector<'a>(row: &'a rusqlite::Row) -> Result<Option<(u64, &'a [u8])>> {
    let (seq, floats) = (unsigned(row, 0)?, row.get_ref(2)?.as_blob()?);
    match u64::from_le_bytes(row.get(1)?) {
        0 if floats.iter().all(|&byte| byte == 0) => Ok(None),
        sum if sum == checksum(seq, &[floats]) => Ok(Some((seq, floats))),
        _ => Err(StoreError::checksum("the vector of input", seq)),
    }
}

impl Database {
    /// Adds the content of an input, within a write transaction.
    pub fn append_content(
        &self,
        seq: u64,
        subject: Subject,
        words: &[u8],
        vector: Option<&[f32]>,
    ) -> Result<()> {
        let content = Content { seq, subject, words, has_vector: vector.is_some() };
        let values = params![seq as i64, subject, content.has_vector, words, content.checksum()];
        self.run("INSERT INTO content VALUES (?, ?, ?, ?, ?)", values)?;
        if let Some(floats) = vector.map(bytemuck::cast_slice::<f32, u8>) {
            let values = params![seq as i64, checksum(seq, &[floats]).to_le_bytes(), floats];
            self.run("INSERT INTO vector VALUES (?, ?, ?)", values)?;
        }
        Ok(())
    }

    /// Visits the content that is not erased, of the inputs after `after` and up to `through`.
    pub fn contents<E: From<StoreError>>(
        &self,
        after: u64,
        through: u64,
        mut visit: impl FnMut(Content) -> Result<(), E>,
    ) -> Result<(), E> {
        let sql = "SELECT seq, subject, has_vector, words, checksum FROM content WHERE seq > ? AND seq <= ?";
        self.each_row(sql, [after as i64, through as i64], |row| {
            Content::read(row)?.map_or(Ok(()), &mut visit)
        })
    }

    /// Like [`contents`](Self::contents) for vectors, each as its input and little-endian floats.
    pub fn vectors<E: From<StoreError>>(
        &self,
        after: u64,
        through: u64,
        mut visit: impl FnMut(u64, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let sql = "SELECT seq, checksum, floats FROM vector WHERE seq > ? AND seq <= ?";
        self.each_row(sql, [after as i64, through as i64], |row| {
            read_vector(row)?.map_or(Ok(()), |(seq, floats)| visit(seq, floats))
        })
    }

    /// Overwrites each subject's content up to the given input, within a write transaction. The
    /// old pages stay in the log until [`empty_log`](Self::empty_log).
    pub fn erase(&self, subjects: &HashMap<Subject, u64>) -> Result<()> {
        let Some(&last) = subjects.values().max() else { return Ok(()) };
        let mut doomed = Vec::new();
        self.each_row("SELECT seq, subject FROM content", [], |row| {
            let seq = unsigned(row, 0)?;
            if subjects.get(&row.get::<_, Subject>(1)?).is_some_and(|&through| seq <= through) {
                doomed.push(seq as i64);
            }
            Ok::<_, StoreError>(())
        })?;
        // At the same length, SQLite overwrites a row where it lies.
        for seq in doomed {
            let sql = "UPDATE content SET subject = zeroblob(16), words = zeroblob(length(words)),
                checksum = zeroblob(8) WHERE seq = ?";
            self.run(sql, [seq])?;
            let sql = "UPDATE vector SET checksum = zeroblob(8), floats = zeroblob(length(floats))
                WHERE seq = ?";
            self.run(sql, [seq])?;
        }
        self.run("UPDATE state SET scrub_due = ?", [last as i64]).map(drop)
    }
}
