//! Sorts a transcript's records into threads, and joins the lines of each model reply.

use std::{collections::hash_map::Entry, sync::Arc};

use foldhash::HashMap;

use super::{
    record::{Record, Sidechain, brief_key},
    session_key,
};
use crate::{
    Key,
    draft::{Act, Agent, Draft, Step, Thread, key},
    text::Cleaner,
};

#[derive(Default)]
pub(crate) struct Assembler {
    draft: Draft,
    /// The name of the latest session, which a line without one belongs to.
    session: Option<Arc<str>>,
    /// By the key of the session or sub-agent.
    threads: HashMap<Key, usize>,
    /// The sub-agent of each sidechain line that does not name one.
    chains: HashMap<Key, Key>,
    /// The step of each model reply.
    replies: HashMap<Key, usize>,
}

impl Assembler {
    /// Adds a file's next records to its draft, whose earlier steps have been taken.
    pub fn extend(&mut self, draft: Draft, file: usize, records: Vec<Vec<(u64, Record)>>) -> Draft {
        let all = || records.iter().flatten().map(|(_, record)| record);
        let named = || all().map(|record| &record.session).find(|name| !name.is_empty()).cloned();
        let unnamed = || all().next().map(|record| format!("{:032x}", record.id).into());
        let Some(mut name) = self.session.take().or_else(named).or_else(unnamed) else {
            return draft;
        };
        let mut session = session_key(&name);
        self.draft = draft;
        self.draft.steps.reserve(all().map(|record| record.acts.len()).sum());
        self.draft.anchors.reserve(records.iter().map(Vec::len).sum());
        for (line, record) in records.into_iter().flatten() {
            if !record.session.is_empty() && record.session != name {
                session = session_key(&record.session);
                name = record.session;
            }
            let thread = self.thread(session, &name, record.id, record.sidechain.as_deref());
            let draft = &mut self.draft;
            draft.threads[thread].visit(&record.folder);
            draft.anchors.push((record.id, session));
            draft.spawns.extend(record.spawns);
            draft.titles.extend(record.title.map(|title| *title));
            for (key, act, redactions) in record.acts {
                self.push(Step { key, thread, file, line, time: record.time, redactions, act });
            }
        }
        self.session = Some(name);
        self.replies = HashMap::default();
        std::mem::take(&mut self.draft)
    }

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
            self.draft.threads.push(Thread {
                session,
                session_name,
                product,
                agent,
                ..Thread::default()
            });
            self.draft.threads.len() - 1
        })
    }

    fn push(&mut self, mut step: Step) {
        if let Act::Model(call) = &mut step.act {
            match self.replies.entry(step.key) {
                Entry::Occupied(first) => {
                    if let Act::Model(first) = &mut self.draft.steps[*first.get()].act {
                        first.tokens = first.tokens.largest(call.tokens);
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
