//! A model's way between a folder and a world.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use bevy_ecs::prelude::*;
use cortexel_core::{Envelope, Ids, Restore};
use cortexel_forecast::{Head, InstallModel, MAX_FILE_BYTES, Model, ResetModel};
use tempfile::NamedTempFile;

use crate::{Error, Result, Runtime};

/// The warning about a model that was named on opening. It is no part of the world's state.
#[derive(Resource, Clone)]
pub(crate) struct Unusable(pub String);

/// Reads a model from a folder with one XGBoost JSON file for each head.
pub fn load_model(folder: impl AsRef<Path>) -> Result<Model> {
    let folder = folder.as_ref();
    fs::read_dir(folder).map_err(Error::io("read the folder", folder))?;
    let mut files = BTreeMap::new();
    for name in Head::all().map(Head::file) {
        let (path, mut text) = (folder.join(&name), String::new());
        // One byte past the limit is enough for the model to refuse it.
        let read = |file: File| file.take(MAX_FILE_BYTES as u64 + 1).read_to_string(&mut text);
        match File::open(&path).and_then(read) {
            Ok(_) => drop(files.insert(name, text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::io("read", &path)(error)),
        }
    }
    Ok(Model::from_json(&files)?)
}

/// Writes a model's files, and makes the folder if it is not there. An earlier export is replaced,
/// and any other model is an error.
pub fn save_model(model: &Model, folder: impl AsRef<Path>) -> Result<()> {
    let folder = folder.as_ref();
    require_no_other_model(folder)?;
    fs::create_dir_all(folder).map_err(Error::io("make the folder", folder))?;
    let draft = |(name, text): (String, String)| {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes()).map(|()| (file, folder.join(name)))
    };
    // All are written before any is put in place, so that a full disk leaves the old model whole.
    let drafts = model.to_json().into_iter().map(draft).collect::<io::Result<Vec<_>>>();
    let place = |(file, path): (NamedTempFile, _)| Ok(file.persist(path).map(drop)?);
    drafts
        .and_then(|all| all.into_iter().try_for_each(place))
        .map_err(Error::io("write to", folder))
}

pub(super) fn require_no_other_model(folder: &Path) -> Result<()> {
    let is_as_we_write_it = |(name, text): (String, String)| {
        fs::read_to_string(folder.join(name)).is_ok_and(|found| found == text)
    };
    let is_free = Head::all().iter().all(|head| !folder.join(head.file()).exists())
        || load_model(folder).is_ok_and(|it| it.to_json().into_iter().all(is_as_we_write_it));
    let refusal = || {
        format!(
            "{} holds a model that Cortexel did not write; name another folder",
            folder.display()
        )
    };
    is_free.then_some(()).ok_or_else(|| Error::Invalid(refusal()))
}

/// Whether a world has no entity, apart from a model that was named on opening.
pub(crate) fn is_blank(world: &World) -> bool {
    world.resource::<Ids>().count() == usize::from(Model::installed(world).is_some())
}

/// Whether an input from elsewhere would change the model.
pub(crate) fn changes_the_model(input: &Envelope) -> bool {
    input.body::<InstallModel>().is_some()
        || input.body::<ResetModel>().is_some()
        || input.body::<Restore>().is_some_and(|it| it.parts.contains_key("forecaster"))
}

impl Runtime {
    /// The model that makes this world's forecasts.
    pub fn forecast_model(&self) -> Result<Model> {
        self.read(|world| Model::of(world).clone())
    }

    /// Makes later forecasts with `model`. It is an input, so a replay changes model here too.
    pub fn install_forecast_model(&self, model: &Model) -> Result<()> {
        self.write(|writer| writer.apply_now(InstallModel(model.clone())))
    }

    /// Goes back to the built-in model.
    pub fn reset_forecast_model(&self) -> Result<()> {
        self.write(|writer| writer.apply_now(ResetModel))
    }

    /// Writes the model in use to a folder, as XGBoost JSON.
    pub fn export_forecast_model(&self, folder: impl AsRef<Path>) -> Result<()> {
        save_model(&self.forecast_model()?, folder)
    }

    /// Why the model named by [`Builder::forecast_model`](crate::Builder::forecast_model) is not
    /// in use, if it is not.
    pub fn forecast_warning(&self) -> Option<String> {
        self.shared.engine.read().world().get_resource::<Unusable>().map(|it| it.0.clone())
    }
}
