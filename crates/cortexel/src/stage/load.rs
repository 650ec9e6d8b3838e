//! Rebuilds a world from a stage.

use std::{collections::BTreeMap, path::Path};

use bevy_ecs::world::World;
use cortexel_core::{Configure, Envelope, Id, Restore, SettingError, Settings, Time};
use cortexel_memory::MemorySettings;
use cortexel_usd::{Prim, UsdError, Value, read_stage};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::{
    FORMAT_VERSION,
    entity::{self, Loaded, fault, id_of},
    facts::Override,
    memories::{self, MAX_ORDINAL, take},
    render::version_attribute,
    shape::camel_case,
    vocabulary::{Scope, Vocabulary},
};
use crate::{
    Error, Result, Runtime,
    forecast::Model,
    forecasting::{changes_the_model, is_blank},
    writer::first_refusal,
};

const LEDGER: &str = "memory.deposits";

/// A stage's prims by what they stand for.
#[derive(Default)]
struct Sorted {
    worlds: Vec<Prim>,
    settings: Vec<Prim>,
    memories: Vec<Prim>,
    vectors: HashMap<Id, Prim>,
    others: Vec<Prim>,
    overrides: Vec<Override>,
}

impl Sorted {
    fn read(path: &Path) -> Result<Self, UsdError> {
        let (mut sorted, mut is_ours) = (Self::default(), false);
        for mut prim in read_stage(path)? {
            let is_among_memories = prim.path.rsplit('/').nth(1) == Some("Memories");
            if prim.type_name.is_empty() && is_among_memories && prim.value("payload").is_some() {
                prim.type_name = "CortexelMemory".to_owned();
            }
            sorted.overrides.extend(Override::all(&prim)?);
            let Some(kind) = prim.type_name.strip_prefix("Cortexel") else { continue };
            is_ours = true;
            match kind {
                "World" => sorted.worlds.push(prim),
                "Settings" => sorted.settings.push(prim),
                "Memory" => sorted.memories.push(prim),
                "Vector" => drop(sorted.vectors.insert(id_of(&prim), prim)),
                "Group" => {}
                _ => sorted.others.push(prim),
            }
        }
        let advice = "it has no Cortexel prims; use `import` for the stage of another tool";
        if is_ours { Ok(sorted) } else { Err(UsdError::new(path, advice)) }
    }
}

impl Runtime {
    /// Rebuilds an empty world from the composed stage whose root is the `.usda`, `.usd` or
    /// `.usdc` file `path`. Settings chosen on opening win over the stage's. If anything in the
    /// stage is wrong, the error names its file and prim, and nothing has changed.
    pub fn load_stage(&self, path: impl AsRef<Path>) -> Result<()> {
        let (vocabulary, present) = self.read(|world| {
            require_empty(world)?;
            let vocabulary = Vocabulary::of(world)?;
            let present = resource_values(world, &vocabulary);
            Ok::<_, Error>((vocabulary, present))
        })??;
        let mut sorted = Sorted::read(path.as_ref())?;
        let mut resources = resources(&vocabulary, &present, &mut sorted.worlds)?;
        let configure = self.stage_settings(&vocabulary, &present, &sorted.settings)?;

        let quota = self.read(|world| world.resource::<MemorySettings>().protected_quota)?;
        let chosen = |key| configure.0.get(key).cloned();
        let embedder = chosen("embedder").and_then(|it| serde_json::from_value(it).ok());
        let latest = resources.get("clock").and_then(|clock| clock["latest"].as_f64());
        let latest = latest.filter(|&it| it > 0.0).and_then(|it| Time::from_unix(it).ok());
        let ledger = resources.entry(LEDGER.to_owned()).or_default();
        let now = latest.unwrap_or(self.now());
        let mut reader = memories::Reader {
            vocabulary: &vocabulary,
            vectors: sorted.vectors,
            embedder: embedder.unwrap_or(self.embedder()?),
            now,
            quota: chosen("memory.protected_quota").and_then(|it| it.as_u64()).unwrap_or(quota),
            count: ledger["count"].as_u64().unwrap_or(0).min(MAX_ORDINAL),
            dimension: ledger["dimension"].as_u64(),
        };
        let entities = self.pool()?.install(|| {
            let mut all = reader.read(sorted.memories)?;
            let others = sorted.others.par_iter().map(|prim| entity::entities(&vocabulary, prim));
            for loaded in others.collect::<Vec<_>>() {
                all.extend(loaded?);
            }
            check_links(&vocabulary, &all).map(|()| all)
        })?;
        *ledger = json!({"count": reader.count, "dimension": reader.dimension});
        drop(reader);

        let resources = Restore { id: Id::WORLD, parts: resources };
        let mut inputs = vec![Envelope::new(Time::default(), configure)];
        inputs.push(Envelope::new(Time::default(), resources));
        inputs.extend(entities.into_iter().map(Loaded::into_input));
        self.write(|writer| {
            require_empty(writer.world())?;
            if Model::installed(writer.world()).is_some() {
                inputs.retain(|input| !changes_the_model(input));
            }
            first_refusal(writer.offer_recorded(inputs)?)?;
            let inputs = Override::inputs(&sorted.overrides, writer.world(), now)?;
            first_refusal(writer.offer_recorded(inputs)?)
        })
    }

    fn stage_settings(
        &self,
        vocabulary: &Vocabulary,
        present: &[Json],
        prims: &[Prim],
    ) -> Result<Configure> {
        let (mut changes, known) = (Settings::new(), self.settings()?);
        let Some(prim) = only(prims)? else { return Ok(Configure(changes)) };
        for (term, json) in
            entity::values(vocabulary, Scope::Settings, prim, None, |it| &present[it])?
        {
            let section = json!({term.description.name: json});
            let pick = |key: &String| {
                Some((
                    key.clone(),
                    section.pointer(&format!("/{}", key.replace('.', "/")))?.clone(),
                ))
            };
            changes.extend(known.keys().filter_map(pick));
        }
        let configure = self.yielding(changes);
        self.read(|world| configure.validate(world))?.map_err(|error| match error {
            SettingError::Invalid { key, reason } => {
                let name: Vec<_> = key.split('.').map(camel_case).collect();
                fault(prim, &name.join(":"), format!("is wrong: {reason}"))
            }
            other => prim.error(other),
        })?;
        Ok(configure)
    }
}

fn require_empty(world: &World) -> Result<()> {
    if is_blank(world) {
        return Ok(());
    }
    let advice = "a stage loads only into an empty world; use `import` to merge it into this one";
    Err(Error::Invalid(advice.to_owned()))
}

/// The present value of each term that is a resource.
fn resource_values(world: &World, vocabulary: &Vocabulary) -> Vec<Json> {
    let mut values = vec![Json::Null; vocabulary.terms.len()];
    for (term, value) in vocabulary.terms.iter().zip(&mut values) {
        if term.scope != Scope::Entity {
            let description = &term.description;
            description
                .each(world, &mut |_, it| *value = description.to_value(it).unwrap_or_default());
        }
    }
    values
}

fn only(prims: &[Prim]) -> Result<Option<&Prim>, UsdError> {
    match prims {
        [first, second, ..] => {
            Err(second.error(format!("a stage holds one world, and <{}> is another", first.path)))
        }
        _ => Ok(prims.first()),
    }
}

/// The resources on the world prim, once its versions have been checked.
fn resources(
    vocabulary: &Vocabulary,
    present: &[Json],
    worlds: &mut [Prim],
) -> Result<BTreeMap<String, Json>, UsdError> {
    let descriptions = vocabulary.terms.iter().map(|term| &term.description);
    let versions = descriptions.map(|it| (version_attribute(it.name), it.version.into()));
    for (name, ours) in [("formatVersion".to_owned(), FORMAT_VERSION)].into_iter().chain(versions) {
        for prim in worlds.iter_mut() {
            match prim.value(&name) {
                Some(&Value::Int(found)) if found > ours => {
                    let advice =
                        format!("is {found}, but this release reads up to {ours}; upgrade");
                    return Err(fault(prim, &name, advice));
                }
                Some(Value::Int(1..)) | None => drop(take(prim, &name)),
                Some(_) => return Err(fault(prim, &name, "must be an integer from 1")),
            }
        }
    }
    let Some(prim) = only(worlds)? else { return Ok(BTreeMap::new()) };
    let values = entity::values(vocabulary, Scope::World, prim, None, |term| &present[term])?;
    let checked = values.into_iter().map(|(term, json)| {
        entity::read(term, prim, &json).map(|_| (term.description.name.to_owned(), json))
    });
    checked.collect()
}

/// Refuses an id that is used twice, a link to nothing, and an entity that is its own ancestor.
fn check_links(vocabulary: &Vocabulary, entities: &[Loaded]) -> Result<(), UsdError> {
    let mut by_id = HashMap::default();
    for entity in entities {
        if entity.id == Id::WORLD {
            return Err(entity.error("an id of zeros stands for the world"));
        }
        if let Some(other) = by_id.insert(entity.id, entity) {
            return Err(entity.error(format!("<{}> has the same id", other.prim)));
        }
    }
    for term in vocabulary.terms.iter().filter(|term| term.description.is_link) {
        let (name, attribute) = (term.description.name, &term.shape.columns[0].name);
        let target = |entity: &Loaded| entity.state.get(name)?.as_str()?.parse::<Id>().ok();
        let mut rooted = HashSet::default();
        for entity in entities {
            let Some(id) = target(entity) else { continue };
            if !by_id.contains_key(&id) {
                return Err(
                    entity.error(format!("{attribute} is {id}, but no active prim has that id"))
                );
            }
            let mut line = HashSet::from_iter([entity.id]);
            let mut next = Some(id);
            while let Some(id) = next.filter(|id| !rooted.contains(id)) {
                if !line.insert(id) {
                    return Err(entity.error(format!("{attribute} leads round in a cycle")));
                }
                next =
                    by_id.get(&id).and_then(|it| target(it)).filter(|_| name.ends_with(".parent"));
            }
            rooted.extend(line.into_iter().filter(|_| name.ends_with(".parent")));
        }
    }
    Ok(())
}
