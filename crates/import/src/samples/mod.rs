//! Streams biometric samples from JSON Lines, CSV, and Apple Health's export.xml or export.zip.

mod formats;
mod sample;
mod text;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use cortexel_core::Time;

pub use self::sample::{FieldError, Measure, Sample};

/// An export packs about twenty to one.
const MOST_ZIP_GAIN: u64 = 200;

/// A file of samples that was refused. No message repeats a value.
#[derive(Debug, thiserror::Error)]
pub enum SampleError {
    /// It could not be opened.
    #[error("cannot read {file}: {1}", file = .0.display())]
    Unreadable(PathBuf, io::Error),
    /// It is wrong at one line.
    #[error("{}:{line}: {reason}", file.display())]
    Malformed {
        /// The file, or the file within an archive.
        file: PathBuf,
        /// The line, from 1.
        line: u64,
        /// The field, and what it should be.
        reason: String,
    },
}

/// Checks every sample in a file, and gives each to `take`. In an Apple Health export, an
/// implausible value from before `recent` is passed over.
pub fn read(path: &Path, recent: Time, mut take: impl FnMut(Sample)) -> Result<(), SampleError> {
    let unreadable = |error| SampleError::Unreadable(path.to_owned(), error);
    let malformed = |file| move |(line, reason)| SampleError::Malformed { file, line, reason };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    if !file.fill_buf().map_err(unreadable)?.starts_with(b"PK\x03\x04") {
        return formats::read(file, recent, &mut take).map_err(malformed(path.to_owned()));
    }
    let most_bytes = MOST_ZIP_GAIN * file.get_ref().metadata().map_err(unreadable)?.len();
    let mut archive = zip::ZipArchive::new(file).map_err(|it| unreadable(it.into()))?;
    // The export's name follows the phone's language. The clinical document beside it keeps "cda".
    let is_the_export = |name: &&str| {
        let is_near_the_top = name.matches('/').count() < 2 && !name.starts_with("__MACOSX");
        is_near_the_top && name.ends_with(".xml") && !name.ends_with("cda.xml")
    };
    let name = archive.file_names().find(is_the_export).map(str::to_owned);
    let name = name.ok_or_else(|| unreadable(io::Error::other("it holds no export.xml")))?;
    let export = archive.by_name(&name).map_err(|it| unreadable(it.into()))?;
    let size = export.size();
    if size > most_bytes {
        let why = format!("it unpacks to more than the limit of {MOST_ZIP_GAIN} times its size");
        return Err(unreadable(io::Error::other(why)));
    }
    // A byte more, so that the archive's checksum is reached.
    formats::read(export.take(size + 1), recent, &mut take).map_err(malformed(path.join(name)))
}
