//! Text that a person saved or typed, read whole.

use std::io::{self, Read};

/// Far above any scene, list of facts or hook event; generators make large scenes.
pub const MOST_TEXT_BYTES: u64 = 64 << 20;

/// Reads UTF-8, or the UTF-16 that Windows saves with a byte-order mark, which is dropped. More than
/// `most_bytes`, a whole number of KiB, is an error.
pub fn read_text(source: impl Read, most_bytes: u64) -> io::Result<String> {
    let (source, mut bytes) = (cortexel_text::decoded(source), Vec::new());
    if source.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes {
        let (count, unit) = if most_bytes < 1 << 20 {
            (most_bytes >> 10, "KiB")
        } else {
            (most_bytes >> 20, "MiB")
        };
        let why = format!("it is larger than the limit of {count} {unit}");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    String::from_utf8(bytes).map_err(|error| {
        let sound = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = sound.split(|&byte| byte == b'\n').count();
        let why = format!("line {line} is in another encoding; save it as UTF-8");
        io::Error::new(io::ErrorKind::InvalidData, why)
    })
}
