//! What a process holds for each session: its queue, its notices and what was said. None is stored.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use bevy_ecs::world::World;
use cortexel_core::{Erased, Id};
use cortexel_llm::{Block, Message, ToolInput};
use cortexel_memory::Record;
use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use super::{Turn, submit::Job};
use crate::{Error, Result, Runtime};

const MOST_QUEUED: usize = 1000;
/// Beyond this the oldest go.
const MOST_NOTICES: usize = 32;

/// News for the next model call.
pub(super) struct Notice {
    pub text: String,
    /// Whether it may still be told.
    pub stands: Box<dyn Fn(&World) -> bool + Send>,
}

/// One turn's part of a conversation.
#[derive(Clone)]
pub(super) struct Said {
    pub turn: Id,
    pub messages: Vec<Message>,
    /// The memories that the model was shown.
    pub memories: Vec<Id>,
}

impl Said {
    /// Whether some process has forgotten it, or a memory in it.
    pub fn is_forgotten(&self, world: &World) -> bool {
        self.turn.get::<Erased>(world).is_some()
            || self.memories.iter().any(|it| it.get::<Record>(world).is_none())
    }

    fn quotes(&self, quotes: &dyn Fn(&str) -> bool) -> bool {
        self.messages
            .iter()
            .flat_map(|it| &it.blocks)
            .any(|block| texts(block).iter().any(|it| quotes(it)))
    }
}

/// The texts in a block, free of JSON's escapes.
pub(super) fn texts(block: &Block) -> Vec<String> {
    let within = |value: &Value| Vec::from_iter(leaves(value).into_iter().map(leaf_text));
    match block {
        Block::Text(text) | Block::Thinking { text, .. } => vec![text.clone()],
        Block::ToolUse(call) => match &call.input {
            ToolInput::Complete(object) => object.values().flat_map(within).collect(),
            ToolInput::Truncated(raw) | ToolInput::Invalid { raw, .. } => vec![raw.clone()],
        },
        Block::ToolResult(result) => serde_json::from_str(&result.text)
            .map_or_else(|_| vec![result.text.replace("\\n", " ")], |it| within(&it)),
        Block::RedactedThinking(_) => Vec::new(),
    }
}

pub(super) fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn leaf_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Default)]
struct Conversation {
    past: Vec<Arc<Said>>,
    notices: VecDeque<Notice>,
    queue: VecDeque<Job>,
    running: Option<Running>,
    has_a_thread: bool,
}

struct Running {
    turn: Turn,
    /// As of its last model call.
    said: Option<Said>,
    /// Whether the conversation was cleared since it began.
    is_cleared: bool,
}

#[derive(Default)]
struct State {
    sessions: HashMap<String, Conversation>,
    submitted: u64,
    is_closed: bool,
}

/// Lock the engine first, or not at all.
#[derive(Clone, Default)]
pub(crate) struct Conversations {
    state: Arc<Mutex<State>>,
    idle: Arc<Condvar>,
}

impl Conversations {
    fn with<T>(&self, session: &str, work: impl FnOnce(&mut Conversation) -> T) -> T {
        work(self.state.lock().sessions.entry(session.to_owned()).or_default())
    }

    pub(super) fn next_number(&self) -> u64 {
        let mut state = self.state.lock();
        state.submitted += 1;
        state.submitted
    }

    /// `start` is called if the session has no thread.
    pub(super) fn enqueue(
        &self,
        session: &str,
        job: Job,
        start: impl FnOnce() -> io::Result<()>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(Error::Invalid("the runtime is closed".into()));
        }
        let conversation = state.sessions.entry(session.to_owned()).or_default();
        conversation.queue.retain(|it| !it.turn.done());
        if conversation.queue.len() == MOST_QUEUED {
            return Err(Error::Invalid(format!(
                "{MOST_QUEUED} turns wait in this session already"
            )));
        }
        if !conversation.has_a_thread {
            start().map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?;
            conversation.has_a_thread = true;
        }
        conversation.queue.push_back(job);
        Ok(())
    }

    /// After `None`, the session has no thread.
    pub(super) fn next_job(&self, session: &str) -> Option<Job> {
        let job = self.with(session, |it| {
            let job = it.queue.pop_front();
            let running =
                |job: &Job| Running { turn: job.turn.clone(), said: None, is_cleared: false };
            (it.running, it.has_a_thread) = (job.as_ref().map(running), job.is_some());
            job
        });
        self.idle.notify_all();
        job
    }

    pub(super) fn past(&self, session: &str) -> Vec<Arc<Said>> {
        self.with(session, |it| it.past.clone())
    }

    pub(super) fn drop_turns(&self, session: &str, turns: &[Id]) {
        self.with(session, |it| it.past.retain(|said| !turns.contains(&said.turn)));
    }

    /// Lets `forget` see what the running turn holds.
    pub(super) fn show(&self, session: &str, said: &Said) {
        self.with(session, |it| it.running.iter_mut().for_each(|it| it.said = Some(said.clone())));
    }

    pub(super) fn keep(&self, session: &str, said: Said) {
        self.with(session, |it| {
            if it.running.take().is_some_and(|running| !running.is_cleared) {
                it.past.push(said.into());
            }
        });
    }

    /// Whether what the running turn holds has been cleared or forgotten.
    pub(super) fn is_cleared(&self, session: &str) -> bool {
        self.with(session, |it| it.running.as_ref().is_some_and(|running| running.is_cleared))
    }

    pub(super) fn add_notices(&self, session: &str, notices: impl IntoIterator<Item = Notice>) {
        self.with(session, |it| {
            it.notices.extend(notices);
            it.notices.drain(..it.notices.len().saturating_sub(MOST_NOTICES));
        });
    }

    pub(super) fn take_notices(&self, session: &str) -> Vec<Notice> {
        self.with(session, |it| it.notices.drain(..).collect())
    }

    pub(super) fn clear(&self, session: &str) {
        self.with(session, |it| {
            it.past.clear();
            it.running.iter_mut().for_each(|running| running.is_cleared = true);
        });
    }

    /// Drops the turns and notices that are in `sessions` or hold the words. It gives those turns'
    /// ids, and a function that stops any that is running, to call once the engine is free.
    pub fn forget(
        &self,
        sessions: &[Id],
        quotes: &dyn Fn(&str) -> bool,
    ) -> (Vec<Id>, impl FnOnce() + use<>) {
        let (mut dropped, mut running) = (Vec::new(), Vec::new());
        for (name, it) in &mut self.state.lock().sessions {
            let is_whole = sessions.contains(&Runtime::session_id(name));
            let goes = |said: &Said| is_whole || said.quotes(quotes);
            dropped.extend(it.past.extract_if(.., |said| goes(said)).map(|said| said.turn));
            it.notices.retain(|notice| !is_whole && !quotes(&notice.text));
            if let Some(its) = &mut it.running
                && let Some(said) = its.said.take_if(|said| goes(said))
            {
                its.is_cleared = true;
                dropped.push(said.turn);
                running.push(its.turn.clone());
            }
        }
        (dropped, move || running.iter().for_each(|turn| _ = turn.stop(false)))
    }

    /// Takes no more turns, and gives those that have not ended, the queued ones first.
    pub(super) fn close(&self) -> Vec<Turn> {
        let mut state = self.state.lock();
        state.is_closed = true;
        let queued = state.sessions.values().flat_map(|it| &it.queue).map(|it| &it.turn);
        let running = state.sessions.values().flat_map(|it| &it.running).map(|it| &it.turn);
        queued.chain(running).cloned().collect()
    }

    pub(super) fn wait_until_idle(&self, most: Duration) {
        let is_busy = |state: &mut State| state.sessions.values().any(|it| it.has_a_thread);
        self.idle.wait_while_for(&mut self.state.lock(), is_busy, most);
    }
}
