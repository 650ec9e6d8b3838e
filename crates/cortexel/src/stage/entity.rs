//! Reads the persistent values that a prim stands for.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use cortexel_agent::Delegate;
use cortexel_core::{Class, Envelope, Id, Part, Restore, Time};
use cortexel_usd::{Attribute, Prim, UsdError, Value};
use serde_json::Value as Json;

use super::{
    cells,
    vocabulary::{MEMORY, Scope, Term, Vocabulary, title},
};

/// An entity that has been read and not yet applied.
pub(super) struct Loaded {
    pub id: Id,
    pub state: BTreeMap<String, Json>,
    pub content: Vec<Box<Part>>,
    pub prim: String,
    pub file: Arc<Path>,
}

impl Loaded {
    pub fn error(&self, message: impl std::fmt::Display) -> UsdError {
        UsdError::new(&self.file, message).in_prim(&self.prim)
    }

    /// Dated at the epoch, which leaves the world's clock to the stage.
    pub fn into_input(self) -> Envelope {
        let mut input = Envelope::new(Time::default(), Restore { id: self.id, parts: self.state });
        input.context.content = self.content;
        input
    }
}

/// The id that ends a prim's name, or else one that follows from its path.
pub(super) fn id_of(prim: &Prim) -> Id {
    let written = prim.name().rsplit('_').next().and_then(|digits| digits.parse().ok());
    written.unwrap_or_else(|| Id::named("usd.prim", &prim.path))
}

/// A fault in an attribute, placed in the layer that gave it.
pub(super) fn fault(prim: &Prim, name: &str, message: impl std::fmt::Display) -> UsdError {
    let file = prim.attribute(name).map_or(&prim.file, |attribute| &attribute.file);
    UsdError::new(file, format!("{name} {message}")).in_prim(&prim.path)
}

/// The one entity of a prim, or if its `id` has time samples, one for each.
pub(super) fn entities(vocabulary: &Vocabulary, prim: &Prim) -> Result<Vec<Loaded>, UsdError> {
    let Some(ids) = prim.attribute("id").filter(|it| !it.custom && !it.samples.is_empty()) else {
        return Ok(vec![entity(vocabulary, prim, id_of(prim), None)?]);
    };
    let sample = |(time, id): &(f64, Value)| {
        let id = id.as_str().and_then(|id| id.parse().ok());
        let id = id.ok_or_else(|| fault(prim, "id", format!("at {time} is not 32 hex digits")))?;
        entity(vocabulary, prim, id, Some(*time))
    };
    ids.samples.iter().map(sample).collect()
}

pub(super) fn entity(
    vocabulary: &Vocabulary,
    prim: &Prim,
    id: Id,
    time: Option<f64>,
) -> Result<Loaded, UsdError> {
    let (path, file) = (prim.path.clone(), prim.file.clone());
    let mut loaded = Loaded { id, state: BTreeMap::new(), content: Vec::new(), prim: path, file };
    let is_memory = prim.type_name == "CortexelMemory";
    let mut has_kind = false;
    for (term, json) in values(vocabulary, Scope::Entity, prim, time, |_| &Json::Null)? {
        if term.family() == MEMORY && !is_memory {
            return Err(prim.error("it has attributes that only a CortexelMemory may have"));
        }
        has_kind |= term.kind().is_some();
        let part = read(term, prim, &json)?;
        // It could hold a key, which must not reach the journal.
        part.downcast_ref().map_or(Ok(()), Delegate::validate).map_err(|it| prim.error(it))?;
        match term.description.class {
            Class::Content => loaded.content.push(part),
            _ => drop(loaded.state.insert(term.description.name.to_owned(), json)),
        }
    }
    let is_its_kind = |kind| prim.type_name.strip_prefix("Cortexel") == Some(&title(kind));
    if !has_kind && vocabulary.terms.iter().filter_map(Term::kind).any(is_its_kind) {
        return Err(prim.error(format!("it lacks the attributes of a {}", prim.type_name)));
    }
    Ok(loaded)
}

/// Checks a value by the rules of its own type.
pub(super) fn read(term: &Term, prim: &Prim, json: &Json) -> Result<Box<Part>, UsdError> {
    term.description.read_value(json).map_err(|error| {
        // The strongest layer that speaks of the value is the likeliest to be wrong.
        let is_its =
            |it: &&Attribute| term.shape.columns.iter().any(|column| column.name == it.name);
        let file = prim.attributes.iter().find(is_its).map_or(&prim.file, |it| &it.file);
        UsdError::new(file, format!("{}: {error}", term.description.name)).in_prim(&prim.path)
    })
}

/// The value of each type of which the prim has an attribute, at `time` or by default.
pub(super) fn values<'a>(
    vocabulary: &'a Vocabulary,
    scope: Scope,
    prim: &Prim,
    time: Option<f64>,
    base: impl Fn(usize) -> &'a Json,
) -> Result<Vec<(&'a Term, Json)>, UsdError> {
    let mut found = BTreeMap::<usize, Vec<Option<Value>>>::new();
    for attribute in &prim.attributes {
        let name = attribute.name.as_str();
        let Some((term, column)) = vocabulary.attribute(scope, name) else {
            if attribute.custom || (name == "id" && time.is_some()) {
                continue;
            }
            let advice = "is unknown: mend its name, add its plugin, or declare it `custom`";
            return Err(fault(prim, name, advice));
        };
        let value = match (time, attribute.samples.as_slice()) {
            (_, []) => attribute.value.as_ref(),
            (None, _) => return Err(fault(prim, name, "may not have time samples")),
            (Some(time), samples) => {
                Some(&samples[samples.partition_point(|it| it.0 <= time).saturating_sub(1)].1)
            }
        };
        let shape = &vocabulary.terms[term].shape;
        let is_unmarked = shape.presence == Some(column) && value == Some(&Value::Bool(false));
        if let Some(value) = value.filter(|&value| *value != Value::Blocked && !is_unmarked) {
            let cells = found.entry(term).or_insert_with(|| vec![None; shape.columns.len()]);
            cells[column] = Some(value.clone());
        }
    }
    let decoded = found.into_iter().map(|(number, cells)| {
        let term = &vocabulary.terms[number];
        let json = cells::decode(&term.shape, cells, base(number));
        Ok((term, json.map_err(|it| fault(prim, &term.shape.columns[it.column].name, it.message))?))
    });
    decoded.collect()
}
