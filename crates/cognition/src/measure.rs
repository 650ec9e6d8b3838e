//! Turns activity into signals, as pure functions on a stream's running [`Meter`].

use bevy_ecs::component::Component;
use cortexel_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::{OFF_TOPIC, RECOVERY_EXCHANGES};
use crate::{
    Action, Burnout, Burst, CognitionSettings, Correct, ExchangeKind, Reading, Signals, Wording,
};

/// Coherence before there is anything to measure it against.
const NEUTRAL: f64 = 0.5;
/// The pace of a turn after time away: too slow to start ROLLING, which takes a measured one.
const RESUMING: f64 = 0.4;
/// The weight of the newest interval in the pace.
const PACE_WEIGHT: f64 = 0.6;
/// The weight of the newest prompt in the coherence.
const COHERENCE_WEIGHT: f64 = 0.6;
/// The weight of the newest exchange in the override ratio.
const OVERRIDE_WEIGHT: f64 = 0.1;
/// The share of frustration that lingers into the next exchange.
const LINGER: f64 = 0.35;
/// Frustration read from asking the same thing again.
const REPEAT: f64 = 0.3;
/// Frustration read from each interrupt or refusal.
const OVERRULE: f64 = 0.15;
/// The most that repeats, interrupts and refusals add. With lingering and the longest failure
/// streak it stays short of RED, which therefore takes the person's own words.
const CONDUCT_LIMIT: f64 = 0.45;
/// The most that failures add, as a share of the threshold for burnout.
const FAILURE_SHARE: f64 = 0.6;
/// The failure streak that adds half of that.
const HALF_STREAK: f64 = 2.0;
/// A turn this frustrated says that the work before it did not end well.
const COMPLAINT: f64 = 0.4;
/// A break this many times `break_seconds` restores two levels of energy instead of one.
const LONG_BREAK: f64 = 3.0;

/// What happened in a session since its previous turn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Activity {
    /// Whether the agent replied or called a tool.
    pub worked: bool,
    /// Tool calls failed in a row at the end; 0 unless one of them is new.
    pub failure_streak: u32,
    /// Interrupts and refusals.
    pub overruled: u32,
    /// Whether a tool call is still running after the length of a break.
    pub kept_waiting: bool,
    /// When an agent last did anything for this stream.
    pub busy_until: Option<Time>,
    /// Whether this is the session's first turn, or its first since a night.
    pub joined: bool,
}

/// A human turn and the work before it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Evidence {
    pub time: Time,
    pub kind: ExchangeKind,
    pub wording: Option<Wording>,
    pub activity: Activity,
    /// Whether this is the start of an older transcript than the stream last took.
    pub rewound: bool,
}

/// The time away before a turn, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pause {
    /// The stream has had no turn yet.
    First,
    Thinking(f64),
    Break(f64),
    Night(f64),
}

impl Pause {
    pub fn is_fresh(self) -> bool {
        matches!(self, Self::First | Self::Night(_))
    }
}

/// The running measurements of a stream.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Meter {
    /// When the last turn was taken.
    pub last_turn: Option<Time>,
    /// Exchanges since the last fresh start.
    pub exchanges: u32,
    /// Exchanges since the last break.
    pub without_break: u32,
    /// Exchanges in the current burst.
    pub burst_exchanges: u32,
    /// Pieces of work that ended well since the last fresh start.
    pub tasks: u32,
    /// Sessions worked in since the last fresh start.
    pub sessions: u32,
    /// Changes of topic since the last break.
    pub tangents: u32,
    /// The last pace.
    pub velocity: f64,
    /// The last coherence.
    pub coherence: f64,
    /// The part of the last frustration that came from the person and not from failures.
    pub heat: f64,
    /// The last override ratio.
    pub override_ratio: f64,
    /// Levels of energy earned by a break, held back while burnout is RED.
    pub rest: u32,
    /// The length of that break, in seconds.
    pub rest_seconds: f64,
}

impl Meter {
    /// Classifies the time before a turn. A caller who counts exchanges decides for themselves
    /// what is a break or a fresh start, so the clock then decides neither.
    pub(crate) fn pause(&self, turn: &Evidence, given: &Signals, s: &CognitionSettings) -> Pause {
        let Some(last) = self.last_turn else { return Pause::First };
        let away = turn.time.since(last);
        // While the agent works the person is waiting: neither slow nor resting.
        let idle = turn.time.since(turn.activity.busy_until.map_or(last, |busy| busy.max(last)));
        if turn.rewound {
            Pause::Night(last.since(turn.time))
        } else if given.without_break.is_some() {
            Pause::Thinking(idle)
        } else if away >= s.night_seconds && given.session_count.is_none() {
            Pause::Night(away)
        } else if idle >= s.break_seconds && !turn.activity.kept_waiting {
            Pause::Break(idle)
        } else {
            Pause::Thinking(idle)
        }
    }

    /// Measures a turn, lays the given signals over the result, and carries on from those.
    pub(crate) fn read(
        &mut self,
        turn: &Evidence,
        pause: Pause,
        burst: Burst,
        given: &Signals,
        s: &CognitionSettings,
    ) -> Reading {
        let mut wording = turn.wording.unwrap_or_default();
        let mut activity = turn.activity;
        self.settle(pause, burst, s);
        let fresh = pause.is_fresh();
        let ended_well = (wording.approval || (activity.worked && activity.failure_streak == 0))
            && activity.overruled == 0
            && wording.frustration.max(wording.repeat) < COMPLAINT;
        if matches!(pause, Pause::Break(_) | Pause::Night(_)) {
            // What went wrong before the person left has had time to cool, and asking again is
            // picking the work back up.
            (activity.failure_streak, activity.overruled, wording.repeat) = (0, 0, 0.0);
        }
        let tangent = wording.coherence.is_some_and(|c| c < OFF_TOPIC);
        self.tangents = self.tangents.saturating_add(tangent.into());
        self.sessions =
            self.sessions.saturating_add((activity.joined || self.sessions == 0).into());
        self.heat = heat(self.heat, &wording, activity.overruled);
        let overruled = f64::from(activity.overruled > 0);
        let mut reading = Reading {
            velocity: match pause {
                Pause::Thinking(idle) => blend(self.velocity, pace(idle, s), PACE_WEIGHT),
                _ => self.velocity,
            },
            coherence: wording
                .coherence
                .map_or(self.coherence, |c| blend(self.coherence, c, COHERENCE_WEIGHT)),
            frustration: either(self.heat, failures(activity.failure_streak, s)),
            session_count: self.exchanges,
            without_break: self.without_break.saturating_add(1),
            debt: given.burst_exchanges.unwrap_or(self.burst_exchanges)
                / s.burst_exchanges_per_debt.max(1),
            tasks: self.tasks.saturating_add((ended_well && !fresh).into()),
            override_ratio: blend(self.override_ratio, overruled, OVERRIDE_WEIGHT),
            action: match turn.kind {
                ExchangeKind::Refusal => Action::Override,
                _ if fresh => Action::SessionStart,
                _ if tangent => Action::Tangent,
                _ if burst != Burst::None => Action::BurstContinue,
                _ if wording.question => Action::Query,
                _ => Action::Directive,
            },
            tangent_budget: (s.tangent_base_budget - f64::from(self.tangents)).max(0.0),
            sessions_24h: self.sessions,
            burst_exchanges: self.burst_exchanges,
            ..Reading::default()
        };
        given.overlay(&mut reading);
        self.carry_on(turn.time, &reading);
        reading
    }

    /// Notes that the person is here at `time`, and starts fresh if a night has passed.
    pub(crate) fn wake(&mut self, time: Time, s: &CognitionSettings) -> Pause {
        let pause = match self.last_turn.map(|last| time.since(last)) {
            None => Pause::First,
            Some(away) if away >= s.night_seconds => Pause::Night(away),
            Some(away) => return Pause::Thinking(away),
        };
        self.settle(pause, Burst::None, s);
        self.last_turn = Some(time);
        pause
    }

    /// Drops the evidence that a correction overrules, and gives the signals as they then stand.
    pub(crate) fn correct(&mut self, said: &Correct) -> Reading {
        if let Some(burnout) = said.burnout {
            self.heat = 0.0;
            // Past the window of recovery, a level that the person gave lasts until a break.
            self.without_break = if burnout == Burnout::Green { 0 } else { RECOVERY_EXCHANGES };
        }
        if said.energy.is_some() {
            self.rest = 0;
        }
        Reading {
            velocity: self.velocity,
            coherence: self.coherence,
            frustration: self.heat,
            session_count: self.exchanges,
            without_break: self.without_break,
            tasks: self.tasks,
            override_ratio: self.override_ratio,
            action: Action::Override,
            ..Reading::default()
        }
    }

    /// Applies what a pause, and the end of the last exchange, do to the counts.
    fn settle(&mut self, pause: Pause, burst: Burst, s: &CognitionSettings) {
        self.burst_exchanges = match (burst, pause) {
            (Burst::None, _) | (_, Pause::Break(_)) => 0,
            _ => self.burst_exchanges.saturating_add(1),
        };
        match pause {
            Pause::First | Pause::Night(_) => {
                *self = Self { velocity: RESUMING, coherence: NEUTRAL, ..Self::default() };
            }
            Pause::Break(seconds) => {
                (self.without_break, self.tangents, self.heat) = (0, 0, 0.0);
                self.velocity = RESUMING;
                self.rest = if seconds >= LONG_BREAK * s.break_seconds { 2 } else { 1 };
                self.rest_seconds = seconds;
            }
            Pause::Thinking(_) => {}
        }
    }

    fn carry_on(&mut self, time: Time, reading: &Reading) {
        self.last_turn = Some(self.last_turn.map_or(time, |last| last.max(time)));
        self.exchanges = reading.session_count.saturating_add(1);
        self.without_break = reading.without_break;
        self.tasks = reading.tasks;
        self.velocity = reading.velocity.min(1.0);
        self.coherence = reading.coherence;
        self.override_ratio = reading.override_ratio;
    }
}

/// 1 for an instant answer, 0.8 at half of `half_pace_seconds` and 0.5 at the whole.
fn pace(idle: f64, s: &CognitionSettings) -> f64 {
    let ratio = idle / s.half_pace_seconds;
    1.0 / (1.0 + ratio * ratio)
}

/// The person's own frustration: their words, their conduct, and what lingers from before.
fn heat(before: f64, wording: &Wording, overruled: u32) -> f64 {
    let conduct = (REPEAT * wording.repeat + OVERRULE * f64::from(overruled)).min(CONDUCT_LIMIT);
    let lingering = if wording.approval { 0.0 } else { LINGER * before };
    either(either(wording.frustration, conduct), lingering)
}

/// Never lingers and stays under the threshold, so failures alone cannot raise burnout.
fn failures(streak: u32, s: &CognitionSettings) -> f64 {
    let streak = f64::from(streak);
    FAILURE_SHARE * s.frustration_burnout_threshold * streak / (streak + HALF_STREAK)
}

/// Combines two scores in 0..=1 as independent chances.
fn either(a: f64, b: f64) -> f64 {
    1.0 - (1.0 - a) * (1.0 - b)
}

fn blend(old: f64, new: f64, weight: f64) -> f64 {
    (old + weight * (new - old)).clamp(0.0, 1.0)
}
