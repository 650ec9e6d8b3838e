//! The rules of `docs/memory.md` and `docs/association.md` under the default settings, written
//! plainly. Nothing here calls the product.

use std::collections::BTreeSet;

use cortexel::{
    Id,
    MemoryState::{Archived, Consolidated, Volatile},
};

use super::orders::*;

const HALF_LIFE: f64 = 6.0 * 3600.0;
const IDLE_SECONDS: f64 = 5.0;
const PRUNE_BELOW: f64 = 0.1;
const CONSOLIDATE_BELOW: f64 = 0.3;
const CONSOLIDATE_AFTER: u64 = 3;
const DECISION_FLOOR: f64 = 0.9;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// Unknown until it is acknowledged or seen.
    pub id: Option<Id>,
    pub row: Row,
    pub vector: Option<String>,
    /// Its utility was `value` at `since`.
    value: f64,
    since: f64,
    weight_waiting: f64,
    last_signal: f64,
    may_merge: bool,
    /// The draft of the memory that it repeats, until the next pass.
    repeats: Option<Draft>,
}

impl Memory {
    pub fn utility(&self, time: f64) -> f64 {
        (self.value * (-(time - self.since).max(0.0) / HALF_LIFE).exp2()).max(self.row.floor)
    }

    fn settle(&mut self, time: f64) {
        (self.value, self.since) = (self.utility(time), self.since.max(time));
    }

    fn is_current(&self) -> bool {
        !self.row.hidden && self.row.superseded.is_none()
    }

    fn original(&self) -> Option<Id> {
        self.row.merged_into.or(self.id)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// In deposit order.
    pub memories: Vec<Memory>,
    /// Each with its session.
    pub prompts: BTreeSet<(String, String)>,
    open_sessions: BTreeSet<String>,
    exchanges: [u64; SESSIONS.len()],
    passes: u64,
    writes_since_pass: u64,
    last_write: f64,
}

impl Model {
    /// Takes a write, whose new memories have `ids` if those are known. `None` is a refusal.
    pub fn apply(&mut self, write: &Write, now: f64, ids: &[Id]) -> Option<()> {
        match write {
            Write::Deposit(all) => {
                for (at, new) in all.iter().enumerate() {
                    self.deposit(new, new.vector.is_none(), ids.get(at), now);
                }
            }
            Write::Supersede(old, new) => self.supersede(*old, new, ids.first(), now)?,
            Write::Update(old, text) => {
                let Memory { row, vector, .. } = self.memories[self.place(*old)?].clone();
                let draft = Draft { text: text.clone(), ..row.draft };
                self.supersede(*old, &New { draft, floor: row.floor, vector }, ids.first(), now)?;
            }
            Write::Attend(weights) => {
                self.note_write(now);
                for (id, weight) in weights {
                    let Some(at) = self.place(*id) else { continue };
                    let memory = &mut self.memories[at];
                    memory.weight_waiting += weight;
                    memory.row.signals_waiting += 1;
                    memory.last_signal = memory.last_signal.max(now);
                }
            }
            Write::Pin(id, floor) => {
                let at = self.place(*id)?;
                self.note_write(now);
                let memory = &mut self.memories[at];
                memory.settle(now);
                (memory.value, memory.row.floor) = (memory.value.max(*floor), *floor);
                if *floor > 0.0 && memory.row.state == Archived {
                    memory.row.state = Volatile;
                }
            }
            Write::Hide(id) => {
                let at = self.place(*id)?;
                self.sleep_if_due(now);
                self.group(at).for_each(|it| it.hidden = true);
            }
            Write::Restore(id) => {
                let at = self.place(*id)?;
                self.sleep_if_due(now);
                if self.memories[at].is_current() {
                    self.memories[at].row.merged_into = None;
                }
                self.group(at).for_each(|it| (it.hidden, it.superseded) = (false, None));
            }
            Write::Sleep => self.sleep(now),
            Write::Exchange { session, prompt } => {
                self.sleep_if_due(now);
                self.exchanges[SESSIONS.iter().position(|it| it == session)?] += 1;
                self.open_sessions.insert(session.clone());
                self.prompts.insert((session.clone(), prompt.clone()));
            }
            Write::Forget(id) => self.forget(|it| it.id == Some(*id))?,
            Write::ForgetScope(name) => {
                self.forget(|it| it.row.draft.scope.as_ref() == Some(name))?
            }
            Write::ForgetSession(name) => {
                self.prompts.retain(|(session, _)| session != name);
                let was_open = self.open_sessions.remove(name).then_some(());
                self.forget(|it| it.row.draft.session.as_ref() == Some(name)).or(was_open)?;
            }
        }
        Some(())
    }

    /// Takes `count` signals of attention to nothing.
    pub fn pad(&mut self, count: usize, now: f64) {
        (0..count).for_each(|_| self.note_write(now));
    }

    pub fn counts(&self) -> Counts {
        let count = |holds: &dyn Fn(&Row) -> bool| {
            self.memories.iter().filter(|it| holds(&it.row)).count() as u64
        };
        Counts {
            volatile: count(&|it| it.state == Volatile),
            consolidated: count(&|it| it.state == Consolidated),
            archived: count(&|it| it.state == Archived),
            protected: count(&|it| it.floor > 0.0),
            passes: self.passes,
            writes_since_pass: self.writes_since_pass,
            exchanges: self.exchanges,
        }
    }

    fn place(&self, id: Id) -> Option<usize> {
        self.memories.iter().position(|it| it.id == Some(id))
    }

    /// A memory and those merged with it.
    fn group(&mut self, at: usize) -> impl Iterator<Item = &mut Row> {
        let original = self.memories[at].original();
        self.memories.iter_mut().filter(move |it| it.original() == original).map(|it| &mut it.row)
    }

    fn note_write(&mut self, now: f64) {
        self.sleep_if_due(now);
        (self.last_write, self.writes_since_pass) = (now, self.writes_since_pass + 1);
    }

    fn deposit(&mut self, new: &New, may_merge: bool, id: Option<&Id>, now: f64) {
        self.note_write(now);
        let New { draft, floor, vector } = new.clone();
        let says =
            |it: &Draft| (it.text.clone(), it.scope.clone(), it.tags.clone(), it.is_decision);
        let earlier = self.memories.iter().filter(|it| may_merge && it.may_merge);
        let repeats = earlier.map(|it| &it.row.draft).rfind(|it| says(it) == says(&draft)).cloned();
        let row = Row {
            floor: if floor == 0.0 && draft.is_decision { DECISION_FLOOR } else { floor },
            draft,
            created: now,
            state: Volatile,
            attended: 0,
            signals_waiting: 0,
            hidden: false,
            superseded: None,
            merged_into: None,
        };
        let (id, weight_waiting, last_signal) = (id.copied(), 0.0, 0.0);
        self.memories.push(Memory {
            id,
            row,
            vector,
            value: 1.0,
            since: now,
            weight_waiting,
            last_signal,
            may_merge,
            repeats,
        });
    }

    fn supersede(&mut self, old: Id, new: &New, id: Option<&Id>, now: f64) -> Option<()> {
        let at = self.place(old).filter(|&at| self.memories[at].row.superseded.is_none())?;
        self.deposit(new, false, id, now);
        self.group(at).for_each(|it| it.superseded = it.superseded.or(Some(now)));
        Some(())
    }

    fn forget(&mut self, is_chosen: impl Fn(&Memory) -> bool) -> Option<()> {
        let gone = Vec::from_iter(self.memories.extract_if(.., |it| is_chosen(it)));
        for memory in &gone {
            self.prompts.retain(|(_, prompt)| !prompt.contains(&memory.row.draft.text));
            for other in &mut self.memories {
                other.row.merged_into.take_if(|it| Some(*it) == memory.id);
            }
        }
        (!gone.is_empty()).then_some(())
    }

    fn sleep_if_due(&mut self, now: f64) {
        if self.writes_since_pass > 0 && now >= self.last_write + IDLE_SECONDS {
            self.sleep(now);
        }
    }

    fn sleep(&mut self, now: f64) {
        (self.passes, self.writes_since_pass) = (self.passes + 1, 0);
        let mut returning = BTreeSet::new();
        let attended = self.memories.iter_mut().enumerate();
        for (at, memory) in attended.filter(|it| it.1.row.signals_waiting > 0) {
            memory.settle(now.max(memory.last_signal));
            memory.value = (memory.value + memory.weight_waiting).clamp(memory.row.floor, 1.0);
            memory.row.attended += memory.row.signals_waiting;
            returning.extend((memory.weight_waiting >= 0.0).then_some(at));
            (memory.row.signals_waiting, memory.weight_waiting, memory.last_signal) = (0, 0.0, 0.0);
        }
        for at in 0..self.memories.len() {
            returning.extend(self.merge(at, now));
        }
        for (at, memory) in self.memories.iter_mut().enumerate() {
            let (utility, row) = (memory.utility(now), &mut memory.row);
            let is_valued = row.attended >= CONSOLIDATE_AFTER;
            row.state = match row.state {
                Volatile if is_valued && utility < CONSOLIDATE_BELOW => Consolidated,
                Volatile if !is_valued && row.floor == 0.0 && utility < PRUNE_BELOW => Archived,
                same => same,
            };
            if row.state == Archived && returning.contains(&at) {
                row.state = Volatile;
            }
        }
    }

    /// Merges a waiting repeat, and returns the place of an archived original that this brings back.
    fn merge(&mut self, at: usize, now: f64) -> Option<usize> {
        let of = self.memories[at].repeats.take()?;
        let earlier = self.memories.iter().position(|it| it.row.draft == of)?;
        let first =
            self.memories[earlier].row.merged_into.map_or(Some(earlier), |it| self.place(it))?;
        let [original, repeat] = self.memories.get_disjoint_mut([first, at]).ok()?;
        if !(original.is_current() && repeat.is_current()) {
            return None;
        }
        original.settle(now.max(repeat.since));
        original.value = original.value.max(repeat.utility(original.since));
        original.row.attended += repeat.row.attended;
        repeat.row.merged_into = original.id;
        (original.row.state == Archived && original.value >= PRUNE_BELOW).then_some(first)
    }
}
