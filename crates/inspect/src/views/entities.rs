//! Any entity, as its plugins describe it.

use std::collections::BTreeMap;

use cortexel::{
    Id,
    bevy_ecs::{archetype::Archetype, prelude::*},
    core::{Class, Description, Descriptions},
    inspection::{kind_marked_by, label},
    memory::Vector,
};
use regex::{Regex, RegexBuilder};
use schemars::SchemaGenerator;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Ask, start_of};
use crate::{Error, Result, Run};

const WORLD: &str = "world";
const LABEL_BYTES: usize = 120;
const SHOWN_BACKLINKS: usize = 10;
/// A longer list, such as a vector, is shown by its start.
const LONGEST_LIST: usize = 64;

#[derive(Serialize)]
pub(super) struct Reference {
    id: Id,
    kind: &'static str,
    label: Option<String>,
}

/// Names the entities of a world.
pub(super) struct Catalogue<'a> {
    world: &'a World,
    descriptions: &'a Descriptions,
}

impl<'a> Catalogue<'a> {
    pub fn of(world: &'a World) -> Self {
        Self { world, descriptions: world.resource() }
    }

    /// The kind that a component marks it as, or else the plugin that its first component is from.
    fn kind(&self, id: Id) -> &'static str {
        let state = self.descriptions.of_class(Class::State).iter();
        let mut held = state.filter(|it| it.read(self.world, id, |_| ()).is_some());
        let family = |it: &Description| it.name.split('.').next();
        match id {
            Id::WORLD => WORLD,
            _ => held
                .clone()
                .find_map(kind_marked_by)
                .or_else(|| held.find_map(family))
                .unwrap_or("gone"),
        }
    }

    pub fn reference(&self, id: Id) -> Reference {
        let text = id.entity(self.world).and_then(|it| label(self.world.entity(it)));
        let label = text.map(|text| start_of(text, LABEL_BYTES));
        Reference { id, kind: self.kind(id), label }
    }

    fn id(&self, entity: Entity) -> Option<Id> {
        self.world.get(entity).copied()
    }

    /// Entities with the same components are of the same kind, so none need be visited.
    fn archetypes(&self) -> impl Iterator<Item = (&'static str, &'a Archetype)> {
        self.world.archetypes().iter().filter_map(|archetype| {
            let first = self.id(archetype.entities().first()?.id())?;
            (first != Id::WORLD).then(|| (self.kind(first), archetype))
        })
    }

    fn sources(&self, link: &Description, target: Id) -> Vec<Id> {
        let sources = target.entity(self.world).map(|it| link.sources(self.world, it));
        sources.into_iter().flatten().filter_map(|entity| self.id(entity)).collect()
    }

    fn component(&self, description: &Description, id: Id) -> Option<Value> {
        let value =
            description.read(self.world, id, |part| match part.downcast_ref::<Vector>() {
                Some(vector) => json!(vector.values()),
                None => description.to_value(part).unwrap_or_default(),
            })?;
        let schema = (description.schema)(&mut SchemaGenerator::default()).to_value();
        let fields = schema["properties"].as_object().into_iter().flatten();
        let fields = fields.filter_map(|(name, it)| Some((name, it["description"].as_str()?)));
        Some(json!({
            "name": description.name,
            "class": format!("{:?}", description.class).to_lowercase(),
            "about": schema["description"].as_str().and_then(|it| it.split("\n\n").next()).unwrap_or_default(),
            "fields": BTreeMap::from_iter(fields),
            "value": shortened(value),
        }))
    }
}

fn shortened(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let rest = items.len().checked_sub(LONGEST_LIST).filter(|&rest| rest > 0);
            let start = items.into_iter().take(LONGEST_LIST).map(shortened);
            start.chain(rest.map(|rest| json!(format!("… and {rest} more")))).collect()
        }
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, shortened(it))).collect()
        }
        other => other,
    }
}

/// The start of an id, or a part of a label in any letter case.
struct Search {
    /// The digits, and how many bits of an id follow them.
    digits: Option<(u128, u32)>,
    text: Option<Regex>,
}

impl Search {
    fn new(wanted: &str) -> Self {
        let rest = 32u32.checked_sub(wanted.len() as u32).map(|digits| 4 * digits);
        let text = RegexBuilder::new(&regex::escape(wanted)).case_insensitive(true).build().ok();
        Self { digits: u128::from_str_radix(wanted, 16).ok().zip(rest), text }
    }

    fn finds<'a>(&self, id: Id, label: impl FnOnce() -> Option<&'a str>) -> bool {
        self.digits.is_some_and(|(digits, rest)| id.as_u128() >> rest == digits)
            || self.text.as_ref().is_some_and(|text| text.is_match(label().unwrap_or_default()))
    }
}

pub(super) fn kinds(run: &Run, ask: &Ask) -> Result<Value> {
    run.read(ask.at, |moment| {
        let mut counts = BTreeMap::from([(WORLD, 1)]);
        for (kind, archetype) in Catalogue::of(moment.world).archetypes() {
            *counts.entry(kind).or_default() += archetype.len();
        }
        let kinds = counts.into_iter().map(|(name, count)| json!({"name": name, "count": count}));
        json!({"kinds": Vec::from_iter(kinds)})
    })
}

pub(super) fn entities(run: &Run, ask: &Ask) -> Result<Value> {
    run.read(ask.at, |moment| {
        let (catalogue, wanted) = (Catalogue::of(moment.world), ask.q.trim());
        let reference = |id| Some(catalogue.reference(id));
        let is_wanted = |kind: &str| ask.kind.as_ref().is_none_or(|it| it == kind);
        let chosen =
            Vec::from_iter(catalogue.archetypes().filter(|it| is_wanted(it.0)).map(|it| it.1));
        // The world is listed first, though it is no entity of bevy's.
        let entities = chosen.iter().flat_map(|it| it.entities()).map(|it| Some(it.id()));
        let entities = is_wanted(WORLD).then_some(None).into_iter().chain(entities);
        let id = |entity: Option<Entity>| entity.map_or(Some(Id::WORLD), |it| catalogue.id(it));
        let search = Search::new(wanted);
        let is_found = |&entity: &Option<Entity>| {
            let text = || label(moment.world.entity(entity?));
            id(entity).is_some_and(|id| search.finds(id, text))
        };
        let found: Vec<_> = match ask.related {
            Some(target) => {
                let link =
                    catalogue.descriptions.named(&ask.link).ok().zip(target.entity(moment.world));
                let sources = link.map(|(link, target)| link.sources(moment.world, target));
                sources.into_iter().flatten().map(Some).filter(is_found).collect()
            }
            None if wanted.is_empty() => {
                let total: usize = chosen.iter().map(|it| it.len() as usize).sum();
                let total = total + usize::from(is_wanted(WORLD));
                return ask.page(total, entities, |it| reference(id(it)?));
            }
            None => entities.filter(is_found).collect(),
        };
        ask.page(found.len(), found, |it| reference(id(it)?))
    })
}

pub(super) fn entity(run: &Run, ask: &Ask) -> Result<Value> {
    let id = ask.id()?;
    let input = run.history.made_by(id)?;
    let found = run.read(ask.at, |moment| {
        let (world, catalogue) = (moment.world, Catalogue::of(moment.world));
        id.entity(world).map(drop).or((id == Id::WORLD).then_some(()))?;
        let (links, parts): (Vec<_>, Vec<_>) = catalogue.descriptions.iter().partition(|it| it.is_link);
        let link = |link: &&Description| {
            let target = link.read(world, id, |part| link.to_value(part))?.ok()?;
            Some(json!({"name": link.name, "target": catalogue.reference(target.as_str()?.parse().ok()?)}))
        };
        let backlinks = |link: &&Description| {
            let sources = Some(catalogue.sources(link, id)).filter(|it| !it.is_empty())?;
            let items = sources.iter().take(SHOWN_BACKLINKS).map(|&it| catalogue.reference(it));
            Some(json!({"name": link.name, "total": sources.len(), "items": Vec::from_iter(items)}))
        };
        let mut entity = json!(catalogue.reference(id));
        entity["components"] = parts.iter().filter_map(|it| catalogue.component(it, id)).collect();
        entity["links"] = links.iter().filter_map(link).collect();
        entity["backlinks"] = links.iter().filter_map(backlinks).collect();
        entity["input"] = json!(input);
        Some(entity)
    })?;
    found.ok_or_else(|| Error::Unknown(format!("entity {id} at this point")))
}
