//! Parses one file, splitting it across threads.

use std::{
    io,
    ops::Range,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use rayon::prelude::*;

use crate::{
    Options,
    find::Found,
    json::{self, Flaw},
    lines::Lines,
    otel::{Document, Span},
};

/// A file is split into ranges of this size.
const RANGE: u64 = 2 << 20;

/// Records and flaws, each with its line.
pub(crate) struct Scanned<T> {
    /// A list for each range: joining them would copy every record on one thread.
    pub records: Vec<Vec<(u64, T)>>,
    pub flaws: Vec<(u64, Flaw)>,
    /// The number of the last line.
    pub lines: u64,
}

/// The lines that start in some bytes of a file.
pub(crate) struct Stretch<'a> {
    pub path: &'a Path,
    pub bytes: Range<u64>,
    pub lines_before: u64,
}

impl<'a> Stretch<'a> {
    pub fn whole(file: &'a Found) -> Self {
        Self { path: &file.path, bytes: 0..file.size, lines_before: 0 }
    }
}

/// The same for one range, whose lines count from its own start.
struct Batch<T> {
    records: Vec<(u64, T)>,
    flaws: Vec<(u64, Flaw)>,
}

impl<T> Batch<T> {
    fn new() -> Self {
        Self { records: Vec::new(), flaws: Vec::new() }
    }

    fn add(&mut self, line: u64, parsed: Result<T, Flaw>) {
        match parsed {
            Ok(record) => self.records.push((line, record)),
            Err(flaw) => self.flaws.push((line, flaw)),
        }
    }
}

pub(crate) struct Scanner<'a> {
    pub options: &'a Options<'a>,
    done: AtomicU64,
    total: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(options: &'a Options<'a>, total: u64) -> Self {
        Self { options, done: AtomicU64::new(0), total }
    }

    pub fn report(&self, bytes: u64) {
        if let Some(progress) = self.options.progress {
            progress(self.done.fetch_add(bytes, Ordering::Relaxed) + bytes, self.total);
        }
    }

    /// `parse` is also shown the record before, if there is one at hand, to share text with it.
    pub fn transcript<T: Send>(
        &self,
        stretch: Stretch,
        parse: fn(&str, f64, Option<&T>) -> Result<Option<T>, Flaw>,
    ) -> io::Result<Scanned<T>> {
        self.each_line(stretch, |lines, batch| {
            let text = lines.record()?.and_then(json::utf8);
            let previous = batch.records.last().map(|(_, record)| record);
            if let Some(parsed) =
                text.and_then(|text| parse(text, self.options.latest, previous)).transpose()
            {
                batch.add(lines.number, parsed);
            }
            Ok(())
        })
    }

    pub fn trace_lines(&self, file: &Found) -> io::Result<Scanned<Span>> {
        self.each_line(Stretch::whole(file), |lines, batch| {
            let mut document = Document::new(self.options.latest);
            lines.stream(|piece| document.feed(piece))?;
            match document.finish() {
                (_, Some(flaw)) => batch.add(lines.number, Err(flaw)),
                (spans, None) => {
                    spans.into_iter().for_each(|(_, span)| batch.add(lines.number, span))
                }
            }
            Ok(())
        })
    }

    /// A damaged document still gives its whole spans, since no one line can be left out instead.
    pub fn trace_document(&self, file: &Found) -> io::Result<Scanned<Span>> {
        let mut lines = Lines::open(&file.path, 0..file.size)?;
        let mut document = Document::new(self.options.latest);
        let (mut last, mut reported, mut fed) = (1, 0, 0);
        while lines.advance()? {
            (last..lines.number).for_each(|_| document.feed(b"\n"));
            last = lines.number;
            lines.stream(|piece| {
                document.feed(piece);
                fed += piece.len() as u64;
            })?;
            if fed - reported >= RANGE && fed <= file.size {
                self.report(fed - std::mem::replace(&mut reported, fed));
            }
        }
        self.report(file.size - reported);
        let (spans, flaw) = document.finish();
        let mut batch = Batch::new();
        spans.into_iter().for_each(|(newlines, span)| batch.add(newlines + 1, span));
        // Only a tear has a known line: the envelope is checked after its spans have left it.
        batch.flaws.extend(flaw.map(|flaw| (if flaw == json::TORN { last } else { 0 }, flaw)));
        Ok(Scanned { records: vec![batch.records], flaws: batch.flaws, lines: last })
    }

    fn each_line<T: Send>(
        &self,
        Stretch { path, bytes, lines_before }: Stretch,
        visit: impl Fn(&mut Lines, &mut Batch<T>) -> io::Result<()> + Sync,
    ) -> io::Result<Scanned<T>> {
        let parts = (0..(bytes.end - bytes.start).div_ceil(RANGE)).into_par_iter().map(|part| {
            let start = bytes.start + part * RANGE;
            let end = bytes.end.min(start + RANGE);
            let mut lines = Lines::open(path, start..end)?;
            let mut batch = Batch::new();
            while lines.advance()? {
                visit(&mut lines, &mut batch)?;
            }
            self.report(end - start);
            Ok((batch, lines.number))
        });
        let mut whole = Scanned { records: Vec::new(), flaws: Vec::new(), lines: lines_before };
        for (Batch { mut records, flaws }, count) in parts.collect::<io::Result<Vec<_>>>()? {
            let before = whole.lines;
            records.iter_mut().for_each(|(line, _)| *line += before);
            whole.records.push(records);
            whole.flaws.extend(flaws.into_iter().map(|(line, flaw)| (before + line, flaw)));
            whole.lines += count;
        }
        Ok(whole)
    }
}
