//! Attributes, from OTLP's list of typed values or from an SDK's plain map.

use std::borrow::Cow;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};

use crate::json::{self, Json};

/// How deep a structured value is followed.
const DEPTH: u8 = 16;

#[derive(Default)]
pub(super) struct Attributes<'a>(Vec<(Cow<'a, str>, Value<'a>)>);

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Pair<'a> {
    key: Json<'a>,
    value: Option<Value<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Value<'a> {
    #[serde(
        rename = "stringValue",
        alias = "intValue",
        alias = "doubleValue",
        alias = "boolValue"
    )]
    #[serde(alias = "string_value", alias = "int_value", alias = "double_value")]
    plain: Json<'a>,
    #[serde(alias = "array_value")]
    array_value: Json<'a>,
    #[serde(alias = "kvlist_value")]
    kvlist_value: Json<'a>,
}

impl<'a> Value<'a> {
    /// A string's text, or any other value as plain JSON.
    pub fn text(&self) -> Cow<'a, str> {
        match self.plain.raw() {
            "" if self.array_value.or(self.kvlist_value).exists() => self.json(DEPTH).into(),
            raw if raw.starts_with('"') => self.plain.text(),
            raw => raw.into(),
        }
    }

    fn json(&self, depth: u8) -> String {
        let nested = |value: Option<Value>| match depth.checked_sub(1).zip(value) {
            Some((depth, value)) => value.json(depth),
            None => "null".to_owned(),
        };
        let values = self.array_value.or(self.kvlist_value).get("values").items().into_iter();
        if self.array_value.exists() {
            format!("[{}]", values.map(|item| nested(item.parse())).collect::<Vec<_>>().join(","))
        } else if self.kvlist_value.exists() {
            let pairs = values.filter_map(Json::parse::<Pair>);
            let fields = pairs.map(|pair| format!("{}:{}", pair.key.raw(), nested(pair.value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        } else {
            if self.plain.exists() { self.plain.raw() } else { "null" }.to_owned()
        }
    }
}

impl<'a> Attributes<'a> {
    /// The text of the first of `names` that has any.
    pub fn text(&self, names: &[&str]) -> Cow<'a, str> {
        let values = names.iter().filter_map(|name| self.0.iter().find(|(key, _)| key == name));
        values.map(|(_, value)| value.text()).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn count(&self, names: &[&str]) -> u64 {
        json::count(&self.text(names))
    }

    /// The attributes named `{prefix}{index}.{field}`, as index, field and value.
    pub fn indexed(&self, prefix: &str) -> impl Iterator<Item = (u32, &str, &Value<'a>)> {
        self.0.iter().filter_map(move |(key, value)| {
            let (index, field) = key.strip_prefix(prefix)?.split_once('.')?;
            Some((index.parse().ok()?, field, value))
        })
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Attributes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Attributes::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Attributes<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("attributes")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut pairs: A) -> Result<Self, A::Error> {
        while let Some(Pair { key, value }) = pairs.next_element()? {
            self.0.push((key.text(), value.unwrap_or_default()));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, plain)) = fields.next_entry::<String, Json>()? {
            self.0.push((key.into(), Value { plain, ..Value::default() }));
        }
        Ok(self)
    }
}
