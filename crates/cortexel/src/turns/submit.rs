//! Queues turns, and gives each busy session a thread.

use std::{path::PathBuf, sync::Arc, thread, time::Duration};

use bevy_ecs::world::World;
use cortexel_llm::Key;

use super::{
    Turn, TurnEvent,
    conversation::{Conversations, Notice},
    run,
};
use crate::{
    Error, Result, Runtime,
    acting::{Approval, Origin, Requester, require_the_person},
    inspection::{WeakRuntime, start_of},
};

/// The most that a prompt, a system prompt and a context may hold together.
pub const MOST_PROMPT_BYTES: usize = 4 << 20;
const MOST_NOTICE_BYTES: usize = 2000;
/// Cancelled turns end at once; this is for one that is held up by the disk.
const CLOSING_GRACE: Duration = Duration::from_secs(10);

/// Who asks for a turn, and how. The program that holds the runtime fills it in.
#[derive(Clone)]
pub struct TurnOptions {
    /// Who makes the turn's tool calls. [`Origin::Chat`] says that the person typed the prompt.
    pub requester: Requester,
    /// The host's own instructions. Keep them the same from turn to turn, since they are cached.
    pub system: String,
    /// Data for this turn, such as the present selection.
    pub context: String,
    /// The delegate to ask, in place of the one that routing picks.
    pub delegate: Option<String>,
    /// The API key, in place of the delegate's own. It is never stored.
    pub key: Option<Key>,
}

impl TurnOptions {
    /// For `requester`, with nothing added.
    pub fn new(requester: Requester) -> Self {
        let (system, context, delegate, key) = Default::default();
        Self { requester, system, context, delegate, key }
    }

    /// The person's request to the agent `assistant`, in the project's own session.
    pub fn chat(project: impl Into<PathBuf>) -> Self {
        let project = project.into();
        let session = format!("chat in {}", project.display());
        Self::new(Requester::new(Origin::Chat, "assistant", session, project))
    }

    pub(super) fn is_the_persons(&self) -> bool {
        self.requester.origin == Origin::Chat
    }
}

pub(super) struct Job {
    pub turn: Turn,
    pub prompt: String,
    pub options: TurnOptions,
}

impl Runtime {
    /// Asks the model, and returns at once. A session's turns run one at a time, in order, and
    /// share a conversation. What goes wrong later is in the turn's result. A tool cannot do this.
    pub fn submit_turn(&self, prompt: impl Into<String>, mut options: TurnOptions) -> Result<Turn> {
        require_the_person("start a turn")?;
        let prompt = prompt.into();
        if prompt.trim().is_empty() {
            return Err(Error::Invalid("the prompt is empty".into()));
        }
        if prompt.len() + options.system.len() + options.context.len() > MOST_PROMPT_BYTES {
            let most = MOST_PROMPT_BYTES >> 20;
            return Err(Error::Invalid(format!("the prompt and its context are over {most} MiB")));
        }
        let conversations = &self.shared.conversations;
        let turn = Turn::new(self.owner()?.child(conversations.next_number()));
        let (emit, theirs) = (turn.emitter(), options.requester.on_waiting.take());
        options.requester.turn = Some(turn.id());
        let cancel = turn.cancellation().clone();
        options.requester.is_withdrawn = Some(Arc::new(move || cancel.is_cancelled()));
        options.requester.on_waiting = Some(Arc::new(move |approval: &Approval| {
            emit(TurnEvent::AwaitingApproval { approval: approval.clone() });
            theirs.iter().for_each(|tell| tell(approval));
        }));

        let session = options.requester.session.clone();
        let (runtime, shared, its) = (self.downgrade(), conversations.clone(), session.clone());
        let start = || {
            let named = thread::Builder::new().name("cortexel-turn".into());
            named.spawn(move || serve(&runtime, &shared, &its)).map(drop)
        };
        conversations.enqueue(&session, Job { turn: turn.clone(), prompt, options }, start)?;
        Ok(turn)
    }

    /// Gives the next model call in `session`, of a running turn or a later one, some news as data.
    pub fn notify(&self, session: &str, notice: &str) {
        self.notify_while(session, notice, |_| true);
    }

    /// The same, but it is dropped unless `stands` is true when its time comes. That sees what any
    /// process has forgotten, and must not call the runtime.
    pub fn notify_while(
        &self,
        session: &str,
        notice: &str,
        stands: impl Fn(&World) -> bool + Send + 'static,
    ) {
        if !notice.trim().is_empty() {
            let (text, stands) = (start_of(notice, MOST_NOTICE_BYTES), Box::new(stands));
            self.shared.conversations.add_notices(session, [Notice { text, stands }]);
        }
    }

    /// Makes the next turn of `session` start a new conversation. Memories and the record stay.
    pub fn clear_conversation(&self, session: &str) {
        self.shared.conversations.clear(session);
    }

    pub(crate) fn close_turns(&self) {
        let conversations = &self.shared.conversations;
        conversations.close().iter().for_each(|turn| _ = turn.stop(false));
        conversations.wait_until_idle(CLOSING_GRACE);
    }
}

fn serve(runtime: &WeakRuntime, conversations: &Conversations, session: &str) {
    while let Some(job) = conversations.next_job(session) {
        if job.turn.begin() {
            job.turn.settle(run::run(runtime, conversations, &job));
        }
    }
}
