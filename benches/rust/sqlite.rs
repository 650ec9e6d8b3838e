//! Bare SQLite: a text and a vector in one table, as durable as a store.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    measure::timed,
    rows::{self, Fill, Row},
    steps::Lap,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Open { store: PathBuf },
    Fill(Fill),
    Deposit(Row),
}

#[derive(Default)]
pub struct Contender(Option<Connection>);

impl Contender {
    pub fn take(&mut self, step: Step) -> Result<Lap> {
        let rows = match step {
            Step::Open { store } => {
                fs::create_dir_all(&store)?;
                let (seconds, connection) = timed(|| Connection::open(store.join("bare.db")))?;
                self.0.insert(connection).execute_batch(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                     CREATE TABLE IF NOT EXISTS
                     memories(id INTEGER PRIMARY KEY, time REAL, payload TEXT, vector BLOB)",
                )?;
                return Ok((seconds, Value::Null));
            }
            Step::Fill(fill) => rows::read(&fill.rows)?.collect::<Result<_>>()?,
            Step::Deposit(row) => vec![row],
        };
        let connection = self.0.as_mut().context("no database is open")?;
        Ok((timed(|| insert(connection, &rows))?.0, Value::Null))
    }
}

fn insert(connection: &mut Connection, rows: &[Row]) -> Result<()> {
    let transaction = connection.transaction()?;
    let mut insert =
        transaction.prepare_cached("INSERT INTO memories VALUES (NULL, 1.7e9, ?, ?)")?;
    for Row { text, vector } in rows {
        insert.execute((text, bytemuck::cast_slice::<f32, u8>(vector)))?;
    }
    drop(insert);
    Ok(transaction.commit()?)
}
