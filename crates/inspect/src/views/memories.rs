//! Lists and searches of memories.

use cortexel::{Filter, Memory, memory::newest};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Ask, start_of};
use crate::{Result, Run};

const LISTED_BYTES: usize = 400;
/// A search ranks this many, and pages through them.
const MOST_HITS: usize = 200;

fn line(memory: &Memory, whole: &impl Serialize) -> Option<Value> {
    let mut line = json!(whole);
    line["payload"] = json!(start_of(&memory.payload, LISTED_BYTES));
    line.as_object_mut()?.retain(|field, _| !["details", "gist"].contains(&field.as_str()));
    Some(line)
}

pub(super) fn memories(run: &Run, ask: &Ask) -> Result<Value> {
    // What recall leaves out is often what the person is looking for.
    let filter = Filter { state: ask.state, superseded: true, hidden: true, ..Filter::default() };
    if ask.q.trim().is_empty() {
        return run.read(ask.at, |moment| {
            let (total, page) = newest(moment.world, &filter, ask.offset, ask.limit());
            let read = |entity| Memory::read(moment.world, entity, moment.time);
            let items = page.into_iter().filter_map(read).filter_map(|it| line(&it, &it));
            json!({"total": total, "offset": ask.offset, "items": Vec::from_iter(items)})
        });
    }
    let search = run.runtime()?.prepare_search(&ask.q)?;
    let hits = run.read(ask.at, |it| search.run(it.world, it.time, MOST_HITS, &filter))??;
    Ok(ask.page(hits.len(), hits, |hit| line(&hit, &hit)))
}
