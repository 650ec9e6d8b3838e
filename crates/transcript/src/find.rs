//! Turns the given paths into a list of files that does not depend on their order.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::{ReadError, Skipped};

pub(crate) struct Found {
    pub path: PathBuf,
    /// The path with its links resolved.
    pub real: PathBuf,
    pub size: u64,
    pub modified: SystemTime,
    /// Whether the caller named it, which makes trouble with it an error.
    pub named: bool,
}

/// The files under `paths`, ordered by path, each once however many links lead to it.
pub(crate) fn find(paths: &[PathBuf], skipped: &mut Vec<Skipped>) -> Result<Vec<Found>, ReadError> {
    let mut paths: Vec<_> = paths.iter().collect();
    paths.sort();
    let mut files: BTreeMap<PathBuf, Found> = BTreeMap::new();
    for root in paths {
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let (path, named, file) = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => (entry.path().to_owned(), entry.depth() == 0, identify(entry.path())),
                Err(error) => {
                    let (path, named) =
                        (error.path().unwrap_or(root).to_owned(), error.depth() == 0);
                    // Any other error is a link to a folder above, whose files are found anyway.
                    let Some(source) = error.into_io_error() else { continue };
                    (path, named, Err(source))
                }
            };
            match file {
                Ok((real, size, modified)) => {
                    let entry = files.entry(real.clone());
                    entry.or_insert(Found { path, real, size, modified, named }).named |= named;
                }
                Err(source) if named => return Err(ReadError::Io { path, source }),
                Err(error) => {
                    skipped.push(Skipped { file: path, line: 0, reason: error.to_string() })
                }
            }
        }
    }
    let mut files: Vec<_> = files.into_values().collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// A file's real path, its size and when it last changed.
fn identify(path: &Path) -> io::Result<(PathBuf, u64, SystemTime)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((fs::canonicalize(path)?, metadata.len(), metadata.modified()?))
}
