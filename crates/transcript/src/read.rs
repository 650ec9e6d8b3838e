//! The pipeline: find the files, tell their formats, parse them in parallel and merge.

use std::{io, path::PathBuf};

use rayon::prelude::*;

use crate::{
    Format, Options, ReadError, Reading, Skipped, SourceFile, claude, codex,
    detect::{Shape, detect},
    draft::Draft,
    exclude::Exclusions,
    find::{Found, find},
    json::{BAD_TIME, Flaw},
    merge::{Part, merge},
    otel::{self, Span},
    scan::{Scanned, Scanner},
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
    parts.push(Part::new(otel::assemble(spans)));
    merge(parts, &exclusions, &mut reading);
    reading.skipped.sort_by(|a, b| (&a.file, a.line, &a.reason).cmp(&(&b.file, b.line, &b.reason)));
    reading.skipped.dedup();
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
                let reason = "in no known format".to_owned();
                reading.skipped.push(Skipped { file: file.path, line: 0, reason });
            }
            Ok(shape) => {
                let format = match shape {
                    Shape::ClaudeCode => Format::ClaudeCode,
                    Shape::Codex => Format::Codex,
                    _ => Format::OpenTelemetry,
                };
                reading.files.push(SourceFile { path: file.path.clone(), format });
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
    let spans = |scanned: Scanned<Span>| (Content::Spans(scanned.records), scanned.flaws);
    Ok(match shape {
        Shape::ClaudeCode => {
            transcript(at, scanner.transcript(file, claude::parse)?, claude::assemble)
        }
        Shape::Codex => transcript(
            at,
            scanner.transcript(file, |line, latest, _| codex::parse(line, latest))?,
            codex::assemble,
        ),
        Shape::TraceLines => spans(scanner.trace_lines(file)?),
        _ => spans(scanner.trace_document(file)?),
    })
}

fn transcript<T>(
    at: usize,
    scanned: Scanned<T>,
    assemble: fn(usize, Vec<Vec<(u64, T)>>) -> Draft,
) -> Parsed {
    let Scanned { records, mut flaws } = scanned;
    let mut draft = assemble(at, records);
    // A record without a time takes its neighbour's, but some record has to have one.
    if draft.steps.iter().all(|step| step.time.is_none()) {
        flaws.extend(draft.steps.drain(..).map(|step| (step.line, BAD_TIME)));
    }
    (Content::Transcript(Part::new(draft)), flaws)
}
