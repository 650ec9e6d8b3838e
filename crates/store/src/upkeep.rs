//! Work on the database as a whole: compacting, scrubbing, copying and checking.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rusqlite::Connection;

use crate::{
    Access, Database, Folder, Result, StoreError,
    database::{PATIENCE, nap_within, wait_patiently},
    folder,
};

/// Emptying the log keeps writers out while it waits for readers, so it takes turns with them.
const TURN: Duration = Duration::from_millis(50);

impl Database {
    /// Makes the latest snapshot the one from which the journal replays.
    pub fn rebase(&self) -> Result<()> {
        self.run("UPDATE state SET base = latest", [])?;
        self.drop_unused_snapshots()
    }

    /// Drops the latest snapshot, so that the next is made from the base.
    pub fn rewind(&self) -> Result<()> {
        self.run("UPDATE state SET latest = base", [])?;
        self.drop_unused_snapshots()
    }

    /// Drops the journal before the latest snapshot, and the rows that were erased. The caller
    /// holds [`Task::Checkpoint`](crate::Task::Checkpoint). Returns how many inputs went.
    pub fn compact(&mut self) -> Result<u64> {
        let dropped = self.transaction(Access::Write, || {
            self.rebase()?;
            self.run("UPDATE state SET vacuum_due = 1", [])?;
            self.run("DELETE FROM vector WHERE seq IN (SELECT seq FROM content WHERE subject = zeroblob(16))", [])?;
            self.run("DELETE FROM content WHERE subject = zeroblob(16)", [])?;
            // The snapshot's own input stays, since it may be the one that gives the head.
            self.run("DELETE FROM journal WHERE seq < (SELECT base FROM state)", [])
        })?;
        self.empty_log()?;
        Ok(dropped as u64)
    }

    /// Leaves no earlier version of any row in the database or its log. It waits for readers.
    pub fn empty_log(&mut self) -> Result<()> {
        self.empty_log_within(PATIENCE)
    }

    /// As [`empty_log`](Self::empty_log), but gives up on readers after `patience`.
    pub fn empty_log_within(&mut self, patience: Duration) -> Result<()> {
        // Deleting rows moves their neighbours and may leave copies, which only a rebuild removes.
        if self.state()?.vacuum_due {
            self.connection.execute_batch("VACUUM; UPDATE state SET vacuum_due = 0")?;
        }
        self.connection.busy_handler(Some(|naps| nap_within(TURN, naps)))?;
        let truncated = self.truncate_log(patience);
        self.connection.busy_handler(Some(wait_patiently))?;
        truncated
    }

    fn truncate_log(&self, patience: Duration) -> Result<()> {
        let began = Instant::now();
        while self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            if began.elapsed() > patience {
                return Err(StoreError::Busy);
            }
            thread::sleep(TURN);
        }
        Ok(())
    }

    /// Notes that the erasures up to input `seq` have reached every file.
    pub fn mark_scrubbed(&self, seq: u64) -> Result<()> {
        self.run("UPDATE state SET scrub_due = 0 WHERE scrub_due = ?", [seq as i64]).map(drop)
    }

    /// Copies the store as it is at one moment into `folder`, which becomes a store of its own.
    pub fn back_up(&self, folder: &Path) -> Result<()> {
        if Folder::holds_store(folder) {
            return Err(StoreError::io(folder)(std::io::ErrorKind::AlreadyExists.into()));
        }
        folder::install(folder, |draft| {
            let name = draft.to_str().ok_or(rusqlite::Error::InvalidPath(draft.to_owned()))?;
            self.connection.execute("VACUUM INTO ?", [name])?;
            Ok(Connection::open(draft)?.execute_batch("PRAGMA journal_mode = WAL")?)
        })
    }

    /// Fails if rows have dropped out of sight, which their own checksums cannot show. Gaps in the
    /// journal and the vectors are found as they are read.
    pub fn require_no_lost_rows(&self) -> Result<()> {
        let fault: String =
            self.connection.query_row("PRAGMA quick_check(content)", [], |row| row.get(0))?;
        if fault != "ok" {
            return Err(StoreError::Damaged(fault));
        }
        let sql = "SELECT max(latest, (SELECT coalesce(max(seq), 0) FROM content))
            > (SELECT coalesce(max(seq), 0) FROM journal) FROM state";
        if self.connection.query_row(sql, [], |row| row.get(0))? {
            return Err(StoreError::Damaged("the last inputs are missing".into()));
        }
        Ok(())
    }

    /// What SQLite finds wrong with the structure of the file.
    pub fn structural_faults(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        self.each_row("PRAGMA integrity_check(10)", [], |row| {
            faults.push(row.get(0)?);
            Ok::<_, StoreError>(())
        })?;
        faults.retain(|line: &String| line != "ok");
        Ok(faults)
    }
}
