//! Merges the events of all files by time, each once.

use foldhash::{HashMap, HashSet};

use crate::{
    Event, EventKind, Key, Reading,
    cast::Cast,
    draft::Draft,
    exclude::Exclusions,
    turns::{Pending, Turns},
};

/// A draft whose steps have become events.
pub(crate) struct Part {
    pub draft: Draft,
    pub events: Vec<Option<Pending>>,
}

impl Part {
    /// Of a draft to which nothing will be added.
    pub fn finished(mut draft: Draft) -> Self {
        let mut turns = Turns::default();
        turns.follow(&mut draft);
        Self { draft, events: turns.release(|_| false) }
    }
}

pub(crate) fn merge(mut parts: Vec<Part>, exclusions: &Exclusions, reading: &mut Reading) {
    // Among copies of an event the first wins. A resumed transcript ends later than its original.
    let end =
        |part: &Part| part.events.iter().flatten().next_back().map_or(0.0, |last| last.event.time);
    parts.sort_by(|a, b| end(a).total_cmp(&end(b)));
    let (drafts, mut events): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|part| (part.draft, part.events)).unzip();
    let mut cast = Cast::new(&drafts, exclusions);

    // Events are large, so they stay where they are and their places are sorted.
    let mut order: Vec<(f64, &mut Option<Pending>)> = Vec::new();
    let mut timeline = Timeline::default();
    let mut first_thread = 0;
    for (draft, events) in drafts.iter().zip(&mut events) {
        for slot in events {
            let Some(Pending { event, .. }) = slot else { continue };
            event.session += first_thread;
            if !cast.is_excluded(event.session) {
                order.push((event.time, slot));
            }
        }
        let earlier = draft.earlier_calls.iter();
        timeline.callers.extend(earlier.map(|(&call, thread)| (call, first_thread + thread)));
        first_thread += draft.threads.len();
    }
    order.sort_by(|a, b| a.0.total_cmp(&b.0));

    timeline.events.reserve(order.len());
    timeline.seen.reserve(order.len());
    order.into_iter().filter_map(|(_, slot)| slot.take()).for_each(|one| timeline.add(one));
    reading.redactions = timeline.redactions;
    reading.events = timeline.events;
    cast.introduce(&timeline.callers, reading);
}

#[derive(Default)]
struct Timeline {
    events: Vec<Event>,
    redactions: u64,
    seen: HashSet<Key>,
    /// The thread of each call that has started.
    callers: HashMap<Key, usize>,
    /// Ends whose start has not come. If it never does, they are left out.
    early: HashMap<Key, Pending>,
}

impl Timeline {
    fn add(&mut self, one: Pending) {
        if self.seen.insert(one.event.key) {
            self.place(one);
        }
    }

    fn place(&mut self, mut one: Pending) {
        let mut waiting = None;
        match &one.event.kind {
            EventKind::ToolStart(start) => {
                self.callers.insert(start.call, one.event.session);
                waiting = self.early.remove(&start.call);
            }
            EventKind::ToolEnd(end) => match self.callers.get(&end.call) {
                Some(&thread) => one.event.session = thread,
                None => {
                    self.early.insert(end.call, one);
                    return;
                }
            },
            _ => {}
        }
        let time = one.event.time;
        self.redactions += one.redactions;
        self.events.push(one.event);
        if let Some(mut end) = waiting {
            end.event.time = time;
            self.place(end);
        }
    }
}
