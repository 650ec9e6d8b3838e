//! The memories, ledger and facts of another Cortexel's stage. All else stays behind.

use std::path::Path;

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Stored};
use cortexel_import::{Place, SourceError};
use cortexel_memory::{EmbeddedBy, Gist, Memory, Utility, Vector, in_deposit_order};
use cortexel_usd::read_stage;
use foldhash::HashMap;

use super::{
    ImportFormat, ImportOptions, ImportReport, Load,
    facts::Facts,
    incoming::{Incoming, Life},
    memories::Batch,
    papers::Papers,
};
use crate::{Result, Runtime, Skipped};

pub(super) fn read(
    root: &Path,
    options: &ImportOptions,
) -> Result<(impl Load + Send + use<>, ImportReport)> {
    let theirs = Runtime::builder().wake(false).in_memory()?;
    theirs.load_stage(root).map_err(|error| match read_stage(root) {
        Ok(prims) if !prims.iter().any(|prim| prim.type_name.starts_with("Cortexel")) => {
            SourceError::Unknown(root.to_owned()).into()
        }
        _ => error,
    })?;
    let memories = theirs.read(|world| shared_memories(world, &Place::file(root)))?;
    let name = root.file_stem().map(|name| name.to_string_lossy().into_owned());
    let options = ImportOptions { author: options.author.clone().or(name), ..options.clone() };
    let mut report = ImportReport::new(ImportFormat::Cortexel, &[]);
    let personal = theirs.memory_count()? - memories.len() as u64;
    report.note_count(
        "Not imported: personal memories, taken from transcripts, and hidden ones",
        personal,
    );
    if root.ends_with("stage/cortex_root.usda")
        && root.ancestors().nth(2).is_some_and(Runtime::is_store)
    {
        let note = "A store's own stage has only its protected and consolidated memories. For the \
                    rest, import an export of it.";
        report.notes.push(note.to_owned());
    }
    let mut papers = Papers::default();
    for item in theirs.ledger()? {
        let is_as_deposited = item.entry.id() == item.id;
        let added = is_as_deposited.then(|| papers.add_entry(item.entry));
        if let Err(why) = added.unwrap_or_else(|| Err("it was edited in the stage".to_owned())) {
            report.skipped.push(Skipped::new(root, 0, format!("ledger entry {}: {why}", item.id)));
        }
    }
    let facts = theirs.read(|world| Facts::of(world, root, &options, &mut report))?;
    Ok(((Batch::new(memories, options, &mut report), (papers, facts)), report))
}

fn shared_memories(world: &World, place: &Place) -> Vec<Incoming> {
    // What their embedder made, ours makes again from the text.
    let mut vectors: HashMap<Id, Vec<f64>> = HashMap::default();
    Vector::each(world, &mut |id, vector| {
        if id.get::<EmbeddedBy>(world).is_none() {
            vectors.insert(id, vector.values().iter().map(|&value| value.into()).collect());
        }
    });
    let read = |entity: Entity| {
        let &Utility { value, since, floor } = world.get(entity)?;
        let memory =
            Memory::read(world, entity, since).filter(|it| it.citation.is_none() && !it.hidden)?;
        let mut record = memory.record;
        record.author = record.author.filter(|author| !author.is_empty());
        let life = Life {
            utility: value,
            since: Some(since),
            attended: memory.attended_count,
            floor,
            state: memory.state,
            cold_since: memory.cold_since,
            superseded: memory.superseded,
            queued: world.get(entity).copied(),
        };
        Some(Incoming {
            id: memory.id,
            place: place.clone(),
            record,
            details: memory.details.map(|details| *details).unwrap_or_default(),
            gist: memory.gist.map(|text| Gist { text }),
            vector: vectors.remove(&memory.id).unwrap_or_default(),
            created: Some(memory.created),
            life,
            mended: Vec::new(),
        })
    };
    in_deposit_order(world).filter_map(read).collect()
}
