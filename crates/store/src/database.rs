//! Connections, transactions and the store's one row of state.

use std::{path::Path, thread, time::Duration};

use rusqlite::{Connection, OpenFlags, Params, config::DbConfig, params};

use crate::{Result, StoreError, journal::checksum};

/// The version of the layout that this release writes.
pub const FORMAT: i64 = 1;

/// "CRTX".
const APPLICATION_ID: i64 = 0x4352_5458;

/// Rows of `content` and `vector` are only appended and overwritten in place. SQLite then never
/// moves one, so overwriting it leaves no older copy in the file.
const SCHEMA: &str = "
    CREATE TABLE state(
        rules INTEGER NOT NULL, plugins TEXT NOT NULL, checksum INTEGER NOT NULL,
        base INTEGER NOT NULL, latest INTEGER NOT NULL,
        scrub_due INTEGER NOT NULL, vacuum_due INTEGER NOT NULL, identity INTEGER NOT NULL);
    INSERT INTO state VALUES (0, '', 0, 0, 0, 0, 0, random());
    CREATE TABLE journal(
        seq INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL,
        checksum INTEGER NOT NULL);
    CREATE TABLE content(
        seq INTEGER PRIMARY KEY, subject BLOB NOT NULL, has_vector INTEGER NOT NULL,
        words BLOB NOT NULL, checksum BLOB NOT NULL);
    CREATE TABLE vector(seq INTEGER PRIMARY KEY, checksum BLOB NOT NULL, floats BLOB NOT NULL);
    CREATE TABLE snapshot(
        seq INTEGER NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL,
        checksum INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (seq, number));";

/// Short naps give a waiting process a fair chance between another's commits.
const NAP: Duration = Duration::from_micros(500);
/// How long a call waits for another program before it gives up.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// What a connection may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It changes no byte of the database.
    Read,
    /// It reads and writes.
    Write,
}

/// How a process holds the database's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Shared,
    Sole,
    WriteProtected,
}

/// The store's bookkeeping.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// The version of the rules by which its journal is applied; 0 in a new store.
    pub rules: u64,
    /// The kinds of input and persistent types that its plugins registered, one on each line.
    pub plugins: String,
    /// The snapshot from which the whole remaining journal replays; 0 is the empty world.
    pub base: u64,
    /// The newest snapshot.
    pub latest: u64,
    /// The input whose erasure may have left copies in other files, or 0.
    pub scrub_due: u64,
    pub(crate) vacuum_due: bool,
    pub(crate) identity: u64,
}

/// One connection to a store's database.
pub struct Database {
    pub(crate) connection: Connection,
    found_a_log: bool,
}

pub(crate) fn create(path: &Path) -> Result<()> {
    let connection = Connection::open(path)?;
    // Five vectors of 384 floats fill a page of 8 KiB, where two leave a quarter of 4 KiB empty.
    connection.execute_batch(&format!(
        "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {SCHEMA}
         PRAGMA journal_mode = WAL;"
    ))?;
    Ok(connection.close().map_err(|(_, error)| error)?)
}

/// Waits for another connection, unless `naps` have used up `limit`.
pub(crate) fn nap_within(limit: Duration, naps: i32) -> bool {
    thread::sleep(NAP);
    NAP * naps.unsigned_abs() < limit
}

pub(crate) fn wait_patiently(naps: i32) -> bool {
    nap_within(PATIENCE, naps)
}

/// SQLite's name for a file that no one changes, which it reads without making a log beside it.
fn as_immutable(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    format!("file:{}?immutable=1", String::from_iter(bytes.map(|byte| format!("%{byte:02x}"))))
}

impl Database {
    pub(crate) fn connect(path: &Path, access: Access, sharing: Sharing) -> Result<Self> {
        let log = path.with_extension("db-wal").metadata();
        let found_a_log = log.as_ref().is_ok_and(|log| log.len() > 0);
        // Even a reader opens it for writing, or SQLite could not remove the log that it starts.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = match sharing {
            Sharing::WriteProtected if log.is_err() => {
                Connection::open_with_flags(as_immutable(path), flags | OpenFlags::SQLITE_OPEN_URI)
            }
            // This locks the file for the process, and keeps the log's index on the heap.
            Sharing::Sole if cfg!(unix) => {
                Connection::open_with_flags_and_vfs(path, flags, "unix-excl")
            }
            _ => Connection::open_with_flags(path, flags),
        }?;
        connection.busy_handler(Some(wait_patiently))?;
        connection.set_prepared_statement_cache_capacity(32);
        let database = Self { connection, found_a_log };
        database.tidy_on_close(false)?;

        let pragma =
            |name| database.connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        if pragma("application_id")? != APPLICATION_ID {
            return Err(StoreError::Damaged("store.db is not a Cortexel database".into()));
        }
        match pragma("user_version")? {
            FORMAT => {}
            newer if newer > FORMAT => return Err(StoreError::Newer(newer)),
            other => return Err(StoreError::Damaged(format!("there is no format {other}"))),
        }
        database.connection.execute_batch(match access {
            Access::Read => "PRAGMA query_only = ON",
            Access::Write => {
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                 PRAGMA journal_size_limit = 16777216"
            }
        })?;
        Ok(database)
    }

    /// Whether closing may move a log that was found on opening into the database. It starts
    /// off, so that a store is only changed once it is known to be sound.
    pub fn tidy_on_close(&self, tidy: bool) -> Result<()> {
        let leave = self.found_a_log && !tidy;
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leave)?;
        Ok(())
    }

    pub(crate) fn run(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// Calls `visit` for each row of a query.
    pub(crate) fn each_row<E: From<StoreError>>(
        &self,
        sql: &str,
        parameters: impl Params,
        mut visit: impl FnMut(&rusqlite::Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut statement = self.connection.prepare_cached(sql).map_err(StoreError::from)?;
        let mut rows = statement.query(parameters).map_err(StoreError::from)?;
        while let Some(row) = rows.next().map_err(StoreError::from)? {
            visit(row)?;
        }
        Ok(())
    }

    /// Starts a transaction: one that sees a single moment, or the store's one write transaction.
    pub fn begin(&self, access: Access) -> Result<()> {
        self.run(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, []).map(drop)
    }

    /// Ends the transaction. What it wrote is on disk when this returns.
    pub fn commit(&self) -> Result<()> {
        self.run("COMMIT", []).map(drop)
    }

    /// Abandons the transaction, if SQLite has not already.
    pub fn roll_back(&self) {
        if !self.connection.is_autocommit() {
            let _ = self.run("ROLLBACK", []);
        }
    }

    /// Does `work` in one transaction, or as part of the one that is open.
    pub fn transaction<T, E: From<StoreError>>(
        &self,
        access: Access,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if !self.connection.is_autocommit() {
            return work();
        }
        self.begin(access)?;
        let result = work().and_then(|value| Ok(self.commit().map(|()| value)?));
        self.roll_back();
        result
    }

    /// The store's bookkeeping.
    pub fn state(&self) -> Result<State> {
        let sql = "SELECT rules, plugins, base, latest, scrub_due, vacuum_due, identity, checksum
            FROM state";
        let (state, sum) = self.connection.prepare_cached(sql)?.query_row([], |row| {
            let state = State {
                rules: unsigned(row, 0)?,
                plugins: row.get(1)?,
                base: unsigned(row, 2)?,
                latest: unsigned(row, 3)?,
                scrub_due: unsigned(row, 4)?,
                vacuum_due: row.get(5)?,
                identity: unsigned(row, 6)?,
            };
            Ok((state, unsigned(row, 7)?))
        })?;
        let is_sound = (state.rules, sum) == (0, 0)
            || sum == checksum(state.rules, &[state.plugins.as_bytes()]);
        is_sound
            .then_some(state)
            .ok_or_else(|| StoreError::Damaged("the list of plugins fails its checksum".into()))
    }

    /// Records the rules and plugins that write from now on.
    pub fn set_rules(&self, rules: u64, plugins: &str) -> Result<()> {
        let values = params![rules as i64, plugins, checksum(rules, &[plugins.as_bytes()]) as i64];
        self.run("UPDATE state SET rules = ?, plugins = ?, checksum = ?", values).map(drop)
    }
}

pub(crate) fn unsigned(row: &rusqlite::Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
