//! Bookmarks in what perception has seen. A monitor adds no handler, so none can be left behind.

use std::collections::BTreeMap;

use cortexel::acting::ToolFailure;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{network::Network, text};
use crate::{
    Host, Outcome,
    failure::{invalid, missing},
    perception::Inbox,
};

const MOST_MONITORS: usize = 64;
const MOST_SHOWN: usize = 50;

/// For each id, the path that it follows and the last failure that it was shown.
#[derive(Default)]
struct Monitors(Mutex<BTreeMap<String, (String, u64)>>);

pub(super) fn is_under(path: &str, root: &str) -> bool {
    let rest = path.strip_prefix(root.trim_end_matches('/'));
    rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
}

pub(super) fn monitor_stream(host: &Host, arguments: &Value) -> Outcome {
    let (inbox, monitors) = (host.bridge.part::<Inbox>(), host.bridge.part::<Monitors>());
    let id = arguments["monitor_id"].as_str().unwrap_or(text(&arguments["node"]));
    let advice = "cooks are not being watched here; use tops_get_cook_stats";
    let latest = inbox.failure_count().ok_or_else(|| ToolFailure::new("Unavailable", advice))?;
    if arguments["action"] == "start" {
        let network = Network::around(host, &arguments["node"])?;
        let (path, mut monitors) = (network.task.unwrap_or(network.path), monitors.0.lock());
        if monitors.len() >= MOST_MONITORS && !monitors.contains_key(id) {
            return Err(invalid(format!("there are {MOST_MONITORS} monitors; stop one first")));
        }
        monitors.insert(id.to_owned(), (path.clone(), latest));
        return Ok(json!({"monitor_id": id, "node": path, "status": "monitoring"}));
    }

    inbox.drop_forgotten(&host.runtime()?)?;
    let mut monitors = monitors.0.lock();
    let Some((path, seen)) = monitors.remove(id) else {
        return Err(missing("monitor", id, "", monitors.keys().map(String::as_str)));
    };
    let (mut cooks, mut failures) = (inbox.cooks(), inbox.failures_since(seen));
    let has_a_gap = failures.first().is_some_and(|it| it.number > seen + 1);
    let stays = arguments["action"] != "stop";
    if stays {
        monitors
            .insert(id.to_owned(), (path.clone(), failures.last().map_or(seen, |it| it.number)));
    }
    cooks.retain(|it| is_under(&it.node, &path));
    failures.retain(|it| is_under(&it.node, &path));
    let truncated = has_a_gap || cooks.len().max(failures.len()) > MOST_SHOWN;
    cooks.truncate(MOST_SHOWN);
    failures.truncate(MOST_SHOWN);
    Ok(json!({
        "monitor_id": id, "node": path, "status": if stays { "monitoring" } else { "stopped" },
        "cooks": cooks, "new_failures": failures, "truncated": truncated,
    }))
}
