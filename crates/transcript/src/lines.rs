//! Reads the lines that start in a range of a file, in bounded memory.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
};

use encoding_rs::{Encoding, UTF_8};

use crate::{json::Flaw, shrink::Shrinker};

/// A line that is longer is streamed, and never held whole.
const LONG_LINE: usize = 1 << 20;
/// Small enough to stay in the CPU's cache between the read and the parse.
const BUFFER: usize = 64 << 10;
const BOM: &[u8] = b"\xEF\xBB\xBF";

pub(crate) struct Lines {
    reader: BufReader<Box<dyn Read>>,
    position: u64,
    end: u64,
    /// The current line, or its start while `unfinished`.
    head: Vec<u8>,
    unfinished: bool,
    /// How many lines have started in the range so far, blank ones included.
    pub number: u64,
}

/// Whether a file that has just been opened cannot be cut at its line feeds.
pub(crate) fn is_utf16(file: &mut File) -> io::Result<bool> {
    let mut mark = Vec::with_capacity(BOM.len());
    file.take(BOM.len() as u64).read_to_end(&mut mark)?;
    Ok(Encoding::for_bom(&mark).is_some_and(|it| it.0 != UTF_8))
}

impl Lines {
    /// All the lines of a file in UTF-16 belong to its first range.
    pub fn open(path: &Path, range: Range<u64>) -> io::Result<Self> {
        // One byte early, to tell whether a line starts exactly at the start of the range.
        let (position, unfinished) = (range.start.saturating_sub(1), range.start > 0);
        let mut file = File::open(path)?;
        let is_utf16 = is_utf16(&mut file)?;
        file.seek(SeekFrom::Start(position))?;
        let (source, end): (Box<dyn Read>, _) = match is_utf16 {
            true if range.contains(&0) => (Box::new(cortexel_text::decoded(file)), u64::MAX),
            true => (Box::new(io::empty()), 0),
            false => (Box::new(file), range.end),
        };
        let reader = BufReader::with_capacity(BUFFER, source);
        Ok(Self { reader, position, end, head: Vec::new(), unfinished, number: 0 })
    }

    /// Moves to the next line that is not blank; false when the range has no more.
    pub fn advance(&mut self) -> io::Result<bool> {
        let mut head = std::mem::take(&mut self.head);
        loop {
            while self.unfinished && self.position < self.end {
                self.piece(|_| ())?;
            }
            if self.position >= self.end || self.reader.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.number += 1;
            self.unfinished = true;
            head.clear();
            while self.unfinished && head.len() <= LONG_LINE {
                self.piece(|piece| head.extend_from_slice(piece))?;
            }
            // On any line, since files that have one get joined with `cat`.
            if head.starts_with(BOM) {
                head.drain(..BOM.len());
            }
            if self.unfinished || !head.trim_ascii().is_empty() {
                self.head = head;
                return Ok(true);
            }
        }
    }

    /// The current line, or the start of a long one.
    pub fn head(&self) -> &[u8] {
        self.head.trim_ascii()
    }

    pub fn is_long(&self) -> bool {
        self.unfinished || self.head.len() > LONG_LINE
    }

    /// Gives the whole current line to `sink`, piece by piece.
    pub fn stream(&mut self, mut sink: impl FnMut(&[u8])) -> io::Result<()> {
        sink(&self.head);
        while self.unfinished {
            self.piece(&mut sink)?;
        }
        Ok(())
    }

    /// The current line, shrunk if it is long.
    pub fn record(&mut self) -> io::Result<Result<&[u8], Flaw>> {
        if self.is_long() {
            let mut shrinker = Shrinker::for_record();
            self.stream(|piece| shrinker.feed(piece))?;
            match shrinker.finish() {
                Ok(record) => self.head = record,
                Err(flaw) => return Ok(Err(flaw)),
            }
        }
        Ok(Ok(self.head()))
    }

    fn piece(&mut self, mut sink: impl FnMut(&[u8])) -> io::Result<()> {
        let buffer = self.reader.fill_buf()?;
        let newline = memchr::memchr(b'\n', buffer);
        sink(&buffer[..newline.unwrap_or(buffer.len())]);
        self.unfinished = newline.is_none() && !buffer.is_empty();
        let used = newline.map_or(buffer.len(), |at| at + 1);
        self.reader.consume(used);
        self.position += used as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_belongs_to_one_range_wherever_the_cut_falls() {
        let text = "one\n\ntwo\r\nthree";
        let file = tempfile::NamedTempFile::new().unwrap();
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let forms = [Vec::from(text), utf16.collect()];
        for (bytes, cut) in
            forms.iter().flat_map(|it| (0..=it.len() as u64).map(move |at| (it, at)))
        {
            std::fs::write(&file, bytes).unwrap();
            let size = bytes.len() as u64;
            let (mut found, mut before) = (Vec::new(), 0);
            for range in [0..cut, cut..size] {
                let mut lines = Lines::open(file.path(), range).unwrap();
                while lines.advance().unwrap() {
                    let line = String::from_utf8_lossy(lines.head());
                    found.push(format!("{} {line}", before + lines.number));
                }
                before += lines.number;
            }
            assert_eq!(found, ["1 one", "3 two", "4 three"], "cut at {cut}");
        }
    }
}
