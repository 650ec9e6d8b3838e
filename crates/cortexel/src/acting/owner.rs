//! Each open call names the runtime that owns it, which holds a file lock for as long as it lives.
//! Once that lock is free, no one will ever end the call, and whoever notices does.

use bevy_ecs::prelude::*;
use cortexel_agent::{Dispatched, EndCall, Ended, Ending, Open};
use cortexel_core::{Envelope, Id};
use cortexel_store::Presence;
use foldhash::HashMap;

use super::{consent::random, follow::Acts};
use crate::{Result, Runtime};

pub(super) struct Owner {
    id: Id,
    _presence: Option<Presence>,
}

impl Runtime {
    /// The id under which this runtime owns its calls and turns.
    pub(crate) fn owner(&self) -> Result<Id> {
        let mut owner = self.shared.desk.owner.lock();
        if let Some(owner) = &*owner {
            return Ok(owner.id);
        }
        let id = Id::from_u128(u128::from_le_bytes(random()?));
        let presence = self.shared.store.as_ref().map(|it| it.folder.announce(&id.to_string()));
        Ok(owner.insert(Owner { id, _presence: presence.transpose()? }).id)
    }

    /// Whether the runtime with this id is still open, in any process.
    pub fn is_alive(&self, owner: Id) -> bool {
        self.is_the_owner(owner)
            || self.shared.store.as_ref().is_some_and(|it| it.folder.is_present(&owner.to_string()))
    }

    fn is_the_owner(&self, owner: Id) -> bool {
        self.shared.desk.owner.lock().as_ref().is_some_and(|it| it.id == owner)
    }

    /// Whether no one will end this open call. Ours is in that state when its end was not saved.
    pub(super) fn is_orphan(&self, call: Id, &Open { owner }: &Open) -> bool {
        match self.is_the_owner(owner) {
            true => !self.shared.desk.pending.lock().contains_key(&call),
            false => !self.is_alive(owner),
        }
    }

    /// Each orphan, and whether it was dispatched. Those that were not come first, so that ending
    /// the others dispatches none of them.
    fn orphans(&self, world: &World) -> Vec<(bool, Id)> {
        let Some(mut open) = world.try_query::<(&Id, &Open, Has<Dispatched>)>() else {
            return Vec::new();
        };
        let mut gone = HashMap::default();
        let mut is_orphan = |id, open: &Open| match self.is_the_owner(open.owner) {
            true => self.is_orphan(id, open),
            false => *gone.entry(open.owner).or_insert_with(|| self.is_orphan(id, open)),
        };
        let orphans = open.iter(world).filter(|(id, open, _)| is_orphan(**id, open));
        let mut orphans = Vec::from_iter(orphans.map(|(&id, _, has_run)| (has_run, id)));
        orphans.sort_unstable();
        orphans
    }

    pub(super) fn end_orphans(&self, acts: &mut Acts) -> Result<()> {
        for (has_run, id) in self.orphans(acts.writer.world()) {
            let ending = if has_run { Ending::Unknown } else { Ending::Cancelled };
            let ended =
                Ended { ending, error_type: "OwnerGone".into(), result_digest: String::new() };
            acts.offer(Envelope::new(acts.writer.now, EndCall { id, ended }))?;
        }
        Ok(())
    }

    /// On opening a store, ends the calls that a dead process left.
    pub(crate) fn recover_calls(&self) -> Result<()> {
        let is_needed = self.shared.store.is_some()
            && !self.orphans(self.shared.engine.read().world()).is_empty()
            && self.store_status()?.is_some_and(|it| it.read_only.is_none());
        if is_needed { self.act(|acts| self.end_orphans(acts)) } else { Ok(()) }
    }
}
