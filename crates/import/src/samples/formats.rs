//! The three formats. Each hands over its samples one by one.

use std::io::{BufRead, Read};

use cortexel_core::Time;
use quick_xml::events::{BytesStart, Event};

use super::{
    FieldError, Sample,
    sample::{REQUIRED, Rule, letters, time},
    text::Text,
};

/// Apple's own export has four levels.
const MOST_XML_DEPTH: usize = 32;
/// How many lines of a table may be its title and notes.
const MOST_TITLE_LINES: usize = 20;
const DELIMITERS: &[u8] = b",;\t";

/// A line, and what is wrong there.
pub(super) type Fault = (u64, String);

fn at<E: ToString>(line: u64) -> impl FnOnce(E) -> Fault {
    move |error| (line, error.to_string())
}

/// Tells the format from the first character.
pub(super) fn read(
    bytes: impl Read,
    recent: Time,
    take: &mut dyn FnMut(Sample),
) -> Result<(), Fault> {
    let mut text = Text::new(bytes);
    match text.first_byte().map_err(at(1))? {
        None => Err((1, "the file is empty".into())),
        Some(b'{') => json_lines(text, take),
        Some(b'[') => Err((text.line, "expected one JSON object on each line, not a list".into())),
        Some(b'<') => apple_health(text, recent, take),
        Some(_) => table(text, take),
    }
}

fn json_lines(mut text: Text, take: &mut dyn FnMut(Sample)) -> Result<(), Fault> {
    let mut record = Vec::new();
    loop {
        let line = text.next_record();
        record.clear();
        if text.read_until(b'\n', &mut record).map_err(at(line))? == 0 {
            return Ok(());
        }
        if !record.trim_ascii().is_empty() {
            let json = serde_json::from_slice(record.trim_ascii_end()).map_err(|error| {
                (
                    line,
                    format!("expected a whole JSON object; it breaks at column {}", error.column()),
                )
            })?;
            take(Sample::from_json(&json).map_err(at(line))?);
        }
    }
}

/// The line that names the columns, with any title above it passed over.
fn header_line(text: &mut Text) -> Result<Vec<u8>, Fault> {
    let mut nearest = (0, text.line, REQUIRED[0]);
    for _ in 0..=MOST_TITLE_LINES {
        let (line, mut row) = (text.next_record(), Vec::new());
        text.read_until(b'\n', &mut row).map_err(at(line))?;
        let cells = || row.split(|it| DELIMITERS.contains(it) || *it == b'\r');
        let (named, missing): (Vec<_>, Vec<_>) =
            REQUIRED.into_iter().partition(|name| cells().any(|cell| names(cell, name)));
        match missing.first() {
            None => return Ok(row),
            Some(name) if named.len() > nearest.0 => nearest = (named.len(), line, name),
            Some(_) => {}
        }
    }
    Err(no_column(nearest.1, nearest.2))
}

fn no_column(line: u64, name: &str) -> Fault {
    (line, format!("{name}: a row at the top must name the columns {}", REQUIRED.join(", ")))
}

fn names(cell: &[u8], column: &str) -> bool {
    letters(&String::from_utf8_lossy(cell)).eq(letters(column))
}

fn table(mut text: Text, take: &mut dyn FnMut(Sample)) -> Result<(), Fault> {
    let start = header_line(&mut text)?;
    let delimiter = start.iter().copied().find(|it| DELIMITERS.contains(it)).unwrap_or(b',');
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut reader = builder.from_reader(start.as_slice().chain(text));
    let (mut header, mut row) = (None::<csv::ByteRecord>, csv::ByteRecord::new());
    let column =
        |header: &csv::ByteRecord, name: &str| header.iter().position(|it| names(it, name));
    loop {
        let line = reader.get_mut().get_mut().1.next_record();
        if !reader.read_byte_record(&mut row).map_err(at(line))? {
            return Ok(());
        }
        let line = reader.get_ref().get_ref().1.line - 1;
        match &header {
            _ if row.iter().all(<[u8]>::is_empty) => {}
            Some(header) if row.iter().skip(header.len()).any(|it| !it.is_empty()) => {
                return Err((line, "the row has more cells than the header".into()));
            }
            Some(header) => {
                let cell = |name: &str| row.get(column(header, name)?);
                let text = |name: &str| Some(String::from_utf8_lossy(cell(name)?).into_owned());
                take(Sample::from_fields(text).map_err(at(line))?);
            }
            None => match REQUIRED.into_iter().find(|name| column(&row, name).is_none()) {
                None => header = Some(row.clone()),
                Some(name) => return Err(no_column(line, name)),
            },
        }
    }
}

/// The DOCTYPE is skipped, so no entity is expanded and nothing is fetched.
fn apple_health(text: Text, recent: Time, take: &mut dyn FnMut(Sample)) -> Result<(), Fault> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(text), Vec::new());
    let mut depth = 0_usize;
    let mut is_whole = false;
    loop {
        let line = reader.get_mut().next_record();
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(|error| {
            let cause = std::error::Error::source(&error).map(|it| format!(": {it}"));
            (line, format!("{error}{}", cause.unwrap_or_default()))
        })?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                match (depth, tag.name().0) {
                    (0, "HealthData") => {}
                    (0, _) => return Err((line, "expected Apple Health's <HealthData>".into())),
                    (MOST_XML_DEPTH, _) => {
                        let why = format!("nested past the limit of {MOST_XML_DEPTH} levels");
                        return Err((line, why));
                    }
                    // One inside a <Correlation> is repeated at the top level.
                    (1, "Record") => {
                        record(tag, recent).map_err(at(line))?.into_iter().for_each(&mut *take)
                    }
                    _ => {}
                }
                depth += usize::from(matches!(event, Event::Start(_)));
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if is_whole => return Ok(()),
            Event::Eof => return Err((line, "the file ends before </HealthData>".into())),
            _ => continue,
        }
        is_whole = depth == 0;
    }
}

/// A record of one of our measures. An export holds a hundred others.
fn record(tag: &BytesStart, recent: Time) -> Result<Option<Sample>, FieldError> {
    const NAMES: [&str; 4] = ["type", "value", "unit", "endDate"];

    let mut found = [const { None }; 4];
    for attribute in tag.attributes().with_checks(false) {
        let attribute =
            attribute.map_err(|_| FieldError::new("Record", "an attribute is broken"))?;
        if let Some(place) = NAMES.iter().position(|it| *it == attribute.key.0) {
            found[place] = Some(attribute.value);
        }
    }
    let field = |place: usize| {
        found[place].as_deref().ok_or_else(|| FieldError::new(NAMES[place], "it is missing"))
    };
    let Some(rule) = Rule::named(field(0)?) else { return Ok(None) };
    let (value, time) = (rule.convert(field(1)?, field(2)?)?, time(NAMES[3], field(3)?)?);
    match rule.require_plausible(value) {
        Ok(value) => Ok(Some(Sample { time, measure: rule.0, value })),
        // A sensor's slip years ago, which no one can mend, must not spoil every later export.
        Err(_) if time < recent => Ok(None),
        Err(error) => Err(error),
    }
}
