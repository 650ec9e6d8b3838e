//! The three formats. Each hands over its samples one by one.

use std::io::{BufRead, Read};

use cortexel_core::Time;
use quick_xml::events::{BytesStart, Event};

use super::{
    FieldError, Sample,
    sample::{REQUIRED, Rule, letters, time},
    text::Text,
};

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

fn table(mut text: Text, take: &mut dyn FnMut(Sample)) -> Result<(), Fault> {
    let mut start = Vec::new();
    text.read_until(b'\n', &mut start).map_err(at(1))?;
    let delimiter = start.iter().copied().find(|it| b",;\t".contains(it)).unwrap_or(b',');
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut reader = builder.from_reader(start.as_slice().chain(text));
    let (mut header, mut row) = (None::<csv::ByteRecord>, csv::ByteRecord::new());
    let column = |header: &csv::ByteRecord, name: &str| {
        header.iter().position(|it| letters(&String::from_utf8_lossy(it)).eq(letters(name)))
    };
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
                Some(name) => {
                    let all = REQUIRED.join(", ");
                    return Err((
                        line,
                        format!("{name}: the first row must name the columns {all}"),
                    ));
                }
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
