//! Files as bytes and lines. Bytes, so that one bad character spoils one line only.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use cortexel_text::decoded;

use crate::{Place, SourceError};

/// A file is read whole. This is a snapshot of about half a million memories with their vectors.
const MOST_GIB: u64 = 4;
/// Only a key comes through a pipe, whose size is not known beforehand.
const MOST_PIPED_BYTES: u64 = 4096;

fn whole(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        file if file.len() > MOST_GIB << 30 => {
            Err(io::Error::other(format!("it is larger than the limit of {MOST_GIB} GiB")))
        }
        file if file.is_file() => {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(file.len() as usize)?;
            decoded(File::open(path)?).read_to_end(&mut bytes).map(|_| bytes)
        }
        _ => {
            let (mut pipe, mut bytes) = (File::open(path)?.take(MOST_PIPED_BYTES), Vec::new());
            decoded(&mut pipe).read_to_end(&mut bytes)?;
            if pipe.limit() == 0 { Err(io::Error::other("not a regular file")) } else { Ok(bytes) }
        }
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, SourceError> {
    whole(path).map_err(SourceError::io(path))
}

/// The lines that are not blank, trimmed.
pub(crate) fn lines<'a>(
    path: &Path,
    bytes: &'a [u8],
) -> impl Iterator<Item = (Place, &'a [u8])> + use<'a> {
    let (file, mut start) = (Place::file(path), 0);
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    ends.zip(1..).filter_map(move |(end, number)| {
        let line = bytes[start..end].trim_ascii();
        start = end + 1;
        (!line.is_empty()).then(|| (file.at(number), line))
    })
}
