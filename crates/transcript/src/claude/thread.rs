//! Sorts a transcript's records into threads, and joins the lines of each model reply.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::{
    record::{Record, Sidechain, brief_key},
    session_key,
};
use crate::{
    Key, Tokens,
    draft::{Act, Agent, Draft, Step, Thread, key},
    text::Cleaner,
};

#[derive(Default)]
struct Assembler {
    draft: Draft,
    /// By the key of the session or sub-agent.
    threads: HashMap<Key, usize>,
    /// The sub-agent of each sidechain line that does not name one.
    chains: HashMap<Key, Key>,
    /// The step of each model reply.
    replies: HashMap<Key, usize>,
}

pub(crate) fn assemble(file: usize, records: Vec<Vec<(u64, Record)>>) -> Draft {
    let all = || records.iter().flatten().map(|(_, record)| record);
    let named = all().map(|record| &record.session).find(|name| !name.is_empty());
    let unnamed = || all().next().map(|record| format!("{:032x}", record.id).into());
    let mut name = named.cloned().or_else(unnamed).unwrap_or_default();
    let mut session = session_key(&name);
    let mut assembler = Assembler::default();
    assembler.draft.steps.reserve(all().map(|record| record.acts.len()).sum());
    assembler.draft.anchors.reserve(records.iter().map(Vec::len).sum());
    for (line, record) in records.into_iter().flatten() {
        if !record.session.is_empty() && record.session != name {
            session = session_key(&record.session);
            name = record.session;
        }
        let thread = assembler.thread(session, &name, record.id, record.sidechain.as_deref());
        let draft = &mut assembler.draft;
        draft.threads[thread].visit(&record.folder);
        draft.anchors.push((record.id, session));
        draft.spawns.extend(record.spawns);
        draft.titles.extend(record.title.map(|title| *title));
        for (key, act, redactions) in record.acts {
            assembler.push(Step { key, thread, file, line, time: record.time, redactions, act });
        }
    }
    assembler.draft
}

impl Assembler {
    fn thread(&mut self, session: Key, name: &str, line: Key, side: Option<&Sidechain>) -> usize {
        let agent = side.map(|side| {
            if !side.agent.is_empty() {
                return key(session, &side.agent);
            }
            let known = side.parent.and_then(|parent| self.chains.get(&parent).copied());
            *self.chains.entry(line).or_insert(known.unwrap_or(key(line, "agent")))
        });
        *self.threads.entry(agent.unwrap_or(session)).or_insert_with(|| {
            let agent = agent.zip(side).map(|(key, side)| {
                let name = match &*side.agent {
                    _ if side.brief == Some(brief_key(name, "Warmup")) => "warm-up",
                    "" => "sub-agent",
                    id => id,
                };
                Agent { key, name: name.to_owned(), parent: None, brief: side.brief }
            });
            let (session_name, product) = (name.to_owned(), "claude-code".to_owned());
            let folders = Vec::new();
            self.draft.threads.push(Thread { session, session_name, product, folders, agent });
            self.draft.threads.len() - 1
        })
    }

    fn push(&mut self, mut step: Step) {
        if let Act::Model(call) = &mut step.act {
            match self.replies.entry(step.key) {
                Entry::Occupied(first) => {
                    if let Act::Model(first) = &mut self.draft.steps[*first.get()].act {
                        first.tokens = largest(first.tokens, call.tokens);
                    }
                    return;
                }
                Entry::Vacant(entry) => entry.insert(self.draft.steps.len()),
            };
            let mut cleaner = Cleaner::default();
            call.model = cleaner.name(&call.model);
            step.redactions += cleaner.take_count();
        }
        self.draft.steps.push(step);
    }
}

/// Each line of a reply repeats its usage so far.
fn largest(a: Tokens, b: Tokens) -> Tokens {
    Tokens {
        input: a.input.max(b.input),
        output: a.output.max(b.output),
        cache_read: a.cache_read.max(b.cache_read),
        cache_write: a.cache_write.max(b.cache_write),
    }
}
