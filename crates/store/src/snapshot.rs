//! Snapshots: the state of the world after one input, in named pieces and without content.

use rusqlite::params;

use crate::{Access, Database, Result, StoreError, database::unsigned, journal::checksum};

/// The name of a snapshot's last piece, which shows that none is missing.
const END: &str = "";

fn read_piece<'a>(row: &'a rusqlite::Row, seq: u64, number: u64) -> Result<(&'a str, &'a [u8])> {
    let (name, data) = (row.get_ref(0)?.as_str()?, row.get_ref(2)?.as_blob()?);
    let is_sound =
        unsigned(row, 1)? == checksum(seq, &[&number.to_le_bytes(), name.as_bytes(), data]);
    is_sound.then_some((name, data)).ok_or_else(|| StoreError::checksum("snapshot", seq))
}

impl Database {
    /// Writes the snapshot after input `seq` and makes it the latest, unless a newer one is. The
    /// caller holds [`Task::Checkpoint`](crate::Task::Checkpoint).
    ///
    /// Each piece is a transaction of its own, so other writers never wait for the whole.
    pub fn write_snapshot<E: From<StoreError>>(
        &self,
        seq: u64,
        pieces: impl FnOnce(&mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<(), E>,
    ) -> Result<(), E> {
        if seq <= self.state()?.latest {
            return Ok(());
        }
        self.drop_unused_snapshots()?;
        let mut number = 0u64;
        let mut write = |name: &str, data: &[u8]| {
            let sum = checksum(seq, &[&number.to_le_bytes(), name.as_bytes(), data]);
            let values = params![seq as i64, number as i64, name, sum as i64, data];
            self.run("INSERT INTO snapshot VALUES (?, ?, ?, ?, ?)", values)?;
            number += 1;
            Ok(())
        };
        pieces(&mut write)?;
        self.transaction(Access::Write, || {
            write(END, &[])?;
            self.run("UPDATE state SET latest = ?", [seq as i64])
        })?;
        Ok(self.drop_unused_snapshots()?)
    }

    pub(crate) fn drop_unused_snapshots(&self) -> Result<()> {
        let sql = "DELETE FROM snapshot WHERE rowid IN (SELECT snapshot.rowid FROM snapshot, state
            WHERE seq NOT IN (base, latest) LIMIT 16)";
        while self.run(sql, [])? > 0 {}
        Ok(())
    }

    /// Visits the pieces of the snapshot after input `seq`, in order. Snapshot 0 has none.
    pub fn read_snapshot<E: From<StoreError>>(
        &self,
        seq: u64,
        mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut number, mut is_whole) = (0, seq == 0);
        let sql = "SELECT name, checksum, data FROM snapshot WHERE seq = ? ORDER BY number";
        self.each_row(sql, [seq as i64], |row| {
            let (name, data) = read_piece(row, seq, number)?;
            (number, is_whole) = (number + 1, name == END);
            if is_whole { Ok(()) } else { visit(name, data) }
        })?;
        let cut_short = || StoreError::Damaged(format!("snapshot {seq} is incomplete")).into();
        is_whole.then_some(()).ok_or_else(cut_short)
    }
}
