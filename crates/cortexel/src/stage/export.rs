//! Writes the world as a stage.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    facts::Facts,
    folder::{self, Batch, ROOT},
    gather::Gathered,
    layers::{self, Layer},
    render::Renderer,
    vocabulary::MEMORY,
};
use crate::{Error, Id, Result, Runtime};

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
        self.export_some(path.as_ref(), personal, &[])
    }

    /// An [`export`](Self::export) with nothing personal, which leaves out these entities too.
    pub fn export_without(&self, path: impl AsRef<Path>, ids: &[Id]) -> Result<Exported> {
        self.export_some(path.as_ref(), false, ids)
    }

    fn export_some(&self, path: &Path, personal: bool, without: &[Id]) -> Result<Exported> {
        self.require_outside_the_store(path)?;
        let folder_name = folder_name(path)?;
        let folder = path.with_file_name(&folder_name);
        let (gathered, facts, total) = self.read(|world| {
            let total =
                world.try_query::<&cortexel_core::Id>().map(|mut all| all.iter(world).len());
            let facts = Facts::of(world, without);
            (Gathered::world(world, personal, without), facts, total.unwrap_or(0))
        })?;
        let gathered = gathered?;
        let renderer = Renderer { gathered: &gathered, pool: Some(self.pool()?) };
        let sublayers = layers::sublayers(&gathered.entities);
        let vectors = layers::vector_layers(&gathered.entities);
        let facts = facts.layers();

        let file = |name: &String| folder.join(format!("{name}.usda"));
        let all = || {
            let entities = sublayers.iter().chain(&vectors).map(|layer| &layer.name);
            entities.chain(facts.iter().map(|layer| &layer.0))
        };
        folder::require_ours(path, &folder::mark(ROOT))?;
        all().try_for_each(|name| folder::require_ours(&file(name), &folder::mark(name)))?;
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;

        let mut batch = Batch::new(false);
        let stamp = |layer: &Layer| folder::stamp(&layer.name, None);
        for layer in &sublayers {
            batch.write(&file(&layer.name), |sink| renderer.sublayer(layer, stamp(layer), sink))?;
        }
        for layer in &vectors {
            batch.write(&file(&layer.name), |sink| renderer.vectors(layer, stamp(layer), sink))?;
        }
        for (name, text) in &facts {
            batch.write(&file(name), |sink| sink(text))?;
        }
        let asset = |name: &String| format!("./{folder_name}/{name}.usda");
        let assets = |layers: &[Layer]| Vec::from_iter(layers.iter().map(|it| asset(&it.name)));
        let mut below = assets(&sublayers);
        below.extend(facts.first().map(|layer| asset(&layer.0)));
        let root = renderer.root(folder::stamp(ROOT, None), &below, &assets(&vectors))?;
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
