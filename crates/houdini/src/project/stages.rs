//! The stages that a team publishes under `$JOB`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use cortexel::{Error, Exported, Id, ImportOptions, Result, Runtime};
use cortexel_import::Source;
use sha2::{Digest, Sha256};

use super::{cannot, note, noted};

/// For each stage's name, the stamp that it had when it was taken in.
const NOTE: &str = "stages.json";
type Taken = BTreeMap<String, String>;
/// For each stage's name, what it brought to the store.
const BROUGHT: &str = "brought.json";
/// For each stage's path, the memories that the store published in it.
const PUBLISHED: &str = "published.json";
type Contents = BTreeMap<String, BTreeSet<Id>>;

/// The stages in `folder` that `store` has not taken in as they now are.
pub fn changed_stages(folder: &Path, store: &Path) -> Result<Vec<PathBuf>> {
    let mut stages = match files_in(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(cannot("read", folder))?,
    };
    let taken: Taken = noted(store, NOTE);
    stages.retain(|it| {
        it.extension().is_some_and(|it| it.eq_ignore_ascii_case("usda"))
            && !name(it).starts_with('.')
            && taken.get(&name(it)) != Some(&stamp(it))
    });
    Ok(stages)
}

/// Merges a colleague's memories and ledger, and gives the number of new memories.
pub fn take_in_stage(runtime: &Runtime, stage: &Path, store: &Path) -> Result<u64> {
    // Stamped first, so that one which is published meanwhile is read again.
    let stamp = stamp(stage);
    // Any other source could add to the artist's state or record of calls.
    if !matches!(Source::detect(stage)?, Source::Stage(_)) {
        return Err(Error::Invalid("it is not a stage that Cortexel published".into()));
    }
    let report = runtime.import(stage, &ImportOptions::default())?;
    if !report.new_ids.is_empty() {
        let mut brought: Contents = noted(store, BROUGHT);
        brought.entry(name(stage)).or_default().extend(&report.new_ids);
        note(store, BROUGHT, &brought)?;
    }
    let mut taken: Taken = noted(store, NOTE);
    taken.insert(name(stage), stamp);
    note(store, NOTE, &taken).map(|()| report.added)
}

/// Writes what arose in this store. What came from another's stage is theirs to publish and to take
/// back; what came from this very stage is the person's own, from another machine.
pub fn publish(runtime: &Runtime, stage: &Path, store: &Path) -> Result<Exported> {
    let mut brought: Contents = noted(store, BROUGHT);
    brought.remove(&name(stage));
    let theirs = BTreeSet::from_iter(brought.into_values().flatten());
    let exported = runtime.export_without(stage, &Vec::from_iter(theirs.iter().copied()))?;
    let memories = runtime.memories()?.into_iter().filter(|it| it.citation.is_none());
    let ours = memories.map(|it| it.id).filter(|it| !theirs.contains(it));
    let mut published: Contents = noted(store, PUBLISHED);
    published.insert(stage.to_string_lossy().into_owned(), ours.collect());
    note(store, PUBLISHED, &published).map(|()| exported)
}

/// The stages that `store` published and that still hold a memory which it has since forgotten.
pub fn outdated_stages(runtime: &Runtime, store: &Path) -> Result<Vec<PathBuf>> {
    let mut outdated = Vec::new();
    for (stage, memories) in noted::<Contents>(store, PUBLISHED) {
        if !runtime.forgotten_among(memories)?.is_empty() && Path::new(&stage).exists() {
            outdated.push(stage.into());
        }
    }
    Ok(outdated)
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|it| it.map(|it| it.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name(stage: &Path) -> String {
    stage.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The sizes and times of a stage's files, which spares reading them over a network.
fn stamp(stage: &Path) -> String {
    let layers = files_in(&stage.with_extension("layers")).unwrap_or_default();
    let mut digest = Sha256::new();
    for file in layers.iter().map(PathBuf::as_path).chain([stage]) {
        let facts = fs::metadata(file).ok().map(|it| (it.len(), it.modified().ok()));
        digest.update(format!("{} {facts:?}\n", name(file)));
    }
    hex::encode(digest.finalize())
}
