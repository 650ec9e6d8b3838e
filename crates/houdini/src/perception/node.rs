//! Folds one TOP node's events into counts, so that a flood takes no more room than a trickle.

use std::{
    collections::{HashSet, VecDeque},
    mem::take,
};

use cortexel::{
    Id, Percept,
    perception::{CookNotes, CookState, FailedItem, FailedItems, ReportCook, Tally},
};

/// How many of a cook's failures have their logs read.
pub(super) const MOST_LOGS: usize = 5;
/// While the store cannot be written, cooks beyond this many are counted as one.
const MOST_WAITING_COOKS: usize = 64;

/// What a handler saw.
#[derive(Clone, Debug)]
pub enum Event {
    /// A cook of the node's graph began.
    Started,
    /// It ended.
    Completed,
    /// The node gained an item, or with a negative count lost some.
    Items(i64),
    /// The item with this id cooked.
    Done(i64),
    /// The item with this id was cancelled.
    Cancelled(i64),
    /// An item failed, with its log.
    Failed(FailedItem, String),
    /// The node had an error.
    Error(String),
    /// The node had this many items before it was watched. Those that have ended are told next,
    /// and an item that is told twice counts once.
    Found(u64),
    /// All of those have been told.
    CaughtUp {
        /// Whether its graph is still cooking.
        is_cooking: bool,
    },
}

pub(super) struct NodeCook {
    pub id: Id,
    pub tally: Tally,
    pub logs: Vec<String>,
    is_open: bool,
    was_cut_short: bool,
    unreported: Vec<FailedItem>,
    /// How many endings and logs its last report had.
    reported: Option<(u64, usize)>,
}

impl NodeCook {
    fn endings(&self) -> u64 {
        self.tally.done + self.tally.failed + self.tally.cancelled + self.tally.errors
    }

    pub fn state(&self) -> CookState {
        match self.tally {
            _ if self.is_open => CookState::Cooking,
            it if it.failed + it.errors > 0 => CookState::Failed,
            it if it.cancelled > 0 || self.was_cut_short => CookState::Cancelled,
            _ => CookState::Cooked,
        }
    }

    /// Progress is reported each time that it doubles, so a million items make twenty inputs.
    fn is_due(&self) -> bool {
        let (endings, logs) = self.reported.unwrap_or_default();
        !self.is_open
            || !self.unreported.is_empty()
            || self.logs.len() > logs
            || self.endings() >= 2 * endings
    }

    fn report(&mut self, session: Id, node: &str) -> Percept {
        let has_news = self.reported.is_none_or(|(_, logs)| self.logs.len() > logs);
        let notes = has_news.then(|| CookNotes { node: node.to_owned(), logs: self.logs.clone() });
        self.reported = Some((self.endings(), self.logs.len()));
        let (id, state, tally) = (self.id, self.state(), self.tally);
        let failed = take(&mut self.unreported);
        Percept::Cook(ReportCook { id, session, state, tally, failed }, notes)
    }
}

/// A cook that has ended in failure.
pub(super) struct FailedCook {
    pub id: Id,
    pub node: String,
    pub tally: Tally,
    pub logs: Vec<String>,
}

#[derive(Default)]
pub(super) struct Node {
    pub path: String,
    pub is_cooking: bool,
    /// How its last cook ended.
    pub last: Option<(Id, CookState, Tally)>,
    pub items: u64,
    /// Cooks whose end has not been reported. One begins with its first ending, since every node
    /// of a graph is told of every cook, even of one that only generates.
    pub cooks: VecDeque<NodeCook>,
    /// The items that have ended, kept only for a cook that was found under way.
    told: Option<HashSet<i64>>,
    /// While it catches up: whether the cook has completed meanwhile.
    catching_up: Option<bool>,
}

impl Node {
    pub fn open_cook(&self) -> Option<&NodeCook> {
        self.cooks.back().filter(|it| it.is_open)
    }

    pub fn is_due(&self) -> bool {
        self.cooks.front().is_some_and(NodeCook::is_due)
    }

    /// Whether `event` tells of an item that has been counted.
    pub fn is_a_repeat(&mut self, event: &Event) -> bool {
        match (event, &mut self.told) {
            (Event::Done(item) | Event::Cancelled(item), Some(told))
            | (Event::Failed(FailedItem { item, .. }, _), Some(told)) => !told.insert(*item),
            _ => false,
        }
    }

    pub fn take(&mut self, event: Event, new_id: impl FnOnce() -> Id) {
        match event {
            Event::Started => {
                if self.catching_up.is_some() {
                    self.catching_up = Some(false);
                } else {
                    self.end(false);
                    self.told = None;
                }
                self.is_cooking = true;
            }
            Event::Completed if self.catching_up.is_some() => self.catching_up = Some(true),
            Event::Completed => self.end(false),
            Event::Items(change) => self.items = self.items.saturating_add_signed(change),
            Event::Done(_) => self.cook(new_id).tally.done += 1,
            Event::Cancelled(_) => self.cook(new_id).tally.cancelled += 1,
            Event::Failed(item, log) => {
                let cook = self.cook(new_id);
                cook.tally.failed += 1;
                if cook.tally.failed <= FailedItems::MOST as u64 {
                    cook.unreported.push(item);
                }
                if cook.logs.len() < MOST_LOGS {
                    let frame = item.frame.map(|it| format!(", frame {it}")).unwrap_or_default();
                    cook.logs.push(format!("item {}{frame}: {log}", item.item));
                }
            }
            Event::Error(message) => {
                let cook = self.cook(new_id);
                cook.tally.errors += 1;
                cook.logs.extend((cook.logs.len() < MOST_LOGS).then_some(message));
                // No completion follows an error that comes outside a cook.
                if !self.is_cooking && self.catching_up.is_none() {
                    self.end(false);
                }
            }
            Event::Found(items) => self.items = items,
            Event::CaughtUp { is_cooking } => match self.catching_up.take() {
                Some(false) if is_cooking => self.is_cooking = true,
                None if is_cooking => {}
                _ => self.end(false),
            },
        }
        if let Some(cook) = self.cooks.back_mut().filter(|it| it.is_open) {
            cook.tally.total = self.items.max(cook.endings() - cook.tally.errors);
        }
    }

    /// A node that is new to us, and may be cooking already.
    pub fn found_at(path: String) -> Self {
        Self { path, told: Some(HashSet::new()), catching_up: Some(false), ..Self::default() }
    }

    pub fn cook(&mut self, new_id: impl FnOnce() -> Id) -> &mut NodeCook {
        if self.open_cook().is_none() && self.cooks.len() < MOST_WAITING_COOKS {
            self.cooks.push_back(NodeCook {
                id: new_id(),
                tally: Tally::default(),
                logs: Vec::new(),
                is_open: true,
                was_cut_short: false,
                unreported: Vec::new(),
                reported: None,
            });
        }
        let last = self.cooks.len() - 1;
        self.cooks[last].is_open = true;
        &mut self.cooks[last]
    }

    pub fn end(&mut self, is_cut_short: bool) {
        self.is_cooking = false;
        if let Some(cook) = self.cooks.back_mut().filter(|it| it.is_open) {
            (cook.is_open, cook.was_cut_short) = (false, is_cut_short);
            self.last = Some((cook.id, cook.state(), cook.tally));
        }
    }

    pub fn report(&mut self, session: Id, into: &mut Vec<Percept>, failed: &mut Vec<FailedCook>) {
        while let Some(cook) = self.cooks.front_mut().filter(|it| it.is_due()) {
            into.push(cook.report(session, &self.path));
            if let Some(cook) = self.cooks.pop_front_if(|it| !it.is_open)
                && cook.state() == CookState::Failed
            {
                let NodeCook { id, tally, logs, .. } = cook;
                failed.push(FailedCook { id, node: self.path.clone(), tally, logs });
            }
        }
    }
}
