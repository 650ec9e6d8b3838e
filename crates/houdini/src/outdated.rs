//! The calls that were made for a scene that has gone, whoever made them.

use std::{collections::HashSet, iter::successors};

use cortexel::{Id, Result, Runtime, acting::ToolContext, agent::Open, core::ChildCallOf};

/// Every call that has not ended.
pub(crate) fn open_calls(runtime: &Runtime) -> Result<HashSet<Id>> {
    runtime.read(|world| match world.try_query::<(&Id, &Open)>() {
        Some(mut open) => open.iter(world).map(|(&id, _)| id).collect(),
        None => HashSet::new(),
    })
}

/// The batches of which `call` is a step.
pub(crate) fn enclosing(call: &ToolContext) -> Vec<Id> {
    let read = |runtime: Runtime| {
        runtime.read(|world| {
            let parent = |&it: &_| world.get::<ChildCallOf>(it).map(|parent| parent.0);
            let above = successors(call.id().entity(world), parent).skip(1);
            above.filter_map(|it| world.get::<Id>(it).copied()).collect()
        })
    };
    call.runtime().and_then(read).unwrap_or_default()
}
