//! Finds what was changed in a world's two chains, and in what they vouch for.

use bevy_ecs::prelude::*;
use cortexel_agent::{
    Chain, Ended, InLedger, LedgerChain, LedgerEntry, LedgerLink, Provenance, digest,
};
use cortexel_core::{Erased, Id};
use foldhash::{HashMap, HashSet};

use super::{Audit, each};

/// What the members of both chains have.
trait Link: Component {
    const NOUN: &str;
    fn id_at(index: u64) -> Id;
    /// Its index, the hash before it and its own.
    fn place(&self) -> (u64, &str, &str);
    fn is_sealed(&self) -> bool;
}

macro_rules! link {
    ($($name:ident $noun:literal),+) => {$(
        impl Link for $name {
            const NOUN: &str = $noun;

            fn id_at(index: u64) -> Id {
                $name::id_at(index)
            }

            fn place(&self) -> (u64, &str, &str) {
                (self.index, &self.previous, &self.hash)
            }

            fn is_sealed(&self) -> bool {
                self.hash == self.due_hash()
            }
        }
    )+};
}
link!(Provenance "record", LedgerLink "ledger link");

impl Audit {
    /// Checks a world, and returns its records in order.
    pub(super) fn check<'w>(
        &mut self,
        world: &'w World,
        expected: &[String],
    ) -> Vec<(Id, &'w Provenance)> {
        self.chain = Chain::id().get(world).cloned().unwrap_or_default();
        self.ledger_chain = LedgerChain::of(world);
        let records = self.check_chain::<Provenance>(world, self.chain.clone());
        let links = self.check_chain::<LedgerLink>(world, self.ledger_chain.clone());
        self.check_calls(world, &records);
        self.check_entries(world, &links);
        self.check_facts(world);
        for hash in expected {
            let all = records.iter().map(|it| &it.1.hash).chain(links.iter().map(|it| &it.1.hash));
            if !all.chain([&self.fact_root.hash]).any(|it| it.eq_ignore_ascii_case(hash.trim())) {
                let reason = "it is in neither chain, and is not the root of the facts";
                self.fault(format!("head {hash}"), reason);
            }
        }
        records
    }

    fn check_chain<'w, L: Link>(&mut self, world: &'w World, end: Chain) -> Vec<(Id, &'w L)> {
        let mut links = each::<L>(world);
        links.sort_unstable_by_key(|&(id, it)| (it.place().0, id));
        let (mut due, mut before) = (0, "");
        for &(id, link) in &links {
            let (index, previous, hash) = link.place();
            let mut fault = |reason| self.fault(format!("{} {index}", L::NOUN), reason);
            if !link.is_sealed() {
                fault("it was edited: its hash does not fit its fields".to_owned());
            }
            if id != L::id_at(index) {
                fault("it was moved or inserted: its id does not fit its place".to_owned());
            } else if index > due {
                fault(format!("{} before it are missing", index - due));
            } else if previous != before && index == due {
                fault("it does not follow from the one before".to_owned());
            }
            if id == L::id_at(index) {
                (due, before) = (index.saturating_add(1), hash);
            }
        }
        let subject = format!("head of the {}s", L::NOUN);
        if due != end.length {
            self.fault(subject, format!("it counts {}, but the chain ends at {due}", end.length));
        } else if before != end.head {
            self.fault(subject, "it is not the hash of the last");
        }
        links
    }

    fn check_calls(&mut self, world: &World, records: &[(Id, &Provenance)]) {
        let mut recorded = HashSet::default();
        for (_, record) in records.iter().filter(|it| !it.1.is_imported()) {
            let call = record.call.parse().ok().and_then(|id: Id| id.entity(world));
            let due = call.and_then(|call| Provenance::of_call(world, call)).map(|due| {
                let (previous, hash) = (record.previous.clone(), record.hash.clone());
                Provenance { index: record.index, previous, hash, ..due }
            });
            let is_first = call.is_some_and(|call| recorded.insert(call));
            let reason = match due {
                None => "is missing, or is not one that leaves a record",
                Some(due) if due != **record => "disagrees with it",
                Some(_) if !is_first => "has an earlier record",
                Some(_) => continue,
            };
            self.fault(
                format!("record {}", record.index),
                format!("call {} {reason}", record.call),
            );
        }
        let is_unrecorded = |id: &Id| {
            let call = id.entity(world).filter(|call| !recorded.contains(call));
            call.and_then(|call| Provenance::of_call(world, call)).is_some()
        };
        let calls = each::<Ended>(world).into_iter().map(|(id, _)| id);
        let mut unrecorded = Vec::from_iter(calls.filter(is_unrecorded));
        unrecorded.sort_unstable();
        for id in unrecorded {
            self.fault(format!("call {id}"), "its record is missing");
        }
    }

    fn check_entries(&mut self, world: &World, links: &[(Id, &LedgerLink)]) {
        let last = HashMap::from_iter(links.iter().map(|&(_, link)| (link.entry, link)));
        let mut ids = Vec::from_iter(last.keys().copied());
        ids.extend(each::<InLedger>(world).into_iter().map(|it| it.0));
        ids.extend(each::<LedgerEntry>(world).into_iter().map(|it| it.0));
        ids.sort_unstable();
        ids.dedup();
        for id in ids {
            let words = id.get::<LedgerEntry>(world).map(digest).unwrap_or_default();
            let is_marked = |link: &LedgerLink| {
                id.get::<InLedger>(world).is_some_and(|it| it.link == link.index)
                    && id.get::<Erased>(world).is_some() == words.is_empty()
            };
            let reason = match last.get(&id) {
                None => "it was never deposited",
                Some(link) if link.words_digest == words && is_marked(link) => continue,
                Some(link) if words.is_empty() && !link.words_digest.is_empty() => {
                    "it is gone, and no removal is recorded"
                }
                Some(_) => "it was edited",
            };
            self.fault(format!("ledger entry {id}"), reason);
        }
    }
}
