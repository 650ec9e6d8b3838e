//! JSON values that are decoded only when they are needed.
//!
//! Most bytes of a transcript are tool output that nobody reads. A [`Json`] field costs one skip
//! over its bytes, and accepts any type, since these formats change a field's type freely.

use std::{borrow::Cow, collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

/// A value of any type, still as text. The default stands for a missing field.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Json<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Json<'a> {
    /// The value that `text` holds; missing if it is not JSON.
    pub fn of(text: &'a str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn raw(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    /// A string without decoding, or a number's digits: enough for tags and ids.
    pub fn tag(self) -> &'a str {
        let raw = self.raw();
        raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(raw)
    }

    /// A string's text; empty for every other type.
    pub fn text(self) -> Cow<'a, str> {
        if !self.raw().starts_with('"') {
            return Cow::Borrowed("");
        }
        if memchr::memchr(b'\\', self.raw().as_bytes()).is_none() {
            return Cow::Borrowed(self.tag());
        }
        match self.parse::<Content<()>>() {
            Some(Content::Text(text)) => Cow::Owned(text),
            _ => Cow::Borrowed(""),
        }
    }

    /// The text of a message's content: a string, or a list of parts of which some are text.
    pub fn content(self) -> Cow<'a, str> {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Part<'a> {
            r#type: Json<'a>,
            text: Json<'a>,
            content: Json<'a>,
        }
        if !self.raw().starts_with('[') {
            return self.text();
        }
        let parts = self.items().into_iter().map(|item| match item.parse::<Part>() {
            Some(part) if part.r#type.tag() == "text" => part.text.or(part.content).text(),
            Some(part) => part.text.text(),
            None => item.text(),
        });
        Cow::Owned(parts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"))
    }

    /// A count, written as a number or as a string; otherwise 0.
    pub fn count(self) -> u64 {
        count(self.tag())
    }

    /// Unix seconds from an RFC 3339 time (UTC if it has no offset), or from a number.
    pub fn time(self) -> Option<f64> {
        let text = self.text();
        if let Ok(time) = text.parse::<jiff::Timestamp>() {
            return Some(time.as_duration().as_secs_f64());
        }
        if let Ok(number) = self.tag().parse::<f64>() {
            // No recording is from after the year 5000, so a larger number is in a finer unit.
            let mut seconds = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| number / unit);
            return seconds.find(|seconds| (0.0..1e11).contains(seconds));
        }
        let civil = text.parse::<jiff::civil::DateTime>().ok()?;
        Some(jiff::tz::Offset::UTC.to_timestamp(civil).ok()?.as_duration().as_secs_f64())
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// An array's items; none for every other type.
    pub fn items(self) -> Vec<Self> {
        self.parse().unwrap_or_default()
    }

    /// An object's fields; none for every other type.
    pub fn fields(self) -> BTreeMap<String, Self> {
        self.parse().unwrap_or_default()
    }

    /// One field of an object. It scans the whole object, so hot paths use a struct instead.
    pub fn get(self, name: &str) -> Self {
        self.fields().remove(name).unwrap_or_default()
    }
}

/// A count from its digits. The cap keeps sums of counts far from overflow.
pub(crate) fn count(digits: &str) -> u64 {
    let fraction = |_| digits.parse::<f64>().map_or(0, |number| number as u64);
    digits.parse().unwrap_or_else(fraction).min(1 << 40)
}

/// A string, or a list of `T`.
pub(crate) enum Content<T> {
    Text(String),
    List(Vec<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Content<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json takes a string or a list, and lets through the half
        // surrogate pairs that JavaScript writes when it cuts a string.
        deserializer.deserialize_bytes(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ContentVisitor<T> {
    type Value = Content<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let without_halves = |_| bytes.utf8_chunks().map(|chunk| chunk.valid()).collect();
        Ok(Content::Text(utf8(bytes).map_or_else(without_halves, str::to_owned)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Content::List)
    }
}

/// Why a record was skipped. It never quotes the record, which may hold a credential.
pub(crate) type Flaw = &'static str;

pub(crate) const TORN: Flaw = "torn: the JSON ends early";
pub(crate) const BAD_TIME: Flaw = "its time is missing or unreadable";
const FUTURE: Flaw = "it is dated in the future";

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Flaw> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| "not valid UTF-8")
}

pub(crate) fn flaw(error: &serde_json::Error) -> Flaw {
    match error.classify() {
        serde_json::error::Category::Eof => TORN,
        serde_json::error::Category::Data => "a field has an unexpected type",
        _ => "not valid JSON",
    }
}

/// Parses a line. One that does not fit `T` is no flaw if its `type` is not among `known`.
pub(crate) fn record<'a, T: Deserialize<'a>>(
    line: &'a str,
    known: &[&str],
) -> Result<Option<T>, Flaw> {
    if !line.starts_with('{') {
        return Err("not a JSON object");
    }
    serde_json::from_str(line).map(Some).or_else(|misfit| {
        let whole: Json = serde_json::from_str(line).map_err(|error| flaw(&error))?;
        if known.contains(&whole.get("type").tag()) { Err(flaw(&misfit)) } else { Ok(None) }
    })
}

/// A record's time, if it has one; a flaw if that is unreadable or after `latest`.
pub(crate) fn dated(timestamp: Json, latest: f64) -> Result<Option<f64>, Flaw> {
    match timestamp.time() {
        Some(time) if time > latest => Err(FUTURE),
        None if timestamp.exists() => Err(BAD_TIME),
        time => Ok(time),
    }
}
