//! Writes layers as text.

use std::{collections::BTreeMap, ops::Range};

use cortexel_core::{Class, Id};
use cortexel_usd::{Type, Usda, Value, asset};
use rayon::{ThreadPool, prelude::*};

use super::{
    FORMAT_VERSION, cells,
    gather::{Copied, Gathered},
    gist,
    layers::{Layer, share_a_prim},
    shape::Column,
    vocabulary::{Scope, group, title},
};
use crate::{Error, Result};

pub(super) const NO_METADATA: &[&str] = &[];
/// A selected `detail` hides the gist. If it is deselected or deleted, the weaker set shows.
const VARIANT_METADATA: &[&str] = &[
    r#"variants = { string fallback = "gist"; string fidelity = "detail" }"#,
    r#"prepend variantSets = ["fidelity", "fallback"]"#,
];
/// The prims that one thread writes at a time, and how many such pieces are held at once.
const PIECE: usize = 64;
const PIECES: usize = 16;

/// Takes a layer's text, piece by piece.
pub(super) type Sink<'a> = &'a mut (dyn FnMut(&str) -> Result<()> + Send);

/// Writes what was gathered, on a pool if it has one.
pub(super) struct Renderer<'a> {
    pub gathered: &'a Gathered,
    pub pool: Option<&'a ThreadPool>,
}

impl Renderer<'_> {
    /// The root layer. `stamp` is its first line of metadata.
    pub fn root(&self, stamp: String, sublayers: &[String], vectors: &[String]) -> Result<String> {
        let mut metadata = vec![stamp, "defaultPrim = \"Cortexel\"".to_owned()];
        metadata.extend(listed("subLayers", sublayers.iter().map(|path| asset(path))));
        let mut usda = Usda::layer(&metadata);
        usda.open_prim("def CortexelWorld", "Cortexel", NO_METADATA);
        usda.attribute(Type::Int64, "formatVersion", &Value::Int(FORMAT_VERSION));
        for term in self.gathered.vocabulary.terms.iter().filter(|it| it.description.version > 1) {
            let name = version_attribute(term.description.name);
            usda.attribute(Type::Int64, &name, &Value::Int(term.description.version.into()));
        }
        self.resources(&mut usda, Scope::World)?;
        usda.open_prim("def CortexelSettings", "Settings", NO_METADATA);
        self.resources(&mut usda, Scope::Settings)?;
        usda.close();
        // Always there, so that a stronger layer can add a memory under an `over`.
        usda.open_prim("def CortexelGroup", "Memories", NO_METADATA);
        usda.close();
        if !vectors.is_empty() {
            let payloads = vectors.iter().map(|path| asset(path) + "</Vectors>");
            usda.open_prim("def CortexelGroup", "Vectors", &listed("prepend payload", payloads));
            usda.close();
        }
        usda.close();
        Ok(usda.take())
    }

    fn resources(&self, usda: &mut Usda, scope: Scope) -> Result<()> {
        let Gathered { resources, vocabulary, .. } = self.gathered;
        for part in resources.iter().filter(|part| vocabulary.terms[part.0].scope == scope) {
            for (column, value) in self.attributes(Id::WORLD, part)? {
                usda.attribute(column.kind, &column.name, &value);
            }
        }
        Ok(())
    }

    pub fn sublayer(&self, layer: &Layer, stamp: String, sink: Sink) -> Result<()> {
        let mut usda = Usda::layer(&[stamp]);
        usda.open_prim("def CortexelWorld", "Cortexel", NO_METADATA);
        for run in layer.entities.chunk_by(|a, b| a.kind == b.kind) {
            usda.open_prim("def CortexelGroup", &group(run[0].kind), NO_METADATA);
            sink(&usda.take())?;
            let prims: Vec<_> = run.chunk_by(share_a_prim).collect();
            self.in_pieces(&prims, 2, sink, |usda, prim| match prim[0].sample {
                Some((stream, _)) => self.history(usda, stream, prim),
                None => self.entity(usda, prim[0]),
            })?;
            usda.close();
        }
        usda.close();
        sink(&usda.take())
    }

    pub fn vectors(&self, layer: &Layer, stamp: String, sink: Sink) -> Result<()> {
        let mut usda = Usda::layer(&[stamp]);
        usda.open_prim("def CortexelGroup", "Vectors", NO_METADATA);
        sink(&usda.take())?;
        self.in_pieces(&layer.entities, 1, sink, |usda, memory| {
            usda.open_prim("def CortexelVector", &format!("Memory_{}", memory.id), NO_METADATA);
            usda.floats("vector", &self.gathered.floats[memory.vector.clone().unwrap_or_default()]);
            if let Some(digest) = memory.embedded_from.clone() {
                usda.attribute(Type::String, "embeddedFrom", &Value::Text(digest));
            }
            usda.close();
            Ok(())
        })?;
        usda.close();
        sink(&usda.take())
    }

    /// On a pool, one batch of pieces goes to the sink while the next is made.
    fn in_pieces<T: Sync>(
        &self,
        prims: &[T],
        depth: usize,
        sink: Sink,
        write: impl Fn(&mut Usda, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        let piece = |prims: &[T]| {
            let mut usda = Usda::within(depth);
            prims.iter().try_for_each(|prim| write(&mut usda, prim)).map(|()| usda.take())
        };
        let Some(pool) = self.pool else {
            return prims.chunks(PIECE).try_for_each(|prims| sink(&piece(prims)?));
        };
        let mut ready = Vec::<String>::new();
        for batch in prims.chunks(PIECE * PIECES).chain([&[][..]]) {
            let (sunk, made) = pool.join(
                || ready.iter().try_for_each(|text| sink(text)),
                || batch.par_chunks(PIECE).map(piece).collect::<Result<_>>(),
            );
            ready = sunk.and(made)?;
        }
        Ok(())
    }

    fn attributes(
        &self,
        id: Id,
        part: &(usize, Range<usize>),
    ) -> Result<impl Iterator<Item = (&Column, Value)>> {
        let shape = &self.gathered.vocabulary.terms[part.0].shape;
        let cells = cells::encode(shape, self.gathered.json(part)?).map_err(|fault| {
            let name = &shape.columns[fault.column].name;
            Error::Invalid(format!("cannot export {id}: its {name} {}", fault.message))
        })?;
        Ok(shape.columns.iter().zip(cells).filter_map(|(column, cell)| Some((column, cell?))))
    }

    fn entity(&self, usda: &mut Usda, entity: &Copied) -> Result<()> {
        let terms = &self.gathered.vocabulary.terms;
        let (mut attributes, mut parts) = (Vec::new(), Vec::from_iter(&entity.parts));
        parts.sort_by_key(|part| terms[part.0].description.class != Class::Content);
        for part in parts {
            attributes.extend(self.attributes(entity.id, part)?);
        }
        let position = attributes.iter().position(|(column, _)| column.name == "payload");
        let detail = position.filter(|_| entity.is_cold).map(|place| attributes.remove(place).1);
        let metadata = if detail.is_some() { VARIANT_METADATA } else { NO_METADATA };
        let title = title(entity.kind);
        usda.open_prim(
            &format!("def Cortexel{title}"),
            &format!("{title}_{}", entity.id),
            metadata,
        );
        for (column, value) in &attributes {
            usda.attribute(column.kind, &column.name, value);
        }
        if let Some(detail) = detail {
            let own = attributes.into_iter().find(|(column, _)| column.name == "gist:text");
            let extract = || Value::Text(gist::extract(detail.as_str().unwrap_or_default()));
            variants(usda, &detail, &own.map_or_else(extract, |(_, gist)| gist));
        }
        usda.close();
        Ok(())
    }

    /// A stream's observations, as one prim with a time sample at the index of each.
    fn history(&self, usda: &mut Usda, stream: Id, observations: &[&Copied]) -> Result<()> {
        let times = || observations.iter().filter_map(|it| Some(it.sample?.1));
        let mut tracks = BTreeMap::new();
        for (place, observation) in observations.iter().enumerate() {
            for part in &observation.parts {
                for (column, value) in self.attributes(observation.id, part)? {
                    let blank = || (column, vec![Value::Blocked; observations.len()]);
                    tracks.entry(&column.name).or_insert_with(blank).1[place] = value;
                }
            }
        }
        usda.open_prim("def CortexelObservation", &format!("History_{stream}"), NO_METADATA);
        let ids: Vec<_> = observations.iter().map(|it| Value::Text(it.id.to_string())).collect();
        usda.samples(Type::String, false, "id", times().zip(&ids));
        for (column, values) in tracks.values() {
            // USD holds a value until the next sample, unless it is of a type that it blends.
            let is_held = column.kind != Type::Double;
            let is_new = |&(place, _): &(usize, _)| {
                !is_held || place == 0 || values[place] != values[place - 1]
            };
            let samples = times().zip(values).enumerate().filter(is_new).map(|(_, sample)| sample);
            usda.samples(column.kind, column.is_array, &column.name, samples);
        }
        usda.close();
        Ok(())
    }
}

fn variants(usda: &mut Usda, detail: &Value, gist: &Value) {
    usda.open("variantSet \"fidelity\" =");
    usda.open("\"detail\"");
    usda.attribute(Type::String, "payload", detail);
    usda.close();
    usda.open("\"gist\"");
    usda.close();
    usda.close();
    usda.open("variantSet \"fallback\" =");
    usda.open("\"gist\"");
    usda.attribute(Type::String, "payload", gist);
    usda.close();
    usda.close();
}

/// A list in metadata, one item to a line.
pub(super) fn listed(name: &str, items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = items.map(|item| format!("    {item},")).collect();
    if let Some(last) = lines.last_mut() {
        last.pop();
        lines.insert(0, format!("{name} = ["));
        lines.push("]".to_owned());
    }
    lines
}

/// The world prim's attribute for the version of a type, which is written once that is past 1.
pub(super) fn version_attribute(name: &str) -> String {
    format!("version:{}", super::shape::camel_case(name))
}
