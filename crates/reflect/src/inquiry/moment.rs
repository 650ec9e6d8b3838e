//! When the person may be asked something.

use bevy_ecs::prelude::*;
use cortexel_cognition::{
    Burnout, Burst, CognitionSettings, Estimate, Observation, State, Stream, Turns,
};
use cortexel_core::{Id, Session, Time};
use serde::Serialize;

use super::{DAY, Inquiry, InquiryStatus, PatternSettings, all};

const SETTLING_SECONDS: f64 = 120.0;
const MOST_LOAD: f64 = 0.6;
const MOST_FRUSTRATION: f64 = 0.4;
/// How long a waiting inquiry is held after RED.
const RECOVERY_SECONDS: f64 = DAY / 2.0;
/// For this long, each refusal doubles the gap between inquiries.
const RUPTURE_SECONDS: f64 = 90.0 * DAY;

/// Why this is no moment for an inquiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// The setting.
    #[error("patterns.enabled is false")]
    Off,
    /// RED, in any of the person's streams.
    #[error("burnout is red")]
    Red,
    /// A burst.
    #[error("you are in a burst of focus")]
    Burst,
    /// Load, frustration or ORANGE.
    #[error("you are under strain")]
    Strain,
    /// The first two minutes of a session.
    #[error("the session has only just begun")]
    Starting,
    /// The gap since the last inquiry.
    #[error("the last question was too recent")]
    TooSoon,
}

/// Whether a stream is this person's: a scene may have other people in it.
pub fn is_the_persons(stream: Id, is_a_session: bool) -> bool {
    is_a_session || stream == Stream::person() || stream == Stream::past_of(Stream::person())
}

/// Why no inquiry may be put at `now`, or `None` at a calm moment. Strain in any of the person's
/// sessions counts, whichever of them asks.
pub fn hold(world: &World, now: Time) -> Option<Hold> {
    let settings = world.resource::<PatternSettings>();
    if !settings.enabled {
        return Some(Hold::Off);
    }
    let inquiries = all::<Inquiry>(world);
    let is_rupture = |it: &Inquiry| {
        matches!(it.status, InquiryStatus::Rejected | InquiryStatus::Dismissed)
            && it.answered.is_some_and(|time| now.since(time) < RUPTURE_SECONDS)
    };
    let ruptures = inquiries.iter().filter(|it| is_rupture(it.1)).count();
    let gap = settings.gap_seconds * libm::exp2(ruptures as f64);
    let last = inquiries.iter().filter_map(|it| it.1.asked).max();
    let of_streams = all::<Stream>(world).into_iter().filter_map(|it| hold_of(world, it.0, now));
    let too_soon = last.filter(|&last| now.since(last) < gap).map(|_| Hold::TooSoon);
    of_streams.min_by_key(|&hold| hold as u8).or(too_soon)
}

fn hold_of(world: &World, stream: Id, now: Time) -> Option<Hold> {
    let &CognitionSettings { night_seconds, break_seconds, .. } = world.resource();
    let age = now.since(stream.get::<Stream>(world)?.latest?.get::<Observation>(world)?.time);
    if age >= night_seconds || !is_the_persons(stream, stream.get::<Session>(world).is_some()) {
        return None;
    }
    let state = State::of_stream(world, stream)?;
    let started = state.session.and_then(|it| it.get::<Session>(world)).map(|it| it.started);
    match state.burnout {
        Burnout::Red => Some(Hold::Red),
        Burnout::Orange => Some(Hold::Strain),
        _ if age >= break_seconds => None,
        _ if state.burst != Burst::None => Some(Hold::Burst),
        _ if state.load > MOST_LOAD || state.frustration > MOST_FRUSTRATION => Some(Hold::Strain),
        _ => started.filter(|&it| now.since(it) < SETTLING_SECONDS).map(|_| Hold::Starting),
    }
}

/// Lets inquiries lapse, and holds them back after RED. Neither depends on the order of turns.
pub(super) fn follow_turns(
    turns: Res<Turns>,
    observations: Query<(&Observation, &Estimate)>,
    streams: Query<(&Id, Has<Session>)>,
    mut inquiries: Query<&mut Inquiry>,
) {
    let is_theirs = |stream| streams.get(stream).is_ok_and(|it| is_the_persons(*it.0, it.1));
    let turns = turns.all().filter(|turn| is_theirs(turn.stream));
    for (observation, estimate) in turns.filter_map(|it| observations.get(it.observation).ok()) {
        let time = observation.time;
        for mut inquiry in &mut inquiries {
            let status = inquiry.status_at(time);
            if status != inquiry.status {
                inquiry.status = status;
            }
            if estimate.burnout == Burnout::Red && time < inquiry.expires {
                inquiry.not_before = inquiry.not_before.max(time.plus(RECOVERY_SECONDS));
            }
        }
    }
}
