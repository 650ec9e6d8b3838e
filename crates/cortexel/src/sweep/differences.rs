//! How two worlds differ, in the values that their plugins describe.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::world::World;
use cortexel_cognition::Changes;
use cortexel_core::{Class, CodecError, Description, Descriptions, Id, Part};
use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::tape::uncopyable;
use crate::{Result, report::Top};

const LABEL_BYTES: usize = 120;

/// The entities that differ, in order of id, under the name of each component in which they do.
pub type Differences = BTreeMap<&'static str, Top<Difference>>;

/// How one component of one entity differs.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The entity, or [`Id::WORLD`] for a resource.
    pub id: Id,
    /// The start of its text, prompt or name, if it has one.
    pub label: Option<String>,
    /// The values that differ.
    pub fields: Vec<Field>,
}

/// One value on each side. A side that lacks it has `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Field {
    /// Its dotted path in the component; empty for the whole of it.
    pub field: String,
    /// Its value in the first world.
    pub a: Value,
    /// Its value in the second.
    pub b: Value,
}

/// Compares every persistent value of two worlds, and lists at most `limit` entities for each
/// component. Settings are left out, and so are the thresholds that a change of state quotes.
pub fn differences(a: &World, b: &World, limit: usize) -> Result<Differences> {
    let mut all = Differences::new();
    for name in compared(a, b) {
        // Equal values cancel out.
        let mut digests = HashMap::<Id, u128>::default();
        for world in [a, b] {
            each_digest(world, name, |id, digest, _| *digests.entry(id).or_default() ^= digest)?;
        }
        let mut ids = Vec::from_iter(digests.into_iter().filter(|it| it.1 != 0).map(|it| it.0));
        let total = ids.len();
        ids.sort_unstable();
        ids.truncate(limit);
        if total > 0 {
            let sides = [values(a, name, &ids)?, values(b, name, &ids)?];
            let difference = |&id: &Id| {
                let [in_a, in_b] = sides.each_ref().map(|it| it.get(&id).unwrap_or(&Value::Null));
                let mut fields = Vec::new();
                compare(String::new(), in_a, in_b, &mut fields);
                Difference { id, label: label(a, id).or_else(|| label(b, id)), fields }
            };
            all.insert(name, Top { total, items: ids.iter().map(difference).collect() });
        }
    }
    Ok(all)
}

/// The names of what either world persists, apart from settings.
pub(super) fn compared(a: &World, b: &World) -> BTreeSet<&'static str> {
    let all = [a, b].into_iter().flat_map(|world| world.resource::<Descriptions>().iter());
    all.filter(|it| it.class != Class::Settings).map(|it| it.name).collect()
}

/// Visits each value's id, its digest and its size in bytes.
pub(super) fn each_digest(
    world: &World,
    name: &str,
    mut visit: impl FnMut(Id, u128, usize),
) -> Result<()> {
    let mut bytes = Vec::new();
    each(world, name, |description, id, part| {
        bytes.clear();
        bytes.extend_from_slice(&id.as_u128().to_le_bytes());
        description.to_bytes(part, &mut bytes).map(|()| visit(id, xxh3_128(&bytes), bytes.len()))
    })
}

fn values(world: &World, name: &str, sorted: &[Id]) -> Result<HashMap<Id, Value>> {
    let mut values = HashMap::default();
    each(world, name, |description, id, part| {
        if sorted.binary_search(&id).is_ok() {
            // A bare marker is `null` in JSON, which here means that it is missing.
            let value = Some(description.to_value(part)?).filter(|it| !it.is_null());
            values.insert(id, value.unwrap_or(true.into()));
        }
        Ok(())
    })?;
    Ok(values)
}

fn each(
    world: &World,
    name: &str,
    mut visit: impl FnMut(&Description, Id, &Part) -> Result<(), CodecError>,
) -> Result<()> {
    let Ok(description) = world.resource::<Descriptions>().named(name) else { return Ok(()) };
    let mut failure = None;
    description.each(world, &mut |id, part| {
        let visited = match part.downcast_ref::<Changes>() {
            Some(changes) => visit(description, id, &without_thresholds(changes)),
            None => visit(description, id, part),
        };
        failure = failure.take().or(visited.err());
    });
    failure.map_or(Ok(()), |error| Err(uncopyable(error)))
}

/// A change that would have happened under either threshold is the same change.
fn without_thresholds(changes: &Changes) -> Changes {
    let mut changes = changes.clone();
    changes.0.iter_mut().for_each(|change| change.cause.limits = [0.0; 2]);
    changes
}

pub(super) fn compare(field: String, a: &Value, b: &Value, fields: &mut Vec<Field>) {
    match (a, b) {
        (Value::Object(in_a), Value::Object(in_b)) => {
            for key in BTreeSet::from_iter(in_a.keys().chain(in_b.keys())) {
                let path = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
                compare(path, &a[key], &b[key], fields);
            }
        }
        _ if a != b => fields.push(Field { field, a: a.clone(), b: b.clone() }),
        _ => {}
    }
}

pub(super) fn label(world: &World, id: Id) -> Option<String> {
    let text = crate::inspection::label(world.entity(id.entity(world)?))?;
    Some(crate::inspection::start_of(text, LABEL_BYTES))
}
