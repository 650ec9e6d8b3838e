//! The limits of a binary layer, which a sound file can be past too.

use std::cell::Cell;

/// The most items that one table or packed array may unpack to.
const MOST_ITEMS: usize = 50_000_000;
/// Equal values are stored once, so a small file can stand for many, or for billions. A file with
/// more bytes than this may have a value for each.
const MOST_NESTED: usize = 10_000_000;
/// The same within one value, which `openusd` spells out whole, at about 400 bytes for each.
const MOST_IN_ONE: usize = 1_000_000;

/// Why a binary layer is not read.
#[derive(Clone, Copy, Debug, Default, PartialEq, thiserror::Error)]
pub(crate) enum Refusal {
    #[default]
    #[error("this binary layer is damaged, or of a version that is not supported")]
    Damaged,
    #[error(
        "this binary layer is damaged, or has a table or packed array past the limit of {} \
         million items",
        MOST_ITEMS / 1_000_000
    )]
    Items,
    #[error(
        "its dictionaries, time samples and references hold more than the limit of {} million \
         values, counting shared ones each time; split the layer, or save it as .usda",
        MOST_NESTED / 1_000_000
    )]
    Nested,
    #[error(
        "one dictionary, or one attribute's time samples, holds more than the limit of {} million \
         values, counting shared ones each time; split it, or save the layer as .usda",
        MOST_IN_ONE / 1_000_000
    )]
    InOne,
}

/// Each check gives `None` past its limit, as a reader does for damage, and notes which it was.
pub(super) struct Limits {
    file_bytes: usize,
    refusal: Cell<Refusal>,
}

impl Limits {
    pub fn for_file(bytes: usize) -> Self {
        Self { file_bytes: bytes, refusal: Cell::default() }
    }

    pub fn items(&self, count: usize) -> Option<usize> {
        self.check(count, MOST_ITEMS, Refusal::Items)
    }

    pub fn nested(&self, count: usize) -> Option<usize> {
        self.check(count, self.file_bytes.max(MOST_NESTED), Refusal::Nested)
    }

    pub fn in_one(&self, count: usize) -> Option<usize> {
        self.check(count, self.file_bytes.max(MOST_IN_ONE), Refusal::InOne)
    }

    pub fn refusal(&self) -> Refusal {
        self.refusal.get()
    }

    fn check(&self, count: usize, most: usize, refusal: Refusal) -> Option<usize> {
        if count > most {
            self.refusal.set(refusal);
        }
        (count <= most).then_some(count)
    }
}
