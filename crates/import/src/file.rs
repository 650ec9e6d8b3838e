//! Files as bytes and lines. Bytes, so that one bad character spoils one line only.

use std::{fs, path::Path};

use crate::{Place, SourceError};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, SourceError> {
    let mut bytes = fs::read(path).map_err(SourceError::io(path))?;
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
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
