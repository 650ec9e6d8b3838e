//! The names by which a world's types appear in USD.

use bevy_ecs::world::World;
use cortexel_core::{Class, Description, Descriptions};
use foldhash::HashMap;

use super::shape::{Shape, camel_case, capitalised};
use crate::{Error, Result};

/// The kind of a memory. Any other kind is a state component whose name has no dot.
pub(super) const MEMORY: &str = "memory";
/// The kind of an entity that has no other.
pub(super) const ENTITY: &str = "entity";
pub(super) const OBSERVATION: &str = "observation";
/// The description of vectors, which have prims of their own.
pub(super) const VECTOR: &str = "memory.vector";

/// What a TD would call some attributes, in place of the names that follow from their fields.
/// A name that ends in a colon stands for a namespace. The first that fits is used.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("memory:record:author", "provenance:author"),
    ("memory:record:session", "provenance:session"),
    ("memory:record:source", "provenance:source"),
    ("memory:record:", ""),
    ("memory:citation:", "provenance:"),
    ("memory:utility:value", "utility"),
    ("memory:utility:since", "lastEvaluated"),
    ("memory:utility:floor", "protectedFloor"),
    ("memory:attended:count", "attendedCount"),
    ("memory:coldSince:time", "coldSince"),
    ("memory:deposited:", ""),
    ("memory:", ""),
    ("observation:time", "time"),
    ("observation:state:", ""),
    ("observation:forecast:", "forecast:"),
];

/// Which prims a type's attributes are on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Settings,
    World,
    Entity,
}

/// A persistent type with its attributes.
pub(super) struct Term {
    pub description: Description,
    pub scope: Scope,
    pub shape: Shape,
}

impl Term {
    /// The kind of entity that this component marks, if it marks one.
    pub fn kind(&self) -> Option<&'static str> {
        crate::inspection::kind_marked_by(&self.description)
    }

    /// The kind within whose name this one lies.
    pub fn family(&self) -> &'static str {
        self.description.name.split('.').next().unwrap_or_default()
    }
}

/// Every persistent type of a world but vectors, in the order of its descriptions.
pub(super) struct Vocabulary {
    pub terms: Vec<Term>,
    /// For each scope, the term and column of each attribute name.
    attributes: [HashMap<String, (usize, usize)>; 3],
}

impl Vocabulary {
    pub fn of(world: &World) -> Result<Self> {
        let mut vocabulary = Self { terms: Vec::new(), attributes: Default::default() };
        let descriptions = world.resource::<Descriptions>().iter();
        for description in descriptions.filter(|it| it.name != VECTOR) {
            vocabulary.add(description).map_err(|why| {
                Error::Invalid(format!("{} cannot be put in USD: {why}", description.name))
            })?;
        }
        Ok(vocabulary)
    }

    fn add(&mut self, description: &Description) -> Result<(), String> {
        let scope = match description.class {
            Class::Settings => Scope::Settings,
            Class::World => Scope::World,
            Class::State | Class::Content => Scope::Entity,
        };
        let prefix: Vec<_> = description.name.split('.').map(camel_case).collect();
        let mut shape = Shape::of(description, &prefix.join(":"))?;
        for (place, column) in shape.columns.iter_mut().enumerate() {
            if scope == Scope::Entity {
                column.name = shortened(&column.name);
            }
            let known = &mut self.attributes[scope as usize];
            if known.insert(column.name.clone(), (self.terms.len(), place)).is_some() {
                return Err(format!("another attribute is called {}", column.name));
            }
        }
        self.terms.push(Term { description: description.clone(), scope, shape });
        Ok(())
    }

    /// The term and column of an attribute.
    pub fn attribute(&self, scope: Scope, name: &str) -> Option<(usize, usize)> {
        self.attributes[scope as usize].get(name).copied()
    }
}

fn shortened(name: &str) -> String {
    let short = SHORT_NAMES.iter().find_map(|(long, short)| {
        let rest = name.strip_prefix(long).filter(|rest| rest.is_empty() || long.ends_with(':'))?;
        Some(format!("{short}{rest}"))
    });
    short.unwrap_or_else(|| name.to_owned())
}

/// `tool_call` as `ToolCall`, which starts its prims' names and ends their type's.
pub(super) fn title(kind: &str) -> String {
    capitalised(&camel_case(kind))
}

/// The name of the prim that holds those of one kind.
pub(super) fn group(kind: &str) -> String {
    let title = title(kind);
    title.strip_suffix('y').map_or_else(|| format!("{title}s"), |stem| format!("{stem}ies"))
}
