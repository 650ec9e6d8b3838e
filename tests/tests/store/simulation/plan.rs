//! Seeded choices: what is done next, and when.

use cortexel::{Id, MemoryState};

use super::{model::Model, orders::*};
use crate::{HOUR, START, child::Dice};

const DAY: f64 = 24.0 * HOUR;
const YEAR: f64 = 365.0 * DAY;
const SCOPES: [&str; 4] = ["alley", "harbour", "rooftop", "desert"];
const TAGS: [&str; 3] = ["fx", "lighting", "comp"];
const WORDS: [&str; 8] =
    ["volume", "caustics", "denoise", "shutter", "backplate", "turntable", "ugh", "wedge"];

pub struct Planner {
    pub dice: Dice,
    pub now: f64,
    /// The furthest that the clock has been.
    pub latest: f64,
    /// Every word that was made to stand in one text only. Each names a vector too.
    pub marks: Vec<String>,
    /// A memory that may be gone by now.
    stale: Id,
}

impl Planner {
    pub fn new(seed: u64) -> Self {
        let stale = Id::named("memory", "that never was");
        Self { dice: Dice::new(seed), now: START, latest: START, marks: Vec::new(), stale }
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.dice.below(times) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.dice.below(choices.len())].clone()
    }

    fn maybe(&mut self, one_in: usize, choices: &[&str]) -> Option<String> {
        self.one_in(one_in).then(|| self.pick(choices).to_owned())
    }

    /// Moves the clock, and names the move if it is a jump.
    pub fn move_clock(&mut self) -> Option<&'static str> {
        let share = self.dice.below(1 << 20) as f64 / f64::from(1 << 20);
        let (seconds, jump) = match self.dice.below(100) {
            0..15 => (0.0, None),
            15..55 => (10.0 * share, None),
            55..78 => (HOUR * share, None),
            78..91 => (DAY * share, Some("forward")),
            91..93 => (YEAR + 50.0 * YEAR * share, Some("far forward")),
            93..98 => (-DAY * share, Some("back")),
            _ => (START + DAY * share - self.now, Some("back to the start")),
        };
        self.now += seconds;
        self.latest = self.latest.max(self.now);
        jump
    }

    fn mark(&mut self) -> String {
        self.marks.push(format!("zq{}qz", self.marks.len()));
        self.marks[self.marks.len() - 1].clone()
    }

    /// A few are long enough to spill over pages of the database.
    fn text(&mut self, mark: &str) -> String {
        let words = Vec::from_iter((0..7).map(|_| self.pick(&WORDS))).join(" ");
        let repeats = if self.one_in(40) { 150 } else { 1 };
        vec![format!("{mark} 灯台 \"{words}\""); repeats].join(" ")
    }

    fn new_memory(&mut self, model: &Model) -> New {
        let (author, floor) = (self.mark(), self.pick(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.2, 0.5]));
        let session = self.maybe(2, &SESSIONS);
        let embedded = Vec::from_iter(model.memories.iter().filter(|it| it.vector.is_none()));
        if !embedded.is_empty() && self.one_in(5) {
            let draft = Draft { author, session, ..self.pick(&embedded).row.draft.clone() };
            return New { draft, floor, vector: None };
        }
        let mark = self.mark();
        let tags = TAGS.into_iter().filter(|_| self.one_in(3)).map(String::from).collect();
        let (text, scope, is_decision) =
            (self.text(&mark), self.maybe(2, &SCOPES), self.one_in(15));
        let vector = (!self.one_in(3)).then_some(mark);
        New { draft: Draft { text, author, scope, session, tags, is_decision }, floor, vector }
    }

    /// Mostly a recent memory, so that writes meet on the same ones.
    fn target(&mut self, model: &Model) -> Id {
        let ids = Vec::from_iter(model.memories.iter().rev().filter_map(|it| it.id));
        if !ids.is_empty() && !self.one_in(12) {
            let reach = if self.one_in(3) { ids.len() } else { ids.len().min(5) };
            self.stale = self.pick(&ids[..reach]);
        }
        self.stale
    }

    pub fn job(&mut self, model: &Model) -> Job {
        match self.dice.below(50) {
            0 | 1 => Job::Checkpoint,
            2 => Job::Compact,
            3 | 4 => Job::Reopen,
            5 => Job::DeleteCache,
            6 => Job::Doctor { strict: false },
            7 => Job::Backup(self.mark()),
            8 => Job::Export,
            _ => Job::Write(self.write(model)),
        }
    }

    fn write(&mut self, model: &Model) -> Write {
        let id = self.target(model);
        match self.dice.below(100) {
            0..24 => {
                Write::Deposit((0..=self.dice.below(3)).map(|_| self.new_memory(model)).collect())
            }
            24..27 => Write::Supersede(id, self.new_memory(model)),
            27..32 => {
                let mark = self.mark();
                Write::Update(id, self.text(&mark))
            }
            32..54 => {
                let weights = [-0.5, -0.125, 0.0, 0.125, 0.125, 0.25, 1.0];
                let count = 1 + self.dice.below(4);
                Write::Attend(
                    (0..count).map(|_| (self.target(model), self.pick(&weights))).collect(),
                )
            }
            54..61 => Write::Pin(id, self.pick(&[0.0, 0.0, 0.05, 0.2, 0.9])),
            61..64 => Write::Hide(id),
            64..68 => Write::Restore(id),
            68..75 => Write::Sleep,
            75..88 => {
                let quoted = model.memories.iter().find(|it| it.id == Some(id));
                let quoted = quoted.filter(|_| self.one_in(2)).map_or("", |it| &it.row.draft.text);
                let prompt = format!("{} {} {quoted}", self.mark(), self.pick(&WORDS));
                Write::Exchange { session: self.pick(&SESSIONS).into(), prompt }
            }
            88..96 => Write::Forget(id),
            96..98 => Write::ForgetSession(self.pick(&SESSIONS).into()),
            _ => Write::ForgetScope(self.pick(&SCOPES).into()),
        }
    }

    pub fn question(&mut self, model: &Model) -> Question {
        let id = self.target(model);
        let row = model.memories.iter().find(|it| it.id == Some(id)).map(|it| &it.row);
        let word = row.and_then(|it| it.draft.text.split(' ').next()).unwrap_or("absent");
        let time = row.map_or(self.now, |it| it.superseded.unwrap_or(it.created));
        let as_of = self.one_in(5).then_some(time);
        Question {
            vector: if self.one_in(2) { word.into() } else { format!("near {}", self.now) },
            word: word.into(),
            limit: self.pick(&[1, 5, 20]),
            scopes: (0..self.pick(&[0, 0, 0, 1, 2])).map(|_| self.maybe(2, &SCOPES)).collect(),
            tags: Vec::from_iter(self.maybe(6, &TAGS)),
            session: self.maybe(8, &SESSIONS),
            state: self
                .one_in(5)
                .then(|| self.pick(&[MemoryState::Volatile, MemoryState::Archived])),
            since: self.one_in(8).then_some(time),
            as_of,
            superseded: as_of.is_none() && self.one_in(4),
            hidden: self.one_in(4),
        }
    }
}
