//! Parses one file, splitting it across threads.

use std::{
    io,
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
    pub records: Vec<(u64, T)>,
    pub flaws: Vec<(u64, Flaw)>,
}

impl<T> Scanned<T> {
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
    options: &'a Options<'a>,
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

    pub fn transcript<T: Send>(
        &self,
        file: &Found,
        parse: fn(&str, f64) -> Result<Option<T>, Flaw>,
    ) -> io::Result<Scanned<T>> {
        self.each_line(file, |lines, scanned| {
            let text = lines.record()?.and_then(json::utf8);
            if let Some(parsed) = text.and_then(|text| parse(text, self.options.latest)).transpose()
            {
                scanned.add(lines.number, parsed);
            }
            Ok(())
        })
    }

    pub fn trace_lines(&self, file: &Found) -> io::Result<Scanned<Span>> {
        self.each_line(file, |lines, scanned| {
            let mut document = Document::new(self.options.latest);
            lines.stream(|piece| document.feed(piece))?;
            match document.finish() {
                (_, Some(flaw)) => scanned.add(lines.number, Err(flaw)),
                (spans, None) => {
                    spans.into_iter().for_each(|(_, span)| scanned.add(lines.number, span))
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
        let mut scanned = Scanned::new();
        spans.into_iter().for_each(|(newlines, span)| scanned.add(newlines + 1, span));
        scanned.flaws.extend(flaw.map(|flaw| (last, flaw)));
        Ok(scanned)
    }

    fn each_line<T: Send>(
        &self,
        file: &Found,
        visit: impl Fn(&mut Lines, &mut Scanned<T>) -> io::Result<()> + Sync,
    ) -> io::Result<Scanned<T>> {
        let parts = (0..file.size.div_ceil(RANGE)).into_par_iter().map(|part| {
            let (start, end) = (part * RANGE, file.size.min((part + 1) * RANGE));
            let mut lines = Lines::open(&file.path, start..end)?;
            let mut scanned = Scanned::new();
            while lines.advance()? {
                visit(&mut lines, &mut scanned)?;
            }
            self.report(end - start);
            Ok((scanned, lines.number))
        });
        let mut parts = parts.collect::<io::Result<Vec<_>>>()?.into_iter();
        let (mut whole, mut before) = parts.next().unwrap_or((Scanned::new(), 0));
        for (Scanned { records, flaws }, count) in parts {
            whole.records.extend(records.into_iter().map(|(line, record)| (before + line, record)));
            whole.flaws.extend(flaws.into_iter().map(|(line, flaw)| (before + line, flaw)));
            before += count;
        }
        Ok(whole)
    }
}
