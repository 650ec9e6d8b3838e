//! All that a process holds for its calls, none of which is part of the world.

use std::{
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use cortexel_core::Id;
use foldhash::HashMap;
use parking_lot::{Condvar, Mutex, RwLock};

use super::{
    call::{CallResult, Pending},
    consent::Keyring,
    owner::Owner,
    registry::Registry,
    supervisor::Supervisor,
    workers::Workers,
};
use crate::secrets::Secrets;

#[derive(Default)]
pub(crate) struct Desk {
    /// Made on first use, since most runtimes call no tool.
    registry: OnceLock<RwLock<Registry>>,
    /// The model keys that this runtime has used, to keep out of what a call stores.
    pub secrets: RwLock<Secrets>,
    /// If set, the only models that a turn may ask.
    pub only_models: RwLock<Option<Vec<cortexel_agent::ModelSettings>>>,
    /// The host's verifier of claims.
    pub verifying: crate::reflecting::verification::Verifying,
    /// The biometric samples of a runtime that has no store.
    pub samples: crate::reflecting::profile::Shelf,
    pub(super) keyring: Mutex<Keyring>,
    /// The calls that are open. Lock the engine first.
    pub(super) pending: Mutex<HashMap<Id, Arc<Pending>>>,
    emptied: Condvar,
    pub(super) owner: Mutex<Option<Owner>>,
    pub(super) is_closed: AtomicBool,
    pub(super) workers: Arc<Workers>,
    pub(super) supervisor: Supervisor,
}

impl Desk {
    pub(super) fn registry(&self) -> &RwLock<Registry> {
        self.registry.get_or_init(RwLock::default)
    }

    pub(super) fn open_calls(&self) -> Vec<Arc<Pending>> {
        self.pending.lock().values().cloned().collect()
    }

    /// Lets go of a call that has ended, and gives its handle the result.
    pub(super) fn release(&self, call: &Pending, result: CallResult) {
        self.supervisor.set_deadline(call, None);
        let mut pending = self.pending.lock();
        pending.remove(&call.id);
        if pending.is_empty() {
            self.emptied.notify_all();
        }
        drop(pending);
        call.settle(result);
    }

    pub(super) fn wait_until_empty(&self, most: Duration) {
        self.emptied.wait_while_for(&mut self.pending.lock(), |it| !it.is_empty(), most);
    }

    /// Drops the host's tools, which may hold the runtime.
    pub(super) fn drop_tools(&self) {
        if let Some(registry) = self.registry.get() {
            // Dropped once the lock is free, since a tool's own drop may use the runtime.
            let _tools = std::mem::take(&mut *registry.write());
        }
    }
}
