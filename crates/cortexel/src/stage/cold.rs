//! Keeps a store's `stage/` folder in step with its cold tier.

use std::{collections::BTreeMap, fs, path::Path, time::SystemTime};

use bevy_ecs::world::World;
use xxhash_rust::xxh3::Xxh3;

use super::{
    FORMAT_VERSION,
    folder::{self, Batch, ROOT},
    gather::Gathered,
    layers::{self, Layer, Place},
    render::{Renderer, Sink},
    survey::Survey,
};
use crate::{Error, Result};

/// How to tell that a layer on disk is up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compare {
    /// By what the world has changed since this process wrote it, if no one else has written
    /// since; otherwise by its stamp. Sleep passes are too frequent to read the whole tier.
    Changes,
    /// By the fingerprint at its start.
    Stamps,
    /// By all of it, which also finds damage and edits.
    Bytes,
}

/// Writes a store's layers, and remembers what it wrote.
#[derive(Default)]
pub(crate) struct ColdTier(Option<Written>);

struct Written {
    survey: Survey,
    /// The layers of each place.
    names: BTreeMap<Place, Vec<String>>,
    /// The folder's, which moves when anyone else replaces or removes a layer.
    modified: SystemTime,
}

impl ColdTier {
    /// Writes the protected and dated layers that changed, and `cortex_root.usda` over them. Once
    /// it returns, no layer of ours in `folder` holds a memory that the world does not.
    pub fn sync(&mut self, world: &World, folder: &Path, compare: Compare) -> Result<()> {
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let (survey, last) = (Survey::of(world), self.0.take());
        let last =
            last.filter(|it| compare == Compare::Changes && Some(it.modified) == modified(folder));
        let (changed, mut names) = match last {
            Some(last) => (survey.changed_since(&last.survey, world), last.names),
            None => (survey.places().cloned().collect(), BTreeMap::new()),
        };
        names.retain(|place, _| !changed.contains(place) && !survey.memories(place).is_empty());
        let memories = changed.iter().flat_map(|place| survey.memories(place)).copied();
        let gathered = Gathered::cold_tier(world, memories, &changed)?;
        let renderer = Renderer { gathered: &gathered, pool: None };

        let path_of = |name: &String| folder.join(format!("{name}.usda"));
        let mut batch = Batch::new(true);
        for layer in layers::sublayers(&gathered.entities) {
            let path = path_of(&layer.name);
            let stamp = folder::stamp(&layer.name, Some(&fingerprint(&gathered, &layer)));
            let is_whole =
                || has_text(&path, |sink| renderer.sublayer(&layer, stamp.clone(), sink));
            if !folder::opens_with(&path, &stamp) || (compare == Compare::Bytes && !is_whole()) {
                batch.write(&path, |sink| renderer.sublayer(&layer, stamp, sink))?;
            }
            names.entry(layer.entities[0].place.clone()).or_default().push(layer.name);
        }
        let assets = Vec::from_iter(names.values().flatten().map(|name| format!("./{name}.usda")));
        let root = renderer.root(folder::stamp(ROOT, None), &assets, &[])?;
        let path = folder.join("cortex_root.usda");
        if !has_text(&path, |sink| sink(&root)) {
            batch.write(&path, |sink| sink(&root))?;
        }
        let files = Vec::from_iter(names.values().flatten().map(path_of).chain([path]));

        // By name too: a layer that has lost its stamp may still hold what was forgotten.
        let changed = batch.commit()? | folder::remove_others(folder, &files, layers::is_cold)?;
        if changed && cfg!(unix) {
            let synced = fs::File::open(folder).and_then(|folder| folder.sync_all());
            synced.map_err(Error::io("write", folder))?;
        }
        self.0 = modified(folder).map(|modified| Written { survey, names, modified });
        Ok(())
    }
}

fn modified(folder: &Path) -> Option<SystemTime> {
    fs::metadata(folder).and_then(|it| it.modified()).ok()
}

fn has_text(path: &Path, render: impl FnOnce(Sink) -> Result<()>) -> bool {
    let Ok(found) = fs::read(path) else { return false };
    let mut rest = Some(found.as_slice());
    let rendered = render(&mut |text| {
        rest = rest.and_then(|rest| rest.strip_prefix(text.as_bytes()));
        Ok(())
    });
    rendered.is_ok() && rest.is_some_and(<[u8]>::is_empty)
}

/// Covers all that the layer's text follows from.
fn fingerprint(gathered: &Gathered, layer: &Layer) -> String {
    let mut hash = Xxh3::with_seed(FORMAT_VERSION as u64);
    for memory in &layer.entities {
        hash.update(&memory.id.as_u128().to_le_bytes());
        for (term, bytes) in &memory.parts {
            let description = &gathered.vocabulary.terms[*term].description;
            hash.update(description.name.as_bytes());
            hash.update(&description.version.to_le_bytes());
            hash.update(&gathered.bytes[bytes.clone()]);
        }
    }
    format!("{:032x}", hash.digest128())
}
