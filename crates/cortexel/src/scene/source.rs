//! RON text that is read piece by piece, so that any error can give its line and column.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use ron::{Options, error::SpannedError, extensions::Extensions, value::RawValue};
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, MOST_TEXT_BYTES, Position, Result, preset::parse_value, read_text};

/// A byte offset in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(usize);

pub(crate) struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub fn new(path: PathBuf, text: &str) -> Self {
        let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
        Self { path, text: text.trim_start_matches('\u{feff}').replace(line_end, "\n") }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = File::open(path).and_then(|file| read_text(file, MOST_TEXT_BYTES));
        Ok(Self::new(path.to_owned(), &text.map_err(Error::io("read", path))?))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Where `piece`, a slice of this text, starts.
    pub fn place(&self, piece: &str) -> Place {
        Place(piece.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()))
    }

    fn position(&self, Place(offset): Place) -> Position {
        let before = self.text.get(..offset).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default();
        Position {
            file: self.path.clone(),
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
        }
    }

    pub fn error(&self, place: Place, message: impl ToString) -> Error {
        Error::Scene { position: self.position(place), message: message.to_string() }
    }

    /// Reads `piece`, a slice of this text.
    pub fn parse<'a, T: Deserialize<'a>>(&self, piece: &'a str) -> Result<T> {
        let lenient = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
        Options::default().with_default_extension(lenient).from_str(piece).map_err(|error| {
            let (mut position, within) = (self.position(self.place(piece)), error.span.start);
            position.column = within.col + if within.line == 1 { position.column - 1 } else { 0 };
            position.line += within.line - 1;
            Error::Scene { position, message: explain(&error, piece) }
        })
    }

    /// Reads a map of settings, each with the place of its value.
    pub fn settings(&self, piece: &str) -> Result<Vec<(String, Value, Place)>> {
        let map: BTreeMap<String, &RawValue> = self.parse(piece)?;
        let entry = |(key, raw): (String, &RawValue)| {
            let text = raw.trim().get_ron();
            (key, parse_value(text), self.place(text))
        };
        Ok(map.into_iter().map(entry).collect())
    }
}

/// RON's own words, except where they speak to a programmer or hide that the text just ends.
fn explain(error: &SpannedError, piece: &str) -> String {
    let end = error.span.end;
    let mut rest = piece.lines().skip(end.line.saturating_sub(1));
    let rest_of_line = rest.next().unwrap_or_default().chars().skip(end.col.saturating_sub(1));
    let is_at_end = rest_of_line.chain(rest.flat_map(str::chars)).all(char::is_whitespace);
    match error.code {
        _ if piece.trim().is_empty() => "the file is empty".to_owned(),
        ron::Error::ExceededRecursionLimit => "the brackets are nested too deeply".to_owned(),
        ron::Error::ExpectedComma | ron::Error::Eof if is_at_end => {
            "the file ends before its brackets are closed".to_owned()
        }
        ref code => code.to_string(),
    }
}
