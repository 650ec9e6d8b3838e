//! Which rows a search may return.

const WORD_BITS: usize = u64::BITS as usize;

/// A growable set of rows, one bit each. A search returns only rows whose bit is set, and does not
/// read the codes of a group that has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowMask {
    /// Bits from `len` on are zero.
    words: Vec<u64>,
    len: usize,
}

impl RowMask {
    /// A mask of no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// A mask of `rows` rows, none of them included.
    pub fn excluding(rows: usize) -> Self {
        Self { words: vec![0; rows.div_ceil(WORD_BITS)], len: rows }
    }

    /// The number of rows, included or not.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the mask has no rows at all.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of rows included.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Appends a row.
    pub fn push(&mut self, included: bool) {
        self.set(self.len, included);
    }

    /// Includes or excludes `row`. The mask grows to reach it, excluding the rows in between.
    pub fn set(&mut self, row: usize, included: bool) {
        if row >= self.len {
            self.len = row + 1;
            self.words.resize(self.len.div_ceil(WORD_BITS), 0);
        }
        let (word, bit) = (&mut self.words[row / WORD_BITS], row % WORD_BITS);
        *word = *word & !(1 << bit) | u64::from(included) << bit;
    }

    /// Whether `row` is included. Rows past the end are not.
    pub fn get(&self, row: usize) -> bool {
        self.group(row) & 1 == 1
    }

    /// The bits of the 16 rows from `first_row` on, which may straddle two words.
    #[inline]
    pub(crate) fn group(&self, first_row: usize) -> u16 {
        let word = |at: usize| u128::from(self.words.get(at).copied().unwrap_or(0));
        let at = first_row / WORD_BITS;
        ((word(at + 1) << WORD_BITS | word(at)) >> (first_row % WORD_BITS)) as u16
    }
}

impl FromIterator<bool> for RowMask {
    fn from_iter<I: IntoIterator<Item = bool>>(rows: I) -> Self {
        let mut mask = Self::new();
        rows.into_iter().for_each(|included| mask.push(included));
        mask
    }
}
