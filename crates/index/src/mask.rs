//! Which rows a search may return.

use std::ops::Range;

use crate::{
    Kernel,
    kernel::{Isa, Task},
};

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
        self.count_shared(self)
    }

    /// The number of rows that both masks include.
    pub fn count_shared(&self, other: &Self) -> usize {
        Kernel::best().run(CountShared(&self.words, &other.words))
    }

    /// Keeps only the rows that `other` includes.
    pub fn intersect(&mut self, other: &Self) {
        let (both, rest) =
            self.words.split_at_mut(other.words.len().min(self.len.div_ceil(WORD_BITS)));
        both.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= other);
        rest.fill(0);
    }

    /// Excludes the rows that `other` includes.
    pub fn subtract(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= !other);
    }

    /// Includes the rows that `other` includes, and grows to its length.
    pub fn unite(&mut self, other: &Self) {
        self.grow_to(other.len);
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word |= other);
    }

    /// Narrows the mask 64 rows at a time. `keep` is given the number of each such run that has
    /// included rows, and returns a bit for each row of it that may stay.
    pub fn retain_runs(&mut self, mut keep: impl FnMut(usize) -> u64) {
        for (run, word) in self.words.iter_mut().enumerate().filter(|it| *it.1 != 0) {
            *word &= keep(run);
        }
    }

    /// Includes those of `rows` that `other` includes, moved so that they start at `first_row`.
    /// The mask grows to reach them.
    #[inline]
    pub fn unite_moved(&mut self, other: &Self, rows: Range<usize>, first_row: usize) {
        let (mut from, mut to) = (rows.start, first_row);
        self.grow_to(to + rows.len());
        while from < rows.end {
            let count = (WORD_BITS - to % WORD_BITS).min(rows.end - from);
            let bits = other.word_from(from) & u64::MAX >> (WORD_BITS - count);
            self.words[to / WORD_BITS] |= bits << (to % WORD_BITS);
            (from, to) = (from + count, to + count);
        }
    }

    #[inline]
    fn grow_to(&mut self, rows: usize) {
        if rows > self.len {
            self.len = rows;
            self.words.resize(rows.div_ceil(WORD_BITS), 0);
        }
    }

    /// Appends a row.
    pub fn push(&mut self, included: bool) {
        self.set(self.len, included);
    }

    /// Includes or excludes `row`. The mask grows to reach it, excluding the rows in between.
    #[inline]
    pub fn set(&mut self, row: usize, included: bool) {
        self.grow_to(row + 1);
        let (word, bit) = (&mut self.words[row / WORD_BITS], row % WORD_BITS);
        *word = *word & !(1 << bit) | u64::from(included) << bit;
    }

    /// Whether `row` is included. Rows past the end are not.
    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.words.get(row / WORD_BITS).is_some_and(|word| word >> (row % WORD_BITS) & 1 == 1)
    }

    /// The included rows, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        ones(&self.words)
    }

    /// The bits of the 64 rows from `first_row` on, which may straddle two words.
    #[inline]
    pub(crate) fn word_from(&self, first_row: usize) -> u64 {
        let word = |at: usize| u128::from(self.words.get(at).copied().unwrap_or(0));
        let at = first_row / WORD_BITS;
        ((word(at + 1) << WORD_BITS | word(at)) >> (first_row % WORD_BITS)) as u64
    }
}

/// Compiled for each instruction set, since the baseline of x86-64 has no population count.
struct CountShared<'a>(&'a [u64], &'a [u64]);

impl Task for CountShared<'_> {
    type Output = usize;

    #[inline(always)]
    fn run(self, _: impl Isa) -> usize {
        let mut count = 0;
        for (left, right) in self.0.iter().zip(self.1) {
            count += (left & right).count_ones() as usize;
        }
        count
    }
}

/// The positions of the set bits, in order.
pub(crate) fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().zip((0..).step_by(WORD_BITS)).flat_map(|(&word, first)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros() as usize)
    })
}

impl FromIterator<bool> for RowMask {
    fn from_iter<I: IntoIterator<Item = bool>>(rows: I) -> Self {
        let mut mask = Self::new();
        rows.into_iter().for_each(|included| mask.push(included));
        mask
    }
}
