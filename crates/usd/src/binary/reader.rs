//! The numbers and packed blocks of a binary layer. Each gives `None` where the file is damaged.

/// LZ4 gains less than this.
const LZ4_GAIN: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Reader<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    /// A signed number of 1 to 8 bytes.
    pub fn signed(&mut self, width: usize) -> Option<i64> {
        let mut high = [0; 8];
        high[8 - width..].copy_from_slice(self.take(width)?);
        Some(i64::from_le_bytes(high) >> (64 - 8 * width))
    }

    /// A count, offset or index of 1 to 8 bytes.
    pub fn size(&mut self, width: usize) -> Option<usize> {
        usize::try_from(self.signed(width)?).ok()
    }

    /// Passes over a place in a table of `length` entries.
    pub fn index(&mut self, length: usize) -> Option<()> {
        (self.size(4)? < length).then_some(())
    }

    /// Follows an offset that counts from its own start.
    pub fn jump(&mut self) -> Option<()> {
        self.at = self.at.checked_add_signed(self.signed(8)?.try_into().ok()?)?;
        Some(())
    }

    /// A block of LZ4, if it could unpack to `length` bytes.
    pub fn block(&mut self, length: usize) -> Option<&'a [u8]> {
        let packed = self.size(8)?;
        // Any other first byte counts the chunks of a block over 2 GB, which `openusd` cannot read.
        let block = self.take(packed)?.strip_prefix(&[0])?;
        (length / LZ4_GAIN <= block.len()).then_some(block)
    }

    /// `count` integers of `width` bytes, stored as the differences between them. The caller
    /// has held `count` to its limit.
    pub fn integers(&mut self, count: usize, width: usize) -> Option<Vec<i64>> {
        let code_bytes = count.div_ceil(4);
        let block = self.block(code_bytes)?;
        if count == 0 {
            return Some(Vec::new());
        }
        let longest = (width + code_bytes + width * count).min(LZ4_GAIN * block.len());
        let plain = lz4_flex::block::decompress(block, longest).ok()?;
        let mut plain = Reader { bytes: &plain, at: 0 };
        let (commonest, codes) = (plain.signed(width)?, plain.take(code_bytes)?);
        let (mut sum, unused_bits) = (0_i64, 64 - 8 * width);
        let next = |place: usize| {
            sum = sum.wrapping_add(match (codes[place / 4] >> (2 * (place % 4))) & 3 {
                0 => commonest,
                code => plain.signed(width >> (3 - code))?,
            });
            Some(sum << unused_bits >> unused_bits)
        };
        (0..count).map(next).collect()
    }
}
