//! An inquiry's life, and the guard that a finding must pass to become one.

use bevy_ecs::prelude::*;
use cortexel_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DAY, Finding, PatternSettings, Topic, all, is_ruled_out};
use crate::profile::Thresholds;

/// The most that chance may account for a pattern, after every correction.
pub const MOST_CHANCE: f64 = 0.05;
/// Evidence older than this says nothing of the present.
const STALE_SECONDS: f64 = 14.0 * DAY;
/// How long "not now" lasts.
const DEFERRAL_SECONDS: f64 = 14.0 * DAY;
/// This many times "not now" is a polite "never".
const MOST_DEFERRALS: usize = 2;

/// What the person said to an inquiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// It is true.
    Accept,
    /// It is false.
    Reject,
    /// Ask another time.
    NotNow,
    /// Leave the subject alone.
    Never,
}

/// Where an inquiry stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InquiryStatus {
    /// It waits for a calm moment.
    Waiting,
    /// It has been put.
    Asked,
    /// Its time ran out.
    Expired,
    /// The person agreed.
    Accepted,
    /// The person disagreed.
    Rejected,
    /// The person said "not now".
    Deferred,
    /// The person waved the subject away.
    Dismissed,
}

/// A question to the person about one pattern.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Inquiry {
    /// The pattern, as it was when the inquiry was raised.
    pub finding: Finding,
    /// Where it stood at the last input; see [`status_at`](Self::status_at).
    pub status: InquiryStatus,
    /// When it was raised.
    pub raised: Time,
    /// It is not put before this, which RED moves on.
    pub not_before: Time,
    /// When it lapses, unless it is answered.
    pub expires: Time,
    /// When it was put.
    pub asked: Option<Time>,
    /// When it was answered.
    pub answered: Option<Time>,
}

impl Inquiry {
    /// Where it stands at `now`.
    pub fn status_at(&self, now: Time) -> InquiryStatus {
        match self.status {
            InquiryStatus::Waiting | InquiryStatus::Asked if now >= self.expires => {
                InquiryStatus::Expired
            }
            status => status,
        }
    }
}

/// Whether the person has agreed with a pattern on this topic.
pub fn is_confirmed(world: &World, topic: &Topic) -> bool {
    let agrees = |it: &Inquiry| it.status == InquiryStatus::Accepted && it.finding.topic == *topic;
    all(world).into_iter().any(|(_, it)| agrees(it))
}

/// Whether a finding may become an inquiry at `now`.
pub fn admits(world: &World, finding: &Finding, now: Time) -> bool {
    let settings = world.resource::<PatternSettings>();
    // An offset of 0.1 asks for half as many days again and a tenth of the chance. A negative one
    // asks for fewer days, but never loosens the test.
    let offset = Thresholds::of(world).apophenia_offset;
    let least_days = f64::from(settings.min_days) * (1.0 + 5.0 * offset);
    settings.enabled
        && f64::from(finding.days) >= least_days
        && finding.chance <= MOST_CHANCE * libm::exp10(-10.0 * offset.max(0.0))
        && now.since(finding.last) <= STALE_SECONDS
        && !is_ruled_out(world, &finding.topic)
        && is_fresh(world, &finding.topic, now)
}

/// Whether nothing on this topic is open, or was put before, except with "not now" for an answer.
fn is_fresh(world: &World, topic: &Topic, now: Time) -> bool {
    let mut earlier = all::<Inquiry>(world);
    earlier.retain(|(_, it)| it.finding.topic.is_like(topic));
    let deferrals = earlier.iter().filter(|it| it.1.status == InquiryStatus::Deferred).count();
    deferrals < MOST_DEFERRALS
        && earlier.iter().all(|(_, it)| match it.status_at(now) {
            InquiryStatus::Expired => it.asked.is_none(),
            InquiryStatus::Deferred => {
                it.answered.is_some_and(|it| now.since(it) >= DEFERRAL_SECONDS)
            }
            _ => false,
        })
}
