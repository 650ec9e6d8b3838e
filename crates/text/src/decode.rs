//! The one place where a saved file's bytes become UTF-8.

use std::io::Read;

/// Drops a byte-order mark, and turns the UTF-16 that it may announce into UTF-8. Other bytes pass
/// as they are, so that one bad character spoils one line only.
pub fn decoded(source: impl Read) -> impl Read {
    let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoding.utf8_passthru(true).strip_bom(true).build(source)
}
