//! The trust score, which verdicts move.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, Lane};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ClaimState, judge::Resolved};

/// How far claims have held. There is one, from the first verdict on.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trust {
    /// The score in hundredths, so that fifteen steps of 0.02 are exactly 0.3.
    pub points: u32,
    /// How many claims were verified.
    pub verified: u64,
    /// How many were rejected or spec-gamed.
    pub refuted: u64,
}

/// A band of the trust score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrustTier {
    /// Below 0.3.
    New,
    /// From 0.3.
    Familiar,
    /// From 0.7.
    Trusted,
}

impl std::fmt::Display for TrustTier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Trust as a user sees it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TrustView {
    /// From 0 to 1.
    pub score: f64,
    /// Its band.
    pub tier: TrustTier,
    /// How many claims were verified.
    pub verified: u64,
    /// How many were rejected or spec-gamed.
    pub refuted: u64,
}

impl Trust {
    /// The id of its entity.
    pub fn id() -> Id {
        Id::named("trust", "person")
    }

    /// The world's.
    pub fn of(world: &World) -> Self {
        Self::id().get(world).copied().unwrap_or_default()
    }

    /// As a user sees it.
    pub fn view(self) -> TrustView {
        let tier = match self.points {
            ..30 => TrustTier::New,
            30..70 => TrustTier::Familiar,
            _ => TrustTier::Trusted,
        };
        let Self { points, verified, refuted } = self;
        TrustView { score: f64::from(points) / 100.0, tier, verified, refuted }
    }
}

/// Sets trust back to nothing. Claims and reflexes stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResetTrust {}

impl Input for ResetTrust {
    const KIND: &'static str = "reflect.reset_trust/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn apply(&self, world: &mut World, _: &Context) {
        if let Some(trust) = Trust::id().entity(world) {
            world.entity_mut(trust).insert(Trust::default());
        }
    }
}

pub(super) fn score(resolved: Res<Resolved>, mut trust: Query<&mut Trust>) {
    let Some((_, state)) = resolved.0 else { return };
    for mut trust in &mut trust {
        if state == ClaimState::Verified {
            trust.points = trust.points.saturating_add(2).min(100);
            trust.verified = trust.verified.saturating_add(1);
        } else if state.is_refuted() {
            trust.points = trust.points.saturating_sub(5);
            trust.refuted = trust.refuted.saturating_add(1);
        }
    }
}
