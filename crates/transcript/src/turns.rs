//! Follows the turns of a draft, and gives its events with what is worth keeping.

use foldhash::{HashMap, HashSet};

use crate::{
    Event, EventKind, KEEP_LIMIT, KeepKind, Key, Outcome, ToolEnd, ToolStart,
    draft::{Act, Step, Thread, key},
    text::clip,
    worth::{self, Reply},
};

/// A prompt this many seconds after a refusal, or sooner, is taken as its reason.
const REASON_SECONDS: f64 = 600.0;

/// An event before the merge. Its `session` is still an index into its draft's threads.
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
    /// The slot of a call that was refused without a reason, and the time of the refusal.
    refused: Option<(usize, f64)>,
}

#[derive(Default)]
struct Follower {
    slots: Vec<Option<Pending>>,
    starts: HashMap<Key, usize>,
}

/// The events of `steps` in their order, with gaps where words were not kept.
/// Within a session, time never steps back.
pub(crate) fn follow(threads: &[Thread], steps: Vec<Step>) -> Vec<Option<Pending>> {
    let first_time = steps.iter().find_map(|step| step.time).unwrap_or_default();
    let mut clocks: HashMap<Key, f64> = HashMap::default();
    let mut turns: Vec<Turn> = threads.iter().map(|_| Turn::default()).collect();
    let mut seen = HashSet::with_capacity_and_hasher(steps.len(), <_>::default());
    // Room for the memories made from prompts, so that the slots are seldom moved.
    let mut follower =
        Follower { slots: Vec::with_capacity(steps.len() + steps.len() / 4), ..<_>::default() };
    for step in steps.into_iter().filter(|step| seen.insert(step.key)) {
        let thread = &threads[step.thread];
        let clock = clocks.entry(thread.session).or_insert(step.time.unwrap_or(first_time));
        *clock = clock.max(step.time.unwrap_or(*clock));
        // A sub-agent talks with its parent, not with the person.
        if thread.agent.is_none() || matches!(step.act, Act::Start(_) | Act::End(_) | Act::Model(_))
        {
            let turn = &mut turns[step.thread];
            follower.take(step, *clock, turn);
        }
    }
    turns.iter_mut().for_each(|turn| follower.close(turn));
    follower.slots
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

    fn start_in(&self, slot: usize) -> Option<&ToolStart> {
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
        Some(match refused.and_then(|(slot, _)| self.start_in(slot)) {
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
        let slot = *self.starts.get(&end.call)?;
        let Some(reason) = &end.reason else {
            // The first of a batch is the one that the person saw; the rest fall with it.
            turn.refused.get_or_insert((slot, time));
            return None;
        };
        let text = worth::refusal(self.start_in(slot)?, reason);
        worth::says_something(reason).then_some((KeepKind::Refusal, text))
    }
}
