//! Puts layers on disk whole, and tells ours from a user's files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use cortexel_usd::quoted;

use super::render::Sink;
use crate::{Error, Result};

const TEMPORARY: &str = ".cortexel-partial";
/// What a root is stamped with, whatever its file is called.
pub(super) const ROOT: &str = "root";

/// The line of metadata that marks a layer as ours. It has the layer's name, so that a copy which
/// a user has made under another is theirs.
pub(super) fn stamp(name: &str, fingerprint: Option<&str>) -> String {
    let fingerprint = fingerprint.map(|it| format!("; string fingerprint = {}", quoted(it)));
    format!("customLayerData = {{ {}{} }}", mark(name), fingerprint.unwrap_or_default())
}

pub(super) fn mark(name: &str) -> String {
    format!("string cortexelLayer = {}", quoted(name))
}

/// Whether the start of a file holds `text`.
pub(super) fn opens_with(path: &Path, text: &str) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains(text)
}

/// Refuses to replace a file unless it is empty or has our `mark` near its start.
pub(crate) fn require_ours(path: &Path, mark: &str) -> Result<()> {
    let Ok(found) = fs::metadata(path) else { return Ok(()) };
    if found.is_file() && (found.len() == 0 || opens_with(path, mark)) {
        return Ok(());
    }
    let path = path.display();
    Err(Error::Invalid(format!("{path} was not exported by Cortexel; move it or use another name")))
}

/// Removes our layers that are not among `wanted`, and what a crash left half written. Returns
/// whether there were any. A layer is ours by its stamp, or if its name `is_reserved`.
pub(super) fn remove_others(
    folder: &Path,
    wanted: &[PathBuf],
    is_reserved: fn(&str) -> bool,
) -> Result<bool> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        entries => entries.map_err(Error::io("read", folder))?,
    };
    let wanted = foldhash::HashSet::from_iter(wanted.iter().map(|path| path.file_name()));
    let mut removed = false;
    for entry in entries {
        let path = entry.map_err(Error::io("read", folder))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = || {
            name.strip_suffix(".usda")
                .is_some_and(|it| is_reserved(it) || opens_with(&path, &mark(it)))
        };
        if name.ends_with(TEMPORARY) || (!wanted.contains(&path.file_name()) && is_ours()) {
            fs::remove_file(&path).map_err(Error::io("remove", &path))?;
            removed = true;
        }
    }
    Ok(removed)
}

/// Files that are written under temporary names and then put in place together. If it is dropped
/// before that, nothing has changed.
pub(super) struct Batch {
    /// Whether each file is flushed to the disk.
    is_durable: bool,
    waiting: Vec<PathBuf>,
}

impl Batch {
    pub fn new(is_durable: bool) -> Self {
        Self { is_durable, waiting: Vec::new() }
    }

    pub fn write(&mut self, path: &Path, render: impl FnOnce(Sink) -> Result<()>) -> Result<()> {
        let mut file = File::create(temporary(path)).map_err(Error::io("write", path))?;
        self.waiting.push(path.to_owned());
        render(&mut |text| file.write_all(text.as_bytes()).map_err(Error::io("write", path)))?;
        if self.is_durable {
            file.sync_all().map_err(Error::io("write", path))?;
        }
        Ok(())
    }

    /// Renames the files in the order of writing, and returns whether there were any.
    pub fn commit(mut self) -> Result<bool> {
        for path in &self.waiting {
            fs::rename(temporary(path), path).map_err(Error::io("replace", path))?;
        }
        Ok(self.waiting.drain(..).len() > 0)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.waiting.iter().for_each(|path| drop(fs::remove_file(temporary(path))));
    }
}

fn temporary(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(TEMPORARY);
    name.into()
}
