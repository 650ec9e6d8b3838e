//! Writes the world as a stage.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    folder::{self, Batch, ROOT},
    gather::Gathered,
    layers::{self, Layer},
    render::Renderer,
    vocabulary::MEMORY,
};
use crate::{Error, Result, Runtime};

/// What an export wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exported {
    /// How many memories.
    pub memories: u64,
    /// How many entities of every kind, memories included.
    pub entities: u64,
    /// How many personal entities it left out.
    pub left_out: u64,
    /// The root layer, then the others.
    pub files: Vec<PathBuf>,
}

impl Runtime {
    /// Writes the world as a USD stage whose root is the `.usda` file `path`. The other layers of
    /// `world.usda` go in `world.layers/`.
    ///
    /// Without `personal` it leaves out sessions, tool calls, prompts, cognitive state, the
    /// memories taken from transcripts, delegates and the `model.*` settings.
    /// It replaces an earlier export, unless it fails, and
    /// leaves any other file alone.
    pub fn export(&self, path: impl AsRef<Path>, personal: bool) -> Result<Exported> {
        let path = path.as_ref();
        self.require_outside_the_store(path)?;
        let folder_name = folder_name(path)?;
        let folder = path.with_file_name(&folder_name);
        let (gathered, total) = self.read(|world| {
            let total =
                world.try_query::<&cortexel_core::Id>().map(|mut all| all.iter(world).len());
            (Gathered::world(world, personal), total.unwrap_or(0))
        })?;
        let gathered = gathered?;
        let renderer = Renderer { gathered: &gathered, pool: Some(self.pool()?) };
        let sublayers = layers::sublayers(&gathered.entities);
        let vectors = layers::vector_layers(&gathered.entities);

        let file = |layer: &Layer| folder.join(format!("{}.usda", layer.name));
        let all = || sublayers.iter().chain(&vectors);
        folder::require_ours(path, &folder::mark(ROOT))?;
        all()
            .try_for_each(|layer| folder::require_ours(&file(layer), &folder::mark(&layer.name)))?;
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;

        let mut batch = Batch::new(false);
        let stamp = |layer: &Layer| folder::stamp(&layer.name, None);
        for layer in &sublayers {
            batch.write(&file(layer), |sink| renderer.sublayer(layer, stamp(layer), sink))?;
        }
        for layer in &vectors {
            batch.write(&file(layer), |sink| renderer.vectors(layer, stamp(layer), sink))?;
        }
        let assets = |layers: &[Layer]| {
            Vec::from_iter(layers.iter().map(|it| format!("./{folder_name}/{}.usda", it.name)))
        };
        let root =
            renderer.root(folder::stamp(ROOT, None), &assets(&sublayers), &assets(&vectors))?;
        batch.write(path, |sink| sink(&root))?;
        batch.commit()?;

        let files: Vec<_> = [path.to_owned()].into_iter().chain(all().map(file)).collect();
        folder::remove_others(&folder, &files, |_| false)?;
        Ok(Exported {
            memories: gathered.entities.iter().filter(|it| it.kind == MEMORY).count() as u64,
            entities: gathered.entities.len() as u64,
            left_out: total.saturating_sub(gathered.entities.len()) as u64,
            files,
        })
    }
}

fn folder_name(path: &Path) -> Result<String> {
    let is_text = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("usda"));
    let stem = path.file_stem().and_then(|stem| stem.to_str()).filter(|_| is_text);
    let fits = |stem: &&str| {
        !stem.contains(|it: char| it.is_control() || it == '\\') && !stem.contains("@@@")
    };
    let refusal = || Error::Invalid(format!("{} is not a name for a .usda file", path.display()));
    stem.filter(fits).map(|stem| format!("{stem}.layers")).ok_or_else(refusal)
}
