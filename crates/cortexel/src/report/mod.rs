//! An account of a world: what happened in it, and what it holds now.

mod activity;
mod failures;
mod memories;
mod states;
mod time_use;

use bevy_ecs::{query::ReadOnlyQueryData, world::World};
use cortexel_cognition::{InvariantCheck, Observation, ObservationKind};
use cortexel_core::{
    Agent, CallOutcome, Clock, Interrupt, Session, StateHash, Time, ToolCall, ToolEnd,
};
use cortexel_memory::{Census, SleepLedger, StateCounts};
use serde::Serialize;

pub use self::{
    activity::{FileChange, ModelUse, SessionLine, SubAgentLine, ToolUse},
    failures::Failure,
    states::{Levels, Moment, Timeline},
    time_use::TimeUse,
};
use crate::{Memory, Result, Runtime};

/// The counts of a world.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// See [`Runtime::state_hash`].
    pub state_hash: StateHash,
    /// The time of the latest event.
    pub time: Time,
    /// Sessions.
    pub sessions: u64,
    /// Agents and sub-agents.
    pub agents: u64,
    /// Prompts typed by a person.
    pub prompts: u64,
    /// Prompts, and refusals that came with a reason.
    pub exchanges: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// Tool calls that failed, were refused or were stopped.
    pub tool_errors: u64,
    /// Tool calls that the person refused.
    pub refusals: u64,
    /// Times that the person stopped an agent.
    pub interrupts: u64,
    /// Memories, by state.
    pub memories: StateCounts,
    /// Memories with a floor.
    pub protected: u64,
    /// Whose vectors the memories have.
    pub vectors: crate::VectorCensus,
    /// Sleep passes.
    pub sleep_passes: u64,
}

/// Some items of a list that may be long.
#[derive(Clone, Debug, Serialize)]
pub struct Top<T> {
    /// The length of the whole list.
    pub total: usize,
    /// Its start, or its end if it is in order of time.
    pub items: Vec<T>,
}

impl<T> Top<T> {
    /// Makes the first `limit` of `sorted` into items.
    fn of<K>(sorted: Vec<K>, limit: usize, item: impl FnMut(K) -> Option<T>) -> Self {
        Self {
            total: sorted.len(),
            items: sorted.into_iter().take(limit).filter_map(item).collect(),
        }
    }

    /// Makes the last `limit` of `sorted` into items.
    fn latest<K>(mut sorted: Vec<K>, limit: usize, item: impl FnMut(K) -> Option<T>) -> Self {
        let total = sorted.len();
        Self { total, ..Self::of(sorted.split_off(total.saturating_sub(limit)), limit, item) }
    }
}

/// Everything that `run` and `replay` show.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The counts.
    #[serde(flatten)]
    pub status: Status,
    /// When the first session began.
    pub since: Option<Time>,
    /// The latest sessions, by start.
    pub session_list: Top<SessionLine>,
    /// The latest sub-agents, by start.
    pub sub_agents: Top<SubAgentLine>,
    /// Where the time went.
    pub time_use: TimeUse,
    /// Where the tokens went, most first.
    pub models: Vec<ModelUse>,
    /// The tools, by the time that they took.
    pub tools: Top<ToolUse>,
    /// Failures that happened more than once, the most frequent first.
    pub repeated_failures: Top<Failure>,
    /// The files that were changed, the most often changed first.
    pub files_changed: Top<FileChange>,
    /// Each stream's changes of state, the longest stream first.
    pub timelines: Top<Timeline>,
    /// How many streams are now at each level.
    pub levels: Levels,
    /// Memories that are not archived, the most useful first.
    pub kept: Top<Memory>,
    /// Archived memories, the latest first.
    pub faded: Top<Memory>,
    /// The result of [`Builder::check_invariants`](crate::Builder::check_invariants).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invariants: Option<InvariantCheck>,
}

/// Visits the entities that have `D`, in no particular order.
fn each<D: ReadOnlyQueryData>(world: &World, visit: impl FnMut(D::Item<'_, '_>)) {
    if let Some(mut query) = world.try_query::<D>() {
        query.iter(world).for_each(visit);
    }
}

fn count<D: ReadOnlyQueryData>(world: &World, counts: impl Fn(D::Item<'_, '_>) -> bool) -> u64 {
    let mut count = 0;
    each::<D>(world, |item| count += u64::from(counts(item)));
    count
}

impl Status {
    /// Counts a world.
    pub fn of(world: &World) -> Self {
        Self { state_hash: cortexel_core::state_hash(world), ..Self::unhashed(world) }
    }

    /// The same with a hash of zero, which saves reading every value.
    pub fn unhashed(world: &World) -> Self {
        let observed = |kind| count::<&Observation>(world, |it| it.kind == kind);
        let (prompts, census) = (observed(ObservationKind::Prompt), world.resource::<Census>());
        Self {
            state_hash: StateHash::default(),
            time: world.resource::<Clock>().latest,
            sessions: count::<&Session>(world, |_| true),
            agents: count::<&Agent>(world, |_| true),
            prompts,
            exchanges: prompts + observed(ObservationKind::Refusal),
            tool_calls: count::<&ToolCall>(world, |_| true),
            tool_errors: count::<&ToolEnd>(world, |end| end.outcome != CallOutcome::Ok),
            refusals: count::<&ToolEnd>(world, |end| end.outcome == CallOutcome::Refused),
            interrupts: count::<&Interrupt>(world, |_| true),
            memories: census.states,
            protected: census.protected,
            vectors: crate::VectorCensus::of(world),
            sleep_passes: world.resource::<SleepLedger>().passes,
        }
    }
}

impl Report {
    /// Describes a world as of its latest event, with at most `limit` items in each list.
    pub fn of(world: &World, limit: usize) -> Self {
        let status = Status::of(world);
        let (kept, faded) = memories::kept_and_faded(world, status.time, limit);
        let mut starts = Vec::new();
        each::<&Session>(world, |session| starts.push(session.started));
        Self {
            status,
            since: starts.into_iter().min(),
            levels: Levels::of(world),
            session_list: activity::sessions(world, limit),
            sub_agents: activity::sub_agents(world, limit),
            time_use: TimeUse::of(world),
            models: activity::models(world),
            tools: activity::tools(world, limit),
            repeated_failures: failures::repeated_failures(world, limit),
            files_changed: activity::files_changed(world, limit),
            timelines: states::timelines(world, limit),
            kept,
            faded,
            invariants: world.get_resource().cloned(),
        }
    }
}

impl Runtime {
    /// The counts of the world.
    pub fn status(&self) -> Result<Status> {
        self.read(Status::of)
    }

    /// An account of the world as of its latest event, with at most `limit` items in each list.
    pub fn report(&self, limit: usize) -> Result<Report> {
        self.read(|world| Report::of(world, limit))
    }
}
