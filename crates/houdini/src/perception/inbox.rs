//! Where handlers leave events. Its lock is never held over I/O, so no handler waits for a store.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem::take,
    process,
    time::{Duration, Instant, SystemTime},
};

use cortexel::{
    Id, Percept, Runtime,
    inspection::start_of,
    perception::{ChangeHip, CookState, FailedItems, HipEvent, HipPath, Tally},
    redact,
};
use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::node::{Event, FailedCook, MOST_LOGS, Node};

const LOG_BYTES: usize = 300;
const MOST_RECENT_FAILURES: usize = FailedItems::MOST;

/// A node's latest cook.
#[derive(Clone, Debug, Serialize)]
pub struct CookView {
    /// The node's path.
    pub node: String,
    /// How it stands.
    pub state: CookState,
    /// Its counts.
    #[serde(flatten)]
    pub tally: Tally,
}

/// A work item that failed lately.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// Its place among all failures, from 1.
    pub number: u64,
    /// Its node's path.
    pub node: String,
    /// Its id.
    pub item: i64,
    /// Its frame, if it has one.
    pub frame: Option<f64>,
    /// The end of its log, if it is among its cook's first failures.
    pub log: String,
    #[serde(skip)]
    cook: Id,
}

/// What has happened in one Houdini and is not yet recorded. It is safe to share.
#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    has_news: Condvar,
}

#[derive(Default)]
struct State {
    /// Set while it is open.
    recording: Option<Recording>,
    nodes: BTreeMap<u64, Node>,
    watched: u64,
    due: BTreeSet<u64>,
    batch: Batch,
    failures: VecDeque<Failure>,
    failure_count: u64,
    /// How many scenes have been left.
    scene: u64,
}

struct Recording {
    session: Id,
    latest: Id,
}

impl Recording {
    fn new_id(&mut self) -> Id {
        self.latest = self.latest.child(0);
        self.latest
    }
}

/// What one write records.
#[derive(Default)]
pub(super) struct Batch {
    pub percepts: Vec<Percept>,
    pub failed: Vec<FailedCook>,
    pub is_calm: bool,
    pub scene: u64,
}

/// The last lines of a log that fit, without credentials.
pub(crate) fn end_of_log(log: &str) -> String {
    let log = redact(log.trim()).0;
    let tail = &log[log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES))..];
    if tail.len() == log.len() { tail.to_owned() } else { format!("…{tail}") }
}

impl State {
    fn held_cooks(&self) -> BTreeSet<Id> {
        let ended = self.nodes.values().filter_map(|it| Some(it.last?.0));
        self.failures.iter().map(|it| it.cook).chain(ended).collect()
    }

    fn drop_node(&mut self, number: u64) {
        if let (Some(mut node), Some(recording)) = (self.nodes.remove(&number), &self.recording) {
            node.end(true);
            node.report(recording.session, &mut self.batch.percepts, &mut self.batch.failed);
        }
    }
}

impl Inbox {
    /// Begins to watch a node, and gives the number by which its events name it.
    /// [`Event::CaughtUp`] must follow.
    pub fn watch(&self, path: String) -> u64 {
        let mut state = self.state.lock();
        state.watched += 1;
        let number = state.watched;
        state.nodes.insert(number, Node::found_at(path));
        number
    }

    /// Notes that a node has moved.
    pub fn rename(&self, node: u64, path: String) {
        if let Some(node) = self.state.lock().nodes.get_mut(&node) {
            node.path = path;
        }
    }

    /// Ends any cook of a node, and ignores its later events.
    pub fn unwatch(&self, node: u64) {
        self.state.lock().drop_node(node);
        self.has_news.notify_one();
    }

    /// Whether the log of this node's next failure would be kept. Reading one may be costly.
    pub fn wants_log(&self, node: u64) -> bool {
        let has_room = |it: &Node| it.open_cook().is_none_or(|it| it.logs.len() < MOST_LOGS);
        self.state.lock().nodes.get(&node).is_some_and(has_room)
    }

    /// Takes an event of a watched node.
    pub fn tell(&self, number: u64, mut event: Event) {
        if let Event::Failed(_, text) | Event::Error(text) = &mut event {
            *text = end_of_log(text);
        }
        let state = &mut *self.state.lock();
        let (Some(node), Some(recording)) = (state.nodes.get_mut(&number), &mut state.recording)
        else {
            return;
        };
        if node.is_a_repeat(&event) {
            return;
        }
        if let Event::Failed(failed, log) = &mut event {
            failed.frame = failed.frame.filter(|it| it.is_finite());
            state.failure_count += 1;
            if state.failures.len() == MOST_RECENT_FAILURES {
                state.failures.pop_front();
            }
            state.failures.push_back(Failure {
                number: state.failure_count,
                node: node.path.clone(),
                item: failed.item,
                frame: failed.frame,
                log: log.clone(),
                cook: node.cook(|| recording.new_id()).id,
            });
        }
        node.take(event, || recording.new_id());
        if node.is_due() && state.due.insert(number) {
            self.has_news.notify_one();
        }
    }

    /// Drops the failures of a scene that is going, and withdraws the notices of them. Its nodes
    /// must have been unwatched.
    pub fn leave_scene(&self) {
        let mut state = self.state.lock();
        state.scene += 1;
        state.failures.clear();
        state.batch.failed.clear();
    }

    pub(super) fn scene(&self) -> u64 {
        self.state.lock().scene
    }

    /// Drops what it holds of cooks that any process has forgotten. This reads the store.
    pub fn drop_forgotten(&self, runtime: &Runtime) -> cortexel::Result<()> {
        let held = self.state.lock().held_cooks();
        if !held.is_empty() {
            let (gone, state) = (runtime.forgotten_among(held)?, &mut *self.state.lock());
            state.failures.retain(|it| !gone.contains(&it.cook));
            for node in state.nodes.values_mut() {
                node.last.take_if(|it| gone.contains(&it.0));
            }
        }
        Ok(())
    }

    /// Takes a change of the scene file.
    pub fn hip_changed(&self, event: HipEvent, path: &str) {
        let state = &mut *self.state.lock();
        if let Some(recording) = &mut state.recording {
            let change = ChangeHip { id: recording.new_id(), session: recording.session, event };
            let path = HipPath { path: start_of(path, 4096) };
            state.batch.percepts.push(Percept::Hip(change, path));
            self.has_news.notify_one();
        }
    }

    /// The latest cook of each node that has had items to cook.
    pub fn cooks(&self) -> Vec<CookView> {
        let view = |node: &Node| {
            let waiting = Tally { total: node.items, ..Tally::default() };
            let is_waiting = node.is_cooking && node.items > 0 && node.last.is_none();
            let (state, tally) = (node.open_cook().map(|it| (it.state(), it.tally)))
                .or(is_waiting.then_some((CookState::Cooking, waiting)))
                .or(node.last.map(|(_, state, tally)| (state, tally)))?;
            Some(CookView { node: node.path.clone(), state, tally })
        };
        self.state.lock().nodes.values().filter_map(view).collect()
    }

    /// Those of the latest thousand failures that came after the one with this number.
    pub fn failures_since(&self, number: u64) -> Vec<Failure> {
        let failures = &self.state.lock().failures;
        failures.range(failures.partition_point(|it| it.number <= number)..).cloned().collect()
    }

    /// How many items have failed, if cooks are being watched.
    pub(crate) fn failure_count(&self) -> Option<u64> {
        let state = self.state.lock();
        state.recording.as_ref().map(|_| state.failure_count)
    }

    /// False if it is open already.
    pub(super) fn open(&self, session: Id) -> bool {
        let recording = &mut self.state.lock().recording;
        let was_closed = recording.is_none();
        let latest = Id::named("houdini", format!("{} {:?}", process::id(), SystemTime::now()));
        recording.get_or_insert(Recording { session, latest });
        was_closed
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        Vec::from_iter(state.nodes.keys().copied()).into_iter().for_each(|it| state.drop_node(it));
        state.recording = None;
        self.has_news.notify_one();
    }

    /// Waits for news, though not past `until`. The flag says that it is the last.
    pub(super) fn next_batch(&self, until: Option<Instant>) -> (Batch, bool) {
        let mut guard = self.state.lock();
        let is_dull = |it: &mut State| {
            it.due.is_empty() && it.batch.percepts.is_empty() && it.recording.is_some()
        };
        match until {
            Some(until) => _ = self.has_news.wait_while_until(&mut guard, is_dull, until),
            None => self.has_news.wait_while(&mut guard, is_dull),
        }
        let state = &mut *guard;
        let mut batch = Batch { scene: state.scene, ..take(&mut state.batch) };
        for number in take(&mut state.due) {
            if let (Some(node), Some(recording)) = (state.nodes.get_mut(&number), &state.recording)
            {
                node.report(recording.session, &mut batch.percepts, &mut batch.failed);
            }
        }
        batch.is_calm = !batch.failed.is_empty() && state.nodes.values().all(|it| !it.is_cooking);
        (batch, state.recording.is_none())
    }

    /// Waits for as long as `time`, and says whether it is still open.
    pub(super) fn stays_open_for(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.has_news.wait_while_for(&mut state, |it| it.recording.is_some(), time).timed_out()
    }
}
