//! Follows the turns of a draft, and gives its events with what is worth keeping.

use foldhash::{HashMap, HashSet};

use crate::{
    Event, EventKind, KEEP_LIMIT, KeepKind, Key, Outcome, Tokens, ToolEnd, ToolStart,
    draft::{Act, Draft, Step, key},
    text::clip,
    worth::{self, Reply},
};

/// A prompt this many seconds after a refusal, or sooner, is taken as its reason.
const REASON_SECONDS: f64 = 600.0;
/// A silence this long ends a turn. A model can take minutes to write one large call.
pub(crate) const TURN_SECONDS: f64 = 900.0;

/// An event before the merge. Its `session` is still an index into its draft's threads.
#[derive(Clone)]
pub(crate) struct Pending {
    pub event: Event,
    pub redactions: u64,
}

/// What the next step of a thread may refer back to.
#[derive(Default)]
struct Turn {
    /// The slot of the agent's last words, which is emptied if the turn goes on after them.
    reply: Option<usize>,
    /// The question that they ended with.
    question: Option<String>,
    /// A call that was refused without a reason, and the time of the refusal.
    refused: Option<(Key, f64)>,
}

/// The turns of one draft, whose steps may come in several lots.
#[derive(Default)]
pub(crate) struct Turns {
    /// By thread.
    turns: Vec<Turn>,
    /// The first time in the draft.
    pub began: Option<f64>,
    /// By session. Within one, time never steps back.
    clocks: HashMap<Key, f64>,
    seen: HashSet<Key>,
    /// The time of each model reply, and its usage so far.
    replies: HashMap<Key, (f64, Tokens)>,
    follower: Follower,
}

#[derive(Default)]
struct Follower {
    slots: Vec<Option<Pending>>,
    starts: HashMap<Key, usize>,
    /// The calls of earlier lots that are running or were refused.
    earlier: HashMap<Key, ToolStart>,
}

impl Turns {
    /// Takes the steps out of `draft`.
    pub fn follow(&mut self, draft: &mut Draft) {
        let steps = std::mem::take(&mut draft.steps);
        self.began = self.began.or_else(|| steps.iter().find_map(|step| step.time));
        self.turns.resize_with(draft.threads.len(), Turn::default);
        self.seen.reserve(steps.len());
        // Room for the memories made from prompts, so that the slots are seldom moved.
        self.follower.slots.reserve(steps.len() + steps.len() / 4);
        for mut step in steps {
            let thread = &draft.threads[step.thread];
            let Some(time) = self.date(&mut step, thread.session) else { continue };
            // A sub-agent talks with its parent, not with the person.
            if thread.agent.is_none()
                || matches!(step.act, Act::Start(_) | Act::End(_) | Act::Model(_))
            {
                let turn = &mut self.turns[step.thread];
                self.follower.take(step, time, turn);
            }
        }
    }

    /// The time of a step, or `None` if it says nothing new.
    fn date(&mut self, step: &mut Step, session: Key) -> Option<f64> {
        if !self.seen.insert(step.key) {
            let Act::Model(call) = &mut step.act else { return None };
            let (time, tokens) = self.replies.get_mut(&step.key)?;
            call.tokens = call.tokens.largest(*tokens);
            return (std::mem::replace(tokens, call.tokens) != call.tokens).then_some(*time);
        }
        let first = step.time.or(self.began).unwrap_or_default();
        let clock = self.clocks.entry(session).or_insert(first);
        *clock = clock.max(step.time.unwrap_or(*clock));
        Some(*clock)
    }

    /// Notes what later steps may refer to among the events that are about to be released. Gives
    /// the model replies among them that were released before, with lower counts.
    pub fn expect_more(&mut self) -> HashSet<Key> {
        let mut repeats = HashSet::default();
        let Follower { slots, earlier, .. } = &mut self.follower;
        for Pending { event, .. } in slots.iter().flatten() {
            match &event.kind {
                EventKind::ToolStart(start) => drop(earlier.insert(start.call, start.clone())),
                EventKind::ToolEnd(end) if end.outcome != Outcome::Refused => {
                    earlier.remove(&end.call);
                }
                EventKind::ModelCall(call) => {
                    let before = self.replies.insert(event.key, (event.time, call.tokens));
                    repeats.extend(before.map(|_| event.key));
                }
                _ => {}
            }
        }
        repeats
    }

    /// The events since the last release, with gaps where words were not kept. An agent's last
    /// words are held back if, given their time, their turn `may_go_on`.
    pub fn release(&mut self, may_go_on: impl Fn(f64) -> bool) -> Vec<Option<Pending>> {
        let mut held = Vec::new();
        for turn in &mut self.turns {
            let words = turn.reply.map(|slot| &mut self.follower.slots[slot]);
            match words.and_then(|words| words.take_if(|words| may_go_on(words.event.time))) {
                Some(words) => {
                    turn.reply = Some(held.len());
                    held.push(Some(words));
                }
                None => self.follower.close(turn),
            }
        }
        self.follower.starts = HashMap::default();
        std::mem::replace(&mut self.follower.slots, held)
    }
}

/// Whether a session that was last heard of at `time` may be in mid-turn.
pub(crate) fn is_recent(time: f64, now: f64) -> bool {
    (now - time).abs() < TURN_SECONDS
}

impl Follower {
    fn take(&mut self, step: Step, time: f64, turn: &mut Turn) {
        let Step { key: id, thread, file, line, redactions, act, .. } = step;
        let slot = |key, kind, redactions| {
            let event = Event { key, time, session: thread, agent: None, file, line, kind };
            Some(Pending { event, redactions })
        };
        let keep =
            |(kind, text), count| slot(key(id, "keep"), EventKind::Keep { kind, text }, count);
        match act {
            Act::Prompt(text) => {
                self.close(turn);
                let kept = self.worth_of_prompt(&text, time, std::mem::take(turn));
                self.slots.push(slot(id, EventKind::Prompt { text }, redactions));
                self.slots.extend(kept.map(|kept| keep(kept, 0)));
            }
            Act::Aside(text) => {
                let kept = self.worth_of_prompt(&text, time, Turn::default());
                self.slots.extend(kept.map(|kept| keep(kept, redactions)));
            }
            Act::Answer { question, answer } => {
                let kept = (KeepKind::Answer, worth::answer(&question, &answer));
                self.slots.push(keep(kept, redactions));
            }
            Act::Say(Reply { text, question }) => {
                self.retract(turn);
                *turn = Turn { reply: Some(self.slots.len()), question, refused: None };
                self.slots.push(keep((KeepKind::Reply, text), redactions));
            }
            Act::Start(start) => {
                self.retract(turn);
                turn.refused = None;
                self.starts.insert(start.call, self.slots.len());
                self.slots.push(slot(id, EventKind::ToolStart(start), redactions));
            }
            Act::End(end) => {
                let kept = self.worth_of_end(&end, time, turn);
                self.slots.push(slot(id, EventKind::ToolEnd(end), redactions));
                self.slots.extend(kept.map(|kept| keep(kept, 0)));
            }
            Act::Interrupt => {
                self.retract(turn);
                self.slots.push(slot(id, EventKind::Interrupt, redactions));
            }
            Act::Model(call) => self.slots.push(slot(id, EventKind::ModelCall(call), redactions)),
            Act::Boundary => self.close(turn),
        }
    }

    /// Drops the agent's last words, which turned out not to end its turn.
    fn retract(&mut self, turn: &mut Turn) {
        if let Some(slot) = turn.reply.take() {
            self.slots[slot] = None;
        }
        turn.question = None;
    }

    /// Ends a turn, which makes the agent's last words its final reply.
    fn close(&mut self, turn: &mut Turn) {
        if let Some(slot) = turn.reply.take() {
            self.slots[slot].take_if(|reply| match &reply.event.kind {
                EventKind::Keep { text, .. } => !worth::says_something(text),
                _ => false,
            });
        }
    }

    fn start_of(&self, call: Key) -> Option<&ToolStart> {
        let Some(&slot) = self.starts.get(&call) else { return self.earlier.get(&call) };
        match &self.slots[slot].as_ref()?.event.kind {
            EventKind::ToolStart(start) => Some(start),
            _ => None,
        }
    }

    fn worth_of_prompt(&self, text: &str, time: f64, turn: Turn) -> Option<(KeepKind, String)> {
        let question = turn.question.filter(|question| worth::says_something(question));
        if let Some(question) = question.filter(|_| worth::is_short_answer(text)) {
            return Some((KeepKind::Answer, worth::answer(&question, text)));
        }
        if !worth::is_instruction(text) {
            return None;
        }
        let refused = turn.refused.filter(|&(_, when)| time - when <= REASON_SECONDS);
        Some(match refused.and_then(|(call, _)| self.start_of(call)) {
            Some(call) => (KeepKind::Refusal, worth::refusal(call, text)),
            None => (KeepKind::Instruction, clip(text, KEEP_LIMIT)),
        })
    }

    fn worth_of_end(
        &self,
        end: &ToolEnd,
        time: f64,
        turn: &mut Turn,
    ) -> Option<(KeepKind, String)> {
        if end.outcome != Outcome::Refused {
            return None;
        }
        let start = self.start_of(end.call)?;
        let Some(reason) = &end.reason else {
            // The first of a batch is the one that the person saw; the rest fall with it.
            turn.refused.get_or_insert((end.call, time));
            return None;
        };
        let text = worth::refusal(start, reason);
        worth::says_something(reason).then_some((KeepKind::Refusal, text))
    }
}
