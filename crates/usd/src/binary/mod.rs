//! Makes a `.usdc` file safe to hand to `openusd` 0.6.
//!
//! That library trusts the file: it allocates any length, and follows any index or offset, so damage
//! would end the process. It also misreads some sound values. So each table and value is checked
//! here first, and a value that would be misread is written again at the end of the bytes.

mod limits;
mod reader;
mod values;

use self::{
    limits::{Limits, Refusal},
    reader::Reader,
    values::Values,
};
use crate::quirks::MAX_DEPTH;

pub(crate) const MAGIC: &[u8] = b"PXR-USDC";
/// Older files have tables of another form.
const OLDEST_MINOR_VERSION: u8 = 4;
const SECTION_NAME_BYTES: usize = 16;

/// How many entries there are in each table that a value can point into.
#[derive(Clone, Copy, Default)]
struct Tables {
    tokens: usize,
    strings: usize,
    paths: usize,
}

/// The layer as `openusd` can read it.
pub(crate) fn readable(mut bytes: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    let limits = Limits::for_file(bytes.len());
    let mut mend = || mend(&mut bytes, &limits).ok_or_else(|| limits.refusal());
    // In a damaged file values overlap, so mending one could spoil another that was checked before.
    let needed_mending_twice = mend()? && mend()?;
    if needed_mending_twice { Err(Refusal::Damaged) } else { Ok(bytes) }
}

/// Says whether anything was changed.
fn mend(bytes: &mut Vec<u8>, limits: &Limits) -> Option<bool> {
    let minor_version = bytes.get(9).copied().filter(|&it| it >= OLDEST_MINOR_VERSION)?;
    let tables = checked_tables(bytes, limits)?;
    let (entry, mut fields) = section(bytes, "FIELDS")?;
    let (start, count) = (fields.at, limits.items(fields.size(8)?)?);
    fields.integers(count, 4)?;
    let names = start..fields.at;
    let held = lz4_flex::block::decompress(fields.block(8 * count)?, 8 * count).ok()?;
    let held = Some(held.as_chunks().0).filter(|it| it.len() == count)?;

    let mut values = Values::new(bytes, tables, minor_version, limits);
    let mend = |&it: &[u8; 8]| Some(values.mended(u64::from_le_bytes(it), 0)?.to_le_bytes());
    let mended: Vec<_> = held.iter().map(mend).collect::<Option<_>>()?;
    let has_changed = values.has_changed;
    if mended != held {
        let (start, block) = (bytes.len() as u64, lz4_flex::block::compress(mended.as_flattened()));
        bytes.extend_from_within(names);
        bytes.extend((1 + block.len() as u64).to_le_bytes().into_iter().chain([0]).chain(block));
        bytes[entry..][..8].copy_from_slice(&start.to_le_bytes());
    }
    Some(has_changed || mended != held)
}

/// Where the table of contents gives a section's start, and a reader from that start.
fn section<'a>(bytes: &'a [u8], name: &str) -> Option<(usize, Reader<'a>)> {
    let mut contents = Reader { bytes, at: Reader { bytes, at: 16 }.size(8)? };
    for _ in 0..contents.size(8)? {
        let named = contents.take(SECTION_NAME_BYTES)?.split(|&it| it == 0).next()?;
        let (entry, at, _length) = (contents.at, contents.size(8)?, contents.take(8)?);
        if named == name.as_bytes() {
            return Some((entry, Reader { bytes, at }));
        }
    }
    None
}

fn checked_tables(bytes: &[u8], limits: &Limits) -> Option<Tables> {
    let table = |name| {
        let mut reader = section(bytes, name)?.1;
        Some((limits.items(reader.size(8)?)?, reader))
    };
    let (tokens, mut reader) = table("TOKENS")?;
    let text_bytes = reader.size(8)?;
    reader.block(text_bytes)?;
    let (strings, mut reader) = table("STRINGS")?;
    (0..strings).try_for_each(|_| reader.index(tokens))?;
    for (name, columns) in [("FIELDSETS", 1), ("SPECS", 3)] {
        let (count, mut reader) = table(name)?;
        (0..columns).try_for_each(|_| reader.integers(count, 4).map(drop))?;
    }
    let (paths, reader) = table("PATHS")?;
    let tables = Tables { tokens, strings, paths };
    check_paths(reader, tables).map(|()| tables)
}

/// The paths must form a tree. Each has a jump: to its next sibling if above 0, and otherwise 0
/// for only a sibling, -1 for only a child, or -2 for neither.
fn check_paths(mut reader: Reader, tables: Tables) -> Option<()> {
    // The empty path has a place in the table, and none in the tree.
    let count = reader.size(8).filter(|&it| (1..=tables.paths).contains(&it))?;
    (tables.paths <= 2 * count).then_some(())?;
    let [places, names, jumps] = [(); 3].map(|()| reader.integers(count, 4));
    let is_below = |it: i64, length: usize| usize::try_from(it).is_ok_and(|it| it < length);
    places?.into_iter().all(|it| is_below(it, tables.paths)).then_some(())?;
    names?.into_iter().all(|it| is_below(it.abs(), tables.tokens)).then_some(())?;
    let (jumps, mut waiting) = (jumps?, vec![(0_usize, 0)]);
    for _ in 0..count {
        let (at, depth) = waiting.pop()?;
        // A prim may be in a variant at each level, and holds properties.
        let jump = jumps.get(at).filter(|_| depth <= 2 * MAX_DEPTH + 2)?;
        waiting.extend(usize::try_from(*jump).ok().map(|it| (at + it.max(1), depth)));
        waiting.extend((*jump > 0 || *jump == -1).then_some((at + 1, depth + 1)));
    }
    waiting.is_empty().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by usd-core: 100 prims with equal dictionaries, arrays and time samples.
    const SHARED: &[u8] = include_bytes!("../../tests/shared.usdc");

    #[test]
    fn a_sound_layer_may_stand_for_more_values_than_it_has_bytes() {
        let prims = crate::read_stage(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shared.usdc"));
        let samples =
            prims.iter().flatten().flat_map(|it| &it.attributes).map(|it| it.samples.len());
        assert!(SHARED.len() < 100 * 300);
        assert_eq!(samples.sum::<usize>(), 100 * 303, "{:?}", prims.as_ref().err());
    }

    #[test]
    fn dictionaries_that_double_sixty_times_are_refused_by_their_own_limit() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/fuzz/found/usdc");
        let bytes = std::fs::read(format!("{folder}/doubling-dictionaries.usdc")).unwrap();
        let refusal = readable(bytes).unwrap_err().to_string();
        assert!(refusal.contains("more than the limit of 1 million values"), "{refusal}");
    }

    #[test]
    fn a_shared_dictionary_counts_each_time() {
        const DICTIONARY_AT_0: u64 = 31 << 48;
        const INLINE_INT: u64 = 1 << 62 | 3 << 48;
        let entry = [&[0; 4][..], &8_u64.to_le_bytes(), &INLINE_INT.to_le_bytes()].concat();
        let mut bytes = [1000_u64.to_le_bytes().to_vec(), entry.repeat(1000)].concat();
        let (limits, tables) =
            (Limits::for_file(bytes.len()), Tables { strings: 1, ..Tables::default() });
        let mut values = Values::new(&mut bytes, tables, 8, &limits);
        let visits = (0..20_000).map_while(|_| values.mended(DICTIONARY_AT_0, 0)).count();
        assert_eq!((visits, limits.refusal()), (10_000, Refusal::Nested));
    }

    #[test]
    fn a_table_or_packed_array_is_held_to_the_limit() {
        let tables = ["TOKENS", "STRINGS", "FIELDS", "FIELDSETS", "PATHS", "SPECS"];
        let counts = tables.map(|name| section(SHARED, name).unwrap().1.at);
        let array = SHARED.windows(8).position(|it| it == 1000_u64.to_le_bytes()).unwrap();
        for at in counts.into_iter().chain([array]) {
            let refusal = |count: u64| {
                let mut bytes = SHARED.to_vec();
                bytes[at..][..8].copy_from_slice(&count.to_le_bytes());
                readable(bytes).err()
            };
            assert_eq!(refusal(50_000_001), Some(Refusal::Items), "at {at}");
            assert_ne!(refusal(50_000_000), Some(Refusal::Items), "at {at}");
        }
    }
}
