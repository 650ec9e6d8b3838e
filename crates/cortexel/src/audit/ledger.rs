//! Adding to the ledger, and reading it.

use bevy_ecs::world::World;
use cortexel_agent::{
    DepositVerdict, InLedger, LedgerEntry, LedgerLink, RemoveVerdict, object_text,
};
use cortexel_core::{Id, Time};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::each;
use crate::{Error, Result, Runtime};

/// An entry as the ledger holds it.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerItem {
    /// Its id.
    pub id: Id,
    /// When this ledger took it.
    pub deposited: Time,
    /// What it says.
    #[serde(serialize_with = "as_given")]
    pub entry: LedgerEntry,
}

fn as_given<S: Serializer>(entry: &LedgerEntry, serializer: S) -> Result<S::Ok, S::Error> {
    // As text, so that a long number keeps its digits. Only an edited stage gives bad JSON.
    match RawValue::from_string(object_text(&entry.fields())) {
        Ok(text) => text.serialize(serializer),
        Err(_) => entry.to_json().serialize(serializer),
    }
}

impl LedgerItem {
    /// Those of a world, oldest first.
    pub fn all(world: &World) -> Vec<Self> {
        let mut entries = each::<InLedger>(world);
        entries.sort_unstable_by_key(|&(id, it)| (it.link, id));
        let item = |(id, it): (Id, &InLedger)| {
            let link = LedgerLink::id_at(it.link).get::<LedgerLink>(world);
            let deposited = link.map(|it| it.time).unwrap_or_default();
            Some(Self { id, deposited, entry: id.get::<LedgerEntry>(world)?.clone() })
        };
        entries.into_iter().filter_map(item).collect()
    }
}

impl Runtime {
    /// Adds a verdict to the ledger, unless the same is there, and returns its id.
    pub fn ledger_add(&self, entry: LedgerEntry) -> Result<Id> {
        entry.validate().map_err(|error| Error::Invalid(error.to_string()))?;
        let id = entry.id();
        self.write(|writer| match id.get::<LedgerEntry>(writer.world()) {
            Some(_) => Ok(()),
            None => writer.apply(vec![DepositVerdict::of(entry, writer.now)]),
        })?;
        Ok(id)
    }

    /// The ledger's entries, oldest first.
    pub fn ledger(&self) -> Result<Vec<LedgerItem>> {
        self.read(LedgerItem::all)
    }

    /// Erases an entry's words from every file of the store. An import does not bring it back.
    pub fn ledger_remove(&self, id: Id) -> Result<()> {
        self.scrub_after(self.write(|writer| writer.apply_now(RemoveVerdict { id })))
    }
}
