//! Lines that are plain, encrypted, or torn by a crash and glued to the next record.

use std::path::Path;

use memchr::memmem;

use super::{
    Record,
    key::{Key, Unopened},
};
use crate::{Place, Remark, SourceError, file};

/// What an encrypted record starts with.
pub(crate) const ENCRYPTED: &str = "SYNAPSE_ENC_V1:";

/// Every record in order, repeated ids included.
pub(crate) fn read(
    path: &Path,
    key_file: Option<&Path>,
    skipped: &mut Vec<Remark>,
) -> Result<Vec<(Place, Record)>, SourceError> {
    let mut reader = Reader { path, key_file, key: None, opened: false, foreign: false };
    let mut records = Vec::new();
    for (place, line) in file::lines(path, &file::read(path)?) {
        let (found, fault) = reader.line(line)?;
        records.extend(found.into_iter().map(|record| (place.clone(), record)));
        skipped.extend(fault.map(|reason| place.remark(reason)));
    }
    reader.check_key()?;
    Ok(records)
}

struct Reader<'a> {
    path: &'a Path,
    key_file: Option<&'a Path>,
    key: Option<Key>,
    /// Whether the key has opened a token.
    opened: bool,
    /// Whether it has failed on a whole one.
    foreign: bool,
}

impl Reader<'_> {
    /// The records of a line, and what is wrong with the rest of it.
    fn line(&mut self, line: &[u8]) -> Result<(Vec<Record>, Option<String>), SourceError> {
        let mut fault = match self.piece(line)? {
            Ok(record) => return Ok((vec![record], None)),
            Err(reason) => Some(reason),
        };
        // Only the start of a line can be torn, so whole records are taken off its end.
        let (mut rest, mut records) = (line, Vec::new());
        while let Some(start) = last_piece(rest).filter(|&start| start > 0 || !records.is_empty())
            && let Ok(record) = self.piece(&rest[start..])?
        {
            records.push(record);
            rest = rest[..start].trim_ascii_end();
            fault = (!rest.is_empty())
                .then(|| "a record is cut short; the one after it was kept".to_owned());
        }
        records.reverse();
        Ok((records, fault))
    }

    fn piece(&mut self, text: &[u8]) -> Result<Result<Record, String>, SourceError> {
        let Some(token) = text.strip_prefix(ENCRYPTED.as_bytes()) else {
            return Ok(Record::parse(text));
        };
        let key = match &mut self.key {
            Some(key) => key,
            none => none.insert(Key::find(self.key_file, self.path)?),
        };
        Ok(match key.open(token) {
            Ok(plain) => {
                self.opened = true;
                Record::parse(&plain)
            }
            Err(Unopened::Torn) => Err("the encrypted record is cut short".to_owned()),
            Err(Unopened::Foreign) => {
                self.foreign = true;
                Err("the record was encrypted with another key, or is damaged".to_owned())
            }
        })
    }

    /// A key that opens nothing is wrong, unless the store's fingerprint vouches for it.
    fn check_key(self) -> Result<(), SourceError> {
        let Some(key) = self.key.filter(|_| self.foreign && !self.opened) else { return Ok(()) };
        let written = file::read(&self.path.with_file_name("key.fingerprint"));
        if written.is_ok_and(|written| written.trim_ascii() == key.fingerprint.as_bytes()) {
            return Ok(());
        }
        Err(SourceError::WrongKey { path: self.path.to_owned(), origin: key.origin })
    }
}

/// Where the object or token that ends `text` starts.
fn last_piece(text: &[u8]) -> Option<usize> {
    if !text.ends_with(b"}") {
        return memmem::rfind(text, ENCRYPTED.as_bytes());
    }
    let (mut depth, mut in_string) = (0usize, false);
    for (at, &byte) in text.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = text[..at].iter().rev().take_while(|&&it| it == b'\\').count();
                in_string ^= backslashes % 2 == 0;
            }
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}
