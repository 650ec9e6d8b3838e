//! The destinations that the person has named here. They are no part of the world, so no stage,
//! scene, recording or import can add one.

use std::{fs, path::PathBuf};

use cortexel_agent::ModelSettings;
use cortexel_core::Settings;
use foldhash::HashSet;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::destination::Destination;
use crate::{Error, Result, Runtime, acting::require_the_person};

/// In a store: an empty file for each, named by a digest, so that processes need no lock.
const FOLDER: &str = "confirmed";
const ADDRESS: &str = "model.base_url";
const VARIABLE: &str = "model.key_variable";

/// Those named to this runtime, which is all there is without a store to write to.
#[derive(Default)]
pub(crate) struct Confirmed(Mutex<HashSet<String>>);

/// Whether these settings say where requests go.
pub(crate) fn redirects(changes: &Settings) -> bool {
    [ADDRESS, VARIABLE, "model.protocol"].iter().any(|&key| changes.contains_key(key))
}

impl Runtime {
    /// The digest covers the store's path, so a store that was copied from elsewhere has none.
    fn receipt(&self, to: &Destination) -> Result<Option<PathBuf>> {
        let Some(folder) = self.shared.store.as_ref().map(|it| it.folder.path()) else {
            return Ok(None);
        };
        let place = folder.canonicalize().map_err(Error::io("read", folder))?;
        let digest = Sha256::new().chain_update(place.as_os_str().as_encoded_bytes());
        let name = hex::encode(digest.chain_update(format!("\0{to}")).finalize());
        Ok(Some(folder.join(FOLDER).join(name)))
    }

    pub(super) fn is_confirmed(&self, to: &Destination) -> Result<bool> {
        Ok(to.is_usual()
            || self.shared.driver.blueprint.confirmed.0.lock().contains(&to.to_string())
            || self.receipt(to)?.is_some_and(|it| it.is_file()))
    }

    pub(super) fn confirm(&self, to: &Destination) -> Result<()> {
        require_the_person("confirm where a model's requests go")?;
        if to.is_usual() {
            return Ok(());
        }
        let is_writable = self.store_status()?.is_some_and(|it| it.read_only.is_none());
        if let Some(path) = self.receipt(to)?.filter(|_| is_writable) {
            let made = path.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::write(&path, "")).map_err(Error::io("write", &path))?;
        }
        self.shared.driver.blueprint.confirmed.0.lock().insert(to.to_string());
        Ok(())
    }

    /// Confirms the settings' destination if the person, in setting `named`, chose all of it. To
    /// name one half does not vouch for another that a stage brought.
    pub(crate) fn confirm_named(
        &self,
        named: &Settings,
        before: &ModelSettings,
        after: &ModelSettings,
    ) -> Result<()> {
        let to = Destination::of(after);
        let knows_address = named.contains_key(ADDRESS)
            || to.is_the_provider()
            || self.is_confirmed(&Destination::of(before))?;
        let knows_variable = named.contains_key(VARIABLE) || !Destination::names_a_variable(after);
        if knows_address && knows_variable { self.confirm(&to) } else { Ok(()) }
    }
}
