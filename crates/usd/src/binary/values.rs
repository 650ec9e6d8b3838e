//! Checks and mends the values of a binary layer.
//!
//! A value is 64 bits: three flags, a type, and either the value itself or the offset of its data.

use std::collections::HashMap;

use super::{Tables, limits::Limits, reader::Reader};
use crate::quirks::MAX_DEPTH;

const ARRAY: u64 = 1 << 63;
const INLINE: u64 = 1 << 62;
const PACKED: u64 = 1 << 61;
const TYPE_SHIFT: u32 = 48;
const PAYLOAD: u64 = (1 << TYPE_SHIFT) - 1;
/// A shorter array is plain, whatever its flag says.
const SHORTEST_PACKED: usize = 4;
const LAYER_OFFSET_BYTES: usize = 16;

/// The numbers of the types that are read.
mod kind {
    pub const BOOL: u8 = 1;
    pub const UCHAR: u8 = 2;
    pub const INT: u8 = 3;
    pub const UINT: u8 = 4;
    pub const INT64: u8 = 5;
    pub const UINT64: u8 = 6;
    pub const HALF: u8 = 7;
    pub const FLOAT: u8 = 8;
    pub const DOUBLE: u8 = 9;
    pub const STRING: u8 = 10;
    pub const TOKEN: u8 = 11;
    pub const ASSET: u8 = 12;
    pub const DICTIONARY: u8 = 31;
    pub const TOKEN_EDITS: u8 = 32;
    pub const STRING_EDITS: u8 = 33;
    pub const PATH_EDITS: u8 = 34;
    pub const REFERENCE_EDITS: u8 = 35;
    pub const PATHS: u8 = 40;
    pub const TOKENS: u8 = 41;
    pub const SPECIFIER: u8 = 42;
    pub const VARIABILITY: u8 = 44;
    pub const VARIANT_SELECTIONS: u8 = 45;
    pub const TIME_SAMPLES: u8 = 46;
    pub const PAYLOAD: u8 = 47;
    pub const DOUBLES: u8 = 48;
    pub const LAYER_OFFSETS: u8 = 49;
    pub const STRINGS: u8 = 50;
    pub const BLOCK: u8 = 51;
    pub const OPAQUE: u8 = 52;
    pub const PAYLOAD_EDITS: u8 = 55;
    pub const RELOCATES: u8 = 58;
}

pub(super) struct Values<'a> {
    bytes: &'a mut Vec<u8>,
    tables: Tables,
    minor_version: u8,
    /// Arrays are shared, and each is checked once.
    arrays: HashMap<u64, u64>,
    /// So are dictionaries and lists. For each, and its depth, how many values lie within it.
    containers: HashMap<(u64, usize), usize>,
    /// How many values lie within others, a shared one counting each time, as it does when read.
    nested: usize,
    limits: &'a Limits,
    /// Whether a value within another was mended.
    pub has_changed: bool,
}

impl<'a> Values<'a> {
    pub fn new(
        bytes: &'a mut Vec<u8>,
        tables: Tables,
        minor_version: u8,
        limits: &'a Limits,
    ) -> Self {
        let (arrays, containers, nested, has_changed) = Default::default();
        Self { bytes, tables, minor_version, arrays, containers, nested, limits, has_changed }
    }

    /// The value to use in place of `value`.
    pub fn mended(&mut self, value: u64, depth: usize) -> Option<u64> {
        if let Some(&count) = self.containers.get(&(value, depth)) {
            return self.count(count).map(|()| value);
        }
        let (before, mended) = (self.nested, self.checked(value, depth)?);
        let count = self.limits.in_one(self.nested - before)?;
        if mended == value && (value >> TYPE_SHIFT) as u8 >= kind::DICTIONARY {
            self.containers.insert((value, depth), count);
        }
        Some(mended)
    }

    fn count(&mut self, values: usize) -> Option<()> {
        self.nested = self.limits.nested(self.nested + values)?;
        Some(())
    }

    fn checked(&mut self, value: u64, depth: usize) -> Option<u64> {
        let (kind, Tables { tokens, strings, paths }) = ((value >> TYPE_SHIFT) as u8, self.tables);
        let (mut data, is_inline) = (self.reader((value & PAYLOAD) as usize), value & INLINE != 0);
        let mut index = |width, length| match is_inline {
            true => ((value as u32 as usize) < length).then_some(()),
            false => (data.size(width)? < length).then_some(()),
        };
        match kind {
            kind::BOOL..=kind::ASSET | kind::DOUBLES
                if value & ARRAY != 0 || kind > kind::ASSET =>
            {
                let known = self.arrays.get(&value).copied();
                let mended = known.or_else(|| self.array(value, kind))?;
                self.arrays.insert(value, mended);
                return Some(mended);
            }
            // It would lose its sign.
            kind::INT64 if is_inline && (value as i32) < 0 => {
                return Some(self.rewritten(value, [i64::from(value as i32)]));
            }
            kind::BOOL..=kind::DOUBLE | kind::SPECIFIER..=kind::VARIABILITY | kind::BLOCK => {}
            kind::STRING => index(4, strings)?,
            kind::TOKEN => index(8, tokens)?,
            kind::ASSET => index(4, if is_inline { tokens } else { strings })?,
            kind::DICTIONARY if is_inline => {}
            kind::DICTIONARY => drop(self.dictionary((value & PAYLOAD) as usize, depth)?),
            kind::TIME_SAMPLES => self.time_samples(data.at, depth)?,
            kind::TOKEN_EDITS..=kind::REFERENCE_EDITS | kind::PAYLOAD_EDITS => {
                self.edits(kind, data.at, depth)?;
            }
            kind::PAYLOAD => drop(self.arc(kind, data.at, depth)?),
            kind::PATHS => indices(&mut data, 1, paths)?,
            kind::TOKENS => indices(&mut data, 1, tokens)?,
            kind::STRINGS => indices(&mut data, 1, strings)?,
            kind::VARIANT_SELECTIONS => indices(&mut data, 2, strings)?,
            kind::RELOCATES => indices(&mut data, 2, paths)?,
            kind::LAYER_OFFSETS => {
                let length = data.size(8)?.checked_mul(LAYER_OFFSET_BYTES)?;
                data.take(length)?;
            }
            // Points, matrices and the like mean nothing to us, so they are never read.
            _ => return Some(INLINE | u64::from(kind::OPAQUE) << TYPE_SHIFT),
        }
        Some(value)
    }

    fn reader(&self, at: usize) -> Reader<'_> {
        Reader { bytes: self.bytes, at }
    }

    /// `value` with its data as these words, at the end of the bytes.
    fn rewritten(&mut self, value: u64, words: impl IntoIterator<Item = i64>) -> u64 {
        let at = self.bytes.len() as u64;
        self.bytes.extend(words.into_iter().flat_map(i64::to_le_bytes));
        value & !(INLINE | PACKED | PAYLOAD) | at
    }

    fn array(&mut self, value: u64, kind: u8) -> Option<u64> {
        let (mut data, version) = (self.reader((value & PAYLOAD) as usize), self.minor_version);
        // An empty array has no offset, so its length would be taken from the file's first bytes.
        if data.at == 0 {
            return Some(self.rewritten(value, [0]));
        }
        let can_be_packed = (kind::INT..=kind::DOUBLE).contains(&kind) || kind == kind::DOUBLES;
        (value & INLINE == 0 && (can_be_packed || value & PACKED == 0)).then_some(())?;
        if matches!(kind, kind::STRING | kind::ASSET) {
            return indices(&mut data, 1, self.tables.strings).map(|()| value);
        }
        data.take(if version < 5 { 4 } else { 0 })?;
        let count = data.size(if version < 7 { 4 } else { 8 })?;
        let width = match kind {
            kind::BOOL | kind::UCHAR => 1,
            kind::HALF => 2,
            kind::INT | kind::UINT | kind::FLOAT | kind::TOKEN => 4,
            _ => 8,
        };
        let packed_since = if kind <= kind::UINT64 { 5 } else { 6 };
        match kind {
            kind::TOKEN => (0..count).try_for_each(|_| data.index(self.tables.tokens))?,
            _ if value & PACKED == 0 || count < SHORTEST_PACKED || version < packed_since => {
                data.take(count.checked_mul(width)?)?;
            }
            // They would be unpacked into room for 32 bits each.
            kind::INT64 | kind::UINT64 if version >= 7 => {
                let numbers = data.integers(self.limits.items(count)?, width)?;
                return Some(self.rewritten(value, [count as i64].into_iter().chain(numbers)));
            }
            kind::INT..=kind::UINT64 => drop(data.integers(self.limits.items(count)?, width)?),
            _ => packed_floats(data, self.limits.items(count)?, width)?,
        }
        Some(value)
    }

    /// Mends, in its place, a value that lies within another.
    fn within(&mut self, at: usize, depth: usize) -> Option<()> {
        self.count(1).filter(|()| depth < MAX_DEPTH)?;
        let value = self.reader(at).signed(8)? as u64;
        let mended = self.mended(value, depth + 1)?;
        self.bytes[at..][..8].copy_from_slice(&mended.to_le_bytes());
        self.has_changed |= mended != value;
        Some(())
    }

    /// The same for one that an offset points to. Gives the place after the value.
    fn pointed_to(&mut self, at: usize, depth: usize) -> Option<usize> {
        let mut data = self.reader(at);
        data.jump()?;
        let at = data.at;
        self.within(at, depth).map(|()| at + 8)
    }

    /// This and `arc` give the place after what they read.
    fn dictionary(&mut self, at: usize, depth: usize) -> Option<usize> {
        (0..self.reader(at).size(8)?).try_fold(at + 8, |at, _| {
            self.reader(at).index(self.tables.strings)?;
            self.pointed_to(at + 4, depth)
        })
    }

    /// A reference or a payload.
    fn arc(&mut self, kind: u8, at: usize, depth: usize) -> Option<usize> {
        self.count(1)?;
        let mut data = self.reader(at);
        data.index(self.tables.strings)?;
        data.index(self.tables.paths)?;
        let is_a_reference = kind == kind::REFERENCE_EDITS;
        data.take(if is_a_reference || self.minor_version >= 8 { LAYER_OFFSET_BYTES } else { 0 })?;
        let at = data.at;
        if is_a_reference { self.dictionary(at, depth) } else { Some(at) }
    }

    fn time_samples(&mut self, at: usize, depth: usize) -> Option<()> {
        let after_times = self.pointed_to(at, depth)?;
        let mut data = self.reader(after_times);
        data.jump()?;
        let (count, first) = (data.size(8)?, data.at);
        (0..count).try_for_each(|sample| self.within(first + 8 * sample, depth))
    }

    /// A byte with a bit for each list that there is, and then the lists.
    fn edits(&mut self, kind: u8, at: usize, depth: usize) -> Option<()> {
        let lists = (self.bytes.get(at)? & 0b111_1110).count_ones();
        let Tables { tokens, strings, paths } = self.tables;
        let list = |at: usize, _| {
            let mut data = self.reader(at);
            let length = match kind {
                kind::TOKEN_EDITS => tokens,
                kind::STRING_EDITS => strings,
                kind::PATH_EDITS => paths,
                _ => return (0..data.size(8)?).try_fold(at + 8, |at, _| self.arc(kind, at, depth)),
            };
            indices(&mut data, 1, length).map(|()| data.at)
        };
        (0..lists).try_fold(at + 1, list).map(drop)
    }
}

/// A count of items, and for each of them `per_item` places in a table of `length` entries.
fn indices(data: &mut Reader, per_item: usize, length: usize) -> Option<()> {
    (0..data.size(8)?.checked_mul(per_item)?).try_for_each(|_| data.index(length))
}

/// Whole numbers, or places in a table of the distinct values.
fn packed_floats(mut data: Reader, count: usize, width: usize) -> Option<()> {
    if data.take(1)? == b"i" {
        return data.integers(count, 4).map(drop);
    }
    let distinct = data.size(4)?;
    data.take(distinct.checked_mul(width)?)?;
    let is_in_the_table = |place: &i64| (0..distinct as i64).contains(place);
    data.integers(count, 4)?.iter().all(is_in_the_table).then_some(())
}
