//! A stream of text that knows its line, and refuses a record that would fill memory.

use std::io::{self, BufRead, BufReader, Read};

const MOST_RECORD_BYTES: usize = 1 << 20;

pub(super) struct Text<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    /// The line of the next byte, from 1.
    pub line: u64,
    /// The bytes read since the last whole record.
    record_bytes: usize,
}

impl<'a> Text<'a> {
    pub fn new(bytes: impl Read + 'a) -> Self {
        // The last line then ends like any other.
        let text = cortexel_text::decoded(bytes).chain(&b"\n"[..]);
        Self { reader: BufReader::with_capacity(1 << 16, Box::new(text)), line: 1, record_bytes: 0 }
    }

    /// Starts a record, and gives its line.
    pub fn next_record(&mut self) -> u64 {
        self.record_bytes = 0;
        self.line
    }

    /// Skips white space, and gives the byte after it.
    pub fn first_byte(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.consume(1),
                byte => return Ok(byte),
            }
        }
    }
}

impl BufRead for Text<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.record_bytes > MOST_RECORD_BYTES {
            return Err(io::Error::other("a record is longer than the limit of 1 MiB"));
        }
        self.reader.fill_buf()
    }

    fn consume(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.reader.buffer()[..bytes]).count() as u64;
        self.record_bytes += bytes;
        self.reader.consume(bytes);
    }
}

impl Read for Text<'_> {
    /// Gives at most a line, so that a reader with its own buffer does not run ahead of `line`.
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let buffer = self.fill_buf()?;
        let line = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |end| end + 1);
        let bytes = (&buffer[..line]).read(into)?;
        self.consume(bytes);
        Ok(bytes)
    }
}
