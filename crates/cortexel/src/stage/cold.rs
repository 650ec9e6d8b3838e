//! Keeps a store's `stage/` folder in step with its cold tier.

use std::{fs, path::Path};

use bevy_ecs::world::World;
use xxhash_rust::xxh3::Xxh3;

use super::{
    FORMAT_VERSION,
    folder::{self, Batch, ROOT},
    gather::Gathered,
    layers::{self, Layer},
    render::{Renderer, Sink},
};
use crate::{Error, Result};

/// How to tell that a layer on disk is up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compare {
    /// By the fingerprint at its start.
    Stamps,
    /// By all of it, which also finds damage and edits.
    Bytes,
}

/// Writes the protected and dated layers that changed, and `cortex_root.usda` over them. Once it
/// returns, no layer of ours in `folder` holds a memory that the world does not.
pub(crate) fn sync_cold_tier(world: &World, folder: &Path, compare: Compare) -> Result<()> {
    let gathered = Gathered::cold_tier(world)?;
    let renderer = Renderer { gathered: &gathered, pool: None };
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;

    let (mut batch, mut files, mut assets) = (Batch::new(true), Vec::new(), Vec::new());
    for layer in layers::sublayers(&gathered.entities) {
        let path = folder.join(format!("{}.usda", layer.name));
        let stamp = folder::stamp(&layer.name, Some(&fingerprint(&gathered, &layer)));
        let is_whole = || has_text(&path, |sink| renderer.sublayer(&layer, stamp.clone(), sink));
        if !folder::opens_with(&path, &stamp) || (compare == Compare::Bytes && !is_whole()) {
            batch.write(&path, |sink| renderer.sublayer(&layer, stamp, sink))?;
        }
        assets.push(format!("./{}.usda", layer.name));
        files.push(path);
    }
    let root = renderer.root(folder::stamp(ROOT, None), &assets, &[])?;
    let path = folder.join("cortex_root.usda");
    if !has_text(&path, |sink| sink(&root)) {
        batch.write(&path, |sink| sink(&root))?;
    }
    files.push(path);

    // By name too: a layer that has lost its stamp may still hold what was forgotten.
    let changed = batch.commit()? | folder::remove_others(folder, &files, layers::is_cold)?;
    if changed && cfg!(unix) {
        let synced = fs::File::open(folder).and_then(|folder| folder.sync_all());
        synced.map_err(Error::io("write", folder))?;
    }
    Ok(())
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
