//! Agents' health as a report.

use std::{cmp::Reverse, collections::BTreeMap};

use bevy_ecs::world::World;
use cortexel_agent::{
    Chain, Outcomes, Recommendation, Recommendations, Recommended, Urgency, Vitals,
};
use cortexel_core::Id;
use serde::Serialize;
use serde_json::{Value, json};

use super::{agent_name, each};
use crate::{Result, Runtime};

const REPEATS_TO_WARN: u32 = 5;
const REPEATS_TO_CRITICAL: u32 = 10;

/// The last 50 operations of one agent, or of all.
#[derive(Clone, Debug, Serialize)]
pub struct AgentHealth {
    /// The agent's name, or `overall`.
    pub name: String,
    /// How many operations are counted.
    pub operations: u32,
    /// How many failed.
    pub failures: u32,
    /// The share that succeeded, if there were any.
    pub success_rate: Option<f64>,
}

/// What [`Runtime::health`] found. Its targets name agents by name.
#[derive(Clone, Debug, Serialize)]
pub struct Health {
    /// All agents together.
    pub overall: AgentHealth,
    /// How many of those operations broke an anchor.
    pub anchor_violations: u32,
    /// Each agent, by name.
    pub agents: Vec<AgentHealth>,
    /// The recommendations that stand now, gravest first.
    pub recommendations: Vec<Recommendation<Value>>,
    /// The last 500 that were recorded, oldest first.
    pub history: Vec<Recommended<Value>>,
}

impl Runtime {
    /// How well agents' recent calls went, and what to look into.
    pub fn health(&self) -> Result<Health> {
        self.read(Health::of)
    }
}

impl Health {
    /// That of a world.
    pub fn of(world: &World) -> Self {
        let vitals = Chain::id().get::<Vitals>(world).copied().unwrap_or_default();
        let history = Chain::id().get::<Recommendations>(world).cloned().unwrap_or_default();
        let mut agents = each::<Outcomes>(world);
        agents.sort_by_cached_key(|&(id, _)| (agent_name(world, &id.to_string()), id));

        let overall = [vitals.overall.advice(Vitals::OVERALL), vitals.anchor_advice()];
        let all = overall.into_iter().chain(agents.iter().map(|(id, it)| it.advice(id)));
        let mut standing = Vec::from_iter(all.flatten());
        standing.extend(repeated(world, &history, &standing));
        standing.sort_by_key(|it| Reverse(it.severity));

        let row = |name, it: &Outcomes| AgentHealth {
            name,
            operations: it.operations,
            failures: it.failures(),
            success_rate: it.success_rate(),
        };
        let recorded = |Recommended { time, recommendation, original }| Recommended {
            time,
            recommendation: shown(world, recommendation),
            original,
        };
        let agent = |(id, it): (Id, _)| row(agent_name(world, &id.to_string()), it);
        Self {
            overall: row(Vitals::OVERALL.to_owned(), &vitals.overall),
            anchor_violations: vitals.anchors.failures(),
            agents: agents.into_iter().map(agent).collect(),
            recommendations: standing.into_iter().map(|it| shown(world, it)).collect(),
            history: history.history.into_iter().map(recorded).collect(),
        }
    }
}

/// Escalates what the history repeats, unless it was measured here and has recovered.
fn repeated(
    world: &World,
    Recommendations { history }: &Recommendations,
    standing: &[Recommendation],
) -> Vec<Recommendation> {
    let mut seen = BTreeMap::<_, (u32, bool)>::new();
    for Recommended { recommendation: it, original, .. } in history {
        let (times, is_ours) = seen.entry((&it.kind, &it.target)).or_default();
        (*times, *is_ours) = (*times + 1, original.is_empty());
    }
    seen.retain(|&(_, target), &mut (times, is_ours)| {
        times >= REPEATS_TO_WARN && (!is_ours || standing.iter().any(|it| it.target == *target))
    });
    let escalate = |((kind, target), (times, _)): ((_, &String), _)| Recommendation {
        kind: "repeated_recommendation".to_owned(),
        target: format!("{kind}:{}", agent_name(world, target)),
        rationale: format!("This has been recommended {times} times. Look for a lasting cause."),
        confidence: (f64::from(times) / f64::from(REPEATS_TO_CRITICAL)).min(1.0),
        severity: if times >= REPEATS_TO_CRITICAL { Urgency::Critical } else { Urgency::Warn },
        evidence: json!({ "occurrences": times }).to_string(),
    };
    seen.into_iter().map(escalate).collect()
}

fn shown(world: &World, stored: Recommendation) -> Recommendation<Value> {
    let Recommendation { kind, target, rationale, confidence, severity, evidence } = stored;
    let (target, evidence) =
        (agent_name(world, &target), serde_json::from_str(&evidence).unwrap_or_default());
    Recommendation { kind, target, rationale, confidence, severity, evidence }
}
