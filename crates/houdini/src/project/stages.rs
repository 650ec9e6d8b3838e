//! The stages that a team publishes under `$JOB`.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use cortexel::{Error, ImportOptions, Result, Runtime};
use cortexel_import::Source;
use sha2::{Digest, Sha256};

use super::{cannot, note, noted};

/// For each stage's name, the stamp that it had when it was taken in.
const NOTE: &str = "stages.json";
type Taken = BTreeMap<String, String>;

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
    let mut taken: Taken = noted(store, NOTE);
    taken.insert(name(stage), stamp);
    note(store, NOTE, &taken).map(|()| report.added)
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
