//! The thread that records an inbox, and tells the agent of failed cooks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use cortexel::{Runtime, core::Erased};

use super::{Inbox, node::FailedCook};

/// The nodes of one graph complete together, and their failures make one notice.
const GATHERING: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);
const MOST_NAMED_NODES: usize = 8;
const MOST_QUOTED_LOGS: usize = 3;

/// It holds the runtime only for moments, so that it keeps no store open.
pub(super) fn run(
    inbox: &Arc<Inbox>,
    runtime: &dyn Fn() -> Option<Runtime>,
    session: &str,
    project: &str,
) {
    let (mut failed, mut notice_due, mut scene) = (Vec::new(), None, 0);
    loop {
        let (mut batch, is_last) = inbox.next_batch(notice_due);
        // Meanwhile the inbox goes on counting, so a store that is full or locked loses nothing.
        while !batch.percepts.is_empty() {
            match runtime().map(|it| it.perceive(session, project, &batch.percepts)) {
                Some(Ok(forgotten)) => {
                    batch.failed.retain(|it| !forgotten.contains(&it.id));
                    break;
                }
                Some(Err(_)) if inbox.stays_open_for(RETRY) => {}
                _ => return,
            }
        }
        if scene != batch.scene {
            (failed, notice_due, scene) = (Vec::new(), None, batch.scene);
        }
        failed.append(&mut batch.failed);
        if !failed.is_empty() {
            let due = *notice_due.get_or_insert_with(|| Instant::now() + GATHERING);
            if batch.is_calm || is_last || Instant::now() >= due {
                runtime().inspect(|it| notify(it, session, &failed, inbox, scene));
                (failed, notice_due) = (Vec::new(), None);
            }
        }
        if is_last {
            return;
        }
    }
}

/// The notice lapses with its scene, or when one of its cooks is forgotten.
fn notify(runtime: &Runtime, session: &str, cooks: &[FailedCook], inbox: &Arc<Inbox>, scene: u64) {
    let (ids, inbox) = (Vec::from_iter(cooks.iter().map(|it| it.id)), Arc::downgrade(inbox));
    runtime.notify_while(session, &summary(cooks), move |world| {
        inbox.upgrade().is_none_or(|it| it.scene() == scene)
            && ids.iter().all(|it| it.get::<Erased>(world).is_none())
    });
}

fn summary(cooks: &[FailedCook]) -> String {
    let mut lines = vec!["A TOP cook failed; tops_diagnose says more.".to_owned()];
    for FailedCook { node, tally, .. } in cooks.iter().take(MOST_NAMED_NODES) {
        lines.push(match tally.failed {
            0 => format!("{node}: the node has an error"),
            failed => format!("{node}: {failed} of {} work items failed", tally.total),
        });
    }
    let more = cooks.len().saturating_sub(MOST_NAMED_NODES);
    lines.extend((more > 0).then(|| format!("and {more} more nodes")));
    let logs = cooks.iter().flat_map(|it| it.logs.iter().map(move |log| (&it.node, log)));
    lines.extend(logs.take(MOST_QUOTED_LOGS).map(|(node, log)| format!("Log of {node}, {log:?}")));
    lines.join("\n")
}
