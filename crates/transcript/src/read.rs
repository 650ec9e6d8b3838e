//! The pipeline: find the files, tell their formats, parse them in parallel and merge.

use std::{io, path::PathBuf};

use rayon::prelude::*;

use crate::{
    Options, ReadError, Reading, Skipped, SourceFile,
    detect::{Shape, UNKNOWN, detect},
    draft::Draft,
    exclude::Exclusions,
    find::{Found, find},
    json::Flaw,
    merge::{Part, merge},
    otel::{self, Span},
    scan::{Scanned, Scanner, Stretch},
    transcript::Transcript,
    turns::is_recent,
};

/// Reads files and folders of recordings, in parallel on the current rayon pool.
///
/// The result does not depend on the number of threads or on the order of `paths`.
///
/// # Errors
///
/// If a path in `paths` cannot be read or is a file in no known format, or if a pattern in
/// [`Options::exclude`] is invalid.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Reading, ReadError> {
    let exclusions = Exclusions::new(&options.exclude)?;
    let mut reading = Reading::default();
    let found = find(paths, &mut reading.skipped)?;
    let files = classify(found, &mut reading)?;
    let scanner = Scanner::new(options, files.iter().map(|(file, _)| file.size).sum());
    let parsed = files.par_iter().enumerate().with_max_len(1);
    let parsed: Vec<_> =
        parsed.map(|(at, (file, shape))| parse(&scanner, at, file, *shape)).collect();

    let (mut parts, mut spans) = (Vec::new(), Vec::new());
    for (at, (parsed, (file, _))) in parsed.into_iter().zip(files).enumerate() {
        let (content, flaws) = match parsed {
            Ok(parsed) => parsed,
            Err(source) => {
                unreadable(file, source, &mut reading)?;
                continue;
            }
        };
        match content {
            Content::Transcript(part) => parts.push(part),
            Content::Spans(found) => {
                spans.extend(found.into_iter().flatten().map(|(line, span)| (at, line, span)))
            }
        }
        let skip = |(line, flaw): (u64, Flaw)| Skipped {
            file: file.path.clone(),
            line,
            reason: flaw.into(),
        };
        reading.skipped.extend(flaws.into_iter().map(skip));
    }
    // A collector rotates its files in mid-trace, so spans are put together across all of them.
    parts.push(Part::finished(otel::assemble(spans)));
    merge(parts, &exclusions, &mut reading);
    reading.sort_skipped();
    Ok(reading)
}

/// The files to parse, in the order of [`Reading::files`].
fn classify(found: Vec<Found>, reading: &mut Reading) -> Result<Vec<(Found, Shape)>, ReadError> {
    let shapes: Vec<_> = found.par_iter().map(|file| detect(&file.path)).collect();
    let mut files = Vec::new();
    for (file, shape) in found.into_iter().zip(shapes) {
        match shape {
            Err(source) => unreadable(file, source, reading)?,
            Ok(Shape::Empty) => {}
            Ok(Shape::Recording) => reading.recordings.push(file.path),
            Ok(Shape::Unknown) if file.named => {
                return Err(ReadError::UnknownFormat { path: file.path });
            }
            Ok(Shape::Unknown) => {
                let reason = UNKNOWN.to_owned();
                reading.skipped.push(Skipped { file: file.path, line: 0, reason });
            }
            Ok(shape) => {
                reading.files.push(SourceFile { path: file.path.clone(), format: shape.format() });
                files.push((file, shape));
            }
        }
    }
    Ok(files)
}

fn unreadable(file: Found, source: io::Error, reading: &mut Reading) -> Result<(), ReadError> {
    if file.named {
        return Err(ReadError::Io { path: file.path, source });
    }
    reading.skipped.push(Skipped { file: file.path, line: 0, reason: source.to_string() });
    Ok(())
}

enum Content {
    Transcript(Part),
    Spans(Vec<Vec<(u64, Span)>>),
}

type Parsed = (Content, Vec<(u64, Flaw)>);

fn parse(scanner: &Scanner, at: usize, file: &Found, shape: Shape) -> io::Result<Parsed> {
    let Some(mut transcript) = Transcript::new(shape) else {
        let Scanned { records, flaws, .. } = match shape {
            Shape::TraceLines => scanner.trace_lines(file)?,
            _ => scanner.trace_document(file)?,
        };
        return Ok((Content::Spans(records), flaws));
    };
    let mut draft = Draft::default();
    let (flaws, _) = transcript.read(scanner, at, Stretch::whole(file), &mut draft)?;
    let now = scanner.options.now;
    let events = transcript.turns.release(|time| now.is_some_and(|now| is_recent(time, now)));
    Ok((Content::Transcript(Part { draft, events }), flaws))
}
