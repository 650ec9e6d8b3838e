//! Works out the sessions and sub-agents from the threads of all files.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::{
    EventKind, Key, Reading, Session, SubAgent,
    draft::{Agent, Draft, Spawn, Thread, Title},
    exclude::Exclusions,
    text::{Cleaner, PATH_LIMIT, one_line},
    worth,
};

/// Bounds the walk up a chain of agents, which a damaged recording can make a loop.
const DEPTH: usize = 64;
/// The most bytes in a title that is made from a prompt.
const TITLE_LIMIT: usize = 80;

/// Threads are numbered through all drafts, in order.
pub(crate) struct Cast<'a> {
    drafts: &'a [Draft],
    threads: Vec<&'a Thread>,
    /// The first thread of each sub-agent.
    agent_threads: HashMap<Key, usize>,
    /// For each thread, the one that names its session.
    roots: Vec<&'a Thread>,
    excluded: HashSet<Key>,
    /// By the key of a sub-agent or of its opening prompt.
    spawns: HashMap<Key, Vec<&'a Spawn>>,
    call_names: HashMap<Key, &'a str>,
    sessions: HashMap<Key, usize>,
    agents: HashMap<Key, usize>,
    claimed: HashSet<Key>,
    cleaner: Cleaner,
}

impl<'a> Cast<'a> {
    pub fn new(drafts: &'a [Draft], exclusions: &Exclusions) -> Self {
        let threads: Vec<_> = drafts.iter().flat_map(|draft| &draft.threads).collect();
        let numbered = threads.iter().enumerate().rev();
        let agent_threads: HashMap<_, _> =
            numbered.filter_map(|(at, thread)| Some((thread.agent.as_ref()?.key, at))).collect();
        // Codex names only a sub-agent's parent, which may be a sub-agent itself.
        let above = |thread: &&Thread| agent_threads.get(&thread.session).map(|&at| threads[at]);
        let root = |thread| std::iter::successors(Some(thread), above).take(DEPTH).last();
        let roots: Vec<_> = threads.iter().filter_map(|&thread| root(thread)).collect();
        let excluded = (threads.iter().zip(&roots))
            .filter(|(thread, _)| thread.folders.iter().any(|folder| exclusions.covers(folder)))
            .map(|(_, root)| root.session)
            .collect();
        let (mut spawns, mut call_names) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        for spawn in drafts.iter().flat_map(|draft| &draft.spawns) {
            spawns.entry(spawn.child).or_default().push(spawn);
            call_names.extend(spawn.name.as_deref().map(|name| (spawn.call, name)));
        }
        let (sessions, agents, claimed, cleaner) = Default::default();
        Self {
            drafts,
            threads,
            agent_threads,
            roots,
            excluded,
            spawns,
            call_names,
            sessions,
            agents,
            claimed,
            cleaner,
        }
    }

    pub fn is_excluded(&self, thread: usize) -> bool {
        self.excluded.contains(&self.roots[thread].session)
    }

    /// Lists the sessions and agents that have events, and points the events at them instead of
    /// at threads. `callers` gives the thread of each tool call.
    pub fn introduce(&mut self, callers: &HashMap<Key, usize>, reading: &mut Reading) {
        let mut known = vec![None; self.threads.len()];
        let mut events = std::mem::take(&mut reading.events);
        for event in &mut events {
            let thread = event.session;
            (event.session, event.agent) = *known[thread].get_or_insert_with(|| {
                (self.session(thread, reading), self.agent(thread, callers, DEPTH, reading))
            });
        }
        reading.events = events;
        self.name_projects(reading);
        self.name_titles(reading);
        self.name_models(reading);
        reading.excluded_sessions = self.excluded.len() as u64;
        reading.redactions += self.cleaner.take_count();
    }

    fn session(&mut self, thread: usize, reading: &mut Reading) -> usize {
        let root = self.roots[thread];
        *self.sessions.entry(root.session).or_insert_with(|| {
            reading.sessions.push(Session {
                key: root.session,
                name: self.cleaner.name(&root.session_name),
                product: self.cleaner.name(&root.product),
                title: None,
                project: None,
                model: None,
            });
            reading.sessions.len() - 1
        })
    }

    fn agent(
        &mut self,
        thread: usize,
        callers: &HashMap<Key, usize>,
        depth: usize,
        reading: &mut Reading,
    ) -> Option<usize> {
        let agent = self.threads[thread].agent.as_ref()?;
        if let Some(&known) = self.agents.get(&agent.key) {
            return Some(known);
        }
        let spawned_by = self.spawning_call(agent).filter(|call| callers.contains_key(call));
        let named = agent.parent.unwrap_or(self.threads[thread].session);
        let above =
            self.agent_threads.get(&named).or(spawned_by.and_then(|call| callers.get(&call)));
        let above = above
            .copied()
            .filter(|&above| depth > 0 && self.roots[above].session == self.roots[thread].session);
        let parent = above.and_then(|above| self.agent(above, callers, depth - 1, reading));
        let session = self.session(thread, reading);
        let name = spawned_by.and_then(|call| self.call_names.get(&call).copied());
        Some(*self.agents.entry(agent.key).or_insert_with(|| {
            let name = self.cleaner.name(name.unwrap_or(&agent.name));
            reading.agents.push(SubAgent { key: agent.key, session, name, parent, spawned_by });
            reading.agents.len() - 1
        }))
    }

    /// The call whose result names the agent, or else the first free one that gave its prompt.
    fn spawning_call(&mut self, agent: &Agent) -> Option<Key> {
        let named = self.spawns.get(&agent.key).and_then(|spawns| spawns.first());
        let briefed = agent.brief.and_then(|brief| self.spawns.get(&brief));
        let free = || briefed?.iter().find(|spawn| !self.claimed.contains(&spawn.call));
        let call = named.or_else(free)?.call;
        self.claimed.insert(call);
        Some(call)
    }

    fn name_projects(&mut self, reading: &mut Reading) {
        // A sub-agent may work in a copy of the project, so its folder is the second choice.
        let mut threads: Vec<_> = self.threads.iter().zip(&self.roots).collect();
        threads.sort_by_key(|(thread, _)| thread.agent.is_some());
        for (thread, root) in threads {
            if let (Some(&at), Some(folder)) =
                (self.sessions.get(&root.session), thread.folders.first())
            {
                let project = &mut reading.sessions[at].project;
                project.get_or_insert_with(|| self.cleaner.prose(folder, PATH_LIMIT));
            }
        }
    }

    fn name_titles(&self, reading: &mut Reading) {
        let titles = || self.drafts.iter().flat_map(|draft| &draft.titles);
        let mut owners: HashMap<Key, Key> = titles().map(|title| (title.of, title.of)).collect();
        for (anchor, session) in self.drafts.iter().flat_map(|draft| &draft.anchors).rev() {
            if let Some(owner) = owners.get_mut(anchor) {
                *owner = *session;
            }
        }
        let mut best: Vec<Option<&Title>> = vec![None; reading.sessions.len()];
        for title in titles().filter(|title| !title.text.is_empty()) {
            if let Some(&at) = self.sessions.get(&owners[&title.of])
                && (title.chosen || !best[at].is_some_and(|best| best.chosen))
            {
                best[at] = Some(title);
            }
        }
        for (session, title) in reading.sessions.iter_mut().zip(best) {
            session.title = title.map(|title| title.text.clone());
            reading.redactions += title.map_or(0, |title| title.redactions);
        }
        let earlier = self.listed_threads().map(|(at, thread)| (at, &thread.earlier_title));
        for (at, title) in earlier {
            if let untitled @ None = &mut reading.sessions[at].title {
                untitled.clone_from(title);
            }
        }
        for event in &reading.events {
            if let (EventKind::Prompt { text }, title @ None) =
                (&event.kind, &mut reading.sessions[event.session].title)
            {
                *title = title_from(text);
            }
        }
    }

    /// The threads of the sessions that have events, each with its session's index.
    fn listed_threads(&self) -> impl Iterator<Item = (usize, &'a Thread)> {
        let threads = self.threads.iter().zip(&self.roots);
        threads.filter_map(|(&thread, root)| Some((*self.sessions.get(&root.session)?, thread)))
    }

    fn name_models(&self, reading: &mut Reading) {
        // Replies of the session's own agent, then replies of its sub-agents.
        let mut replies = vec![BTreeMap::<&str, [u64; 2]>::new(); reading.sessions.len()];
        for (at, thread) in self.listed_threads() {
            for (model, count) in &thread.earlier_replies {
                replies[at].entry(model).or_default()[usize::from(thread.agent.is_some())] += count;
            }
        }
        for event in &reading.events {
            if let EventKind::ModelCall(call) = &event.kind
                && !call.model.is_empty()
            {
                let counts = replies[event.session].entry(&call.model).or_default();
                counts[usize::from(event.agent.is_some())] += 1;
            }
        }
        for (session, replies) in reading.sessions.iter_mut().zip(replies) {
            let most = replies.into_iter().max_by_key(|&(_, counts)| counts);
            session.model = most.map(|(model, _)| model.to_owned());
        }
    }
}

/// The title that a prompt gives to a session without one.
pub(crate) fn title_from(prompt: &str) -> Option<String> {
    worth::is_instruction(prompt).then(|| one_line(prompt, TITLE_LIMIT))
}
