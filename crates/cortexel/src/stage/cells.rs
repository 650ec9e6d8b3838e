//! Moves one value between JSON and the columns of its [`Shape`].

use std::{collections::VecDeque, ops::Range};

use cortexel_core::Id;
use cortexel_usd::{Type, Value, restore_nul};
use serde_json::Value as Json;

use super::shape::{Column, Node, Shape};

/// As deep as serde_json itself will read.
const MAX_DEPTH: usize = 120;
/// The most items that a list may have beyond those for which it has values.
const MAX_BLANK_ITEMS: usize = 1 << 12;

/// What is wrong with a column.
pub(super) struct Fault {
    pub column: usize,
    pub message: String,
}

/// The attribute value for each of a shape's columns, or `None` where there is none.
pub(super) fn encode(shape: &Shape, value: Json) -> Result<Vec<Option<Value>>, Fault> {
    let mut encoder = Encoder { shape, cells: vec![None; shape.columns.len()] };
    encoder.node(0, value)?;
    if let Some(presence) = shape.presence
        && encoder.cells.iter().all(Option::is_none)
    {
        encoder.push(presence, Value::Bool(true));
    }
    Ok(encoder.cells)
}

struct Encoder<'a> {
    shape: &'a Shape,
    cells: Vec<Option<Value>>,
}

impl Encoder<'_> {
    fn push(&mut self, column: usize, value: Value) {
        match &mut self.cells[column] {
            Some(Value::List(values)) => values.push(value),
            cell if self.shape.columns[column].is_array => *cell = Some(Value::List(vec![value])),
            cell => *cell = Some(value),
        }
    }

    fn count(&mut self, column: usize, count: usize) {
        if count > 0 || self.shape.is_explicit || self.shape.columns[column].is_array {
            self.push(column, Value::Int(count as i128));
        }
    }

    fn node(&mut self, node: usize, value: Json) -> Result<(), Fault> {
        let shape = self.shape;
        match (&shape.nodes[node], value) {
            (&Node::Leaf { column } | &Node::Choice { tag: column, .. }, value)
                if !value.is_object() =>
            {
                let message = "is not a finite value of its type".to_owned();
                self.push(
                    column,
                    cell(&shape.columns[column], value).ok_or(Fault { column, message })?,
                );
            }
            (Node::Optional { flag, inner, columns }, value) => {
                let is_set = !value.is_null();
                if is_set {
                    self.node(*inner, value)?;
                }
                let is_blank = self.cells[columns.clone()].iter().all(Option::is_none);
                let is_needed = is_blank && (is_set || shape.is_explicit);
                if let Some(flag) = flag.filter(|&flag| is_needed || shape.columns[flag].is_array) {
                    self.push(flag, Value::Bool(is_set));
                }
            }
            (Node::Fields(fields), Json::Object(mut values)) => {
                for (name, node) in fields {
                    self.node(*node, values.remove(name).unwrap_or_default())?;
                }
            }
            (Node::Tuple(nodes), Json::Array(values)) => {
                nodes.iter().zip(values).try_for_each(|(&node, value)| self.node(node, value))?;
            }
            (Node::List { count, item, columns }, Json::Array(values)) => {
                match count {
                    Some(count) => self.count(*count, values.len()),
                    None if shape.is_explicit => {
                        self.cells[columns.start] = Some(Value::List(vec![]))
                    }
                    None => {}
                }
                values.into_iter().try_for_each(|value| self.node(*item, value))?;
            }
            (&Node::Map { count, key, value }, Json::Object(mut entries)) => {
                self.count(count, entries.len());
                entries.sort_keys();
                for (name, entry) in entries {
                    self.push(key, Value::Text(name));
                    self.node(value, entry)?;
                }
            }
            (Node::Choice { tag, variants }, Json::Object(mut values)) => {
                for (name, node) in variants {
                    let Some(value) = values.remove(name) else { continue };
                    self.push(*tag, Value::Text(name.clone()));
                    self.node(*node, value)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// One JSON scalar as a value of a column.
pub(super) fn cell(column: &Column, value: Json) -> Option<Value> {
    Some(match value {
        Json::Bool(flag) => Value::Bool(flag),
        Json::String(text) => Value::Text(text),
        Json::Number(number) if column.kind == Type::Double => Value::Number(number.as_f64()?),
        Json::Number(number) if column.wraps => Value::Int((number.as_u64()? as i64).into()),
        Json::Number(number) => Value::Int(number.as_i128()?),
        _ => return None,
    })
}

/// Undoes [`encode`]. What has no attribute is taken from `base`, or else is its default.
pub(super) fn decode(
    shape: &Shape,
    values: Vec<Option<Value>>,
    base: &Json,
) -> Result<Json, Fault> {
    let mut cells = Vec::with_capacity(values.len());
    for (column, value) in values.into_iter().enumerate() {
        let (wanted, fault) = (&shape.columns[column], |message| Fault { column, message });
        let is_array =
            value.as_ref().is_some_and(|it| matches!(it, Value::List(_) | Value::Floats(_)));
        cells.push(match value {
            None => None,
            Some(_) if is_array != wanted.is_array => return Err(fault(wrong_type(wanted))),
            Some(Value::List(values)) => Some(values.into()),
            Some(Value::Floats(values)) => Some(values.into_iter().map(Value::of_float).collect()),
            Some(value) => Some([value].into()),
        });
    }
    let total = cells.iter().flatten().map(VecDeque::len).sum::<usize>();
    let mut decoder = Decoder { shape, cells, items_left: total * MAX_DEPTH + MAX_BLANK_ITEMS };
    let value = decoder.node(0, base, 0)?;
    let has_spare = |&column: &usize| shape.columns[column].is_array && decoder.length(column) > 0;
    match (0..shape.columns.len()).find(has_spare) {
        Some(column) => Err(Fault { column, message: "has too many values".to_owned() }),
        None => Ok(value),
    }
}

fn wrong_type(column: &Column) -> String {
    format!("must be of the type {}{}", column.kind.name(), if column.is_array { "[]" } else { "" })
}

struct Decoder<'a> {
    shape: &'a Shape,
    cells: Vec<Option<VecDeque<Value>>>,
    items_left: usize,
}

impl Decoder<'_> {
    fn length(&self, column: usize) -> usize {
        self.cells[column].as_ref().map_or(0, VecDeque::len)
    }

    fn has_any(&self, columns: &Range<usize>) -> bool {
        self.cells[columns.clone()].iter().any(Option::is_some)
    }

    /// The column's next value, if it has an attribute.
    fn next(&mut self, column: usize) -> Result<Option<Json>, Fault> {
        let Some(values) = &mut self.cells[column] else { return Ok(None) };
        let value = values.pop_front().ok_or_else(|| "has too few values".to_owned());
        let value = value.and_then(|value| scalar(&self.shape.columns[column], value));
        value.map(Some).map_err(|message| Fault { column, message })
    }

    fn leaf(&mut self, column: usize, base: &Json) -> Result<Json, Fault> {
        let wanted = &self.shape.columns[column];
        let value = self.next(column)?.or_else(|| Some(base.clone()).filter(|it| !it.is_null()));
        value.or_else(|| wanted.default.clone()).map(Ok).unwrap_or_else(|| match wanted.kind {
            Type::Bool => Ok(false.into()),
            Type::String if !wanted.is_id => Ok("".into()),
            Type::String | Type::Token => Err(Fault { column, message: "is missing".to_owned() }),
            _ => Ok(0.into()),
        })
    }

    fn count(&mut self, column: usize, depth: usize) -> Result<Option<usize>, Fault> {
        let Some(count) = self.next(column)? else { return Ok(None) };
        let count = count.as_u64().and_then(|count| usize::try_from(count).ok());
        let count = count.filter(|&count| count <= self.items_left && depth < MAX_DEPTH);
        let count = count.ok_or_else(|| Fault { column, message: "is out of range".to_owned() })?;
        self.items_left -= count;
        Ok(Some(count))
    }

    fn node(&mut self, node: usize, base: &Json, depth: usize) -> Result<Json, Fault> {
        let (shape, depth) = (self.shape, depth + 1);
        Ok(match &shape.nodes[node] {
            Node::Unit => Json::Null,
            &Node::Leaf { column } => self.leaf(column, base)?,
            Node::Optional { flag, inner, columns } => {
                let given = flag.map(|flag| self.next(flag)).transpose()?.flatten();
                let is_set = match given {
                    Some(given) if flag.is_some_and(|it| shape.columns[it].is_array) => {
                        given == true
                    }
                    _ if self.has_any(columns) => true,
                    given => given.map_or(!base.is_null(), |given| given == true),
                };
                if is_set && depth < MAX_DEPTH {
                    self.node(*inner, base, depth)?
                } else {
                    Json::Null
                }
            }
            Node::Fields(fields) => {
                let field = |(name, node): &(String, usize)| {
                    Ok((name.clone(), self.node(*node, &base[name], depth)?))
                };
                Json::Object(fields.iter().map(field).collect::<Result<_, _>>()?)
            }
            Node::Tuple(nodes) => {
                let item = |(place, &node): (usize, _)| self.node(node, &base[place], depth);
                nodes.iter().enumerate().map(item).collect::<Result<_, _>>()?
            }
            Node::List { count, item, columns } => {
                let count = count.map(|count| self.count(count, depth)).transpose()?.flatten();
                if count.is_none() && !self.has_any(columns) && base.is_array() {
                    return Ok(base.clone());
                }
                let longest = || columns.clone().map(|it| self.length(it)).max().unwrap_or(0);
                let items = 0..count.unwrap_or_else(longest);
                items.map(|_| self.node(*item, &Json::Null, depth)).collect::<Result<_, _>>()?
            }
            &Node::Map { count, key, value } => {
                let count = self.count(count, depth)?;
                if count.is_none() && self.cells[key].is_none() && base.is_object() {
                    return Ok(base.clone());
                }
                let entries = (0..count.unwrap_or(self.length(key))).map(|_| {
                    let name = self.leaf(key, &Json::Null)?.as_str().unwrap_or_default().to_owned();
                    Ok((name, self.node(value, &Json::Null, depth)?))
                });
                Json::Object(entries.collect::<Result<_, _>>()?)
            }
            Node::Choice { tag, variants } => {
                let name = self.leaf(*tag, base)?;
                match variants.iter().find(|(variant, _)| name == **variant && depth < MAX_DEPTH) {
                    Some((name, node)) => {
                        Json::from_iter([(name, self.node(*node, &base[name], depth)?)])
                    }
                    None => name,
                }
            }
        })
    }
}

/// Checks one value against its column. Any type of number will do if the value fits.
fn scalar(column: &Column, value: Value) -> Result<Json, String> {
    let number = value.as_f64();
    let json = match (column.kind, value) {
        (Type::Bool, Value::Bool(flag)) => flag.into(),
        (Type::Token, Value::Text(text)) if !column.tokens.contains(&text) => {
            return Err(format!("is {text:?}, which is none of {}", column.tokens.join(", ")));
        }
        (Type::String, Value::Text(text)) if column.is_id => {
            text.parse::<Id>().map_err(|error| format!("is wrong: {error}"))?.to_string().into()
        }
        (Type::String | Type::Token, Value::Text(text)) => restore_nul(text).into(),
        (Type::Double, Value::Number(_) | Value::Int(_)) => number.into(),
        (Type::Int64, Value::Int(bits)) if column.wraps => return Ok((bits as u64).into()),
        (Type::Int64 | Type::Uint64, Value::Int(whole)) => {
            serde_json::Number::from_i128(whole).into()
        }
        (Type::Int64 | Type::Uint64, Value::Number(whole)) if whole.fract() == 0.0 => {
            serde_json::Number::from_i128(whole as i128).into()
        }
        _ => return Err(wrong_type(column)),
    };
    let Some(number) = number else { return Ok(json) };
    match (column.minimum, column.maximum) {
        _ if Json::is_null(&json) => Err(format!("is {number}, which is out of range")),
        (Some(least), _) if number < least => Err(format!("is {number}, but its least is {least}")),
        (_, Some(most)) if number > most => Err(format!("is {number}, but its most is {most}")),
        _ => Ok(json),
    }
}
