//! Reads back what perception has put in the world.

use cortexel::{
    Runtime,
    bevy_ecs::prelude::*,
    core::SessionEvents,
    perception::{Cook, CookNotes, FailedItems, HipChange, HipPath},
};
use serde_json::{Value, json};

/// The latest `most` cooks and scene changes of a session, oldest first. What has been forgotten
/// of them is null.
pub fn recorded(runtime: &Runtime, session: &str, most: usize) -> cortexel::Result<Vec<Value>> {
    runtime.read(|world| {
        let events = Runtime::session_id(session).get::<SessionEvents>(world);
        let latest = events.into_iter().flat_map(|it| it.iter().rev());
        let mut found = Vec::from_iter(latest.filter_map(|it| shown(world.entity(it))).take(most));
        found.reverse();
        found
    })
}

fn shown(entity: EntityRef) -> Option<Value> {
    if let Some(HipChange { time, event }) = entity.get() {
        let path = entity.get::<HipPath>().map(|it| &it.path);
        return Some(json!({"time": time, "scene": event, "path": path}));
    }
    let (cook, notes) = (entity.get::<Cook>()?, entity.get::<CookNotes>());
    let items = entity.get::<FailedItems>().map_or(&[][..], |it| &it.items);
    Some(json!({
        "time": cook.started, "state": cook.state, "tally": cook.tally, "failed_items": items,
        "node": notes.map(|it| &it.node), "logs": notes.map(|it| &it.logs),
    }))
}
