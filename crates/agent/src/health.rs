//! How well agents' calls go, and the recommendations that follow.

use std::collections::VecDeque;

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{
    ActsFor, CallOutcome, Context, Id, Input, InputApp, PersistApp, Time, ToolEnd,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Agenda, Chain, Ended};

/// The class of error with which a host says that a call broke an anchor.
pub const INTEGRITY_VIOLATION: &str = "IntegrityViolation";
const WINDOW: u32 = 50;
const FEWEST_OPERATIONS: u32 = 10;
const LEAST_SUCCESS_PERCENT: u32 = 85;
const QUIET_SECONDS: f64 = 60.0;
const LONGEST_HISTORY: usize = 500;

/// How much a recommendation matters.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    /// Worth knowing.
    Info,
    /// Wants attention.
    Warn,
    /// Wants it now.
    Critical,
}

crate::display_as_stored!(Urgency);

/// Something to look into. As stored, its evidence is JSON text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recommendation<Evidence = String> {
    /// Such as `agent_health` or `repeated_recommendation`.
    pub kind: String,
    /// `overall`, `anchors` or an agent's id; for a repeated one, `<kind>:<target>`.
    pub target: String,
    /// Why, and what to do.
    pub rationale: String,
    /// From 0 to 1.
    pub confidence: f64,
    /// How much it matters.
    pub severity: Urgency,
    /// The counts behind it.
    pub evidence: Evidence,
}

/// The last 50 operations of an agent or of all, a bit each, with the newest lowest.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Outcomes {
    /// How many there are.
    pub operations: u32,
    marks: u64,
    recorded: Option<Time>,
}

impl Outcomes {
    /// How many of them failed.
    pub fn failures(&self) -> u32 {
        self.marks.count_ones().min(self.operations)
    }

    /// The share that succeeded, if there were any.
    pub fn success_rate(&self) -> Option<f64> {
        let succeeded = f64::from(self.operations - self.failures());
        (self.operations > 0).then(|| succeeded / f64::from(self.operations))
    }

    fn is_poor(&self) -> bool {
        let (all, failed) = (u64::from(self.operations), u64::from(self.failures()));
        self.operations >= FEWEST_OPERATIONS
            && (all - failed) * 100 < all * u64::from(LEAST_SUCCESS_PERCENT)
    }

    fn push(&mut self, failed: bool) {
        self.marks = (self.marks << 1 | u64::from(failed)) & ((1 << WINDOW) - 1);
        self.operations = self.operations.saturating_add(1).min(WINDOW);
    }

    /// Whether a recommendation may be recorded now, which starts its next quiet minute.
    fn take_turn(&mut self, now: Time) -> bool {
        let is_due = self.recorded.is_none_or(|last| now.since(last) >= QUIET_SECONDS);
        if is_due {
            self.recorded = Some(now);
        }
        is_due
    }

    /// Counts an operation, and says whether to record. Successes on the way back repeat nothing.
    fn note(&mut self, failed: bool, now: Time) -> bool {
        let was_poor = self.is_poor();
        self.push(failed);
        self.is_poor() && (failed || !was_poor) && self.take_turn(now)
    }

    /// The recommendation that stands for `target`, if too few of these succeeded.
    pub fn advice(&self, target: impl ToString) -> Option<Recommendation> {
        let rate = self.success_rate().filter(|_| self.is_poor())?;
        let (operations, failures) = (self.operations, self.failures());
        Some(Recommendation {
            kind: Vitals::KIND.to_owned(),
            target: target.to_string(),
            rationale: format!(
                "{failures} of the last {operations} calls failed, so under \
                 {LEAST_SUCCESS_PERCENT}% succeed. Look at their errors in `cortexel inspect`."
            ),
            confidence: (f64::from(operations) / f64::from(WINDOW)).clamp(0.5, 1.0),
            severity: if rate < 0.5 { Urgency::Critical } else { Urgency::Warn },
            evidence: json!({"failures": failures, "operations": operations, "success_rate": rate})
                .to_string(),
        })
    }
}

/// The outcomes of all agents together. It is on the [`Chain`]'s entity, and so is personal.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Vitals {
    /// Successes and failures.
    pub overall: Outcomes,
    /// The same operations, of which only a broken anchor fails.
    pub anchors: Outcomes,
}

impl Vitals {
    /// The kind of every recommendation that outcomes give.
    pub const KIND: &str = "agent_health";
    /// The target that stands for all agents.
    pub const OVERALL: &str = "overall";
    /// The target of a broken anchor.
    pub const ANCHORS: &str = "anchors";

    /// The recommendation that stands while a recent call has broken an anchor.
    pub fn anchor_advice(&self) -> Option<Recommendation> {
        let (operations, violations) = (self.anchors.operations, self.anchors.failures());
        (violations > 0).then(|| Recommendation {
            kind: Self::KIND.to_owned(),
            target: Self::ANCHORS.to_owned(),
            rationale: format!(
                "{violations} of the last {operations} calls broke an anchor. Check the scene, \
                 and see `cortexel audit --outcome failed`."
            ),
            confidence: 1.0,
            severity: Urgency::Critical,
            evidence: json!({"operations": operations, "violations": violations}).to_string(),
        })
    }
}

/// A recommendation, and when it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recommended<Evidence = String> {
    /// When.
    pub time: Time,
    /// What.
    pub recommendation: Recommendation<Evidence>,
    /// If it was imported, its whole line as JSON.
    pub original: String,
}

/// The latest 500 recommendations, oldest first. It is beside the [`Vitals`].
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recommendations {
    /// Them.
    pub history: VecDeque<Recommended>,
}

impl Recommendations {
    /// Whether one more would push the oldest out.
    pub fn is_full(&self) -> bool {
        self.history.len() >= LONGEST_HISTORY
    }

    /// Puts one in its place by time.
    pub fn insert(&mut self, new: Recommended) {
        let place = self.history.partition_point(|it| it.time <= new.time);
        self.history.insert(place, new);
        self.history.drain(..self.history.len().saturating_sub(LONGEST_HISTORY));
    }

    fn add(world: &mut World, new: Recommended) {
        let holder = Chain::entity(world);
        world.entity_mut(holder).entry::<Self>().or_default().get_mut().insert(new);
    }
}

/// Adds a recommendation from another program's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRecommendation(pub Recommended);

impl Input for ImportRecommendation {
    const KIND: &'static str = "agent.import_recommendation/1";

    fn apply(&self, world: &mut World, _: &Context) {
        Recommendations::add(world, self.0.clone());
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<ImportRecommendation>()
        .persist::<Outcomes>("agent.outcomes", 1)
        .persist::<Vitals>("provenance_chain.vitals", 1)
        .persist::<Recommendations>("provenance_chain.recommendations", 1);
}

pub(crate) fn assess(world: &mut World) {
    for place in 0..world.resource::<Agenda>().ended.len() {
        let call = world.resource::<Agenda>().ended[place];
        count(world, call);
    }
}

fn count(world: &mut World, call: Entity) -> Option<()> {
    let call = world.entity(call);
    let &ToolEnd { ended: time, outcome } = call.get()?;
    let is_violation = call.get::<Ended>()?.error_type == INTEGRITY_VIOLATION;
    let agent = call.get::<ActsFor>()?.0;
    let failed = match outcome {
        _ if is_violation => true,
        CallOutcome::Ok => false,
        CallOutcome::Failed => true,
        // The person's refusal, silence or cancellation says nothing of the agent.
        _ => return None,
    };

    let holder = Chain::entity(world);
    let (overall, anchors) = update(world, holder, |it: &mut Vitals| {
        it.anchors.push(is_violation);
        let is_due = is_violation && it.anchors.take_turn(time);
        (
            it.overall.note(failed, time).then(|| it.overall.advice(Vitals::OVERALL)),
            is_due.then(|| it.anchor_advice()),
        )
    });
    let id = *world.get::<Id>(agent)?;
    let own =
        update(world, agent, |it: &mut Outcomes| it.note(failed, time).then(|| it.advice(id)));
    for recommendation in [overall, own, anchors].into_iter().flatten().flatten() {
        Recommendations::add(world, Recommended { time, recommendation, original: String::new() });
    }
    Some(())
}

fn update<C, T>(world: &mut World, entity: Entity, change: impl FnOnce(&mut C) -> T) -> T
where
    C: Component<Mutability = bevy_ecs::component::Mutable> + Default,
{
    change(&mut world.entity_mut(entity).entry::<C>().or_default().get_mut())
}
