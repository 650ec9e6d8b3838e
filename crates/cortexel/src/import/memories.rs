//! Adopting a source's memories, and reading them back.

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Erased, Id, Stored};
use cortexel_import::{Body, MemoryFiles};
use cortexel_memory::{
    Details, EmbeddedBy, MAX_PAYLOAD_BYTES, Memory, MemoryError, MemorySettings, OnPrune,
    QueuedAttention, Record, Supersede, Utility, Vector, check_floors,
};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde_json::json;

use super::{
    ImportFormat, ImportOptions, ImportReport, Load, Parity, Target, Vectors, incoming::Incoming,
    vectors::Model,
};
use crate::{Error, Result, Skipped};

/// The memories of one source.
pub(super) struct Batch {
    memories: Vec<Incoming>,
    options: ImportOptions,
}

impl Batch {
    /// Leaves out, and reports, the memories whose text is too long.
    pub fn new(
        mut memories: Vec<Incoming>,
        options: ImportOptions,
        report: &mut ImportReport,
    ) -> Self {
        memories.retain(|memory| {
            let bytes = memory.record.payload.len();
            if bytes > MAX_PAYLOAD_BYTES {
                report.skipped.push(left_out(memory, MemoryError::TextTooLong(bytes)));
            }
            bytes <= MAX_PAYLOAD_BYTES
        });
        Self { memories, options }
    }

    pub fn of_store(files: &MemoryFiles, options: &ImportOptions) -> Result<(Self, ImportReport)> {
        let store = files.read(options.key_file.as_deref())?;
        let is_synapse = files.records.is_some()
            || store.entries.iter().any(|entry| matches!(entry.body, Body::Record(_)));
        let format = if is_synapse { ImportFormat::Synapse } else { ImportFormat::Moneta };
        let mut report = ImportReport::new(format, &store.skipped);
        let stray = "Signals of attention for memories that the source no longer has";
        report.note_count(stray, store.stray_attention);
        let memories = store.entries.into_iter().map(Incoming::from).collect();
        Ok((Self::new(memories, options.clone(), &mut report), report))
    }

    fn new_memories(&self, target: &Target, report: &mut ImportReport) -> Vec<&Incoming> {
        let (mut new, mut changed) = (Vec::new(), 0);
        for memory in &self.memories {
            if !target.is_new(memory.id, report) {
                let held = memory.id.get::<Record>(target.world);
                changed += u64::from(held.is_some_and(|it| it.payload != memory.record.payload));
            } else if let Some(time) = memory.latest().filter(|&it| it > target.latest_allowed) {
                report.skipped.push(left_out(memory, Error::Future(time)));
            } else {
                new.push(memory);
            }
        }
        report.note_count("Memories left as they are, though the source's text differs", changed);
        new
    }

    /// Hides what the source has replaced, also where an earlier import brought it.
    fn outdated(&self, world: &World, new: &[&Incoming]) -> Vec<Envelope> {
        let held =
            self.memories.iter().filter(|it| Supersede { id: it.id }.validate(world).is_ok());
        let hide =
            |it: &Incoming| Some(Envelope::new(it.life.superseded?, Supersede { id: it.id }));
        new.iter().copied().chain(held).filter_map(hide).collect()
    }

    /// A memory's record, with the scope and author that the options give to one without.
    fn record(&self, memory: &Incoming) -> Record {
        let mut record = memory.record.clone();
        record.scope = record.scope.or_else(|| self.options.scope.clone());
        record.author = record.author.or_else(|| self.options.author.clone());
        record
    }

    fn count(&self, new: &[&Incoming], model: Model, world: &World, report: &mut ImportReport) {
        let mut set_aside = 0;
        for memory in new {
            report.added += 1;
            report.protected += u64::from(memory.life.floor > 0.0);
            let signals = memory.life.queued.map_or(0, |queued| queued.signals);
            report.attention_queued = report.attention_queued.saturating_add(signals);
            report.mended.extend(memory.mended.iter().map(Skipped::from));
            *match (model.keeps(memory), model.is_embedder) {
                (true, _) => &mut report.vectors.kept,
                (_, true) => &mut report.vectors.embedded,
                _ => &mut report.vectors.missing,
            } += 1;
            let (length, usual) = (memory.vector.len(), model.dimension);
            set_aside += u64::from(length > 0 && model.is_embedder);
            if length > 0 && length != usual && !model.is_embedder {
                let reason =
                    format!("its vector has {length} values, not {usual}, and is set aside");
                report.mended.push(left_out(memory, reason));
            }
        }
        if self.options.vectors == Vectors::Auto {
            let note = "Vectors of another model, set aside for an embedding of the text";
            report.note_count(note, set_aside);
        }
        if !model.is_embedder {
            report.notes.push(format!(
                "This store is searched by vectors of {} values from another model, and one \
                 that `remember` adds is found by its words alone. --reembed avoids that.",
                model.dimension
            ));
        }
        let missing = "Memories kept with no vector of that model, which only text finds";
        report.note_count(missing, report.vectors.missing);
        if world.resource::<MemorySettings>().on_prune == OnPrune::Delete {
            let note = "memory.on_prune is delete: a sleep pass destroys those that have faded.";
            report.notes.push(note.to_owned());
        }
    }
}

fn left_out(memory: &Incoming, reason: impl std::fmt::Display) -> Skipped {
    let name = memory.details.original_id.clone().unwrap_or_else(|| memory.id.to_string());
    Skipped::from(&memory.place.remark(format!("{name}: {reason}")))
}

impl Load for Batch {
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>> {
        let &Target { world, now, pool, .. } = target;
        let new = self.new_memories(target, report);
        let model = Model::choose(world, &new, self.options.vectors)?;
        let outdated = self.outdated(world, &new);
        if new.is_empty() {
            return Ok(outdated);
        }
        check_floors(world, new.iter().map(|memory| memory.life.floor))?;
        let mut utilities = new.iter().map(|memory| memory.life.utility);
        if let Some(utility) = utilities.find(|utility| !(0.0..=1.0).contains(utility)) {
            return Err(MemoryError::Utility(utility).into());
        }
        self.count(&new, model, world, report);

        let adopt = |memory: &&Incoming| {
            let details = memory.details_with(model.keeps(memory));
            let content = (self.record(memory), details, model.vector(memory)?);
            Ok(memory.inputs(content, model.dimension, now))
        };
        let inputs = pool.install(|| new.par_iter().map(adopt).collect::<Result<Vec<_>>>())?;
        Ok(inputs.into_iter().flatten().chain(outdated).collect())
    }

    fn verify(&self, world: &World, added: &HashSet<Id>) -> Result<Parity> {
        let model = Model::of(world);
        let searched = self.search_vectors(world, model);
        let mut parity = Parity::default();
        for memory in self.memories.iter().filter(|it| it.id.get::<Erased>(world).is_none()) {
            let id = memory.id;
            let found = id.entity(world).and_then(|it| Memory::read(world, it, Default::default()));
            parity.compare(id, "present", true, found.is_some());
            let Some(found) = found else { continue };

            let mut record = self.record(memory);
            if added.contains(&id) {
                compare_life(memory, &found, world, &mut parity);
            } else {
                // An earlier import may have filled these in otherwise.
                record.scope = memory.record.scope.clone().or_else(|| found.scope.clone());
                record.author = memory.record.author.clone().or_else(|| found.author.clone());
            }
            parity.compare_fields(id, &record, &found.record);
            memory.created.inspect(|&time| parity.compare(id, "created", time, found.created));
            let details = found.details.map_or_else(Details::default, |details| *details);
            parity.compare_fields(id, &memory.details_with(model.keeps(memory)), &details);
            let expected = if model.keeps(memory) || model.is_embedder { RIGHT } else { "none" };
            parity.compare(id, "vector", expected, searched.get(&id).copied().unwrap_or("none"));
        }
        Ok(parity)
    }
}

const RIGHT: &str = "the source's";

impl Batch {
    /// For each memory that has a vector in the world, whether it is the one that it should have.
    fn search_vectors(&self, world: &World, model: Model) -> HashMap<Id, &'static str> {
        let by_id: HashMap<_, _> = self.memories.iter().map(|it| (it.id, it)).collect();
        let mut verdicts = HashMap::default();
        Vector::each(world, &mut |id, found| {
            let Some(memory) = by_id.get(&id) else { return };
            let is_right = id.get(world) == Some(&EmbeddedBy::Minilm)
                || matches!(model.vector(memory), Ok(Some((vector, _))) if vector == *found);
            verdicts.insert(id, if is_right { RIGHT } else { "another" });
        });
        verdicts
    }
}

fn compare_life(memory: &Incoming, found: &Memory, world: &World, parity: &mut Parity) {
    let (id, life) = (memory.id, &memory.life);
    let utility = id.get::<Utility>(world);
    parity.compare(id, "utility", Some(life.utility), utility.map(|utility| utility.value));
    life.since.inspect(|_| parity.compare(id, "since", life.since, utility.map(|it| it.since)));
    parity.compare(id, "attended_count", life.attended, found.attended_count);
    parity.compare(id, "protected_floor", life.floor, found.protected_floor);
    parity.compare(id, "state", life.state, found.state);
    parity.compare(id, "gist", memory.gist.as_ref().map(|it| &it.text), found.gist.as_ref());
    let queued = id.get::<QueuedAttention>(world);
    parity.compare(id, "queued_attention", json!(life.queued), json!(queued));
}
