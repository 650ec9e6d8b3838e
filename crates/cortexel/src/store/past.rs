//! Reads the journal for a history, in short transactions on a connection of its own.

use std::ops::RangeInclusive;

use cortexel_core::{Engine, Envelope, Time};
use cortexel_store::{Access, Database, Entry};

use super::{
    Store,
    codec::damaged,
    load::{Contents, Loader},
};
use crate::{Error, Result, history::PastInput, play::CHUNK};

/// Fails if the journal no longer reaches back to the input after `after`.
fn require_kept(database: &Database, after: u64) -> Result<()> {
    if database.state()?.base > after {
        return Err(Error::Invalid(format!("the history no longer reaches input {after}")));
    }
    Ok(())
}

impl Store {
    fn look_back<T>(&self, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let mut slot = self.historian.lock();
        // It is taken out, so that a panic cannot leave it in a transaction.
        let database = slot.take().map_or_else(|| self.folder.connect(Access::Read), Ok)?;
        let result = database.transaction(Access::Read, || read(&database));
        *slot = Some(database);
        result
    }

    pub fn past_range(&self) -> Result<RangeInclusive<u64>> {
        self.look_back(|database| Ok(database.state()?.base..=database.head()?))
    }

    pub fn has_other_plugins(&self) -> Result<bool> {
        self.look_back(|database| Ok(database.state()?.plugins != self.vocabulary.text))
    }

    /// Brings a new engine to input `base`, from which the journal starts.
    pub fn load_base(&self, engine: &mut Engine, base: u64, with_content: bool) -> Result<()> {
        if base == 0 {
            return Ok(());
        }
        // This takes as long as opening the store, and other reads should not wait for it.
        let database = &self.folder.connect(Access::Read)?;
        let contents = if with_content { Contents::Cached(&self.folder) } else { Contents::None };
        database.transaction(Access::Read, || {
            require_kept(database, base)?;
            let loader = Loader { database, vocabulary: &self.vocabulary, contents };
            loader.load(engine, base, base).map(drop)
        })
    }

    /// The inputs after `after`, up to `through`, with `None` for each of an unknown kind.
    pub fn read_past(
        &self,
        after: u64,
        through: u64,
        with_content: bool,
    ) -> Result<Vec<Option<Envelope>>> {
        self.look_back(|database| {
            require_kept(database, after)?;
            self.vocabulary.read_each_input(database, after, through, with_content)
        })
    }

    pub fn list_past(&self, after: u64, through: u64) -> Result<Vec<PastInput>> {
        let mut inputs = Vec::new();
        for after in (after..through).step_by(CHUNK) {
            let end = through.min(after + CHUNK as u64);
            self.look_back(|database| {
                require_kept(database, after)?;
                database.entries(after, end, |Entry { seq, time, kind, body }| {
                    let input = self.vocabulary.kinds.decode(kind, body).ok();
                    inputs.push(PastInput {
                        number: seq,
                        time: Time::from_unix(time).map_err(damaged)?,
                        kind: kind.into(),
                        subject: input.and_then(|input| input.any_subject()),
                        body: serde_json::from_str(body).map_err(damaged)?,
                    });
                    Ok(())
                })
            })?;
        }
        Ok(inputs)
    }
}
