//! Gives a rollout's records their thread and their keys.
//!
//! Prompts and replies have no ids, and a fork copies its parent's history under new times. So
//! they are keyed by what a copy keeps: the first thread of the lineage, the running token total
//! and the text.

use foldhash::HashMap;

use super::record::{Entry, Meta, Record};
use crate::{
    Key, ModelCall, Tokens, ToolEnd, ToolStart,
    draft::{Act, Agent, Draft, Spawn, Step, Thread, Title, key, native},
};

#[derive(Default)]
pub(crate) struct Assembler {
    draft: Draft,
    file: usize,
    line: u64,
    time: Option<f64>,
    redactions: u64,
    rollout: Rollout,
}

/// What is known of the rollout being read. A file may hold several, joined end to end.
#[derive(Default)]
struct Rollout {
    lineage: Key,
    /// The thread whose header, if it comes, is part of the copied history.
    ancestor: String,
    model: String,
    total: Tokens,
    repeats: HashMap<Key, u32>,
    /// The last prompt, while its twin from the other kind of event may still come.
    twin: Option<(Key, bool)>,
    /// The key of the last prompt.
    turn: Key,
    questions: HashMap<Key, String>,
    runs_scripts: bool,
}

fn thread_key(id: &str) -> Key {
    native("codex thread", id)
}

impl Assembler {
    /// Adds a file's next records to its draft.
    pub fn extend(&mut self, draft: Draft, file: usize, records: Vec<Vec<(u64, Record)>>) -> Draft {
        (self.draft, self.file) = (draft, file);
        for (line, record) in records.into_iter().flatten() {
            if self.draft.threads.is_empty() && !matches!(record.entry, Entry::Meta(_)) {
                // The header is lost, so the first time has to name the session.
                let id = format!("rollout-{:.3}", record.time.unwrap_or_default());
                let (folder, forked_from) = Default::default();
                self.begin(Meta { id, folder, forked_from, spawned: None });
            }
            self.line = line;
            self.time = record.time.or(self.time);
            self.redactions = record.redactions;
            self.take(record.entry);
        }
        std::mem::take(&mut self.draft)
    }

    fn begin(&mut self, meta: Meta) {
        if !meta.id.is_empty() && meta.id == self.rollout.ancestor {
            self.rollout.lineage = thread_key(&meta.id);
            self.rollout.ancestor = meta.forked_from;
            return;
        }
        let own = thread_key(&meta.id);
        let lineage = if meta.forked_from.is_empty() { own } else { thread_key(&meta.forked_from) };
        let ancestor = meta.forked_from;
        self.rollout = Rollout { lineage, ancestor, turn: lineage, ..Rollout::default() };
        let (session_name, agent) = match meta.spawned {
            Some((parent, name)) => (parent, Some(Agent { key: own, name, ..Agent::default() })),
            None => (meta.id, None),
        };
        let (session, product) = (thread_key(&session_name), "codex".to_owned());
        let mut thread = Thread { session, session_name, product, agent, ..Thread::default() };
        thread.visit(&meta.folder);
        self.draft.threads.push(thread);
    }

    fn take(&mut self, entry: Entry) {
        let thread = self.draft.threads.len().saturating_sub(1);
        match entry {
            Entry::Meta(meta) => self.begin(meta),
            Entry::Context { folder, model } => {
                self.draft.threads[thread].visit(&folder);
                if !model.is_empty() {
                    self.rollout.model = model;
                }
            }
            Entry::Title(text) => {
                let thread = &self.draft.threads[thread];
                let of = thread.agent.as_ref().map_or(thread.session, |agent| agent.key);
                self.draft.titles.push(Title {
                    of,
                    chosen: true,
                    text,
                    redactions: self.redactions,
                });
            }
            Entry::Prompt { text, item } => {
                let said = key(0, &text);
                if self.rollout.twin.take() != Some((said, !item)) {
                    self.rollout.twin = Some((said, item));
                    self.rollout.turn = self.positional("prompt", &text);
                    self.push(self.rollout.turn, Act::Prompt(text));
                }
            }
            Entry::Say(reply) => {
                // Keyed by its turn: a token count may lie between the two lines that log it.
                self.push(key(self.rollout.turn, &reply.text), Act::Say(reply));
            }
            Entry::Start { start, local } => self.start(start, local),
            Entry::Ask { start, local, questions } => {
                let call = self.call(start.call, local);
                let keyed = questions.into_iter().map(|(id, text)| (key(call, id), text));
                self.rollout.questions.extend(keyed);
                self.start(start, local);
            }
            Entry::End { end, local, answers, child } => {
                let call = self.end(end, local);
                let spawn = child.map(|id| Spawn { call, child: thread_key(&id), name: None });
                self.draft.spawns.extend(spawn);
                for (id, answer) in answers.into_iter().filter(|(_, answer)| !answer.is_empty()) {
                    if let Some(question) = self.rollout.questions.remove(&key(call, &id)) {
                        self.push(key(key(call, "answer"), id), Act::Answer { question, answer });
                    }
                }
            }
            Entry::Operation { start, end, local } if self.rollout.runs_scripts => {
                self.start(start, local);
                self.end(end, local);
            }
            Entry::Operation { .. } => {}
            Entry::Usage { total, last } => self.usage(total, last),
            Entry::Interrupt => self.mark("interrupt", Act::Interrupt),
            Entry::TurnEnd => self.mark("boundary", Act::Boundary),
        }
    }

    fn push(&mut self, key: Key, act: Act) {
        let (thread, redactions) =
            (self.draft.threads.len() - 1, std::mem::take(&mut self.redactions));
        let Self { file, line, time, .. } = *self;
        self.draft.steps.push(Step { key, thread, file, line, time, redactions, act });
    }

    fn mark(&mut self, kind: &str, act: Act) {
        let key = self.positional(kind, "");
        self.push(key, act);
    }

    /// The key of the point in the lineage at which the running total was reached.
    fn position(&self) -> Key {
        let Tokens { input, output, cache_read, .. } = self.rollout.total;
        key(self.rollout.lineage, [input, output, cache_read].map(u64::to_le_bytes).as_flattened())
    }

    fn positional(&mut self, kind: &str, text: &str) -> Key {
        let base = key(key(self.position(), kind), text);
        let repeats = self.rollout.repeats.entry(base).or_default();
        *repeats += 1;
        key(base, repeats.to_le_bytes())
    }

    fn call(&self, call: Key, local: bool) -> Key {
        if local { key(self.rollout.lineage, call.to_le_bytes()) } else { call }
    }

    fn start(&mut self, start: ToolStart, local: bool) {
        self.rollout.runs_scripts |= start.name == "exec";
        let call = self.call(start.call, local);
        self.push(call, Act::Start(ToolStart { call, ..start }));
    }

    fn end(&mut self, end: ToolEnd, local: bool) -> Key {
        let call = self.call(end.call, local);
        self.push(key(call, "end"), Act::End(ToolEnd { call, ..end }));
        call
    }

    /// A count is logged again whenever rate limits change; only a new total is a new reply.
    fn usage(&mut self, total: Tokens, last: Option<Tokens>) {
        let before = std::mem::replace(&mut self.rollout.total, total);
        let tokens = last.unwrap_or(Tokens {
            input: total.input.saturating_sub(before.input),
            output: total.output.saturating_sub(before.output),
            cache_read: total.cache_read.saturating_sub(before.cache_read),
            cache_write: 0,
        });
        if total != before && tokens != Tokens::default() {
            let call = ModelCall { model: self.rollout.model.clone(), tokens, duration: None };
            self.push(self.position(), Act::Model(call));
        }
    }
}
